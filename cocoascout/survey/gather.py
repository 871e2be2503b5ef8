"""Gets a working picture for each spot of the flight into the store."""

from collections.abc import Callable, Sequence

from cocoascout.core.arrays import Rgb
from cocoascout.core.frames import Frame, Skipped
from cocoascout.core.i18n import Message
from cocoascout.core.parallel import ordered_map
from cocoascout.core.progress import Progress
from cocoascout.missions.card import Card
from cocoascout.results.records import Picture
from cocoascout.results.store import Store
from cocoascout.survey.pictures import prepare

TRIES_PER_SPOT = 3
SizeFor = Callable[[Frame], int]
"""The long side, in pixels, that a frame's working picture should have."""


def gather(
    card: Card, spots: Sequence[Sequence[Frame]], size_for: SizeFor, store: Store, progress: Progress
) -> tuple[dict[int, Frame], list[Skipped]]:
    """The frame chosen for each spot, by its index. A spot's next frame is tried only if the last one is faulty."""
    chosen: dict[int, Frame] = {}
    unreadable: dict[str, Message] = {}
    waiting = list(range(len(spots)))
    for attempt in range(TRIES_PER_SPOT):
        tried = {index: spots[index][attempt] for index in waiting if attempt < len(spots[index])}
        unreadable |= decode(card, list(tried.values()), size_for, store, progress)
        qualities, waiting = store.qualities(), []
        for index, frame in tried.items():
            if frame.key in qualities and not qualities[frame.key].fault:
                chosen[index] = frame
                continue
            waiting.append(index)
            if frame.key in qualities:
                chosen.setdefault(index, frame)
    used = {frame.file for frame in chosen.values()}
    skipped = [Skipped(file, reason) for file, reason in unreadable.items() if file not in used]
    return dict(sorted(chosen.items())), skipped


def decode(
    card: Card, frames: Sequence[Frame], size_for: SizeFor, store: Store, progress: Progress
) -> dict[str, Message]:
    """Store the frames that are not there yet, or too small. Returns why files could not be read."""

    def work(decoded: tuple[Frame, Rgb | Message]) -> tuple[Frame, Picture | Message]:
        frame, rgb = decoded
        return frame, rgb if isinstance(rgb, Message) else prepare(rgb, size_for(frame))

    stored_px = store.picture_sizes_px()
    missing = [f for f in frames if stored_px.get(f.key, 0) < 0.8 * min(size_for(f), f.camera.size_px.max())]
    unreadable = {}
    for done, (frame, picture) in enumerate(ordered_map(work, card.pictures(missing, size_for)), 1):
        if isinstance(picture, Message):
            unreadable[frame.file] = picture
        else:
            store.add_picture(frame.key, picture)
        progress(Message("Reading pictures"), done, len(missing))
    store.commit()
    return unreadable
