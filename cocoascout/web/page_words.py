"""The library's messages name options and folders as the command line does. Pages name fields and surveys."""

import re
from contextlib import suppress

from flask import current_app

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import _
from cocoascout.web.library import Library

OPTION = re.compile(r"--[a-z][a-z0-9-]*[a-z]|^focal_35mm")


def in_page_words(message: object) -> str:
    fields = {
        "--allow-unsafe-height": _("Allow under 60 m or over 120 m"),
        "--clock-offset": _("Clock offset"),
        "--felling": _("Also fly the confirmed zones"),
        "--focal-35mm": _("Focal length"),
        "focal_35mm": _("Focal length"),
        "--ignore-dates": _("Ignore the dates"),
        "--takeoff": _("Take-off point"),
        "--video-start": _("Video start"),
    }
    text = OPTION.sub(lambda found: _quoted(fields[found[0]]) if found[0] in fields else found[0], str(message))
    if home := current_app.config.get("HOME"):
        surveys = Library(home).surveys
        for found in re.finditer(rf"{re.escape(str(surveys.folder))}[\\/]([\w-]+)[\\/]results(?![\\/\w])", text):
            with suppress(UserError):
                text = text.replace(found[0], _quoted(entry.name)) if (entry := surveys.find(found[1])) else text
    return text


def _quoted(text: str) -> str:
    return _("“{text}”", text=text)
