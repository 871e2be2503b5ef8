"""Chooses, scores and votes on a watch's kept pictures, with the survey's own stages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cocoascout.core.evidence import Cover, Mosaic, Site, View
from cocoascout.core.jpeg import from_jpeg
from cocoascout.core.progress import silent
from cocoascout.core.scoring import ScoreGrid
from cocoascout.results.store import Store
from cocoascout.results.stored_work import LIVE_RUN, Layout, Picture
from cocoascout.stream.frame_scorer import score_picture
from cocoascout.stream.keyframes import KeptPicture
from cocoascout.survey.around_shade import score_around_shade
from cocoascout.survey.choose import Choice, m_per_px
from cocoascout.survey.depth.measure import measure_heights
from cocoascout.survey.depth.tops import Matched
from cocoascout.survey.mosaic import make_mosaic
from cocoascout.survey.score import Judge, score
from cocoascout.survey.vote import Ballots

SCALE_TOLERANCE = 1.25


@dataclass(frozen=True, eq=False)
class MappedSite:
    """One site as it stands."""

    layout: Layout
    choice: Choice
    site: Site


@dataclass(frozen=True)
class LiveJudge:
    """Use it from the store's thread."""

    store: Store
    judge: Judge

    def keep(self, key: str, kept: KeptPicture, picture: Picture) -> None:
        self.store.add_picture(key, picture)
        if kept.scores:
            self.store.add_observation(LIVE_RUN, key, kept.scores.grid)

    def judged(self, layout: Layout, pictures: Sequence[KeptPicture], matched: Matched | None = None) -> MappedSite:
        """There is one picture for each of the layout's views.

        Heights are measured if `matched` is given, to keep the work from one time to the next. They need a true scale.
        """
        resolutions_m = [m_per_px(view, layout.surface) for view in layout.views]
        layout = replace(layout, views=list(map(self._with_fault, layout.views, pictures, resolutions_m)))
        heights = None if matched is None else measure_heights(layout, self.store.jpeg, silent, matched)

        def scores_of(index: int) -> ScoreGrid:
            return self._scores(layout.views[index], pictures[index], resolutions_m[index])

        def ask(placed: Layout, choice: Choice, best: Ballots | None) -> Ballots:
            return score(
                choice, placed.surface, self.judge, self.store, run=LIVE_RUN, made_already=scores_of, best=best
            )

        qualities = [kept.quality for kept in pictures]
        scored = score_around_shade(layout, heights, qualities=qualities, scale=self.judge.scale, ask=ask)
        return MappedSite(scored.layout, scored.choice, scored.voted(None))

    def imagery(self, mapped: MappedSite) -> Mosaic:
        return make_mosaic(mapped.choice, self.store.jpeg, silent)

    def _with_fault(self, view: View, kept: KeptPicture, resolution_m: float) -> View:
        """Where the height misled, the stored picture may be too coarse although the video was not."""
        is_coarse = resolution_m * view.camera.size_px.max() / kept.long_side_px > 1.01 * self.judge.scale.max_m_per_px
        return replace(
            view, fault=kept.quality.fault or view.fault or (Cover.OUT_OF_SCALE if is_coarse else Cover.JUDGED)
        )

    def _scores(self, view: View, kept: KeptPicture, resolution_m: float) -> ScoreGrid:
        """Those made in flight, unless alignment has shown that they were made at the wrong scale."""
        if kept.scores is None or not 1 / SCALE_TOLERANCE < kept.scores.m_per_px / resolution_m < SCALE_TOLERANCE:
            kept.scores = score_picture(from_jpeg(self.store.jpeg(view.key)), view.camera, resolution_m, self.judge)
            self.store.add_observation(LIVE_RUN, view.key, kept.scores.grid)
        return kept.scores.grid
