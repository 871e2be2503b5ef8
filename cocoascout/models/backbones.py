"""Pretrained feature extractors. The package holds their graphs, and the hub their weights.

A graph takes uint8 pictures of shape (n, height, width, 3), of any size (for a ViT, whole patches), and offers:

- `map0`, `map1`, ...: features of shape (n, rows, columns, channels) after each stage of a CNN (`mapK` has a stride of
  2 ** (K + 1) px) or each block of a ViT (normalised patch tokens);
- `cls0`, `cls1`, ...: a ViT's normalised class token after each block;
- `pooled`: what timm would give its classifier.

Only the layers that lead to the outputs asked for are loaded and run.
"""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np
import onnxruntime

from cocoascout.core.files import replacing
from cocoascout.core.progress import Progress, silent
from cocoascout.models.runtime import Session
from cocoascout.models.weights import Weights, cache_folder, check_weights, get_weights

GRAPHS = Path(__file__).with_name("graphs")
PREPARATION = 2
"""Raise it when `onnx_tools` or `quick_vit` would make another graph from the same weights."""

BACKBONES = {
    "mobilenetv3": Weights(
        "mobilenetv3_large_100.ra_in1k",
        22058321,
        sha256="f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
        revision="96f46a1c52932f27492dff66c72378eb99b443a7",
    ),
    "mobilenetv4": Weights(
        "mobilenetv4_conv_small.e2400_r224_in1k",
        15223016,
        sha256="7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4",
        revision="331fb803779522b685cf942e15f914fb6741c1eb",
    ),
    "densenet121": Weights(
        "densenet121.ra_in1k",
        32334434,
        sha256="eae900d8ae5b3716efa7f443fcc692aeb5a7f01f72581835c03c8c495f9eda10",
        revision="92007b6200e0b4a4fe68cb4e3947022a928aaaae",
    ),
    "deit_tiny": Weights(
        "deit_tiny_patch16_224.fb_in1k",
        22883348,
        sha256="21d4764d94f6c3ffdb6da3581115a0a1ee2d505537d96883b540e54766407c9e",
        revision="80e968688553f219e4a86f940ed945a23709c16f",
    ),
    "dinov2_small": Weights(
        "vit_small_patch14_dinov2.lvd142m",
        88240510,
        sha256="04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
        revision="4610ca143709d58a633b6397a74412c2c3842454",
    ),
    "dinov2_base": Weights(
        "vit_base_patch14_dinov2.lvd142m",
        346334872,
        sha256="55cbb5d887b336d430e649c277b85a1429e724871f9d02ac16203235886d8c7b",
        revision="4685c99dabffe5affac90bd99dbffd25801ae58d",
    ),
}


def backbone_graph(name: str, outputs: Sequence[str], int8: bool = False, progress: Progress = silent) -> Path | bytes:
    """The graph with its weights in."""
    if name not in BACKBONES:
        raise ValueError(f"unknown backbone {name!r}")
    empty = (GRAPHS / f"{name}.onnx.xz").read_bytes()

    def prepare(weights: Path) -> bytes:
        from cocoascout.models import onnx_tools

        graph = onnx_tools.filled(empty, weights, outputs)
        return onnx_tools.quantised(graph) if int8 else graph

    return _prepared(name, (empty, tuple(outputs), int8), prepare, progress)


def open_backbone(
    name: str, outputs: Sequence[str] = ("pooled",), int8: bool = False, threads: int = 1, progress: Progress = silent
) -> Session:
    """A session that returns these outputs, in order. `int8` takes a quarter of the room, and little less time."""
    return _opened(lambda: backbone_graph(name, outputs, int8, progress), threads)


def open_quick_vit(name: str, side_tokens: int, progress: Progress = silent) -> Session:
    """A DINOv2's last map, for one square picture of one size at a time, as fast as a CPU can: see `quick_vit`."""

    def opened(recipe: object, prepare: Callable[[Path], bytes]) -> Session:
        return _opened(lambda: _prepared(name, recipe, prepare, progress), threads=1)

    def builders() -> ModuleType:
        return import_module("cocoascout.models.quick_vit")  # it loads onnx, which a full cache spares

    brightest = np.full((1, 64), 255, np.uint8)
    (total,) = opened("overflow", lambda _: builders().overflow_probe())(brightest)
    signed = bool(total.item() == 127 * brightest.sum())
    return opened(("quick", side_tokens, signed), lambda path: builders().quick_vit(path, side_tokens, signed=signed))


def _prepared(name: str, recipe: object, prepare: Callable[[Path], bytes], progress: Progress) -> Path | bytes:
    """A graph is kept in the cache, since making it takes far longer than loading it."""
    weights = get_weights(BACKBONES[name], progress)
    status = weights.stat()
    basis = (PREPARATION, onnxruntime.__version__, recipe, status.st_size, status.st_mtime_ns)
    path = cache_folder() / "graphs" / f"{name}-{hashlib.sha256(repr(basis).encode()).hexdigest()[:16]}.onnx"
    if path.is_file():
        return path
    check_weights(BACKBONES[name], weights)
    graph = prepare(weights)
    with suppress(OSError):  # a full or read-only cache costs only time
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(graph)
    return graph


def _opened(get_graph: Callable[[], Path | bytes], threads: int) -> Session:
    graph = get_graph()
    try:
        return Session(graph, threads)
    except ValueError:
        if isinstance(graph, bytes):
            raise
        graph.unlink()  # a power cut can leave the cached copy cut short
        return Session(get_graph(), threads)
