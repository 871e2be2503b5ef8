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
def command(results: Path, sheet: Path | None, kit: bool, spots: int, only_sent: bool) -> None:
    """Record scouts' findings, or prepare their visit with --kit.

    FILE is CSV or XLSX with the columns id and verdict (confirmed or rejected, or the French), and optionally trees,
    lat, lon, note and scout. If any row is refused, nothing is recorded.
    """
    from cocoascout.field.record import locked
    from cocoascout.results.sheets import read_verdicts
    from cocoascout.results.store import reading
    from cocoascout.results.verdicts import record

    if sheet is None and not kit:
        raise UserError("Give the scouts' sheet as FILE, or ask for a blank one with --kit.")
    with reading(results) as store, locked(results):
        evidence = store.evidence()
        if sheet:
            verdicts = read_verdicts(sheet)
            if not verdicts:
                raise UserError("{file} holds no verdict yet. Fill in its verdict column and save it.", file=sheet.name)
            outcome = record(results, evidence, verdicts)
            note(
                _(
                    "Verdicts recorded: {new}. Already on record: {old}.",
                    new=len(outcome.recorded),
                    old=outcome.repeated,
                )
            )
            if outcome.overturned:
                note(_("An earlier verdict was reversed for: {ids}.", ids=", ".join(outcome.overturned)))
            note(outcome.findings.tally)
        if kit:
            from cocoascout.results.kit import write_kit

            for path in write_kit(results, evidence, spots, only_sent):
                click.echo(path)
