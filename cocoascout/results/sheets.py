"""Scouts' verdicts as a table: typed in a spreadsheet, or exported by Kobo or ODK."""

import re
from dataclasses import replace
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.core.tables import Row, fold, read_table
from cocoascout.field.record import Action
from cocoascout.results.verdicts import Verdict

MAX_ROWS = 5000
REQUIRED = {
    "id": ("identifiant", "suspect", "suspect id", "id suspect"),
    "verdict": ("résultat", "result", "constat", "décision"),
}
OPTIONAL = {
    "trees": (
        "sick trees",
        "tree count",
        "number of trees",
        "arbres",
        "arbres malades",
        "nombre d'arbres",
        "nb arbres",
        "number of sick trees",
        "nombre d'arbres malades",
        "nb arbres malades",
    ),
    "lat": ("latitude",),
    "lon": ("longitude", "long", "lng"),
    "position": ("gps", "geopoint", "location", "localisation"),
    "note": ("notes", "comment", "comments", "remarque", "remarques", "commentaire", "observation", "observations"),
    "scout": ("prospecteur", "agent", "enquêteur", "submitter name", "submitted by"),
}
WORDS = {
    **dict.fromkeys(("confirmed", "confirm", "confirme", "confirmee", "yes", "oui"), Action.CONFIRMED),
    **dict.fromkeys(("rejected", "reject", "rejete", "rejetee", "infirme", "infirmee", "no", "non"), Action.REJECTED),
}
FIGURE = r"(\d{1,3}(?:\.\d+)?)"
ANGLE = re.compile(rf"([NSEWO]?) ?{FIGURE}(?:° ?(?:{FIGURE}['′’] ?(?:{FIGURE}[\"″']+)?)?)? ?([NSEWO]?)")
"""As a GPS unit shows it. O is ouest."""
NEW_PLACE = ("new", "nouveau", "nouvelle")


def read_verdicts(path: Path) -> list[Verdict]:
    """Rows with no verdict are places not visited yet. Anything unclear is refused, with its line."""
    rows = read_table(path, REQUIRED, OPTIONAL)
    if len(rows) > MAX_ROWS:
        raise UserError("{file} has over {limit} rows. Is it the right file?", file=path.name, limit=MAX_ROWS)
    if rows and {"area_m2", "origin"} <= dict(rows[0].written).keys():
        rows = [row for row in rows if row["verdict"]]  # `suspects.csv` with a column added has trees in every row
    return [_verdict(row) for row in rows if row["verdict"] or row["trees"]]


def _verdict(row: Row) -> Verdict:
    where = Message("{file}, line {line}", file=row.file, line=row.line)
    if fold(row["verdict"]) not in WORDS or "?" in row["verdict"]:
        raise UserError(
            '{where}: the verdict is "{value}". Write confirmed or rejected.', where=where, value=row["verdict"][:40]
        )
    if not fold(row["id"]):
        raise UserError('{where}: the id is missing. For a place that is not on the list, write "new".', where=where)
    trees = row.number("trees")
    if trees is not None and (trees % 1 or re.search(r"[.,]\d{3}$", row["trees"])):
        raise UserError('{where}: "{value}" trees is unclear. Write digits only.', where=where, value=row["trees"])
    return Verdict(
        id="" if fold(row["id"]) in NEW_PLACE else row["id"],
        action=WORDS[fold(row["verdict"])],
        trees=None if trees is None else int(trees),
        lonlat=_position(row, where),
        note=row["note"],
        scout=row["scout"],
        source=where,
    )


def _position(row: Row, where: Message) -> tuple[float, float] | None:
    cells = dict(row.cells)
    for heading, text in row.written:  # Kobo names them after the question: _place_latitude
        for column, ending in (("lat", "latitude"), ("lon", "longitude")):
            if fold(heading).endswith(ending):
                cells[column] = cells[column] or text
    if cells["position"] and not (
        cells["lat"] or cells["lon"]
    ):  # ODK's geopoint: latitude, longitude, height, accuracy
        cells["lat"], cells["lon"] = [*re.split(r"[,;]?\s+|;|,(?=-?\d+\.)", cells["position"]), ""][:2]
    lon, lat = (_degrees(replace(row, cells=cells), column) for column in ("lon", "lat"))
    if not lon and not lat:  # forms write 0, 0 when they have no fix
        return None
    if lon is None or lat is None:
        raise UserError("{where}: give both lat and lon, or neither.", where=where)
    return lon, lat


def _degrees(row: Row, column: str) -> float | None:
    angle = ANGLE.fullmatch(row[column].upper().replace(",", "."))
    if not angle or len(side := angle[1] + angle[5]) != 1:
        return row.number(column)
    size = sum(float(part or 0) / 60**place for place, part in enumerate(angle.group(2, 3, 4)))
    return round(-size if side in "SWO" else size, 8)
