"""Trains the single-shot detector: default boxes on two maps, with a focal loss on classes and GIoU on boxes."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import nn
from torchvision.ops import generalized_box_iou_loss

from cocoascout.core.errors import UserError
from cocoascout.core.progress import Progress
from cocoascout.models import onnx_tools
from cocoascout.models.detector import OFFSET_SCALE, PADDED_TO_PX, SIZES, STRIDES_PX, DetectorSettings
from cocoascout.models.training import torch_export
from cocoascout.models.training.boxes import BoxedPicture
from cocoascout.models.training.recipes import Recipe
from cocoascout.models.training.ssd_crops import Crops
from cocoascout.models.training.torch_loop import BATCH, Batch, optimise

CROPS_PER_FRAME = 4
BACKGROUND_HEAD_START = 5.0
"""In log-odds. Without it the first steps go on learning that nearly everything is background."""
HEAD_CHANNELS = 64


def _layer(inputs: int, side: int) -> Any:
    convolution = nn.Conv2d(inputs, HEAD_CHANNELS, side, padding=side // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(HEAD_CHANNELS), nn.ReLU())


class Ssd(torch_export.Module):  # type: ignore[misc]
    def __init__(self, backbone: Any, classes: int) -> None:
        super().__init__()
        strides = [stage["reduction"] for stage in getattr(backbone, "feature_info", [])]
        if not set(STRIDES_PX) <= set(strides) or not hasattr(backbone, "prune_intermediate_layers"):
            raise UserError("The detector needs a CNN with several stages, such as mobilenetv3 or a ResNet.")
        self.backbone, self.classes = backbone, classes
        self.register_buffer("head_start", BACKGROUND_HEAD_START * torch.eye(classes)[0])
        self.stages = [strides.index(stride) for stride in STRIDES_PX]
        self.necks = nn.ModuleList(_layer(backbone.feature_info[stage]["num_chs"], 1) for stage in self.stages)
        self.heads = nn.ModuleList(
            nn.Sequential(_layer(HEAD_CHANNELS, 3), nn.Conv2d(HEAD_CHANNELS, len(sizes) * (classes + 4), 3, padding=1))
            for sizes in SIZES
        )

    def forward(self, x: Any) -> list[Any]:
        """Each default box's log-probabilities, with the background first, and its offsets."""
        maps = self.backbone.forward_intermediates(x, indices=self.stages, stop_early=True, intermediates_only=True)
        fine, coarse = (neck(stage) for neck, stage in zip(self.necks, maps))
        # The fine map is too shallow to know a crown by itself.
        fine = fine + nn.functional.interpolate(coarse, scale_factor=2.0)
        outputs = [
            head(stage).permute(0, 2, 3, 1).reshape(x.shape[0], -1, self.classes + 4)
            for head, stage in zip(self.heads, (fine, coarse))
        ]
        joined = torch.cat(outputs, 1)
        return [(joined[..., : self.classes] + self.head_start).log_softmax(-1), joined[..., self.classes :]]


def decoded(offsets: Any, defaults: Any) -> Any:
    """`detector.decode`, with gradients."""
    offsets = (offsets * offsets.new_tensor(OFFSET_SCALE)).clamp(-10, 10)
    centre, size = defaults[:, :2] + offsets[:, :2] * defaults[:, 2:], offsets[:, 2:].exp() * defaults[:, 2:]
    return torch.cat([centre - size / 2, centre + size / 2], 1)


def train_detector(
    frames: Sequence[BoxedPicture], classes: int, settings: DetectorSettings, recipe: Recipe, progress: Progress
) -> bytes:
    torch.manual_seed(recipe.seed)
    side_px = max(2, round(recipe.preprocessing.size_px / PADDED_TO_PX)) * PADDED_TO_PX
    backbone = torch_export.pretrained(recipe.preprocessing.parts[0].backbone, progress)
    model = torch_export.OnPictures(Ssd(backbone, classes), lambda net, x: net(x), backbone.pretrained_cfg)
    crops = Crops(frames, settings, side_px, recipe.seed)

    def batches() -> Iterator[Batch]:
        return (crops.batch(BATCH) for _step in range(math.ceil(CROPS_PER_FRAME * len(frames) / BATCH)))

    def loss_of(pictures: Any, labels: Any, true_px: Any) -> Any:
        log_probabilities, offsets = model(pictures)
        surprise, positive = -log_probabilities.gather(2, labels[..., None])[..., 0], labels > 0
        focal = (surprise * (1 - (-surprise).exp()) ** 2).sum()
        found_px = decoded(offsets[positive], offsets.new_tensor(crops.defaults)[positive.nonzero()[:, 1]])
        placing = generalized_box_iou_loss(found_px, true_px[positive], reduction="sum")
        return (focal + placing) / max(1, int(positive.sum()))

    optimise(model, backbone, loss_of, batches, [], recipe.epochs, progress)

    def probabilities(net: Any, x: Any) -> list[Any]:
        log_probabilities, offsets = net(x)
        return [log_probabilities.exp(), offsets]

    model.run = probabilities
    pictures = Crops(frames, settings, 4 * PADDED_TO_PX, recipe.seed).batch(2)[0]
    return onnx_tools.folded(torch_export.to_onnx(model, pictures, ["probabilities", "offsets"], PADDED_TO_PX))
