"""Draws a results folder's maps, exports and orders. One that fails stops none of the others."""

import logging
import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from cocoascout.core.errors import UserError, explain
from cocoascout.core.evidence import Evidence
from cocoascout.core.files import as_bytes
from cocoascout.core.i18n import LANGUAGES, Message, speaking
from cocoascout.core.parallel import ordered_map
from cocoascout.field.findings import Findings
from cocoascout.field.log.record import FieldRecord
from cocoascout.field.orders import orders_to_print
from cocoascout.field.suspects import Status
from cocoascout.field.work.accounts import OrderAccount
from cocoascout.mapping.exports import data_files, devices
from cocoascout.mapping.exports.geopackage import geopackage
from cocoascout.mapping.exports.geotiff import geotiffs
from cocoascout.mapping.exports.log_table import log_csv
from cocoascout.mapping.exports.work_tables import WORK_TABLES, work_table
from cocoascout.mapping.order_sheets import CORNERS_FILE, Papers
from cocoascout.mapping.survey_map import survey_map, without_names
from cocoascout.results.written_files import WrittenFiles

MAP_FILE, SHARED_MAP_FILE, SUMMARY_FILE, LOG_TABLE_FILE = "map.html", "map-to-share.html", "summary.json", "log.csv"
ORDER_FILES = {f"orders-{code}.html": code for code in LANGUAGES}
FIRST_NAMES_OF_0_1 = (
    *(MAP_FILE, SUMMARY_FILE, "suspects.geojson", "zones.geojson", "suspects.gpx", "suspects.csv"),
    *("survey.kml", "survey.gpkg", "scores.tif"),
)
FIRST_NAMES = (*FIRST_NAMES_OF_0_1, LOG_TABLE_FILE, "imagery.tif")
"""What any survey writes."""
UNLISTED_OUTPUTS = (
    *FIRST_NAMES_OF_0_1,
    *(SHARED_MAP_FILE, CORNERS_FILE, *ORDER_FILES, "scores-site-*.tif", "scouts/list.html", "scouts/route.*"),
)
"""What version 0.1 wrote, which kept no list. In its folders, a file of any other name may be the user's own."""
MAX_ORDERS_REDRAWN = 50
"""More would make every verdict slow. They are deleted instead, until they are asked for again."""
Drawing = Callable[[], str | bytes]
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Output:
    draw: Drawing
    basis: str
    """Names all that it is drawn from. It is not drawn again while that stays the same."""


def outputs_of(evidence: Evidence, record: FieldRecord, findings: Findings, survey_stamp: str) -> dict[str, Output]:
    """Everything but the orders and the summary, by name. The slowest come first."""
    standing = [devices.waypoint(suspect) for suspect in findings.suspects if suspect.status != Status.REJECTED]
    drawings: dict[str, Drawing] = {
        MAP_FILE: lambda: survey_map(evidence, findings),
        SHARED_MAP_FILE: lambda: survey_map(*without_names(evidence, findings)),
        "survey.gpkg": lambda: geopackage(findings, evidence.flown_on),
        "suspects.geojson": lambda: data_files.as_json(data_files.suspects_geojson(findings)),
        "zones.geojson": lambda: data_files.zones_geojson(findings.zones),
        "suspects.gpx": lambda: devices.gpx(evidence.name, standing),
        "survey.kml": lambda: devices.survey_kml(evidence.name, findings),
        "suspects.csv": lambda: data_files.suspects_csv(findings),
        LOG_TABLE_FILE: lambda: log_csv(record),
    }
    if not findings.shade.measured.is_empty:
        drawings["shade-trees.geojson"] = lambda: data_files.as_json(data_files.shade_geojson(findings))
    if accounts := [OrderAccount(order, findings.rules) for order in findings.orders]:
        drawings |= {name: partial(work_table, name, accounts) for name in WORK_TABLES}
    rasters = {name: Output(draw, survey_stamp) for name, draw in geotiffs(evidence).items()}
    return rasters | {name: Output(draw, basis_of(survey_stamp, record)) for name, draw in drawings.items()}


