from pathlib import Path

import click

from cocoascout.cli.console import EXISTING_FOLDER, note, print_json
from cocoascout.core.i18n import _


@click.command()
@click.argument("results", metavar="DIR", type=EXISTING_FOLDER)
@click.option("--json", "as_json", is_flag=True, help="Print the orders as a JSON list.")
def command(results: Path, as_json: bool) -> None:
    """Write work orders for confirmed outbreaks: one A4 sheet per plot.

    For French sheets, run "cocoascout --lang fr orders DIR".
    """
    from cocoascout.mapping.paper import number
    from cocoascout.results.folder import ResultsFolder

    folder = ResultsFolder(results)
    orders, path = folder.write_orders()
    if as_json:
        print_json([order.to_json() for order in orders])
    else:
        for order in orders:
            areas = {kind: number(area, 3) for kind, area in order.printed_ha.items()}
            plot = order.plot.label if order.plot else _("Land outside the mapped plots")
            click.echo(
                _("{plot}: fell {removal} ha, of which cordon {cordon} ha and replant {replant} ha", plot=plot, **areas)
            )
    for message in (*folder.findings.to_settle, *folder.notices):
        note(message)
    if path:
        note(_("Open this in a browser and print it: {path}", path=path))
    elif not folder.findings.to_settle:
        note(_('No outbreak is confirmed, so there is no order. Record what scouts find with "cocoascout verdicts".'))
