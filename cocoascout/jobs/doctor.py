"""The checks behind `cocoascout doctor`. They download nothing, and must run when a library is broken."""

import platform
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec
from typing import Literal

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message

COMPILED = (
    "numpy",
    "cv2",
    "PIL.Image",
    "onnx",
    "onnxruntime",
    "av",
    "scipy",
    "shapely",
    "pyproj",
    "pyogrio",
    "rasterio",
    "safetensors",
    "simplejpeg",
)
FOR_TRAINING = ("sklearn", "lightgbm")
"""They are slow to load, and no survey needs them."""
EXTRAS = {"torch": "timm", "grid": "xgboost", "cluster": "distributed"}


@dataclass(frozen=True)
class Check:
    name: str
    state: Literal["ok", "warning", "failed"]
    detail: Message | str


def run_checks(*, training: bool = False) -> Iterator[Check]:
    system = f"{metadata.version('cocoascout')}, Python {platform.python_version()}, {platform.platform()}"
    yield Check("cocoascout", "ok", system)
    broken = list(_broken_libraries((*COMPILED, *FOR_TRAINING) if training else COMPILED))
    yield from broken or [Check("libraries", "ok", Message("All load."))]
    if all(check.state != "failed" for check in broken):
        yield _provider()
        yield from _models()
    extras = [extra for extra, module in EXTRAS.items() if find_spec(module)]
    yield Check("extras", "ok", ", ".join(extras) or Message("None installed. Surveys need none."))


def _broken_libraries(names: Sequence[str]) -> Iterator[Check]:
    for name in names:
        try:
            import_module(name)
        except (ImportError, OSError) as error:
            detail = Message("It does not load ({detail}). Install cocoascout again.", detail=error)
            yield Check(name, "warning" if name in FOR_TRAINING else "failed", detail)


def _provider() -> Check:
    from cocoascout.models.runtime import CUDA, provider_in_use

    provider = provider_in_use()
    if provider == CUDA or not any(metadata.distributions(name="onnxruntime-gpu")):
        return Check("provider", "ok", provider)
    detail = Message(
        "{provider}: onnxruntime-gpu is installed, but CUDA did not start. Uninstall both onnxruntime and "
        "onnxruntime-gpu, install onnxruntime-gpu[cuda,cudnn] alone, and check the NVIDIA driver.",
        provider=provider,
    )
    return Check("provider", "warning", detail)


def _models() -> Iterator[Check]:
    import numpy as np

    from cocoascout.models.backbones import BACKBONES
    from cocoascout.models.loading import builtin_models, load_model
    from cocoascout.models.opinions import opinion_of
    from cocoascout.models.weights import check_weights, find_weights

    picture = np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8)
    check_once = cache(check_weights)  # the models share their largest backbone
    for manifest in builtin_models():
        needed = [BACKBONES[name] for name in manifest.backbones]
        found = [(weights, path) for weights in needed if (path := find_weights(weights))]
        if len(found) < len(needed):
            missing = Message('Weights: missing. Run "cocoascout models fetch" while online.')
            yield Check(manifest.name, "warning", missing)
            continue
        try:
            for weights, path in found:
                check_once(weights, path)
            opinion_of(load_model(manifest.name), picture)
        except UserError as error:
            yield Check(manifest.name, "failed", error.message)
        else:
            yield Check(manifest.name, "ok", Message("The model runs, and is ready to use offline."))
