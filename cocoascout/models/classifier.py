"""Models that are backbones under a head: for a whole photo, or for tiles of canopy."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.i18n import Message
from cocoascout.core.progress import Progress
from cocoascout.core.scoring import Box, ScoreGrid
from cocoascout.models import features, gate
from cocoascout.models.backbones import open_backbone
from cocoascout.models.base import CloseupModel, Opinion, OverheadModel, grid_tiles
from cocoascout.models.features import GCC, Network, Preprocessing, disease_score
from cocoascout.models.manifest import Manifest, parse
from cocoascout.models.pictures import resized, tile_at
from cocoascout.models.runtime import Session

HEAD = "head.onnx"
EVIDENCE_CELLS = 10
PHOTO_WIDTH_M = 1.2
"""About the most that a close-up photo spans. Leaves in a wider view would shrink until their symptoms were lost."""
SMALLEST_SHARE = 1 / 3
"""Of the model's input, for the shorter side of a photo that passes the gate."""
PIXELS_PER_CALL = 2 * 224**2
"""Small tiles are judged together, since one alone leaves the processor waiting for the weights."""


def part_file(index: int) -> str:
    return f"backbone{index}.onnx"


class Classifier:
    def __init__(self, folder: Path, manifest: Manifest, progress: Progress) -> None:
        self.settings = parse(Preprocessing, manifest.preprocessing)
        self.networks: list[Network] = []
        for index, part in enumerate(self.settings.parts):
            if part.backbone == GCC:
                self.networks.append(features.gcc_network)
            elif part.backbone in manifest.backbones:
                self.networks.append(open_backbone(part.backbone, part.outputs, progress=progress))
            else:
                self.networks.append(Session((folder / part_file(index)).read_bytes()))
        self.head = Session((folder / HEAD).read_bytes())
        if self.head.output_width != len(manifest.classes) or not self.networks:
            raise ValueError("the head does not fit the manifest")

    def look(self, rgb: Rgb) -> tuple[list[Array], list[Array]]:
        """Each output of each network, as it is and as one vector."""
        picture = features.prepared(rgb, self.settings)
        outputs = features.outputs_for(self.networks, picture)
        return outputs, features.pooled(outputs, picture)

    def predict(self, vectors: list[Array]) -> Array:
        probabilities: Array = self.head(np.concatenate(vectors)[None])[0][0]
        return probabilities

    def predict_each(self, rgbs: Sequence[Rgb]) -> Array:
        """What `look` and `predict` give for each picture, with one call to each network."""
        pictures = np.stack([features.prepared(rgb, self.settings) for rgb in rgbs])
        outputs = [output for network in self.networks for output in network(pictures)]
        rows = [np.concatenate(features.pooled(own, picture)) for picture, *own in zip(pictures, *outputs)]
        return self.head(np.stack(rows))[0]

    def evidence(self, rgb: Rgb, outputs: list[Array], vectors: list[Array]) -> Array:
        """Each cell's push towards disease, from 0 to 1 for the strongest.

        It is the log-odds that the photo would get if all its patches were like the cell's, times the cell's weight.
        """
        if all(output.ndim == 1 for output in outputs):
            return np.ones((1, 1))
        cells = (EVIDENCE_CELLS, EVIDENCE_CELLS)
        columns = [
            _averaged(output, EVIDENCE_CELLS) if output.ndim == 3 else np.tile(vector, (EVIDENCE_CELLS**2, 1))
            for output, vector in zip(outputs, vectors)
        ]
        score = disease_score(self.head(np.hstack(columns))[0]).reshape(cells).clip(0.5, 1 - 1e-6)
        push = np.log(score / (1 - score)) * features.subject_weights(rgb, *cells)
        return np.asarray(push / max(push.max(), 1e-9))


def _averaged(patches: Array, cells: int) -> Array:
    rows, columns = (
        cv2.resize(np.eye(count, dtype=np.float32), (count, cells), interpolation=cv2.INTER_AREA)
        for count in patches.shape[:2]
    )
    return np.asarray(np.einsum("ry,cx,yxf->rcf", rows, columns, patches, optimize=True).reshape(cells**2, -1))


