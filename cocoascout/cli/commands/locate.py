import csv
import math
import sys
from pathlib import Path

import click

from cocoascout.cli.console import EXISTING_FILE, EXISTING_FOLDER


@click.command("locate")
@click.argument("results", type=EXISTING_FOLDER)
@click.argument("points", type=EXISTING_FILE)
def command(results: Path, points: Path) -> None:
    """Place pixels of a surveyed flight on the ground.

    POINTS is a table with the columns file (path within the flight), time_s (seconds into a video, else empty), x and y
    (pixels from the top left). Its rows are printed in order with lon and lat added, empty where unknown.
    """
    from cocoascout.core.tables import as_cell, read_table
    from cocoascout.jobs.locate import Pixel, locate

    rows = read_table(points, {"file": ["fichier"], "x": [], "y": []}, {"time_s": ["temps_s"]})
    pixels = [
        Pixel(row["file"], row.number("time_s"), *(math.nan if v is None else v for v in map(row.number, "xy")))
        for row in rows
    ]
    headings = [heading for heading, _ in rows[0].written] if rows else ["file", "time_s", "x", "y"]
    kept = [heading for heading in headings if heading and heading.lower() not in ("lon", "lat")]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([*map(as_cell, kept), "lon", "lat"])
    for row, lonlat in zip(rows, locate(results, pixels)):
        position = ["" if math.isnan(degrees) else f"{degrees:.8f}" for degrees in lonlat]
        writer.writerow([*(as_cell(dict(row.written).get(heading, "")) for heading in kept), *position])
