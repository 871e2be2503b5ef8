"""The app's one register, and each plot's own page."""

from flask import Blueprint, Response, abort, render_template, request

from cocoascout.core.i18n import _
from cocoascout.core.tables import fold
from cocoascout.mapping.district.history import history_of
from cocoascout.readers.plot_columns import PlotColumns
from cocoascout.readers.plot_files import read_plots
from cocoascout.web.district import LibraryDistrict
from cocoascout.web.pages.common import done, library, sent

pages = Blueprint("register", __name__, url_prefix="/district")
PLOTS_SHOWN = 200


@pages.get("/plots")
def plots() -> str:
    folder, wanted = LibraryDistrict(library()), request.args.get("find", "")
    rows = folder.district.rows
    if wanted:
        texts = (" ".join((p.label, p.farmer, *dict(p.details).values())) for p in (row.areas.plot for row in rows))
        rows = [row for row, text in zip(rows, texts) if fold(wanted) in fold(text)]
    return render_template(
        "district_plots.html", register=folder.register, rows=rows[:PLOTS_SHOWN], found=len(rows), wanted=wanted
    )


@pages.post("/plots")
def replace_register() -> Response:
    columns = PlotColumns(*(request.form.get(name, "").strip() or None for name in ("label_column", "farmer_column")))
    with sent("plots") as path:
        register = read_plots(path or abort(400), columns)
    LibraryDistrict(library()).replace_register(register)
    return done(_("Plots: {count}", count=len(register)))


@pages.get("/plot")
def plot() -> str:
    """Its label may hold any character, so it is no part of the path."""
    folder = LibraryDistrict(library())
    rows = (row for row in folder.district.rows if row.areas.plot.label == request.args.get("label"))
    row = next(rows, None) or abort(404)
    return render_template("plot.html", row=row, history=history_of(folder.district, row), entries=folder.entries)
