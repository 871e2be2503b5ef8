"""Scores a finished survey's stored pictures with another model, and writes nothing."""

import numpy as np

from cocoascout.core.evidence import Cover, Site
from cocoascout.core.progress import Progress
from cocoascout.core.scoring import ScoreGrid
from cocoascout.results.store import Store
from cocoascout.results.stored_work import Layout
from cocoascout.survey.choose import NO_VIEW, Choice, Scale, cells_on, choose, m_per_px, outline_m
from cocoascout.survey.score import Judge, score
from cocoascout.survey.vote import vote


class _PicturesOnly(Store):
    def add_observation(self, run: str, key: str, scores: ScoreGrid) -> None:
        """Keeps nothing."""

    def observation(self, run: str, key: str) -> None:
        return None


def rescored(site: Site, judge: Judge, store: Store, progress: Progress) -> Site:
    if site.views[0].is_window:
        choice = _windows_as_cut(site, judge.scale)
    else:
        qualities = [store.quality(view.key) for view in site.views]
        choice = choose(site.views, site.surface, judge.scale, qualities, site.heights)
    ballots = score(choice, site.surface, judge, _PicturesOnly(**vars(store)), run="", progress=progress)
    layout = Layout(site.frame, site.surface, list(site.views), [], [])
    return vote(layout, choice, ballots, site.mosaic)


def _windows_as_cut(site: Site, scale: Scale) -> Choice:
    """Each cell goes to the nearest window. Only the site knows which cells had no data, since windows are filled."""
    ground_m = cells_on(site.surface, site.grid)
    owners, nearest_m = np.full(site.grid.shape, NO_VIEW, np.int32), np.full(site.grid.shape, np.inf, np.float32)
    windows = [site.grid.window(outline_m(view, site.surface))[0] for view in site.views]
    for index, (view, window) in enumerate(zip(site.views, windows)):
        distances_m = np.linalg.norm(ground_m[window][..., :2] - view.pose.position_m[:2], axis=-1)
        owners[window][distances_m < nearest_m[window]] = index
        nearest_m[window] = np.minimum(nearest_m[window], distances_m)
    is_coarse = m_per_px(site.views[0], site.surface) > scale.max_m_per_px
    was_offered = np.isin(site.cover, (Cover.JUDGED, Cover.DECLINED))
    cover = np.where(was_offered, Cover.OUT_OF_SCALE if is_coarse else Cover.JUDGED, site.cover).astype(np.uint8)
    owners[site.cover == Cover.NOT_PHOTOGRAPHED] = NO_VIEW
    return Choice(site.grid, site.views, windows, ground_m, owners[None], cover[None], site.heights)
