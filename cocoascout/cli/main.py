"""The `cocoascout` command: finds the subcommands, and turns failures into messages."""

import atexit
import gc
import importlib
import io
import pkgutil
import sys
from typing import Any

import click

from cocoascout.cli import commands
from cocoascout.core.errors import explain
from cocoascout.core.i18n import LANGUAGES, speaking


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        with speaking(ctx.params["lang"]):
            try:
                return super().invoke(ctx)
            except Exception as error:
                message = None if isinstance(error, BrokenPipeError) else explain(error)
                if message is None:
                    raise
                raise click.ClickException(str(message)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.option(
    "--lang", type=click.Choice(LANGUAGES), default="en", envvar="COCOASCOUT_LANG", help="Language of messages."
)
@click.version_option(package_name="cocoascout")
def cli(lang: str) -> None:
    """Map suspected cacao swollen shoot disease from drone flights.

    New here? Run "cocoascout demo", or "cocoascout serve" to work in a browser.
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # redirected on Windows, it would be a legacy code page
    atexit.register(gc.freeze)  # spares a tenth of a second of tidying memory that is about to be given back
    cli(prog_name="cocoascout")
