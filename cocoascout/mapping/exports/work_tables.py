"""What followed the orders, as tables: by order, by farmer, and the visits that are due."""

from collections.abc import Sequence

from cocoascout.field.plots import Plot
from cocoascout.field.register import detail_cells, detail_columns
from cocoascout.field.work.accounts import FarmerAccount, OrderAccount, farmer_accounts
from cocoascout.field.work.ledger import Step
from cocoascout.mapping.exports.data_files import as_csv

WORK_FILE, FARMERS_FILE, VISITS_FILE = WORK_TABLES = "work.csv", "farmers.csv", "visits.csv"
WORK_COLUMNS = (
    *("number", "amendment", "issued", "state", "plot", "farmer", "outbreaks", "removal_ha", "amount", "currency"),
    *(step.value for step in Step),
    *("trees_cut", "audit", "audit_flown", "standing_ha", "replaced_by"),
)
FARMER_COLUMNS = ("farmer", "plots", "orders", "state", "ordered_ha", "felled_ha", "amount", "paid", "currency")
VISIT_COLUMNS = ("due", "number", "plot", "farmer", "felled", "lat", "lon")
Row = tuple[Plot | None, dict[str, object]]


def work_table(name: str, accounts: Sequence[OrderAccount]) -> str:
    if name == FARMERS_FILE:
        return _table(FARMER_COLUMNS, [_farmer_row(account) for account in farmer_accounts(accounts)])
    if name == VISITS_FILE:
        return _table(VISIT_COLUMNS, [_visit_row(account) for account in visits_due(accounts)])
    return _table(WORK_COLUMNS, [_work_row(account) for account in accounts])


def visits_due(accounts: Sequence[OrderAccount]) -> list[OrderAccount]:
    return sorted((account for account in accounts if account.visit_due), key=lambda account: account.visit_due or "")


def _table(columns: Sequence[str], rows: Sequence[Row]) -> str:
    details = detail_columns((plot for plot, _ in rows if plot), columns)
    cells = (row | {"farmer": plot.farmer if plot else ""} | detail_cells(plot, details) for plot, row in rows)
    return as_csv([*columns, *details.values()], cells)


def _work_row(account: OrderAccount) -> Row:
    issued, order = account.issued, account.issued.order
    audit = order.audit or {}
    return order.plot, {
        **{name: getattr(order, name) for name in ("number", "amendment", "issued", "state")},
        "plot": order.label,
        "outbreaks": " ".join(outbreak.id for outbreak in order.outbreaks),
        "removal_ha": account.removal_ha,
        "amount": account.amount,
        "currency": account.currency,
        **{step.value: done[-1].day for step in Step if (done := issued.done(step))},
        "trees_cut": done[-1].trees if (done := issued.done(Step.FELLED)) else None,
        "audit": audit.get("outcome"),
        "audit_flown": audit.get("flown"),
        "standing_ha": audit.get("standing_ha"),
        "replaced_by": issued.replaced_by,
    }


def _farmer_row(farmer: FarmerAccount) -> Row:
    return farmer.plot, {
        "plots": " | ".join(dict.fromkeys(account.issued.version.label or "" for account in farmer.orders)),
        "orders": " ".join(account.issued.number for account in farmer.orders),
        **{name: getattr(farmer, name) for name in ("state", "ordered_ha", "felled_ha", "amount", "paid")},
        "currency": farmer.orders[0].currency,
    }


def _visit_row(account: OrderAccount) -> Row:
    order, felling = account.issued.version, account.issued.felling
    lon, lat = order.lonlat
    days = {"due": account.visit_due, "felled": felling and felling.day}
    return order.plot, {**days, "number": order.number, "plot": order.label, "lat": lat, "lon": lon}
