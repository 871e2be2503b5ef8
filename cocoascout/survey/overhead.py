"""The stages of an overhead survey that work on stored pictures: align, choose, score and vote."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cocoascout.core.arrays import Rgb
from cocoascout.core.evidence import Site
from cocoascout.core.frames import Frame, Skipped
from cocoascout.core.geo import LocalFrame
from cocoascout.core.i18n import Message
from cocoascout.core.jpeg import from_jpeg
from cocoascout.results.store import Store, reading
from cocoascout.results.stored_work import Layout
from cocoascout.seeing.conditions import condition_notes
from cocoascout.survey.align.layout import lay_out
from cocoascout.survey.align.links import find_links
from cocoascout.survey.choose import Choice, Scale, choose
from cocoascout.survey.mosaic import make_mosaic
from cocoascout.survey.sample import positions_m
from cocoascout.survey.score import Judge, score
from cocoascout.survey.vote import vote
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


def choose_views(layout: Layout, scale: Scale, work: Work) -> Choice:
    choice = choose(layout.views, layout.surface, scale, [work.store.quality(view.key) for view in layout.views])
    work.watch.lap("choose")
    return choice


def judge_site(layout: Layout, choice: Choice, judge: Judge, run: str, work: Work) -> Site:
    ballots = score(choice, layout.surface, judge, work.store, run=run, progress=work.progress)
    work.watch.lap("score")
    mosaic = make_mosaic(choice, work.store.jpeg, work.progress)
    work.watch.lap("mosaic")
    return vote(layout, choice, ballots, mosaic)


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
