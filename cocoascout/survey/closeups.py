"""A survey of geotagged close-ups. Each photo judges one spot, and says nothing of the ground between."""

from collections.abc import Sequence

import numpy as np

from cocoascout.core.camera import Pose
from cocoascout.core.evidence import Cover, Site, View
from cocoascout.core.frames import Frame, Skipped
from cocoascout.core.geo import LocalFrame
from cocoascout.core.i18n import Message
from cocoascout.core.jpeg import from_jpeg
from cocoascout.core.scoring import ScoreGrid
from cocoascout.core.surface import Surface
from cocoascout.models.base import CloseupModel
from cocoascout.results.store import Store
from cocoascout.seeing.true_colour import not_colour
from cocoascout.survey.choose import site_grid
from cocoascout.survey.sample import positions_m
from cocoascout.survey.work import Work

LONG_SIDE_PX = 1024
TREE_RADIUS_M = 1.7
MAX_HEIGHT_M = 12.0
"""Above take-off: a cocoa tree, the few metres from which leaves can be read, and a barometer's error."""
MIN_ERROR_M = 5.0
"""A phone under a canopy does no better, whatever it claims."""


def judge_closeups(
    site: LocalFrame, frames: Sequence[Frame], model: CloseupModel, run: str, work: Work
) -> tuple[Site, list[Skipped]]:
    xy_m = positions_m(site, frames)
    grid = site_grid(xy_m, margin_m=2 * TREE_RADIUS_M)
    score, error_m = np.full((2, *grid.shape), np.nan, np.float32)
    votes, cover = np.zeros(grid.shape, np.uint8), np.full(grid.shape, Cover.NOT_PHOTOGRAPHED, np.uint8)
    views, skipped = [], []
    for frame, spot_m in zip(frames, xy_m):
        window, part = grid.window(np.stack([spot_m - TREE_RADIUS_M, spot_m + TREE_RADIUS_M]))
        tree = np.linalg.norm(part.centres() - spot_m, axis=-1) <= TREE_RADIUS_M
        radius_m = max(2 * frame.fix.error_m, MIN_ERROR_M)
        too_high = (frame.fix.height_above_takeoff_m or 0) > MAX_HEIGHT_M
        said = (
            Message("It was taken from too high for a close-up model.")
            if too_high
            else _opinion(frame, model, work.store, run)
        )
        fault = Cover.JUDGED
        if isinstance(said, Message):
            fault = Cover.OUT_OF_SCALE if too_high else Cover.DECLINED
            skipped.append(Skipped(frame.file, said))
            cover[window][tree & (votes[window] == 0)] = fault
        else:
            # The highest score stands: a healthy pod does not outvote a sick leaf of the same tree.
            score[window][tree] = np.fmax(score[window][tree], said)
            votes[window][tree] = np.minimum(votes[window][tree], 254) + 1
            cover[window][tree], error_m[window][tree] = Cover.JUDGED, radius_m
        pose = Pose(float(spot_m[0]), float(spot_m[1]), 3.0, 0.0)
        views.append(View(frame.key, frame.file, frame.time_s, frame.camera, pose, radius_m, False, fault))
        work.progress(Message("Judging close-ups"), len(views), len(frames))
    work.watch.lap("score")
    return Site(site, grid, score, votes, error_m, cover, Surface.level(0), views, None), skipped


def _opinion(frame: Frame, model: CloseupModel, store: Store, run: str) -> float | Message:
    if stored := store.observation(run, frame.key):
        return float(stored.score[0, 0])
    if not frame.is_true_colour or store.quality(frame.key).fault == Cover.NOT_TRUE_COLOUR:
        return not_colour().message
    rgb = from_jpeg(store.jpeg(frame.key))
    opinion = model.judge(rgb)
    if opinion.declined or opinion.score is None:
        return opinion.declined or Cover.DECLINED.reason
    store.add_observation(run, frame.key, ScoreGrid((0, 0, rgb.shape[1], rgb.shape[0]), np.array([[opinion.score]])))
    return opinion.score
