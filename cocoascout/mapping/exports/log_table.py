"""`log.csv`: everything that people entered, a row to an entry."""

from collections.abc import Iterator
from datetime import UTC, datetime

import shapely

from cocoascout.field.log.entries import LogEntry, standing
from cocoascout.field.log.events import Event
from cocoascout.field.log.record import EntryKind, FieldRecord
from cocoascout.field.rules import Rules
from cocoascout.field.shapes import area_m2
from cocoascout.field.work.ledger import ORDER_KINDS
from cocoascout.mapping.exports.data_files import as_csv

COLUMNS = (
    *("entry", "kind", "place", "stands", "visited", "entered", "by", "trees", "lat", "lon", "cause", "note"),
    *("area_m2", "source", "submission", "supersedes", "detail", "order"),
)
MAX_CELL = 30_000
"""Excel cuts a longer cell in two."""


def log_csv(record: FieldRecord) -> str:
    return as_csv(COLUMNS, _rows(record))


def _rows(record: FieldRecord) -> Iterator[dict[str, object]]:
    events = {event.id: (place.id, event) for place in record.places.values() for event in place.events}
    stand = {event.id for place in record.places.values() for event in place.standing}
    stand |= {entry.id for kind in EntryKind for entry in standing(record.log, kind)}
    for order in record.orders.values():
        stand |= {order.last_word.id, *(entry.id for entry in order.audits)}
        stand |= {work.entry.id for work in order.history if work.stands}
    for entry in record.log:
        entered = datetime.fromtimestamp(entry.entered_s, UTC).isoformat(timespec="seconds")
        yield {
            "entry": entry.id,
            "kind": entry.kind,
            "stands": "yes" if entry.id in stand else "no",
            "visited": entry.visited,
            "entered": entered if entry.entered_s else None,
            "by": entry.by,
            "supersedes": " ".join(entry.supersedes),
            **(_event_cells(*events[entry.id]) if entry.id in events else _other_cells(entry)),
        }


def _event_cells(place_id: str, event: Event) -> dict[str, object]:
    lon, lat = event.lonlat or (None, None)
    outline = shapely.to_wkt(event.outline, rounding_precision=7)
    return {
        "place": place_id,
        "trees": event.trees,
        "lat": lat,
        "lon": lon,
        "cause": event.cause,
        "note": event.note,
        "area_m2": round(float(area_m2(event.outline)), 1),
        "source": event.row and f"{event.row.file}:{event.row.line}",
        "submission": event.row and event.row.submission,
        "detail": event.photo or (outline if len(outline) < MAX_CELL else None),
    }


def _other_cells(entry: LogEntry) -> dict[str, object]:
    if entry.kind not in ORDER_KINDS:
        return {"detail": _detail(entry)}
    data, row = entry.data, entry.data.get("row")
    return {
        "order": data["number"],
        "trees": data.get("trees"),
        "note": data.get("note"),
        "area_m2": round(float(area_m2(shapely.from_wkb(data["removal"]))), 1) if "removal" in data else None,
        "source": row and f"{row['file']}:{row['line']}",
        "submission": row and row["submission"],
        "detail": data.get("replaced_by") or data.get("audit", {}).get("outcome"),
    }


def _detail(entry: LogEntry) -> object:
    """Of the plots, only their number: the file may be a whole cooperative's."""
    if entry.kind == EntryKind.PLOTS:
        return len(entry.data["plots"])
    if entry.kind == EntryKind.RULES:
        rules = Rules.from_data(entry.data)
        return "; ".join(f"{name} = {value}" for name, value in (rules.figures() | rules.terms()).items() if value)
    return entry.data["name"] if entry.kind in (EntryKind.NAME, EntryKind.CARRIED) else " ".join(entry.data["strikes"])
