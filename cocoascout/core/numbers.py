"""Numbers as people type them, in French or in English."""

import math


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
