"""Which of a register's columns is the label, which is the farmer, and which others are kept."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.core.tables import fold
from cocoascout.field.plots import PRODUCER, Role, role_of
from cocoascout.field.register import listed

MAX_TEXT, MAX_DETAILS = 120, 30
SHAPEFILE_LETTERS = 10
"""A shapefile cuts its headings to this length."""
FARMER_HEADINGS = (
    *("producername", "producer", "producteur", "nomproducteur", "nomduproducteur", "farmer", "farmername"),
    *("planteur", "nomplanteur", "nomduplanteur"),
)
LABEL_HEADINGS = (
    *("name", "nom", "productionplace", "plotname", "nomparcelle", "plot", "parcelle", "label", "title", "farm"),
    *("externalid", "plotid", "plotcode", "codeparcelle", "farmid", "code"),
)
PLOT = "(plot|parcelle|farm|field|plantation|champ)"
LIKE_A_LABEL = rf"(code|id|nom|name|numero|num|no|n|identifiant)(dela|de|du|of)?{PLOT}|{PLOT}(code|id|name|number|no)"
LIKE_A_FARMER = rf"(nom|name|noms)(etprenoms?)?(du|de|of|ofthe)?{PRODUCER}|{PRODUCER}(s?name|nom)?|noms?etprenoms?"
NOT_DATA = {
    *("altitudemode", "icon", "styleurl", "fill", "stroke", "tessellate", "extrude", "visibility", "draworder"),
    *("fillopacity", "strokeopacity", "strokewidth", "timestamp", "begin", "start", "end", "today", "username"),
    *("deviceid", "instanceid", "rootuuid", "key", "submissiondate", "submitterid", "submittername", "formversion"),
    *("attachmentspresent", "attachmentsexpected", "reviewstate", "edits"),
}
"""What KML, Kobo and ODK add of their own."""
NEVER_LABELS = ("description", "producercountry", "type")
WINDOWS_LETTERS = {code: bytes([code]).decode("cp1252", "ignore") for code in range(0x80, 0xA0)}
"""GDAL reads a Windows shapefile as Latin-1, which has control characters in place of ’ and œ."""


@dataclass(frozen=True)
class PlotColumns:
    """The headings that the user has chosen. None takes the likeliest."""

    label: str | None = None
    farmer: str | None = None


@dataclass(frozen=True)
class ColumnLayout:
    labels: Sequence[str]
    """The best first. A plot takes the first in which it has a value."""
    farmer: str | None
    details: Mapping[str, str]
    """The headings to keep, each without its group."""
    notes: Sequence[Message]


def as_texts(fields: Mapping[str, Any]) -> dict[str, str]:
    """Those that have a value, each on one line."""
    return {heading: text for heading, value in fields.items() if (text := _as_text(value))}


def lay_out(rows: Sequence[Mapping[str, str]], chosen: PlotColumns) -> ColumnLayout:
    every = list(dict.fromkeys(heading for row in rows for heading in row))
    headings = [heading for heading in every if not heading.startswith("_") and _key(heading) not in NOT_DATA]
    farmers = _ranked(headings, FARMER_HEADINGS, LIKE_A_FARMER) + [h for h in headings if _key(h) == "owner"]
    farmer = _named(every, chosen.farmer) if chosen.farmer else next(iter(farmers), None)
    labels = [_named(every, chosen.label)] if chosen.label else _likeliest_labels(rows, headings, farmer)
    others = [heading for heading in headings if _short(heading) and heading not in (*labels[:1], farmer)]
    others.sort(key=lambda heading: [*Role, None].index(role_of(_short(heading))))
    details = {heading: _as_text(_short(heading)) for heading in others[:MAX_DETAILS]}
    if len(set(details.values())) < len(details):  # two groups ask the same question
        details = {heading: _as_text(heading) for heading in details}
    none = Message("none")
    label = f'"{_as_text(labels[0])}"' if labels else none
    named = f'"{_as_text(farmer)}"' if farmer else none
    notes = [Message("Column of the plots' labels: {label}. Of the farmers: {farmer}.", label=label, farmer=named)]
    if dropped := others[MAX_DETAILS:]:
        notes.append(
            Message("Only {limit} other columns are kept, and not: {names}.", limit=MAX_DETAILS, names=listed(dropped))
        )
    return ColumnLayout(labels, farmer, details, notes)


def _likeliest_labels(rows: Sequence[Mapping[str, str]], headings: Sequence[str], farmer: str | None) -> list[str]:
    free = [h for h in headings if h != farmer and not role_of(_short(h)) and _key(h) not in NEVER_LABELS]
    known = _ranked(free, LABEL_HEADINGS, LIKE_A_LABEL)
    named = [heading for heading in free if "name" in _key(heading) or _key(heading).startswith("nom")]
    ids = [heading for heading in headings if _key(heading) == "id" or role_of(_short(heading)) == Role.CODE]
    worded = [h for h in free if h not in ids and any(re.search(r"[^\W\d]", row.get(h, "")) for row in rows)]
    # A column that only counts the rows says less than any code, and changes when the file is sorted.
    known.sort(key=lambda heading: _key(heading) != "name" and _counts_rows(rows, heading))
    return list(dict.fromkeys([*known, *([farmer] if farmer else []), *named, *worded, *ids]))


def _ranked(headings: Sequence[str], known: Sequence[str], pattern: str) -> list[str]:
    exact = [heading for name in known for heading in headings if _is_called(heading, name)]
    return exact + [heading for heading in headings if re.fullmatch(pattern, _key(heading))]


def _is_called(heading: str, name: str) -> bool:
    is_cut = len(heading) == SHAPEFILE_LETTERS and len(fold(heading)) > SHAPEFILE_LETTERS / 2
    return _key(heading) == name or (is_cut and name.startswith(fold(heading)))


def _counts_rows(rows: Sequence[Mapping[str, str]], heading: str) -> bool:
    return all(row.get(heading) == str(number) for number, row in enumerate(rows, 1))


def _named(headings: Sequence[str], typed: str) -> str:
    for spelling in (fold, _key):
        for heading in headings:
            if spelling(heading) == fold(typed):
                return heading
    raise UserError(
        'The plot file has no column "{column}". It has: {names}.', column=typed[:40], names=listed(headings)
    )


def _short(heading: str) -> str:
    """Kobo puts a question's group before its name with a slash, and ODK Central with a hyphen."""
    return re.sub(r"^(\w+/)+(?=\w)|^([a-z_\d]+-)+(?=[a-z]\w*$)", "", heading)


def _key(heading: str) -> str:
    return fold(_short(heading))


def _as_text(value: object) -> str:
    if value is None or value != value or isinstance(value, list | dict):
        return ""
    is_whole = isinstance(value, float) and value.is_integer()  # a shapefile keeps codes as decimals
    one_line = " ".join(str(f"{value:.0f}" if is_whole else value).translate(WINDOWS_LETTERS).split())
    return (one_line if one_line.isprintable() else "".join(filter(str.isprintable, one_line)))[:MAX_TEXT]
