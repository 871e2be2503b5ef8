"""Paths as Windows has them: a drive has no name, and a path has a limit on its length."""

import ctypes
import ntpath
import os
import sys
from pathlib import Path, PurePath

from cocoascout.core.errors import LONGEST_PLAIN_PATH, UserError

UNLIMITED = "\\\\?\\"
"""A path that starts so may be of any length."""
ROOM_FOR_RESULTS = 60
"""Characters for a path within a results folder, with the 18 or so that a scratch name adds."""


def folder_name(path: PurePath) -> str:
    """Of an absolute path. A drive goes by its letter, and a network share by its last word."""
    return path.name or path.drive.rstrip(":").rpartition("\\")[2] or str(path)


def unlimited_form(absolute: str) -> str:
    """Of a Windows path."""
    if absolute.startswith(UNLIMITED):
        return absolute
    is_on_network = absolute.startswith("\\\\")
    return UNLIMITED + (f"UNC{absolute[1:]}" if is_on_network else absolute)


def unlimited(folder: Path) -> Path:
    """The same folder, in a form under which files can be listed however deep they lie."""
    return Path(unlimited_form(ntpath.abspath(folder))) if os.name == "nt" else folder


def readable(path: Path) -> Path:
    """The path itself, unless it is too long to open in that form."""
    return unlimited(path) if len(str(path.absolute())) > LONGEST_PLAIN_PATH else path


def check_room_for_results(folder: Path) -> None:
    """Before the work, not at its end. Excel and browsers could not open files that deep either."""
    if len(str(folder.absolute())) + ROOM_FOR_RESULTS > LONGEST_PLAIN_PATH and has_length_limit():
        raise UserError(
            "The path of {folder} is too long for Windows. Choose a folder nearer the top of the drive.", folder=folder
        )


def has_length_limit() -> bool:
    """An administrator can lift it. Wine has neither the limit nor this question."""
    if sys.platform != "win32":
        return False
    is_lifted = getattr(ctypes.WinDLL("ntdll"), "RtlAreLongPathsEnabled", None)
    if is_lifted is None:
        return False
    is_lifted.restype = ctypes.c_ubyte
    return not is_lifted()
