"""The scouts' form for ODK Collect and KoboCollect, as one XLSForm that needs no other file."""

import io
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from cocoascout.core.i18n import Message, in_each_language, language
from cocoascout.field.causes import CAUSES
from cocoascout.field.form import AFTER_ID, EXTENTS, FINDINGS, LOOKALIKES, QUESTIONS, STEPS, SYMPTOMS, TASKS
from cocoascout.field.kit import Stop
from cocoascout.field.log.verdicts import MAX_TREES
from cocoascout.field.plots import Plot
from cocoascout.field.work.order import Order

FORM_FILE = "form.xlsx"
LANGUAGE_NAMES = {"fr": "Français (fr)", "en": "English (en)"}
PHOTOS, PHOTO_PX = 3, 1600
# An order's number has a hyphen, and a place's id has none.
ON_AN_ORDER = "(${task} = 'work' or contains(${id}, '-'))"
ON_A_PLACE = f"not{ON_AN_ORDER}"
Row = dict[str, Any]
"""A `Message` fills one column for each language."""


def xlsform(title: str, form_id: str, stops: Sequence[Stop], orders: Sequence[Order]) -> bytes:
    """`stops` are in walking order."""
    from openpyxl import Workbook

    settings = {
        "form_title": _plain(title),
        "form_id": form_id,
        "version": time.strftime("%Y%m%d%H%M%S", time.gmtime()),
        "default_language": LANGUAGE_NAMES[language()],
    }
    book = Workbook()
    book.remove(book.active)
    tabs = {"survey": _questions(has_orders=bool(orders), has_stops=bool(stops)), "choices": _choices(stops, orders)}
    for name, rows in (tabs | {"settings": [settings]}).items():
        _fill(book.create_sheet(name), [_in_both_languages(row) for row in rows])
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def _questions(*, has_stops: bool, has_orders: bool) -> list[Row]:
    def asked(name: str, kind: str, relevant: str = "", **columns: Any) -> Row:
        if not has_stops:
            relevant = relevant.replace("${id}", "''")
        return {"type": kind, "name": name, "label": QUESTIONS.get(name), "relevant": relevant, **columns}

    needed = {"required": "yes"}
    count = {"constraint": f". >= 1 and . <= {MAX_TREES}"}
    photo = {"hint": Message("Leaves or shoots, from close by."), "parameters": f"max-pixels={PHOTO_PX}"}
    stop = asked("id", "select_one stops", "${task} = 'stop'", appearance="map", **needed)
    order = asked("order", "select_one orders", "${task} = 'work'", appearance="map", **needed)
    seen_only = "${task} = 'stop' or name = 'confirmed' or name = 'unsure'"
    walk = Message("Only if the outbreak is larger than the map shows. It replaces that outline.")
    return [
        asked("task", "select_one tasks", **needed),
        *[stop] * has_stops,
        *[order] * has_orders,
        asked("look_for", "note", ON_A_PLACE, label=SYMPTOMS, hint=LOOKALIKES),
        asked("verdict", "select_one findings", ON_A_PLACE, choice_filter=seen_only, **needed),
        asked("cause", "select_one causes", "${verdict} = 'rejected'", **needed),
        asked("trees", "integer", "${verdict} = 'confirmed' or ${verdict} = 'unsure'", **count),
        asked("work", "select_one steps", ON_AN_ORDER, **needed),
        asked("trees_cut", "integer", "${work} = 'felled' or ${work} = 'replanted'", **count),
        asked("position", "geopoint", ON_A_PLACE, required="${task} = 'new'", hint=Message("Only at the trees.")),
        asked("extent", "select_one extents", "${verdict} = 'confirmed'", default="part"),
        asked("outline", "geoshape", "${extent} = 'part'", hint=walk),
        *(
            asked(f"photo{n}", "image", f"${{photo{n - 1}}} != ''" if n > 1 else ON_A_PLACE, **photo)
            | {"label": Message("Photo {number}", number=n)}
            for n in range(1, PHOTOS + 1)
        ),
        asked("date", "date", default="today()", constraint=". <= today()", **needed),
        asked("scout", "text"),
        asked("note", "text"),
    ]


def _choices(stops: Sequence[Stop], orders: Sequence[Order]) -> list[Row]:
    offered = {"stop": bool(stops), "new": True, "work": bool(orders)}
    lists: dict[str, Mapping[Any, Message]] = {
        "tasks": {name: label for name, label in TASKS.items() if offered[name]},
        "findings": FINDINGS,
        "causes": CAUSES,
        "extents": EXTENTS,
        "steps": STEPS,
    }
    rows = [
        {"list_name": list_name, "name": str(name), "label": label}
        for list_name, choices in lists.items()
        for name, label in choices.items()
    ]
    rows += [_on_the_map("stops", [stop.id, str(n)], stop.lonlat, stop.plot) for n, stop in enumerate(stops, 1)]
    return rows + [_on_the_map("orders", [order.number or ""], order.lonlat, order.plot) for order in orders]


def _on_the_map(list_name: str, names: Sequence[str], lonlat: tuple[float, float], plot: Plot | None) -> Row:
    """Collect shows a choice's other columns when it is picked on the map."""
    label = _plain(AFTER_ID.join(filter(None, [*names, *((plot.label, plot.farmer) if plot else ())])))
    return {
        "list_name": list_name,
        "name": names[0],
        **{f"label::{name}": label for name in LANGUAGE_NAMES.values()},
        "geometry": f"{lonlat[1]:.7f} {lonlat[0]:.7f} 0 0",
        "contact": _plain(plot.contact) if plot else "",
    }


def _plain(text: str) -> str:
    """Users' text, with nothing that a form would read as a reference, an expression or markup."""
    inert = re.sub(r"(?<=\$)(?=\{)|(?<=instance)(?=\()", " ", "".join(filter(str.isprintable, text)))
    return inert.translate(str.maketrans("<>*_#[]`\\", "‹›∗‗＃［］'/"))


def _in_both_languages(row: Row) -> Row:
    cells: Row = {}
    for column, value in row.items():
        if isinstance(value, Message):
            cells |= {f"{column}::{LANGUAGE_NAMES[code]}": text for code, text in in_each_language(value).items()}
        elif value:
            cells[column] = value
    return cells


def _fill(sheet: Any, rows: Iterable[Row]) -> None:
    every = list(rows)
    columns = list(dict.fromkeys(column for row in every for column in row))
    sheet.append(columns)
    for row in every:
        sheet.append([row.get(column) for column in columns])
    for cells in sheet.iter_rows():
        for cell in cells:
            if cell.data_type == "f":  # a name that starts with = is no formula
                cell.data_type = "s"
