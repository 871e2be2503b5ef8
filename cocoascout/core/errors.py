"""The one error that users are meant to read."""

import errno
import os
import re
import sqlite3

from cocoascout.core.i18n import Message

LONGEST_PLAIN_PATH = 247
"""In characters, of a folder on Windows. A file's path may have 12 more."""


class UserError(Exception):
    """Names a cause and its remedy. Takes a template and its values, as `Message` does."""

    def __init__(self, template: str, /, **values: object) -> None:
        super().__init__(template)
        self.message = Message(template, **values)

    def __str__(self) -> str:
        return str(self.message)


def is_damage(error: BaseException) -> bool:
    """Whether reading a stored file failed for what it holds, and not for a lock, a permission or the disk."""
    if isinstance(error, sqlite3.DatabaseError):
        code = getattr(error, "sqlite_errorname", "SQLITE_ERROR")
        return code.startswith("SQLITE_CORRUPT") or code in ("SQLITE_NOTADB", "SQLITE_ERROR")
    return isinstance(error, ValueError | LookupError | TypeError | AttributeError)


def why_unreadable(error: BaseException) -> Message:
    """In place of a parser's own words, which are English and written for programmers."""
    if error.args and isinstance(error.args[0], Message):
        return error.args[0]
    if line := re.search(r"\bline (\d+)", str(error)):
        return Message("a mistake on line {number}", number=int(line[1]))
    return Message("it is damaged, incomplete or of another kind")


def explain(error: BaseException) -> Message | None:
    """What to tell the user about a failure that they can mend; None for a fault in the program."""
    if isinstance(error, UserError):
        return error.message
    code = getattr(error, "errno", None) or getattr(error, "sqlite_errorname", "")
    path = getattr(error, "filename", None) or ""
    if code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, "SQLITE_FULL"):
        return Message("The disk is full. Free some space and run it again: finished work is kept.")
    if code in (errno.EACCES, errno.EPERM, errno.EROFS) or str(code).startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
        return Message(
            "A file or folder is read-only or open in another program. Close it or choose another folder. {path}",
            path=path,
        )
    if code == errno.ENAMETOOLONG or (os.name == "nt" and code == errno.ENOENT and len(str(path)) > LONGEST_PLAIN_PATH):
        return Message(
            "A path is too long. Use shorter names, or a folder nearer the top of the drive. {path}", path=path
        )
    if code in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
        return Message("A database in the results folder is damaged. Restore the folder from a copy.")
    if isinstance(error, OSError | sqlite3.OperationalError):
        return Message("Reading or writing failed ({detail}). Check the path and the disk.", detail=error)
    return None
