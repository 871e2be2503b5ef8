from pathlib import Path

import click

from cocoascout.cli.console import EXISTING, EXISTING_FOLDER, note
from cocoascout.core.i18n import _


@click.command()
@click.argument("results", metavar="DIR", type=EXISTING_FOLDER)
@click.argument("other", type=EXISTING)
def command(results: Path, other: Path) -> None:
    """Add to DIR all that people entered in another copy of it.

    OTHER is that copy's folder, or its field.sqlite, and is not changed. Where the two contradict each other, the
    places are listed, and nothing is felled there until each gets a new verdict. Of two orders for the same ground,
    the later is cancelled. A campaign's folder takes another's, or one survey's, and gains any flight it lacks.
    """
    from cocoascout.cli.results_report import report_change
    from cocoascout.jobs.field_work import working_in

    with working_in(results) as folder:
        note(_("Entries added: {count}.", count=folder.merge(other)))
    report_change(folder)
