"""Reads a card as it is: a folder, zip or file becomes frames or orthomosaics, with a reason for each file left out."""

import math
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.camera import ASSUMED_FOCAL_35MM
from cocoascout.core.errors import UserError
from cocoascout.core.frames import Fix, Frame, Skipped
from cocoascout.core.i18n import Message
from cocoascout.core.paths import folder_name
from cocoascout.core.progress import Progress, silent
from cocoascout.missions import file_kinds
from cocoascout.missions.card_files import Entry, find_entry, list_entries
from cocoascout.missions.decoding import decode_frames
from cocoascout.missions.file_outcomes import PICTURES, FileKind, FileOutcomes, FileReport
from cocoascout.missions.older_flights import leave_out_older_flights
from cocoascout.missions.options import CAMERA_FILE, CardOptions
from cocoascout.missions.orthomosaics.choosing import add_orthomosaics, add_surface_models
from cocoascout.missions.orthomosaics.geotiffs import Orthomosaic, is_geotiff, read_orthomosaic
from cocoascout.missions.orthomosaics.surface_models import is_surface_model
from cocoascout.missions.other_colours import sort_out_other_colours
from cocoascout.missions.photos.photo_files import Photo, decode_photo, read_photo
from cocoascout.missions.photos.stills import add_stills
from cocoascout.missions.telemetry.flight_logs import Log, one_per_flight, read_log
from cocoascout.missions.telemetry.srt import Subtitles, read_srt
from cocoascout.seeing.true_colour import not_colour

if TYPE_CHECKING:
    from cocoascout.missions.videos.video_files import Video

NO_OPTIONS = CardOptions()
THUMBNAIL_PX = 128


@dataclass(frozen=True, eq=False)
class Card:
    """Use it in a `with` block, which closes its zips and removes what was unpacked."""

    name: str
    frames: list[Frame]
    """In the order flown."""
    orthomosaics: list[Orthomosaic]
    """Finest first. A card has frames or these, never both."""
    surface_models: list[Entry]
    """Of the orthomosaics."""
    files: list[FileReport]
    assumptions: list[Message]
    simulated: bool
    _entries: dict[str, Entry]
    _videos: dict[str, "Video"]
    _resources: ExitStack

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._resources.close()

    @property
    def skipped(self) -> list[Skipped]:
        return [Skipped(report.file, report.reason) for report in self.files if report.reason]

    @property
    def lonlat(self) -> Array:
        """Places all over what it shows."""
        cameras = np.reshape([(frame.fix.lon, frame.fix.lat) for frame in self.frames], (-1, 2))
        return np.concatenate([cameras, *(mosaic.place.spread_lonlat() for mosaic in self.orthomosaics)])

    def require_frames(self) -> list[Frame]:
        """The frames. With neither those nor an orthomosaic, an error that says what was found and what is needed."""
        if self.frames or self.orthomosaics:
            return self.frames
        for report in self.files:
            if (report.kind == FileKind.ORTHOMOSAIC and report.is_lost) or report.kind == FileKind.SURFACE_MODEL:
                raise UserError("{file} cannot be surveyed. {reason}", file=report.file, reason=report.reason)
        counts = Counter(report.kind for report in self.files)
        pictures = [report for report in self.files if report.is_lost]
        advice = Message(
            "A survey needs photos with GPS tags, a video with its .SRT file, either with a flight log, or a GeoTIFF."
        )
        if pictures:
            reason = Counter(report.reason for report in pictures).most_common(1)[0][0]
            file = next(report.file for report in pictures if report.reason == reason)
            advice = Message("{advice} For example, {file}: {reason}", advice=advice, file=file, reason=reason)
        raise UserError(
            "Nothing in {name} can be surveyed (photos: {photos}, videos: {videos}, subtitles: {subtitles}, "
            "logs: {logs}, other files: {others}). {advice}",
            name=self.name,
            photos=counts[FileKind.PHOTO],
            videos=counts[FileKind.VIDEO],
            subtitles=counts[FileKind.SUBTITLES],
            logs=counts[FileKind.LOG],
            others=counts[FileKind.OTHER],
            advice=advice,
        )

    def pictures(
        self, frames: Iterable[Frame], long_side_px: Callable[[Frame], int]
    ) -> Iterator[tuple[Frame, Rgb | Message]]:
        """Each frame's pixels as stored, at the cheapest size with at least that long side, or why it has none."""
        return decode_frames(frames, long_side_px, self._entries, self._videos)


@dataclass
class _Contents:
    photos: list[Photo] = field(default_factory=list)
    videos: dict[str, "Video"] = field(default_factory=dict)
    subtitles: list[tuple[Entry, Subtitles]] = field(default_factory=list)
    logs: list[Log] = field(default_factory=list)
    orthomosaics: list[Orthomosaic] = field(default_factory=list)
    surface_models: list[Entry] = field(default_factory=list)


