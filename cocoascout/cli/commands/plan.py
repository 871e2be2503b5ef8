from pathlib import Path
from typing import Any

import click

from cocoascout.cli.console import EXISTING, EXISTING_FILE, NEW_FILE, note
from cocoascout.cli.plot_options import column_options, selection_options
from cocoascout.core.errors import UserError
from cocoascout.core.i18n import _


def _lonlat(context: click.Context, option: click.Parameter, text: str | None) -> tuple[float, float] | None:
    from cocoascout.missions.plans.pattern import parse_takeoff

    try:
        return None if text is None else parse_takeoff(text)
    except UserError as error:
        raise click.BadParameter(str(error)) from None


@click.command("plan")
@click.argument("source", metavar="PLOTS_OR_DIR", type=EXISTING)
@click.option("--out", required=True, type=NEW_FILE, help="Ends in .kmz (DJI), .plan (QGroundControl) or .waypoints.")
@click.option("--camera", help="An aircraft such as mavic-3e, or 4000x3000@24.  [default: mini-4-pro, or the survey's]")
@click.option("--model", default="canopy", help="The model that the pictures are for.")
@click.option("--felling", is_flag=True, help="On a revisit, also fly the removal zones of confirmed outbreaks.")
@click.option("--elevation", type=EXISTING_FILE, help="A GeoTIFF of the bare ground, for a first flight to follow.")
@click.option(
    "--height",
    "height_above_takeoff_m",
    type=float,
    help="Metres above take-off, from 60 to 120. Where the land is known, the least above the ground.",
)
@click.option("--allow-unsafe-height", is_flag=True, help="Allow a height among the shade trees or above 120 m.")
@click.option("--front-overlap", "front_overlap_pct", default=80.0, help="Percent, along a strip.")
@click.option("--side-overlap", "side_overlap_pct", default=70.0, help="Percent, between strips.")
@click.option("--battery", "battery_min", default=18.0, help="Minutes of flying on a battery, without its reserve.")
@click.option(
    "--takeoff",
    "takeoff_lonlat",
    metavar="LAT,LON",
    callback=_lonlat,
    help="Where all take off; heights count from it.",
)
@selection_options
@column_options
def command(source: Path, out: Path, **options: Any) -> None:
    """Plan a flight over plots, or a revisit of a survey's suspects and unseen ground.

    Writes one mission file for each battery, and a preview map. Nothing is sent to an aircraft.
    """
    from cocoascout.jobs.plan import make_plan
    from cocoascout.missions.plans.pattern import PlanOptions

    target = {name: options.pop(name) for name in ("model", "elevation", "selection", "plot_columns", "felling")}
    plan = make_plan(source, out, PlanOptions(**options), **target)
    for route in plan.routes:
        click.echo(f"{route.path}: {route.summary}")
        for message in route.notes:
            note(f"  {message}")
    for message in plan.notes:
        note(message)
    note(_("Preview: {path}", path=plan.preview))
