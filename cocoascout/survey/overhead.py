"""The stages of an overhead survey that work on stored pictures: align, heights, choose, score and vote."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cocoascout.core.arrays import Rgb
from cocoascout.core.evidence import Mosaic, Site
from cocoascout.core.frames import Frame, Skipped
from cocoascout.core.geo import LocalFrame
from cocoascout.core.i18n import Message
from cocoascout.core.jpeg import from_jpeg
from cocoascout.results.store import Store, reading
from cocoascout.results.stored_work import Layout
from cocoascout.seeing.conditions import condition_notes
from cocoascout.survey.align.layout import lay_out
from cocoascout.survey.align.links import find_links
from cocoascout.survey.around_shade import Scored, hidden_under_shade, score_around_shade
from cocoascout.survey.choose import Choice, Scale
from cocoascout.survey.depth.measure import measure_heights
from cocoascout.survey.mosaic import make_mosaic
from cocoascout.survey.sample import positions_m
from cocoascout.survey.score import Judge, score
from cocoascout.survey.vote import Ballots
from cocoascout.survey.work import Work, digest


def align_site(site: LocalFrame, frames: Sequence[Frame], work: Work) -> Layout:
    store, key = work.store, digest(site, list(frames))
    if layout := store.layout(key):
        return layout

    def picture(index: int) -> Rgb:
        with reading(store.folder) as own:  # called from worker threads
            return from_jpeg(own.jpeg(frames[index].key))

    features = [store.features(frame.key) for frame in frames]
    links = find_links(positions_m(site, frames), features, picture, work.progress)
    work.progress(Message("Aligning pictures"), 0, 1)
    layout = lay_out(site, frames, links)
    faults = store.faults()
    layout = replace(layout, views=[replace(view, fault=faults[view.key] or view.fault) for view in layout.views])
    store.add_layout(key, layout)
    work.progress(Message("Aligning pictures"), 1, 1)
    work.watch.lap("align")
    return layout


def judge_flight(layout: Layout, judge: Judge, run: str, work: Work) -> Site:
    heights = measure_heights(layout, work.store.jpeg, work.progress)
    work.watch.lap("heights")

    def ask(placed: Layout, choice: Choice, best: Ballots | None) -> Ballots:
        work.watch.lap("choose")
        return _score(placed, choice, judge, run, work, best=best)

    qualities = [work.store.quality(view.key) for view in layout.views]
    scored = score_around_shade(layout, heights, qualities=qualities, scale=judge.scale, ask=ask)
    return scored.voted(_mosaic(scored.choice, work))


def judge_windows(layout: Layout, choice: Choice, judge: Judge, run: str, work: Work) -> Site:
    scored = Scored(layout, choice, _score(layout, choice, judge, run, work))
    mosaic = _mosaic(replace(choice, heights=None), work)  # its crowns are in their places already
    return hidden_under_shade(scored).voted(mosaic)


def _score(
    layout: Layout, choice: Choice, judge: Judge, run: str, work: Work, *, best: Ballots | None = None
) -> Ballots:
    ballots = score(choice, layout.surface, judge, work.store, run=run, progress=work.progress, best=best)
    work.watch.lap("score")
    return ballots


def _mosaic(choice: Choice, work: Work) -> Mosaic:
    mosaic = make_mosaic(choice, work.store.jpeg, work.progress)
    work.watch.lap("mosaic")
    return mosaic


def unscored_photos(layout: Layout) -> list[Skipped]:
    faulty = [view for view in layout.views if view.fault and view.time_s is None]
    return [Skipped(view.file, Message("It was not scored: {reason}.", reason=view.fault.reason)) for view in faulty]


def light_notes(sites: Sequence[Site], store: Store) -> list[Message]:
    return condition_notes([store.quality(view.key) for site in sites for view in site.views])


def resolution_note(m_per_px: Sequence[float], scale: Scale) -> list[Message]:
    if not m_per_px:
        return []
    return [
        Message(
            "The pictures show about {found} cm per pixel. The model judges up to {limit} cm per pixel.",
            found=round(100 * float(np.median(m_per_px)), 1),
            limit=round(100 * scale.max_m_per_px, 1),
        )
    ]
