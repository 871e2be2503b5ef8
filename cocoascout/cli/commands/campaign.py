from pathlib import Path
from typing import Any

import click

from cocoascout.cli.card_options import card_options
from cocoascout.cli.console import EXISTING, EXISTING_FILE, EXISTING_FOLDER, NEW_FOLDER, note, progress_bars
from cocoascout.cli.plot_options import column_options
from cocoascout.core.errors import UserError
from cocoascout.core.i18n import _
from cocoascout.missions.options import CardOptions


@click.command("campaign")
@click.argument("flights", type=EXISTING)
@click.option("--out", required=True, type=NEW_FOLDER, help="Gets a results folder for each flight, and one map.")
@click.option("--scheduler", default="local", metavar="local|ADDRESS", help="A Dask scheduler with shared storage.")
@click.option("--workers", type=click.IntRange(1), help="Local workers.  [default: by cores and memory]")
@click.option("--plots", type=EXISTING, help="The whole district's plots. Each flight gets those it photographed.")
@click.option("--model", default="canopy", metavar="NAME_OR_DIR", help="The model for every flight.")
@click.option("--rules", type=EXISTING_FILE, help="The rules for every flight.")
@click.option("--previous", type=EXISTING_FOLDER, help="An earlier campaign, for flights to carry on from.")
@column_options
@card_options
def command(flights: Path, out: Path, card_options: CardOptions, **settings: Any) -> None:
    """Survey many flights and map the whole district.

    Each subfolder or GeoTIFF in FLIGHTS is one flight. Run again, it surveys only those that are new, changed or
    failed, and redraws the district with the latest verdicts. If any flight fails, the rest are mapped and the command
    ends with an error.
    """
    from cocoascout.jobs.campaign import run_campaign
    from cocoascout.mapping.district.district_files import MAP_FILE, summary

    with progress_bars() as progress:
        district = run_campaign(flights, out, options=card_options, progress=progress, **settings)
    totals = summary(district)
    click.echo(_("Flights mapped: {count}. Failed: {failed}.", count=totals["flights"], failed=len(district.failures)))
    click.echo(_("{confirmed} confirmed, {suspected} to check", **totals["suspects"]))
    for message in district.notices:
        note(message)
    note(_("Map: {path}", path=out / MAP_FILE))
    if district.failures:
        raise UserError("Not every flight is on the map. Mend those that failed, and run the campaign again.")
