"""Sorts a card's files by their names, and says why those that are never read are not."""

from pathlib import Path

from cocoascout.core.i18n import Message
from cocoascout.missions.entries import Entry
from cocoascout.missions.ledger import FileReport, Kind
from cocoascout.missions.options import CAMERA_FILE

SIMULATED_MARK = "simulated.txt"
KINDS = {
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff"), Kind.PHOTO),
    **dict.fromkeys((".mp4", ".mov", ".m4v", ".mkv", ".ts", ".mts", ".m2ts", ".avi"), Kind.VIDEO),
    **dict.fromkeys((".tlog", ".bin", ".log", ".ulg"), Kind.LOG),
    ".srt": Kind.SUBTITLES,
}
PREVIEWS = (".lrf", ".lrv", ".thm", ".scr")
PREVIEW_FOLDERS = {"thm", "thumb", "thumbnails", "thmbnl"}
UNREAD_PHOTOS = (".dng", ".arw", ".cr2", ".cr3", ".nef", ".raf", ".orf", ".rw2", ".gpr", ".heic", ".heif", ".webp")


def first_reports(entries: list[Entry]) -> list[FileReport]:
    """With no reason yet for the files that are to be read."""
    photo_stems = {entry.stem for entry in entries if KINDS.get(entry.suffix) == Kind.PHOTO}
    return [_first_report(entry, photo_stems) for entry in entries]


def _first_report(entry: Entry, photo_stems: set[str]) -> FileReport:
    if entry.is_hidden:
        return FileReport(entry.name, Kind.OTHER, Message("It is a hidden or system file."))
    if entry.suffix in PREVIEWS or PREVIEW_FOLDERS & set(entry.folder.lower().split("/")):
        return FileReport(entry.name, Kind.OTHER, Message("It is the camera's small preview of another file."))
    if entry.suffix in UNREAD_PHOTOS:
        reason = Message("This photo format is not read. Use JPEG.")
        return FileReport(entry.name, Kind.PHOTO, reason, is_spare=entry.stem in photo_stems)
    if entry.suffix == ".zip":
        return FileReport(
            entry.name, Kind.OTHER, Message("This zip is damaged, too large or inside another. Unpack it first.")
        )
    if entry.suffix in KINDS:
        return FileReport(entry.name, KINDS[entry.suffix], None if entry.size else Message("The file is empty."))
    if entry.stem + entry.suffix in (CAMERA_FILE, SIMULATED_MARK):
        return FileReport(entry.name, Kind.OTHER)
    return FileReport(entry.name, Kind.OTHER, Message("It is not a photo, a video, subtitles or a flight log."))


def companions(entry: Entry) -> list[Entry]:
    """For a video given alone, the subtitles and logs of the same name that lie beside it."""
    if KINDS.get(entry.suffix) != Kind.VIDEO:
        return []
    beside: list[Path] = sorted(path for path in entry.path.parent.iterdir() if path.stem.lower() == entry.stem)
    wanted = [path for path in beside if KINDS.get(path.suffix.lower()) in (Kind.SUBTITLES, Kind.LOG)]
    return [Entry(path.name, path.stat().st_size, path, entry.resources) for path in wanted if path.is_file()]
