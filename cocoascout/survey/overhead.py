"""The stages of an overhead survey that work on stored pictures: align, choose, score and vote."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version

from cocoascout.core.arrays import Rgb
from cocoascout.core.evidence import Site
from cocoascout.core.frames import Frame
from cocoascout.core.geo import LocalFrame
from cocoascout.core.i18n import Message
from cocoascout.core.jpeg import from_jpeg
from cocoascout.core.progress import Progress
from cocoascout.results.records import Layout
from cocoascout.results.store import Store, reading
from cocoascout.survey.align.layout import lay_out
from cocoascout.survey.align.links import find_links
from cocoascout.survey.choose import choose
from cocoascout.survey.mosaic import make_mosaic
from cocoascout.survey.sample import positions_m
from cocoascout.survey.score import Judge, score, vote
from cocoascout.survey.stopwatch import Stopwatch


def digest(*inputs: object) -> str:
    """Names stored work by all that it rests on, so that work from other inputs is never reused."""
    return hashlib.sha256(repr((version("cocoascout"), inputs)).encode()).hexdigest()[:24]


def align_site(site: LocalFrame, frames: Sequence[Frame], store: Store, progress: Progress) -> Layout:
    key = digest(site, list(frames))
    if layout := store.layout(key):
        return layout

    def picture(index: int) -> Rgb:
        with reading(store.folder) as own:  # called from worker threads
            return from_jpeg(own.jpeg(frames[index].key))

    links = find_links(positions_m(site, frames), [store.features(frame.key) for frame in frames], picture, progress)
    progress(Message("Aligning pictures"), 0, 1)
    layout = lay_out(site, frames, links)
    qualities = store.qualities()
    layout = replace(layout, views=[replace(v, fault=qualities[v.key].fault or v.fault) for v in layout.views])
    store.add_layout(key, layout)
    progress(Message("Aligning pictures"), 1, 1)
    return layout


def judge_site(layout: Layout, judge: Judge, store: Store, run: str, watch: Stopwatch, progress: Progress) -> Site:
    qualities = store.qualities()
    choice = choose(layout.views, layout.surface, judge.scale, [qualities[v.key].sharpness for v in layout.views])
    watch.lap("choose")
    ballots = score(choice, layout.surface, judge, store, run, progress)
    watch.lap("score")
    mosaic = make_mosaic(choice, store.jpeg, progress)
    watch.lap("mosaic")
    return vote(layout, choice, ballots, mosaic)
