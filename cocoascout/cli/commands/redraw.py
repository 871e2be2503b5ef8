from pathlib import Path
from typing import TYPE_CHECKING

import click

from cocoascout.cli.console import EXISTING_FILE, EXISTING_FOLDER, note
from cocoascout.cli.plot_options import column_options

if TYPE_CHECKING:
    from cocoascout.readers.plot_columns import PlotColumns


@click.command()
@click.argument("results", metavar="DIR", type=EXISTING_FOLDER)
@click.option("--plots", type=EXISTING_FILE, help="A plot file, in place of the one remembered.")
@click.option(
    "--rules", type=EXISTING_FILE, help="A TOML file of distances and threshold, in place of the one remembered."
)
@click.option("--no-names", is_flag=True, help="Also write map-to-share.html, which holds no names.")
@column_options
def command(results: Path, plots: Path | None, rules: Path | None, no_names: bool, plot_columns: "PlotColumns") -> None:
    """Draw a survey's map and exports again, without the flight. Verdicts are kept.

    DIR may also be a campaign's folder, or any folder of results folders, which then becomes a district.
    """
    from cocoascout.cli.results_report import report_change
    from cocoascout.jobs.field_work import open_folder
    from cocoascout.readers.plot_files import read_plots
    from cocoascout.readers.rules_file import read_rules
    from cocoascout.results.outputs import MAP_FILE, SHARED_MAP_FILE

    folder = open_folder(results)
    new_plots, new_rules = read_plots(plots, plot_columns) if plots else None, read_rules(rules) if rules else None
    folder.redraw(plots=new_plots, rules=new_rules, shared=no_names)
    for message in new_plots.notes if new_plots else ():
        note(message)
    report_change(folder)
    click.echo(folder.file(SHARED_MAP_FILE if no_names else MAP_FILE))
