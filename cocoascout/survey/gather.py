"""Gets a working picture for each spot of the flight into the store."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from cocoascout.core.arrays import Rgb
from cocoascout.core.evidence import Cover
from cocoascout.core.frames import Frame, Skipped
from cocoascout.core.i18n import Message
from cocoascout.core.parallel import ordered_map
from cocoascout.missions.card import Card
from cocoascout.results.stored_work import Picture
from cocoascout.seeing.check import LEAST_SIDE_PX
from cocoascout.seeing.horizon import SHOWS_SKY
from cocoascout.survey.choose import Scale
from cocoascout.survey.sample import Sample
from cocoascout.survey.work import Work
from cocoascout.survey.working_pictures import check_frame, prepare, working_size

TRIES_PER_SPOT = 3
SizeFor = Callable[[Frame], int]
"""The long side, in pixels, that a frame's working picture should have."""


@dataclass(frozen=True)
class Gathered:
    frames: list[Frame]
    """One for each spot, in the order flown."""
    skipped: list[Skipped]
    stand_ins: dict[str, Frame]
    """For each photo left out as a repeat, the frame used in its place."""


def long_side_px(frame: Frame, m_per_px: float, scale: Scale) -> int:
    """Enough for the model, given the original's ground resolution."""
    return max(LEAST_SIDE_PX, round(frame.camera.size_px.max() * m_per_px / scale.m_per_px))


def gather(card: Card, sampled: Sample, size_for: SizeFor, work: Work, *, as_taken: bool = False) -> Gathered:
    """A spot's next frame is tried only if the last one is faulty. `as_taken` leaves the tones uncorrected."""
    spots = sampled.spots
    chosen: dict[int, Frame] = {}
    unreadable: dict[str, Message] = {}
    waiting = list(range(len(spots)))
    for attempt in range(TRIES_PER_SPOT):
        tried = {index: spots[index][attempt] for index in waiting if attempt < len(spots[index])}
        unreadable |= _decode(card, list(tried.values()), size_for, work, as_taken=as_taken)
        faults, waiting = work.store.faults(), []
        for index, frame in tried.items():
            if faults.get(frame.key) == Cover.JUDGED:
                chosen[index] = frame
                continue
            waiting.append(index)
            if frame.key in faults:
                chosen.setdefault(index, frame)
    used = {frame.file for frame in chosen.values()}
    skipped = [*sampled.skipped, *(Skipped(file, reason) for file, reason in unreadable.items() if file not in used)]
    chosen = dict(sorted(chosen.items()))
    stand_ins = {
        other.file: frame
        for index, frame in chosen.items()
        for other in spots[index]
        if other.time_s is None and other is not frame and other.file not in unreadable
    }
    return Gathered(list(chosen.values()), skipped, stand_ins)


def enlarge(card: Card, frames: Sequence[Frame], m_per_px: Mapping[str, float], scale: Scale, work: Work) -> None:
    """Where the height tags misled, alignment shows the working pictures to be coarser than the model needs."""
    in_scale = [f for f in frames if f.key in m_per_px and m_per_px[f.key] <= 1.2 * scale.max_m_per_px]
    _decode(card, in_scale, lambda frame: long_side_px(frame, m_per_px[frame.key], scale), work)


def _decode(
    card: Card, frames: Sequence[Frame], size_for: SizeFor, work: Work, *, as_taken: bool = False
) -> dict[str, Message]:
    """Store the frames that are not there yet, or too small. Returns why files could not be read."""

    def prepared(decoded: tuple[Frame, Rgb | Message]) -> tuple[Frame, Picture | Message]:
        frame, rgb = decoded
        if isinstance(rgb, Message):
            return frame, rgb
        rgb = working_size(rgb, size_for(frame))
        checked = check_frame(frame, rgb, size_for(frame))
        if checked.quality.fault == Cover.HORIZON:
            return frame, SHOWS_SKY
        return frame, prepare(replace(checked, rgb=rgb) if as_taken else checked)

    stored_px = work.store.picture_sizes_px()
    missing = [f for f in frames if stored_px.get(f.key, 0) < 0.8 * min(size_for(f), f.camera.size_px.max())]
    unreadable = {}
    for done, (frame, picture) in enumerate(ordered_map(prepared, card.pictures(missing, size_for)), 1):
        if isinstance(picture, Message):
            unreadable[frame.file] = picture
        else:
            work.store.add_picture(frame.key, picture)
        work.progress(Message("Reading pictures"), done, len(missing))
    work.store.commit()
    work.watch.lap("decode")
    return unreadable
