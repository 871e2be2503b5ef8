import os
from pathlib import Path
from typing import Any

import click

from cocoascout.cli.card_options import card_options
from cocoascout.cli.console import EXISTING, EXISTING_FILE, EXISTING_FOLDER, NEW_FOLDER, progress_bars
from cocoascout.cli.plot_options import column_options
from cocoascout.missions.options import CardOptions


@click.command("survey")
@click.argument("flight", type=EXISTING)
@click.option("--out", type=NEW_FOLDER, required=True, help="The results folder.")
@click.option("--plots", type=EXISTING, help="The plots: a table, GeoJSON, KML, KMZ, GPX, shapefile or GeoPackage.")
@click.option("--model", default="canopy", metavar="NAME_OR_DIR", help="A built-in model, or a model folder.")
@click.option("--rules", type=EXISTING_FILE, help="A TOML file of removal and cordon distances.")
@click.option(
    "--previous", type=EXISTING_FOLDER, help="An earlier survey of this ground. Its ids, verdicts and orders carry on."
)
@click.option("--name", help="The title of the map and the papers.  [default: the flight's folder]")
@column_options
@card_options
def command(flight: Path, out: Path, card_options: CardOptions, **settings: Any) -> None:
    """Turn a flight or an orthomosaic into a map of suspects.

    FLIGHT is the card as it is: a folder or zip of photos, videos and logs, or one file. It may also be an
    orthomosaic: a GeoTIFF, or a folder of them. Run again with the same --out, a survey resumes and keeps its verdicts.
    """
    # The survey fills the cores itself. These libraries' own threads would only get in its way.
    for variable in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")
    from cocoascout.cli.results_report import report
    from cocoascout.jobs.survey import run_survey

    with progress_bars() as progress:
        findings = run_survey(flight, out, options=card_options, progress=progress, **settings)
    report(out, findings)
