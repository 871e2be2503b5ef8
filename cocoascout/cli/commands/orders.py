from pathlib import Path
from typing import TYPE_CHECKING

import click

from cocoascout.cli.console import EXISTING_FOLDER, note, print_json
from cocoascout.core.i18n import _

if TYPE_CHECKING:
    from cocoascout.field.work.order import Order


@click.command()
@click.argument("results", metavar="DIR", type=EXISTING_FOLDER)
@click.option("--json", "as_json", is_flag=True, help="Print the orders as a JSON list.")
@click.option("--undo", metavar="NUMBER", help="Withdraw the last report of work on this order. Nothing is issued.")
def command(results: Path, as_json: bool, undo: str | None) -> None:
    """Issue work orders for confirmed outbreaks: one numbered A4 sheet per plot.

    DIR is a survey's folder or a campaign's. Run again, it prints the same orders, with any amendment or cancellation
    that later verdicts call for. For French sheets, run "cocoascout --lang fr orders DIR".
    """
    from cocoascout.field.form import STEPS
    from cocoascout.jobs.field_work import to_settle, working_in

    with working_in(results) as folder:
        withdrawn = folder.withdraw_work(undo) if undo else None
        orders, path = ([], None) if withdrawn else folder.write_orders()
    if withdrawn:
        note(_("Withdrawn: {step}, {day}.", step=STEPS[withdrawn.step], day=withdrawn.day))
        return
    if as_json:
        print_json([order.to_json() for order in orders])
    else:
        for order in orders:
            click.echo(_line(order))
    waiting = to_settle(folder)
    for message in (*waiting, *folder.notices):
        note(message)
    if path:
        note(_("Open this in a browser and print it: {path}", path=path))
    elif not waiting:
        note(_('Nothing is left to fell, so there is no order. Record what scouts find with "cocoascout verdicts".'))


def _line(order: "Order") -> str:
    from cocoascout.field.form import STATE_NAMES
    from cocoascout.mapping.paper import number

    areas = {kind: number(area, 3) for kind, area in order.printed_ha.items()}
    plot = order.label or _("Land outside the mapped plots")
    work = _("{plot}: fell {removal} ha, of which cordon {cordon} ha and replant {replant} ha", plot=plot, **areas)
    return f"{work} · {order.number} · {STATE_NAMES[order.state]}"
