from pathlib import Path

import click

from cocoascout.cli.console import EXISTING_FOLDER, NEW_FOLDER, note, print_json, progress_bars
from cocoascout.core.i18n import _


@click.command("compare")
@click.argument("before", type=EXISTING_FOLDER)
@click.argument("after", type=EXISTING_FOLDER)
@click.option("--out", required=True, type=NEW_FOLDER, help="The folder for the map and its data.")
@click.option("--ignore-dates", is_flag=True, help="Trust the order given, whatever the cameras' clocks say.")
@click.option("--json", "as_json", is_flag=True, help="Print comparison.json.")
def command(before: Path, after: Path, out: Path, ignore_dates: bool, as_json: bool) -> None:
    """Map what changed between two surveys of one farm.

    BEFORE and AFTER are results folders. Where BEFORE has confirmed outbreaks, their felling is checked too.
    """
    from cocoascout.jobs.compare import run_compare
    from cocoascout.mapping.compare.comparison_files import MAP_FILE, summary
    from cocoascout.mapping.compare.words import describe

    with progress_bars() as progress:
        comparison, audits = run_compare(before, after, out, ignore_dates=ignore_dates, progress=progress)
    if as_json:
        print_json(summary(comparison) | {"orders": [audit.row() for audit in audits]})
    else:
        click.echo("\n".join([*describe(comparison), *(str(audit.line) for audit in audits)]))
    for message in comparison.notes:
        note(message)
    note(_("Map: {path}", path=out / MAP_FILE))
