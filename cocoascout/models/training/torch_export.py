"""From torch to ONNX. `python -m cocoascout.models.training.torch_export [NAME...]` remakes the shipped graphs."""

import logging
import lzma
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
import timm
import torch

from cocoascout.core.arrays import Array
from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.core.progress import Progress, silent
from cocoascout.models.backbones import BACKBONES, GRAPHS
from cocoascout.models.onnx_tools import IR_VERSION, WEIGHT_PREFIX, require_agreement
from cocoascout.models.runtime import Session
from cocoascout.models.weights import check_weights, get_weights

OPSET = 20
IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
Module: Any = torch.nn.Module  # so that subclasses type-check whether or not torch is installed


class OnPictures(Module):  # type: ignore[misc]
    """Runs `forward(net, x)` on uint8 pictures of shape (n, height, width, 3), normalised as the net expects."""

    def __init__(self, net: Any, forward: Callable[[Any, Any], Any], config: Any = IMAGENET) -> None:
        super().__init__()
        self.net, self.run = net, forward
        self.register_buffer("pixel_mean", 255 * torch.tensor(config["mean"]))
        self.register_buffer("pixel_std", 255 * torch.tensor(config["std"]))

    def forward(self, pictures: Any) -> Any:
        return self.run(self.net, ((pictures.float() - self.pixel_mean) / self.pixel_std).permute(0, 3, 1, 2))


def pretrained(name: str, progress: Progress = silent, **settings: Any) -> Any:
    """A built-in backbone, or any other by its timm name, with no classifier."""
    if name in BACKBONES:
        path = get_weights(BACKBONES[name], progress)
        check_weights(BACKBONES[name], path)
        name, settings = BACKBONES[name].timm_name, settings | {"pretrained_cfg_overlay": {"file": str(path)}}
    elif not timm.is_model(name):
        raise UserError('timm has no backbone "{name}". Check its spelling.', name=name)
    else:
        progress(Message("Loading {name}, from huggingface.co the first time", name=name), 0, 0)
    try:
        return timm.create_model(name, pretrained=True, num_classes=0, **settings)
    except Exception as error:  # the hub, its HTTP client and timm each raise their own
        raise UserError(
            "The weights {name} could not be loaded ({detail}). Go online, or choose another with --backbone.",
            name=name,
            detail=type(error).__name__,
        ) from error


def to_onnx(module: Any, pictures: Array, outputs: Sequence[str], any_size_by: int = 0) -> bytes:
    """Export for any number of pictures like these (two or more), and fail unless ONNX Runtime agrees on them."""
    shape = {0: torch.export.Dim("n")}
    if any_size_by:
        shape |= {axis: any_size_by * torch.export.Dim(name, min=2) for axis, name in ((1, "rows"), (2, "columns"))}
    example = torch.from_numpy(pictures)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        expected = module.eval()(example)
        program: Any = torch.onnx.export(
            module,
            (example,),
            input_names=["pictures"],
            output_names=list(outputs),
            dynamic_shapes=(shape,),
            opset_version=OPSET,
            optimize=False,  # keeps each weight whole and under its own name
            verbose=False,
        )
    model = program.model_proto
    model.ir_version = IR_VERSION
    del model.graph.value_info[:]
    graph = model.graph
    for part in (model, graph, *graph.node, *graph.initializer, *graph.input, *graph.output):
        del part.metadata_props[:]  # stack traces, with the paths of the machine that exported it
    exported = bytes(model.SerializeToString())
    for original, found in zip(expected, Session(exported)(pictures), strict=True):
        require_agreement(original.numpy(), found)
    return exported


def sized(name: str, size_px: int, progress: Progress) -> Any:
    """A pretrained backbone for square pictures of this size. Only nets with a position table need telling."""
    full_name = BACKBONES[name].timm_name if name in BACKBONES else name
    config = timm.get_pretrained_cfg(full_name.partition(".")[0])
    return pretrained(name, progress, **({"img_size": size_px} if config and config.fixed_input_size else {}))


def export_backbone(name: str, size_px: int, progress: Progress) -> bytes:
    net = sized(name, size_px, progress)
    pictures = np.random.default_rng(0).integers(0, 256, (2, size_px, size_px, 3), np.uint8)
    return to_onnx(OnPictures(net, lambda net, x: [net(x)], net.pretrained_cfg), pictures, ["pooled"])


def _cnn_outputs(net: Any, x: Any) -> list[Any]:
    last, maps = net.forward_intermediates(x) if hasattr(net, "forward_intermediates") else _dense_stages(net, x)
    return [net.forward_head(last), *(stage.permute(0, 2, 3, 1) for stage in maps)]


def _dense_stages(net: Any, x: Any) -> tuple[Any, list[Any]]:
    """DenseNet has no `forward_intermediates`."""
    maps = []
    for name, layer in net.features.named_children():
        x = layer(x)
        if f"features.{name}" in [stage["module"] for stage in net.feature_info]:
            maps.append(x)
    return x, maps


def _vit_outputs(net: Any, x: Any) -> list[Any]:
    last, blocks = net.forward_intermediates(x, norm=True, return_prefix_tokens=True)
    maps = [patches.permute(0, 2, 3, 1) for patches, _prefix in blocks]
    return [net.forward_head(last), *maps, *(prefix[:, 0] for _patches, prefix in blocks)]


def export_empty_graph(name: str) -> None:
    """Write a built-in backbone's graph, with the outputs that `backbones` describes and without its weights."""
    is_vit = BACKBONES[name].patch_px > 1
    net = pretrained(name, silent, **({"dynamic_img_size": True} if is_vit else {})).eval()
    stages = range(len(net.feature_info))
    outputs = ["pooled", *(f"map{i}" for i in stages), *(f"cls{i}" for i in stages if is_vit)]
    pictures = np.random.default_rng(0).integers(0, 256, (2, 112, 224, 3), np.uint8)
    module = OnPictures(net, _vit_outputs if is_vit else _cnn_outputs, net.pretrained_cfg)
    model = onnx.load_from_string(to_onnx(module, pictures, outputs, BACKBONES[name].patch_px))
    for tensor in model.graph.initializer:
        if tensor.name.startswith(WEIGHT_PREFIX):
            tensor.ClearField("raw_data")
    (GRAPHS / f"{name}.onnx.xz").write_bytes(lzma.compress(model.SerializeToString()))


if __name__ == "__main__":
    for backbone in sys.argv[1:] or BACKBONES:
        export_empty_graph(backbone)
