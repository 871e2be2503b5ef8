"""The options shared by commands that read a plot file, or choose among its plots."""

import functools
from collections.abc import Callable
from typing import Any

import click

Command = Callable[..., None]


def column_options(command: Command) -> Command:
    """Give a command's function the argument `plot_columns`. Put it below `click.command`."""

    @functools.wraps(command)
    def gather(*arguments: Any, label_column: str | None, farmer_column: str | None, **values: Any) -> None:
        from cocoascout.readers.plot_columns import PlotColumns

        command(*arguments, plot_columns=PlotColumns(label_column, farmer_column), **values)

    click.option("--farmer-column", metavar="HEADING", help="The plot file's column of farmers' names.")(gather)
    click.option("--label-column", metavar="HEADING", help="The plot file's column of labels.")(gather)
    return gather


def selection_options(command: Command) -> Command:
    """Give a command's function the argument `selection`."""

    @functools.wraps(command)
    def gather(*arguments: Any, only: tuple[str, ...], where: tuple[str, ...], **values: Any) -> None:
        from cocoascout.field.register import Selection

        command(*arguments, selection=Selection(only, where), **values)

    by_column = "Only the plots with this in the register, such as village=Kononfla. May be repeated."
    click.option("--where", multiple=True, metavar="COLUMN=VALUE", help=by_column)(gather)
    click.option("--plot", "only", multiple=True, metavar="NAME", help="Only this plot. May be repeated.")(gather)
    return gather
