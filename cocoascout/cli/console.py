"""What commands share: progress and notes on stderr, data on stdout, and kinds of path."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from cocoascout.core.i18n import Message
from cocoascout.core.progress import Progress

EXISTING = click.Path(exists=True, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)


def note(text: object) -> None:
    click.echo(str(text), err=True)


def print_json(data: object) -> None:
    click.echo(json.dumps(data, indent=1, ensure_ascii=False, allow_nan=False, default=str))


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar with the time left for each step on a terminal; elsewhere, a line as each step starts."""
    if not sys.stderr.isatty():
        started: set[str] = set()

        def announce(step: Message, done: int, total: int) -> None:
            if str(step) not in started:
                started.add(str(step))
                note(step)

        yield announce
        return

    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def update(step: Message, done: int, total: int) -> None:
            if str(step) not in tasks:
                tasks[str(step)] = bars.add_task(str(step))
            bars.update(tasks[str(step)], completed=done, total=total or None)

        yield update
