from pathlib import Path

import click

from cocoascout.cli.console import EXISTING_FILE, EXISTING_FOLDER, note
from cocoascout.core.errors import UserError
from cocoascout.core.i18n import _


@click.command()
@click.argument("results", metavar="DIR", type=EXISTING_FOLDER)
@click.argument("sheet", metavar="[FILE]", type=EXISTING_FILE, required=False)
@click.option("--kit", is_flag=True, help="Write the scouts' route, list and blank sheet into DIR/scouts.")
@click.option("--spots", type=click.IntRange(0, 200), default=5, help="Random unflagged places to add to the kit.")
@click.option("--only-sent", is_flag=True, help="Put in the kit only the suspects sent from the web app's review.")
@click.option(
    "--accept", multiple=True, metavar="ID", help="Enlarge a held outbreak to fit its count. May be repeated."
)
def command(results: Path, sheet: Path | None, kit: bool, spots: int, only_sent: bool, accept: tuple[str, ...]) -> None:
    """Record scouts' findings, or prepare their visit with --kit.

    FILE is CSV or XLSX with the columns id and verdict (confirmed or rejected, or the French), and optionally trees,
    lat, lon, note, scout, date, cause and outline. If any row is refused, nothing is recorded.
    """
    from cocoascout.cli.results_report import report_change
    from cocoascout.field.kit import KitOptions
    from cocoascout.field.suspects import Status
    from cocoascout.readers.verdict_sheets import read_verdict_sheet
    from cocoascout.results.folder import ResultsFolder

    if not (sheet or kit or accept):
        raise UserError("Give the scouts' sheet as FILE, or ask for a blank one with --kit.")
    folder = ResultsFolder(results)
    with folder.changing():
        if sheet:
            given = read_verdict_sheet(sheet)
            given.check_holds_a_verdict()
            for message in (*folder.record_verdicts(given.verdicts).messages(), *given.assumptions):
                note(message)
        for place_id in accept:
            folder.accept_outline(place_id)
        if kit:
            for path in folder.make_kit(KitOptions(spots, only_sent)):
                click.echo(path)
    report_change(folder)
    if any(place.is_held and place.status == Status.CONFIRMED for place in folder.findings.in_doubt):
        note(_('To accept a larger outline, run "cocoascout verdicts DIR --accept ID".'))