class PhotoClassifier(CloseupModel):
    def __init__(self, folder: Path, manifest: Manifest, progress: Progress) -> None:
        super().__init__(folder, manifest)
        self._classifier = Classifier(folder, manifest, progress)
        self._references = gate.References.load(folder) if self._classifier.settings.min_likeness else None

    def judge(self, rgb: Rgb, m_per_px: float | None = None) -> Opinion:
        height, width = rgb.shape[:2]
        side_px = max(PHOTO_WIDTH_M / m_per_px, self._classifier.settings.size_px) if m_per_px else max(height, width)
        pieces = np.zeros((max(1, round(height / side_px)), max(1, round(width / side_px))))
        opinions = [self._judge(rgb, piece.box_px) for piece in grid_tiles(np.array([0, 0, width, height]), pieces)]
        judged = sorted((opinion for opinion in opinions if not opinion.declined), key=lambda o: o.score or 0)
        if not judged:
            return opinions[len(opinions) // 2]
        # The worst of many pieces would mostly be a false alarm, so the upper quartile speaks for the view.
        speaker = judged[3 * len(judged) // 4]
        return Opinion(speaker.label, speaker.score, tiles=tuple(tile for o in judged for tile in o.tiles))

    def _judge(self, whole: Rgb, box_px: Box) -> Opinion:
        rgb, settings = whole[box_px[1] : box_px[3], box_px[0] : box_px[2]], self._classifier.settings
        if self._references and min(rgb.shape[:2]) < SMALLEST_SHARE * settings.size_px:
            return Opinion("too_small", None, Message("The photo is too small to judge. Use it at its full size."))
        if self._references and gate.sharpness(resized(rgb, *(settings.size_px,) * 2)) < settings.min_sharpness:
            return Opinion("blurred", None, Message("The photo is too blurred or too dark to judge. Take it again."))
        outputs, vectors = self._classifier.look(rgb)
        if self._references and self._references.likeness(vectors[0][None])[0] < settings.min_likeness:
            reason = Message("This does not look like cocoa from close by. Photograph a leaf, a pod or a stem.")
            return Opinion("not_cocoa", None, reason)
        probabilities = self._classifier.predict(vectors)
        label = self.manifest.classes[int(features.decide(probabilities, self.manifest.threshold))]
        score = float(disease_score(probabilities))
        evidence = self._classifier.evidence(rgb, outputs, vectors)
        return Opinion(label, score, tiles=grid_tiles(np.array(box_px), score * evidence))


class TileClassifier(OverheadModel):
    def __init__(self, folder: Path, manifest: Manifest, progress: Progress) -> None:
        super().__init__(folder, manifest)
        self._classifier = Classifier(folder, manifest, progress)
        if self._classifier.settings.tile_px < 1:
            raise ValueError("tile_px")

    def score_grid(self, rgb: Rgb, box_px: Box | None = None) -> ScoreGrid:
        x0, y0, x1, y1 = box_px = box_px or (0, 0, rgb.shape[1], rgb.shape[0])
        side_px = self._classifier.settings.tile_px

        def centres(start: int, end: int) -> Array:
            count = max(1, round(2 * (end - start) / side_px))  # tiles overlap by half, so no crown is only ever cut
            return start + (np.arange(count) + 0.5) * (end - start) / count

        xs_px, ys_px = centres(x0, x1), centres(y0, y1)
        places_px = np.array([(x, y) for y in ys_px for x in xs_px])
        per_call = max(1, PIXELS_PER_CALL // self._classifier.settings.size_px**2)
        scores = [
            disease_score(self._classifier.predict_each([tile_at(rgb, x, y, side_px) for x, y in batch]))
            for batch in np.array_split(places_px, math.ceil(len(places_px) / per_call))
        ]
        return ScoreGrid(box_px, np.concatenate(scores).reshape(len(ys_px), len(xs_px)))
