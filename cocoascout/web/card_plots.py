"""Plot files that were left among a flight's own files. They are offered, never taken: a route can look like a plot."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath

from cocoascout.core.arrays import Array
from cocoascout.core.errors import UserError
from cocoascout.core.files import MAX_TEXT_MB
from cocoascout.field.plots import check_plots
from cocoascout.missions.card_files import list_entries
from cocoascout.missions.file_outcomes import FileReport
from cocoascout.readers.gis_files import COMPANIONS
from cocoascout.readers.plot_files import read_plots
from cocoascout.web.uploads import safe_path

SUFFIXES = (".geojson", ".gpkg", ".shp", ".kml", ".kmz", ".xlsx", ".gpx", ".json", ".csv")
"""Likeliest first."""
MOST_TRIED = 8


def plot_files_among(flight: Path, files: Sequence[FileReport], flight_lonlat: Array) -> list[str]:
    names = [report.file for suffix in SUFFIXES for report in files if report.file.lower().endswith(suffix)]
    found = []
    for name in names[:MOST_TRIED]:
        with suppress(UserError), copied_from(flight, name) as path:
            plots = read_plots(path)
            check_plots(plots, flight_lonlat)
            if any(plot.shape.area for plot in plots):
                found.append(name)
    return found


@contextmanager
def copied_from(flight: Path, name: str) -> Iterator[Path]:
    """The file, with a shapefile's other parts, in a folder of their own."""
    wanted = PurePosixPath(name)
    with ExitStack() as resources, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for entry in list_entries(flight, resources):
            path = PurePosixPath(entry.name)
            if path == wanted or (entry.suffix in COMPANIONS and path.with_suffix(wanted.suffix) == wanted):
                Path(folder, safe_path(path.name)).write_bytes(entry.read(MAX_TEXT_MB))
        yield Path(folder, safe_path(wanted.name))
