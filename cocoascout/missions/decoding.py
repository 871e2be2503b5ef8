"""Turns frames into pixels, on every core."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from itertools import groupby, islice
from typing import TYPE_CHECKING

from cocoascout.core.arrays import Rgb
from cocoascout.core.errors import UserError
from cocoascout.core.frames import Frame
from cocoascout.core.i18n import Message
from cocoascout.core.parallel import ordered_map
from cocoascout.missions.card_files import Entry
from cocoascout.missions.photos.photo_files import decode_photo

if TYPE_CHECKING:
    from cocoascout.missions.videos.video_files import Decoder, Video

MAX_RUN = 6
"""Frames that follow one keyframe go to one thread, so that the way to them is decoded once, up to this many."""


def decode_frames(
    frames: Iterable[Frame],
    long_side_px: Callable[[Frame], int],
    entries: Mapping[str, Entry],
    videos: Mapping[str, "Video"],
) -> Iterator[tuple[Frame, Rgb | Message]]:
    decoders: dict[int, Decoder] = {}

    def decoder_for(video: "Video") -> "Decoder":
        thread = threading.get_ident()
        if thread in decoders and decoders[thread].video is not video:
            decoders.pop(thread).close()
        if thread not in decoders:
            decoders[thread] = video.decoder()
        return decoders[thread]

    def decode(frame: Frame) -> tuple[Frame, Rgb | Message]:
        try:
            if frame.time_s is None:
                rgb = decode_photo(entries[frame.file], long_side_px(frame))
            else:
                rgb = decoder_for(videos[frame.file]).picture(frame.time_s, long_side_px(frame))
        except UserError as error:
            return frame, error.message
        return frame, rgb

    def runs() -> Iterator[list[Frame]]:
        for _, run in groupby(frames, lambda f: (f.file, f.time_s and videos[f.file].keyframe_s(f.time_s))):
            while part := list(islice(run, MAX_RUN)):
                yield part

    try:
        # The threads must have stopped before their files are closed, even if the reader leaves early.
        with closing(ordered_map(lambda run: list(map(decode, run)), runs())) as results:  # type: ignore[type-var]
            for result in results:
                yield from result
    finally:
        for decoder in decoders.values():
            decoder.close()
