"""Trains and measures the built-in `canopy` model: `python scripts/train_canopy.py DATA_DIR`.

DATA_DIR holds canopy-broadleaf, canopy-larch and flight-brighton, as docs/model-canopy.md describes.
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import canopy_examples as examples
import numpy as np
from canopy_examples import FINE, SICK, Labelled
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score

from cocoascout.core.arrays import Array
from cocoascout.models.canopy.colour import CELL_PX, fading
from cocoascout.models.canopy.features import CNN, VIT, Describer
from cocoascout.models.canopy.fitting import SCREEN, Memory, joined, write_model
from cocoascout.models.canopy.model import FEATURES, Settings
from cocoascout.models.loading import BUILTIN, load_model
from cocoascout.models.manifest import DataSource, Figure, Manifest
from cocoascout.models.training.card import write_card
from cocoascout.models.training.head import fit_head

FARMS, EXTREME_FARMS, GROUND_FARMS = 400, 130, 700
MEMORY_CELLS = 36000
WIDTHS = ((64, 16), (96, 16), (192, 32))
"""The features of each CNN output and of the ViT, before and after projection."""
SICK_CELLS = 60
FINE_CELLS = {"broadleaf": 100, "larch": 100, "recoloured": 60, "park": 600, "painted": 1000, "extreme": 0}
"""The most that one frame gives."""
WEIGHTS = {"broadleaf": 1, "larch": 0.9, "recoloured": 0.6, "park": 1, "painted": 0.35, "extreme": 0.9}
BARE_CELLS, BARE_WEIGHT = 300, 0.15
"""For each frame that is there only to show bare ground."""
FOLDS = (("flight1", "B01"), ("flight2", "B02"), ("park", "B03"), ("B05", "unseen farms"))
"""The groups left out together: no two are of one data set."""

MANIFEST = Manifest(
    name="canopy",
    kind="canopy",
    classes=("healthy", "declining"),
    threshold=0.52,
    m_per_px=examples.M_PER_PX,
    max_m_per_px=0.2,
    preprocessing=asdict(Settings(FEATURES, pass_mark=0.2, fading_share=0.3)),
    backbones=(CNN, VIT),
    description="Finds crowns that are yellowing, thinning or dead, seen from above. It says where to go and look.",
    training_data=(
        DataSource(
            "canopy-broadleaf",
            "88 frames of closed forest from two flights, with boxes on dead or sick crowns.",
            "Huoditang forestry field project, Roboflow ccs-workspace-1dust/disease_tree_recogniton, CC BY 4.0.",
        ),
        DataSource(
            "canopy-larch",
            "106 frames from four sites, with every crown graded. Light damage is not used.",
            "Forest Damages: Larch Casebearer, Swedish Forest Agency 2021, CDLA-Permissive.",
        ),
        DataSource(
            "flight-brighton",
            "The roads, lawns, cars, shore and park trees of 18 photos, model-labelled as not declining.",
            "Piero Toffanin 2017, BSD-2-Clause.",
        ),
        DataSource(
            "simulated",
            f"{FARMS + EXTREME_FARMS + GROUND_FARMS} cocoa farms painted by cocoascout, with paths, roofs, ponds and "
            "red flush.",
        ),
        DataSource(
            "augmented",
            "All of these at other scales, exposures, white balances and compressions; broadleaf frames with painted "
            "yellowing and flush; and the park with its roads painted as earth.",
        ),
    ),
    limits=(
        "The built-in model has never seen real cocoa from the air, and its accuracy there is unmeasured.",
        "It cannot tell swollen shoot from mirids, drought, or a shade tree that has shed its leaves.",
        "It cannot see infected trees that still look well, or any under a shade tree.",
        "It can miss a single sick tree that its neighbours overhang, and trees that thin without yellowing.",
        "Where a whole frame is mildly and evenly yellow, it can take that for the healthy colour.",
        "Dry grass, rocks, brash, yellow blossom, and ochre soil seen through the edge of a crown can be flagged.",
    ),
)


@dataclass(frozen=True, eq=False)
class Pool:
    """Labelled cells, before projection."""

    cells: Memory
    groups: Array


def training_frames(real: Sequence[Labelled], rng: np.random.Generator) -> Iterator[Labelled]:
    for frame in real:
        yield frame
        yield from (examples.augmented(frame, rng) for _ in range(4 if frame.source == "larch" else 2))
        if frame.source == "broadleaf":
            yield examples.augmented(examples.recoloured(frame, rng), rng)
    yield from (examples.augmented(examples.painted(1000 + farm, "farms"), rng) for farm in range(FARMS))
    yield from (examples.augmented(examples.extreme(2000 + farm, "farms"), rng) for farm in range(EXTREME_FARMS))


def bare_frames(real: Sequence[Labelled], rng: np.random.Generator) -> Iterator[Labelled]:
    for frame in [frame for frame in real if frame.source == "park"] * 6:
        yield examples.augmented(examples.soiled(frame, rng), rng)
    yield from (examples.augmented(examples.ground(3000 + farm), rng) for farm in range(GROUND_FARMS))


def describe(frames: Iterator[Labelled], rng: np.random.Generator) -> Pool:
    describer, parts, groups = Describer(None), [], []
    for frame in frames:
        labels = frame.labels[CELL_PX // 2 :: CELL_PX, CELL_PX // 2 :: CELL_PX]
        sick, fine = (
            rng.permutation(np.argwhere(labels == label))[:count]
            for label, count in ((SICK, SICK_CELLS), (FINE, FINE_CELLS[frame.source]))
        )
        if not len(sick) + len(fine):
            continue
        features = describer.describe(frame.rgb, np.vstack([sick, fine])[:, ::-1] * CELL_PX)
        # Each frame has the same odds of being sick, or the heads would learn to recognise the sicker woods.
        fine_weight = 2 * max(len(sick), 60 if frame.source == "park" else 3) / max(len(fine), 20)
        is_sick = np.arange(len(features)) < len(sick)
        weights = np.where(is_sick, 1, fine_weight) * WEIGHTS[frame.source]
        parts.append(Memory(features.astype(np.float16), is_sick, weights))
        groups += [frame.group] * len(features)
    return Pool(joined(parts), np.array(groups))


def with_bare_ground(pool: Pool, frames: Iterator[Labelled], rng: np.random.Generator) -> Pool:
    """Add sound cells, chiefly those that their colour alone would condemn."""
    describer, parts, groups = Describer(None), [pool.cells], [pool.groups]
    for frame in frames:
        cells = np.argwhere(frame.labels[CELL_PX // 2 :: CELL_PX, CELL_PX // 2 :: CELL_PX] == FINE)
        features, count = describer.describe(frame.rgb, cells[:, ::-1] * CELL_PX), min(BARE_CELLS, len(cells))
        odds = fading(features) + 0.05
        chosen = features[rng.choice(len(cells), count, replace=False, p=odds / odds.sum())].astype(np.float16)
        parts.append(Memory(chosen, np.zeros(count, bool), np.full(count, BARE_WEIGHT)))
        groups.append(np.full(count, frame.group))
    return Pool(joined(parts), np.concatenate(groups))


def fit(folder: Path, manifest: Manifest, pool: Pool, left_out: Sequence[str] = ()) -> Manifest:
    """Project the cells' features, keep the cells that teach most, and write the model."""
    taught = ~np.isin(pool.groups, left_out)
    cells = pool.cells[taught]
    colour, *blocks = np.split(cells.features, -np.cumsum([width for width, _ in WIDTHS[::-1]])[::-1], axis=1)
    projections = []
    for block, (_, kept) in zip(blocks, WIDTHS):
        sample = block[::10].astype(np.float32)
        spread = sample.std(axis=0) + 1e-6
        projections.append((PCA(kept, svd_solver="covariance_eigh").fit(sample / spread).components_ / spread).T)
    features = np.hstack([colour, *map(np.matmul, blocks, projections)])
    rough = fit_head(features[::3], cells.sick[::3].astype(int), SCREEN, cells.weights[::3]).predict(features)[:, 1]
    # Hard cells are sought only where the labels are sure. In the forests, many are sick crowns left unboxed.
    hard = np.where(cells.sick, 2.2 - rough, 0.7 + 50 * rough)
    sure = np.isin(pool.groups[taught], ("farms", "park"))
    odds = cells.weights * np.where(sure, hard, np.where(cells.sick, 1, 0.85))
    rng = np.random.default_rng(0)
    chosen = rng.permutation(rng.choice(len(odds), MEMORY_CELLS, replace=False, p=odds / odds.sum()))
    memory = Memory(features[chosen], cells.sick[chosen], np.ones(len(chosen), np.float32))
    return write_model(folder, manifest, projections, memory)


