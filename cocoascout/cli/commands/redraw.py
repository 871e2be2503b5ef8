from pathlib import Path

import click

from cocoascout.cli.console import EXISTING_FILE, EXISTING_FOLDER, note


@click.command()
@click.argument("results", metavar="DIR", type=EXISTING_FOLDER)
@click.option("--plots", type=EXISTING_FILE, help="A plot file, in place of the one remembered.")
@click.option(
    "--rules", type=EXISTING_FILE, help="A TOML file of distances and threshold, in place of the one remembered."
)
@click.option("--no-names", is_flag=True, help="Also write map-to-share.html, which holds no names.")
def command(results: Path, plots: Path | None, rules: Path | None, no_names: bool) -> None:
    """Draw a survey's map and exports again, without the flight. Verdicts are kept."""
    from cocoascout.field.plots import check_plots_near
    from cocoascout.field.record import locked
    from cocoascout.readers.plot_files import read_plots
    from cocoascout.readers.rules_file import read_rules
    from cocoascout.results.publish import MAP_FILE, publish, write_shared_map
    from cocoascout.results.store import reading

    with reading(results) as store, locked(results):
        evidence = store.evidence()
        new_plots = read_plots(plots) if plots else None
        if new_plots:
            check_plots_near(new_plots, evidence)
        note(publish(results, evidence, new_plots, read_rules(rules) if rules else None).tally)
        click.echo(write_shared_map(results, evidence) if no_names else results / MAP_FILE)
