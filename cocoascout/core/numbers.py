"""Numbers as people type them, in French or in English."""

import math
import re

AMBIGUOUS = re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2}([.,])\d{3}")
"""As in 1,100, whose mark may be a decimal one or may group thousands."""
FRACTION = re.compile(r"[-+\N{MINUS SIGN}]?[\d\s.,]*\d([.,])\d+")


def decimal_mark(typed: str) -> str | None:
    """The point or comma of a number that can be read in only one way."""
    found = FRACTION.fullmatch(typed)
    return found[1] if found and not AMBIGUOUS.fullmatch(typed) and typed.count(found[1]) == 1 else None


def parse_number(typed: str) -> float | None:
    """With a decimal comma or point, and any grouping of thousands. None for anything but a finite number."""
    text = "".join(typed.split()).replace("\N{MINUS SIGN}", "-").lstrip("'")
    if "," in text and "." in text:  # the first of the two groups thousands
        text = text.replace(min(",.", key=text.index), "")
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