def measure(pool: Pool, frames: Sequence[Labelled]) -> tuple[Figure, ...]:
    """Score each frame with a model, projections included, that was fitted without the frame's group."""
    results = defaultdict(list)
    for fold in FOLDS:
        with tempfile.TemporaryDirectory() as folder:
            fit(Path(folder), MANIFEST, pool, fold)
            model = load_model(folder)
        for frame in (frame for frame in frames if frame.group in fold):
            x, y, labels = frame.places_px.astype(int).T
            scores = np.nan_to_num(model.score_grid(frame.rgb).score[y // CELL_PX, x // CELL_PX])
            results[frame.source].append((labels == SICK, scores))
    figures = []
    for source, data in (
        ("broadleaf", "canopy-broadleaf, boxed crowns against other canopy, each flight left out"),
        ("larch", "canopy-larch, heavy damage against healthy, each site left out"),
        ("park", "flight-brighton, model-labelled, left out"),
        ("painted", "simulated farms of other seeds"),
    ):
        sick, scores = map(np.concatenate, zip(*results[source]))
        flagged = scores >= MANIFEST.threshold
        if sick.any():
            figures.append(Figure("tile AUC", round(roc_auc_score(sick, scores), 3), data))
            figures.append(Figure("share of sick places flagged", round(float(flagged[sick].mean()), 3), data))
        figures.append(Figure("share of other places flagged", round(float(flagged[~sick].mean()), 3), data))
    return tuple(figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=BUILTIN / "canopy")
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    real = [
        *examples.broadleaf(arguments.data, rng),
        *examples.larch(arguments.data),
        *examples.park(arguments.data, rng),
    ]
    pool = with_bare_ground(describe(training_frames(real, rng), rng), bare_frames(real, rng), rng)
    figures = measure(pool, real + [examples.painted(seed, "unseen farms") for seed in range(30)])
    write_card(arguments.out, fit(arguments.out, replace(MANIFEST, figures=figures), pool))


if __name__ == "__main__":
    main()
