from contextlib import ExitStack
from pathlib import Path

import click

from cocoascout.cli.console import NEW_FOLDER, note, progress_bars
from cocoascout.core.i18n import _


@click.command("demo")
@click.option("--out", type=NEW_FOLDER, default="cocoascout-demo", help="Where the flight and its results go.")
@click.option("--live", is_flag=True, help="Fly it in real time, and show the live page.")
@click.option("--no-browser", is_flag=True, help="Do not open the map.")
def command(out: Path, live: bool, no_browser: bool) -> None:
    """Survey a small simulated flight, and open its map."""
    from cocoascout.cli.results_report import report
    from cocoascout.jobs.demo import write_demo
    from cocoascout.jobs.survey import run_survey

    note(_("This flight is simulated. It shows how the tool works, not how well it finds real disease."))
    if live:
        from cocoascout.cli.watching import run_watch
        from cocoascout.jobs.live_demo import watched_demo

        with ExitStack() as stack:
            with progress_bars() as progress:
                watch, folder = stack.enter_context(watched_demo(out, progress))
            run_watch(watch, folder, port=None, browser=not no_browser)
        return
    flight, plots = write_demo(out)
    with progress_bars() as progress:
        findings = run_survey(flight, out, plots=plots, progress=progress)
    report(out, findings)
    if not no_browser:
        click.launch(str((out / "map.html").resolve()))