def order_outputs(
    evidence: Evidence, findings: Findings, basis: str, *, earlier: Collection[str], asked: Collection[str]
) -> dict[str, Output]:
    """The sheets that are asked for now, those that were there before, and their corners."""
    orders = orders_to_print(findings) if earlier or asked else []
    is_too_slow = not asked and len(orders) > MAX_ORDERS_REDRAWN
    if not orders or is_too_slow:
        return {}
    wanted = sorted({*asked, *earlier})

    @cache
    def papers(name: str) -> Papers:
        with speaking(ORDER_FILES[name]):
            return Papers(evidence.name).add(evidence, findings, orders)

    def page(name: str) -> str:
        return papers(name).page

    pages = {name: Output(partial(page, name), basis) for name in wanted}
    return pages | {CORNERS_FILE: Output(lambda: papers(min(asked or wanted)).gpx, basis)}


def summary_output(evidence: Evidence, findings: Findings, basis: str, out_of_date: Collection[str]) -> Output:
    totals = data_files.summary(evidence, findings) | {"out_of_date": sorted(out_of_date)}
    return Output(lambda: data_files.as_json(totals, indent=1), f"{basis} {sorted(out_of_date)}")


def basis_of(survey_stamp: str, record: FieldRecord) -> str:
    return f"{survey_stamp} {record.digest}"


def render(written: WrittenFiles, outputs: Mapping[str, Output], *, afresh: bool = False) -> dict[str, Message]:
    """Write those that are out of date, and return why any could not be."""
    due = {name: output for name, output in outputs.items() if afresh or not written.is_current(name, output.basis)}
    drawn = dict(zip(due, ordered_map(_attempt, due.values())))
    contents = {name: content for name, content in drawn.items() if isinstance(content, bytes)}
    failures = {name: _reason(name, error) for name, error in drawn.items() if isinstance(error, Exception)}
    return failures | write_files(written, contents, {name: due[name].basis for name in contents})


def write_files(
    written: WrittenFiles, contents: Mapping[str, bytes], bases: Mapping[str, str] | None = None
) -> dict[str, Message]:
    """Returns why any could not be written."""
    failures = written.write(contents, bases or dict.fromkeys(contents, ""))
    return {name: _reason(name, error) for name, error in failures.items()}


def remove(written: WrittenFiles, names: Collection[str]) -> dict[str, Message]:
    """Returns why any is still there."""
    failures = {}
    for name in names:
        try:
            written.remove(name)
        except OSError as error:
            failures[name] = _reason(name, error)
    return failures


def written_file(path: Path, failures: Mapping[str, Message]) -> Path:
    if path.name in failures:
        raise UserError("{file} could not be written. {why}", file=path.name, why=failures[path.name])
    return path


def out_of_date_notices(failures: Mapping[str, Message]) -> list[Message]:
    """One for each cause."""
    return [
        Message(
            "What was entered is saved, but these files are out of date: {files}. {why}",
            files=", ".join(name for name in failures if failures[name] == why),
            why=why,
        )
        for why in dict.fromkeys(failures.values())
    ]


def import_libraries_meanwhile() -> None:
    """Those that drawing needs take half a second, which a survey or a server can spend beside its own work."""
    threading.Thread(target=_import_libraries, name="imports").start()


def _import_libraries() -> None:
    with suppress(ImportError):  # the file that needs one will say so
        import folium  # noqa: F401
        import geopandas  # noqa: F401
        import pyogrio  # noqa: F401
        import rasterio  # noqa: F401


def _attempt(output: Output) -> bytes | Exception:
    try:
        return as_bytes(output.draw())
    except Exception as error:
        return error


def _reason(name: str, error: Exception) -> Message:
    if isinstance(error, PermissionError):  # Windows cannot replace a file that Excel or QGIS has open
        return Message("Close any program that has them open, then reload the page or run redraw.")
    if message := explain(error):
        return message
    log.error("%s could not be drawn", name, exc_info=error)
    return Message("cocoascout met a fault of its own. Its window gives the details: please report them.")