def read_card(path: Path, options: CardOptions = NO_OPTIONS, progress: Progress = silent) -> Card:
    """Only headers and telemetry are read, and a few pictures for their colours or to find a clock."""
    with ExitStack() as resources:
        listed = list_entries(path, resources)
        if path.is_file() and path.suffix.lower() != ".zip":
            listed += file_kinds.companions(listed[0])
        entries = {entry.name: entry for entry in listed}
        ledger = FileOutcomes({report.file: report for report in file_kinds.first_reports(listed)})
        for entry in listed:
            if entry.stem + entry.suffix == CAMERA_FILE and not entry.is_hidden:
                options = options.with_camera_file(entry.path)
        contents = _read_files(entries, ledger, progress)
        logs = one_per_flight(contents.logs, ledger)
        add_stills(contents.photos, logs, options, ledger)
        if contents.videos:
            from cocoascout.missions.videos.clips import Clip, add_clips

            clips = [Clip(entries[name], video) for name, video in contents.videos.items()]
            add_clips(clips, contents.subtitles, logs, options, ledger)
        leave_out_older_flights(ledger)
        sort_out_other_colours(ledger, partial(_thumbnail, entries, contents.videos))
        mosaics = add_orthomosaics(contents.orthomosaics, ledger)
        surface_models = add_surface_models(contents.surface_models, ledger, has_orthomosaic=bool(mosaics))
        frames = sorted(ledger.frames, key=lambda frame: (frame.taken_s or math.inf, frame.file, frame.time_s))
        if not all(frame.camera.focal_known for frame in frames):
            ledger.assumptions.append(
                Message(
                    "Where no focal length is recorded, {focal} mm (35 mm equivalent) is assumed. See --focal-35mm.",
                    focal=round(ASSUMED_FOCAL_35MM),
                )
            )
        name = folder_name(path.resolve()) if path.is_dir() else path.stem
        simulated = any(entry.stem + entry.suffix == file_kinds.SIMULATED_MARK for entry in listed)
        reports = list(ledger.reports.values())
        opened = entries, contents.videos, resources.pop_all()
        return Card(name, frames, mosaics, surface_models, reports, ledger.assumptions, simulated, *opened)


@contextmanager
def picture_source(flight_path: Path) -> Iterator[Callable[[str, float | None, int], Rgb]]:
    """`picture_at` for many calls, from any thread. Each video is unpacked and indexed once."""
    with ExitStack() as resources:
        lock, listed = threading.Lock(), cache(lambda: list_entries(flight_path, resources))
        entry_of = cache(lambda file: find_entry(flight_path, file, listed, resources))
        video_of = cache(lambda file: _index(entry_of(file)))

        def picture(file: str, time_s: float | None, long_side_px: int) -> Rgb:
            with lock:
                entry = entry_of(file)
                video = video_of(file) if file_kinds.KINDS.get(entry.suffix) == FileKind.VIDEO else None
            if video is None:
                return decode_photo(entry, long_side_px)
            if time_s is None or not -0.5 <= time_s <= video.times_s[-1] + 0.5:
                raise UserError("{file} needs a time from 0 to {end} s.", file=file, end=round(video.times_s[-1], 1))
            with closing(video.decoder()) as decoder:
                return decoder.picture(time_s, long_side_px)

        yield picture


def picture_at(flight_path: Path, file: str, time_s: float | None, long_side_px: int) -> Rgb:
    """Any photo, or any moment of a video, without reading the rest of the card."""
    with picture_source(flight_path) as picture:
        return picture(file, time_s, long_side_px)


def _thumbnail(entries: Mapping[str, Entry], videos: Mapping[str, "Video"], frame: Frame) -> Rgb | None:
    ((_, rgb),) = decode_frames([frame], lambda _: THUMBNAIL_PX, entries, videos)
    return None if isinstance(rgb, Message) else rgb


def _index(entry: Entry) -> "Video":
    from cocoascout.missions.videos.video_files import index_video  # PyAV takes long to import

    return index_video(entry.path)


def _read_files(entries: Mapping[str, Entry], ledger: FileOutcomes, progress: Progress) -> _Contents:
    contents = _Contents()
    # Of two copies, the one with its subtitles beside it is kept, or else the one with the plainer name.
    subtitled = {(entry.folder, entry.stem) for entry in entries.values() if entry.suffix in file_kinds.SUBTITLES}
    wanted = [entry for entry in entries.values() if not ledger.reports[entry.name].reason]
    wanted.sort(key=lambda entry: ((entry.folder, entry.stem) not in subtitled, len(entry.name), entry.name))
    for done, entry in enumerate(wanted):
        progress(Message("Reading the card"), done, len(wanted))
        with ledger.reading(entry):
            _read_file(entry, entries, ledger, contents)
    progress(Message("Reading the card"), len(wanted), len(wanted))
    contents.videos = dict(sorted(contents.videos.items()))
    return contents


def _read_file(entry: Entry, entries: Mapping[str, Entry], ledger: FileOutcomes, contents: _Contents) -> None:
    if is_geotiff(entry) or file_kinds.has_world_file(entry, entries):
        ledger.note(entry, kind=FileKind.ORTHOMOSAIC)
    kind = ledger.reports[entry.name].kind
    if kind in (*PICTURES, FileKind.LOG) and not ledger.is_first_copy(entry):
        return
    match kind:
        case FileKind.PHOTO:
            photo = read_photo(entry)
            ledger.note(entry, fix=photo.fix, camera=photo.camera, taken_s=photo.taken_s)
            if photo.is_other_band:
                raise not_colour()
            contents.photos.append(photo)
        case FileKind.ORTHOMOSAIC if is_surface_model(entry):
            ledger.note(entry, kind=FileKind.SURFACE_MODEL)
            contents.surface_models.append(entry)
        case FileKind.ORTHOMOSAIC:
            mosaic = read_orthomosaic(entry, entries.get(entry.name + file_kinds.MASK_SUFFIX))
            contents.orthomosaics.append(mosaic)
            lon, lat = mosaic.place.centre_lonlat.tolist()
            ledger.note(entry, fix=Fix(lon, lat), taken_s=mosaic.made_s, m_per_px=mosaic.place.m_per_px)
        case FileKind.VIDEO:
            contents.videos[entry.name] = _index(entry)
        case FileKind.SUBTITLES:
            contents.subtitles.append((entry, read_srt(entry, ledger)))
        case FileKind.LOG:
            contents.logs.append(read_log(entry, ledger))
