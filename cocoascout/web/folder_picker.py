"""Lists this computer's folders, so that a flight can be chosen in the page and used where it lies."""

import os
import string
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.missions.card_files import MAX_FILES, RESULTS_MARK, SYSTEM_FOLDERS

MAX_SHOWN = 500
WHOLE_FLIGHTS = (".zip", ".tif", ".tiff")
USUAL_FOLDERS = ("Desktop", "Bureau", "Documents", "Downloads", "Téléchargements")
MOUNTS = ("media/*/*", "run/media/*/*", "mnt/*", "Volumes/*")


@dataclass(frozen=True)
class FolderItem:
    name: str
    path: str
    is_folder: bool = True


@dataclass(frozen=True)
class Listing:
    path: str
    parent: str | None
    items: list[FolderItem]
    """Subfolders, zips and TIFFs, which may be orthomosaics."""
    files: int
    is_results: bool
    places: list[FolderItem]
    """Drives, cards and the usual folders."""


def list_folder(typed: str) -> Listing:
    folder = existing(typed) if typed else Path.home()
    folder = folder if folder.is_dir() else folder.parent
    with os.scandir(folder) as scan:
        shown = [e for e in islice(scan, MAX_FILES) if e.name[0] != "." and e.name.lower() not in SYSTEM_FOLDERS]
    items = [
        FolderItem(e.name, e.path, e.is_dir()) for e in shown if e.is_dir() or e.name.lower().endswith(WHOLE_FLIGHTS)
    ]
    return Listing(
        path=str(folder),
        parent=None if folder.parent == folder else str(folder.parent),
        items=sorted(items, key=lambda item: (not item.is_folder, item.name.casefold()))[:MAX_SHOWN],
        files=sum(not entry.is_dir() for entry in shown),
        is_results=(folder / RESULTS_MARK).is_file(),
        places=[FolderItem(place.name or str(place), str(place)) for place in _places()],
    )


def existing(typed: str) -> Path:
    """Windows puts quotes round a copied path."""
    path = Path(typed.strip().strip('"'))
    if not (path.is_absolute() and os.path.exists(path)):  # noqa: PTH110 (Path.exists raises on a name too long)
        raise UserError("{path} cannot be found. Check the name, or plug the card in.", path=typed[:300])
    return path.resolve()


def _places() -> list[Path]:
    if os.name == "nt":
        drives = [Path(f"{letter}:/") for letter in string.ascii_uppercase]
    else:
        drives = [path for pattern in MOUNTS for path in sorted(Path("/").glob(pattern)) if os.path.ismount(path)]
    places = [Path.home(), *(Path.home() / name for name in USUAL_FOLDERS), *drives]
    return [place for place in places if os.path.isdir(place)]  # noqa: PTH112 (an empty card reader raises)
