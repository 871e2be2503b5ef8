"""Trains the single-shot detector: default boxes on two maps, with a focal loss on classes and smooth L1 on offsets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn

from cocoascout.core.arrays import Array
from cocoascout.core.errors import UserError
from cocoascout.core.progress import Progress
from cocoascout.models import detector, onnx_tools
from cocoascout.models.detector import PADDED_TO_PX, SIZES, STRIDES_PX, DetectorSettings
from cocoascout.models.pictures import read_frame, scaled
from cocoascout.models.training import torch_export
from cocoascout.models.training.augment import turned
from cocoascout.models.training.boxes import BoxedPicture
from cocoascout.models.training.recipes import Recipe
from cocoascout.models.training.torch_loop import Batch, in_batches, optimise

CROPS_PER_FRAME = 4
MAX_ZOOM = 2.0
"""Crowns, and the boxes that people draw on them, differ this much in size between flights."""
MATCH_IOU = 0.45
AROUND_A_BOX = 0.7
"""The share of crops that are placed over a box. Sick crowns are too rare to meet by chance."""
BACKGROUND_HEAD_START = 5.0
"""In log-odds. Without it the first steps go on learning that nearly everything is background."""
HEAD_CHANNELS = 64
PLACING_WEIGHT = 0.3


class Ssd(torch_export.Module):  # type: ignore[misc]
    def __init__(self, backbone: Any, classes: int) -> None:
        super().__init__()
        strides = [stage["reduction"] for stage in getattr(backbone, "feature_info", [])]
        if not set(STRIDES_PX) <= set(strides) or not hasattr(backbone, "prune_intermediate_layers"):
            raise UserError("The detector needs a CNN with several stages, such as mobilenetv3 or a ResNet.")
        self.backbone, self.classes = backbone, classes
        self.register_buffer("head_start", BACKGROUND_HEAD_START * torch.eye(classes)[0])
        self.stages = [strides.index(stride) for stride in STRIDES_PX]
        self.heads = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(backbone.feature_info[stage]["num_chs"], HEAD_CHANNELS, 3, padding=1),
                nn.BatchNorm2d(HEAD_CHANNELS),
                nn.ReLU(),
                nn.Conv2d(HEAD_CHANNELS, len(sizes) * (classes + 4), 3, padding=1),
            )
            for stage, sizes in zip(self.stages, SIZES)
        )

    def forward(self, x: Any) -> list[Any]:
        """Each default box's log-probabilities, with the background first, and its offsets."""
        maps = self.backbone.forward_intermediates(x, indices=self.stages, stop_early=True, intermediates_only=True)
        outputs = [
            head(m).permute(0, 2, 3, 1).reshape(x.shape[0], -1, self.classes + 4) for head, m in zip(self.heads, maps)
        ]
        joined = torch.cat(outputs, 1)
        return [(joined[..., : self.classes] + self.head_start).log_softmax(-1), joined[..., self.classes :]]


def turned_boxes(box_px: Array, side_px: int, turn: int) -> Array:
    """Where `augment.turned` moves boxes on a square picture."""
    x0, y0, x1, y1 = box_px.T
    if turn >= 4:
        x0, x1 = side_px - x1, side_px - x0
    for _quarter in range(turn % 4):
        x0, y0, x1, y1 = y0, side_px - x1, y1, side_px - x0
    return np.column_stack([x0, y0, x1, y1])


def _crop(frame: BoxedPicture, side_px: int, defaults: Array, random: np.random.Generator) -> Batch:
    """A random square of a frame, with the class and the offsets that each default box should give."""
    zoom = MAX_ZOOM ** random.uniform(-1, 1)
    rgb, frame = scaled(read_frame(frame.path), zoom), replace(frame, box_px=frame.box_px * zoom)
    furthest = np.maximum(np.array(rgb.shape[1::-1]) - side_px, 0)
    corner = random.uniform(0, furthest)
    if len(frame.box_px) and random.random() < AROUND_A_BOX:
        corner = random.choice(frame.box_px).reshape(2, 2).mean(0) - random.uniform(0.15, 0.85, 2) * side_px
    x, y = corner.clip(0, furthest).astype(int)
    crop, turn = rgb[y : y + side_px, x : x + side_px], int(random.integers(8))
    crop = np.pad(crop, ((0, side_px - crop.shape[0]), (0, side_px - crop.shape[1]), (0, 0)))
    crop = np.clip(crop * random.uniform(0.8, 1.2) * random.uniform(0.95, 1.05, 3), 0, 255).astype(np.uint8)
    box_px = (frame.box_px - (x, y, x, y)).clip(0, side_px)
    seen = (box_px[:, 2:] - box_px[:, :2]).prod(1) > 0.3 * (frame.box_px[:, 2:] - frame.box_px[:, :2]).prod(1)
    box_px = turned_boxes(box_px[seen], side_px, turn)
    labels, offsets = np.zeros(len(defaults), np.int64), np.zeros((len(defaults), 4), np.float32)
    if seen.any():
        iou = detector.overlap(detector.decode(offsets, defaults), box_px)
        iou[iou.argmax(0), np.arange(len(box_px))] = 1  # every box gets its best default box, however poor
        matched, nearest = iou.max(1) >= MATCH_IOU, iou.argmax(1)
        labels[matched] = frame.label[seen][nearest[matched]]
        offsets[matched] = detector.encode(box_px[nearest[matched]], defaults[matched])
    return turned(crop, turn), labels, offsets


def train_detector(
    frames: Sequence[BoxedPicture], classes: int, settings: DetectorSettings, recipe: Recipe, progress: Progress
) -> bytes:
    torch.manual_seed(recipe.seed)
    random = np.random.default_rng(recipe.seed)
    side_px = max(2, round(recipe.preprocessing.size_px / PADDED_TO_PX)) * PADDED_TO_PX
    backbone = torch_export.pretrained(recipe.preprocessing.parts[0].backbone, progress)
    net = Ssd(backbone, classes)
    model = torch_export.OnPictures(net, lambda net, x: net(x), backbone.pretrained_cfg)
    defaults = detector.default_boxes(side_px, side_px, settings.typical_box_px)

    def batches() -> Iterator[Batch]:
        for batch in in_batches(random.permutation(np.arange(len(frames)).repeat(CROPS_PER_FRAME))):
            yield tuple(map(np.stack, zip(*(_crop(frames[index], side_px, defaults, random) for index in batch))))

    def loss_of(pictures: Any, labels: Any, offsets: Any) -> Any:
        log_probabilities, found = model(pictures)
        surprise, positive = -log_probabilities.gather(2, labels[..., None])[..., 0], labels > 0
        focal = (surprise * (1 - (-surprise).exp()) ** 2).sum()
        placing = nn.functional.smooth_l1_loss(found[positive], offsets[positive], reduction="sum")
        return (focal + PLACING_WEIGHT * placing) / max(1, int(positive.sum()))

    optimise(model, backbone, loss_of, batches, [], recipe.epochs, progress)

    def probabilities(net: Any, x: Any) -> list[Any]:
        log_probabilities, offsets = net(x)
        return [log_probabilities.exp(), offsets]

    model.run = probabilities
    pictures = np.stack([_crop(frames[0], 4 * PADDED_TO_PX, defaults, random)[0] for _each in range(2)])
    return onnx_tools.folded(torch_export.to_onnx(model, pictures, ["probabilities", "offsets"], PADDED_TO_PX))
