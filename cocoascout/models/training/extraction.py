"""Runs frozen backbones over examples, and keeps the features so that no picture is run twice."""

import hashlib
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.i18n import Message
from cocoascout.core.parallel import ordered_map
from cocoascout.core.progress import Progress
from cocoascout.models import onnx_tools
from cocoascout.models.backbones import BACKBONES, PREPARATION, backbone_graph
from cocoascout.models.features import GCC, Network, Part, Preprocessing, gcc_network, outputs_for, pooled
from cocoascout.models.runtime import Session
from cocoascout.models.training.augment import jittered, turned
from cocoascout.models.training.dataset import LabelledPicture
from cocoascout.models.training.recipes import Recipe
from cocoascout.models.training.views import input_of
from cocoascout.models.weights import cache_folder

CACHE = "features-1.sqlite"
"""Change its number when the same picture and settings would give other features."""


@cache
def _exported(name: str, size_px: int, progress: Progress) -> bytes:
    from cocoascout.models.training.torch_export import export_backbone

    return onnx_tools.folded(export_backbone(name, size_px, progress))


def part_graph(part: Part, size_px: int, int8: bool, progress: Progress) -> bytes:
    if part.backbone in BACKBONES:
        graph = backbone_graph(part.backbone, part.outputs, int8, progress)
        return graph.read_bytes() if isinstance(graph, Path) else graph
    graph = _exported(part.backbone, size_px, progress)
    return onnx_tools.quantised(graph) if int8 else graph


def _key(example: LabelledPicture, part: Part, settings: Preprocessing, view: object, int8: bool) -> bytes:
    assert example.picture
    picture = (example.picture.sha256, example.box_px and (example.box_px, settings.tile_px, "corrected"), view)
    run = (settings.size_px, settings.clahe_block_px, part.backbone, part.outputs, int8 and PREPARATION)
    return hashlib.sha256(repr((picture, run)).encode()).digest()


def part_features(
    examples: Sequence[LabelledPicture], part: Part, recipe: Recipe, views: int, int8: bool, progress: Progress
) -> Array:
    """Of shape (examples, views, features). View 0 is the picture as it is."""
    settings = recipe.preprocessing
    names = [(view, recipe.seed) if view and recipe.jitter else view for view in range(views)]
    keys = [[_key(example, part, settings, name, int8) for name in names] for example in examples]

    def run(missing: tuple[int, list[int]]) -> list[tuple[bytes, bytes]]:
        index, wanted = missing
        picture, rows = input_of(examples[index], settings), []
        for view in wanted:
            # Seeded by the picture and not by its place, so that every backbone sees the same views.
            seed = _key(examples[index], Part(""), settings, names[view], False)
            shown = (
                jittered(picture, np.random.default_rng(list(seed)))
                if view and recipe.jitter
                else turned(picture, view)
            )
            rows.append((keys[index][view], np.concatenate(pooled(outputs_for([network], shown), shown)).tobytes()))
        return rows

    cache_folder().mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(cache_folder() / CACHE, timeout=60)) as store:
        store.executescript(
            "PRAGMA journal_mode=WAL; CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, value)"
        )

        def stored(key: bytes) -> tuple[bytes] | None:
            row: tuple[bytes] | None = store.execute("SELECT value FROM features WHERE key = ?", (key,)).fetchone()
            return row

        lacking = ([view for view, key in enumerate(row) if not stored(key)] for row in keys)
        if jobs := [(index, wanted) for index, wanted in enumerate(lacking) if wanted]:
            network: Network = gcc_network
            if part.backbone != GCC:
                network = Session(part_graph(part, settings.size_px, int8, progress))
            for done, rows in enumerate(ordered_map(run, jobs), 1):
                with store:
                    store.executemany("INSERT OR REPLACE INTO features VALUES (?, ?)", rows)
                progress(Message("Running {name}", name=part.backbone + " (int8)" * int8), done, len(jobs))
        values = b"".join(row[0] for views_keys in keys for key in views_keys if (row := stored(key)))
    return np.frombuffer(values, np.float32).reshape(len(examples), views, -1)
