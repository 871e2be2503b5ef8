"""Sorts a card's files by their names, and says why those that are never read are not."""

from collections.abc import Container
from pathlib import Path

from cocoascout.core.i18n import Message
from cocoascout.missions.card_files import Entry
from cocoascout.missions.file_outcomes import FileKind, FileReport
from cocoascout.missions.options import CAMERA_FILE
from cocoascout.missions.orthomosaics.geotiffs import SUFFIXES as TIFF_SUFFIXES
from cocoascout.missions.orthomosaics.surface_models import surface_models_beside

SIMULATED_MARK = "simulated.txt"
SUBTITLES = (".srt", ".ass")
KINDS = {
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff"), FileKind.PHOTO),
    **dict.fromkeys((".mp4", ".mov", ".m4v", ".mkv", ".ts", ".mts", ".m2ts", ".avi"), FileKind.VIDEO),
    **dict.fromkeys((".tlog", ".bin", ".log", ".ulg"), FileKind.LOG),
    **dict.fromkeys(SUBTITLES, FileKind.SUBTITLES),
}
MASK_SUFFIX, WORLD_SUFFIX = ".msk", ".tfw"
PREVIEWS = (".lrf", ".lrv", ".thm", ".scr")
PREVIEW_FOLDERS = {"thm", "thumb", "thumbnails", "thmbnl"}
UNREAD_PHOTOS = (".dng", ".arw", ".cr2", ".cr3", ".nef", ".raf", ".orf", ".rw2", ".gpr", ".heic", ".heif", ".webp")


def first_reports(entries: list[Entry]) -> list[FileReport]:
    """With no reason yet for the files that are to be read."""
    photo_stems = {entry.stem for entry in entries if KINDS.get(entry.suffix) == FileKind.PHOTO}
    return [_first_report(entry, photo_stems) for entry in entries]


def _first_report(entry: Entry, photo_stems: set[str]) -> FileReport:
    if entry.is_hidden:
        return FileReport(entry.name, FileKind.OTHER, Message("It is a hidden or system file."))
    if entry.suffix in PREVIEWS or PREVIEW_FOLDERS & set(entry.folder.lower().split("/")):
        return FileReport(entry.name, FileKind.OTHER, Message("It is the camera's small preview of another file."))
    if entry.suffix in UNREAD_PHOTOS:
        reason = Message("This photo format is not read. Use JPEG.")
        return FileReport(entry.name, FileKind.PHOTO, reason, is_spare=entry.stem in photo_stems)
    if entry.suffix == ".zip":
        return FileReport(
            entry.name, FileKind.OTHER, Message("This zip is damaged, too large or inside another. Unpack it first.")
        )
    if entry.suffix in KINDS:
        return FileReport(entry.name, KINDS[entry.suffix], None if entry.size else Message("The file is empty."))
    if entry.stem + entry.suffix in (CAMERA_FILE, SIMULATED_MARK) or entry.suffix == MASK_SUFFIX:
        return FileReport(entry.name, FileKind.OTHER)
    return FileReport(entry.name, FileKind.OTHER, Message("It is not a photo, a video, subtitles or a flight log."))


def has_world_file(entry: Entry, names: Container[str]) -> bool:
    """Such a TIFF is a map and no photo, even if it holds no position itself."""
    return entry.suffix in TIFF_SUFFIXES and entry.name.rpartition(".")[0] + WORLD_SUFFIX in names


def companions(entry: Entry) -> list[Entry]:
    """For a file given alone, those beside it that belong to it: a video's subtitles and logs, or a GeoTIFF's mask
    and surface model."""
    wanted: list[Path] = []
    if entry.suffix in TIFF_SUFFIXES:
        wanted = [entry.path.with_name(entry.path.name + MASK_SUFFIX), entry.path.with_suffix(WORLD_SUFFIX)]
        wanted += surface_models_beside(entry.path.resolve())
    elif KINDS.get(entry.suffix) == FileKind.VIDEO:
        beside = sorted(path for path in entry.path.parent.iterdir() if path.stem.lower() == entry.stem)
        wanted = [path for path in beside if KINDS.get(path.suffix.lower()) in (FileKind.SUBTITLES, FileKind.LOG)]
    return [Entry(path.name, path.stat().st_size, path, entry.resources) for path in wanted if path.is_file()]
