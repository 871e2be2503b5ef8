import gc
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import click

from cocoascout.cli.console import EXISTING, EXISTING_FILE, EXISTING_FOLDER, note
from cocoascout.cli.plot_options import selection_options
from cocoascout.core.errors import UserError
from cocoascout.core.i18n import _

OBJECTS_BETWEEN_COLLECTIONS = 100_000


@click.command()
@click.argument("results", metavar="DIR", type=EXISTING_FOLDER)
@click.argument("sheet", metavar="[FILE]", type=EXISTING_FILE, required=False)
@click.option("--photos", type=EXISTING, help="The export's photos, as a folder or a zip, if they are not beside FILE.")
@click.option("--kit", is_flag=True, help="Write the scouts' route, list, sheet, form and imagery into DIR/scouts.")
@click.option("--spots", type=click.IntRange(0, 200), default=5, help="Random unflagged places to add for each flight.")
@click.option("--only-sent", is_flag=True, help="Put in the kit only the suspects sent from the web app's review.")
@click.option(
    "--accept", multiple=True, metavar="ID", help="Enlarge a held outbreak to fit its count. May be repeated."
)
@selection_options
def command(results: Path, sheet: Path | None, kit: bool, accept: tuple[str, ...], **options: Any) -> None:
    """Record scouts' findings and the work done, or prepare their visit with --kit.

    DIR is a survey's folder or a campaign's. FILE is an export from Kobo or ODK Central, or CSV or XLSX with the
    columns id and verdict, and optionally trees, lat, lon, note, scout, date, cause and outline. A verdict is
    confirmed, rejected, unsure or not found. For an order's number it is consented, refused, felled, paid, inspected
    or replanted. French will do. If any row is refused, nothing is recorded.
    """
    from cocoascout.cli.results_report import report_change
    from cocoascout.field.kit import KitOptions
    from cocoascout.field.suspects import Status
    from cocoascout.jobs.field_work import import_sheet, make_kit, working_in
    from cocoascout.results.folder import ResultsFolder

    if not (sheet or kit or accept):
        raise UserError("Give the scouts' sheet as FILE, or ask for a blank one with --kit.")
    if options["selection"] and not kit:
        raise UserError("--plot and --where choose the plots of a kit. Add --kit, or leave them out.")
    # A long sheet makes millions of objects that all last to the end. Looking for garbage among them is slow.
    click.get_current_context().call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    with working_in(results) as folder, folder.changing() if isinstance(folder, ResultsFolder) else nullcontext():
        for message in import_sheet(folder, sheet, options["photos"]).messages() if sheet else ():
            note(message)
        for place_id in accept:
            folder.accept_outline(place_id)
        if kit:
            for path in make_kit(folder, KitOptions(options["spots"], options["only_sent"]), options["selection"]):
                click.echo(path)
    report_change(folder)
    if isinstance(folder, ResultsFolder):
        places = folder.findings.in_doubt
    else:
        places = [outbreak.suspect for outbreak in folder.district.outbreaks]
    if any(place.is_held and place.status == Status.CONFIRMED and not place.lacks_edge for place in places):
        note(_('To accept a larger outline, run "cocoascout verdicts DIR --accept ID".'))
