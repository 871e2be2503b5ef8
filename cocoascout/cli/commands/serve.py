"""`cocoascout serve`"""

import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import click

from cocoascout.cli.console import NEW_FOLDER, note
from cocoascout.core.i18n import _


@click.command("serve")
@click.option(
    "--home", type=NEW_FOLDER, default="~/cocoascout-surveys", envvar="COCOASCOUT_HOME", help="Where surveys are kept."
)
@click.option("--host", default="127.0.0.1", help="0.0.0.0 opens the app to the network, behind an access code.")
@click.option("--port", type=click.IntRange(0, 65535), help="By default 8642 or, if that is busy, a free one.")
@click.option(
    "--token", envvar="COCOASCOUT_TOKEN", help="An access code of your own, in place of the one kept in the home."
)
@click.option("--no-browser", is_flag=True, help="Do not open the page.")
def command(home: Path, host: str, port: int | None, token: str | None, no_browser: bool) -> None:
    """Work in a browser: upload, review, confirm and print.

    It needs no internet, and only this computer can reach it unless --host says otherwise. Ctrl-C stops it; uploads
    and jobs carry on at the next start. If it is running already, this opens it.
    """
    from cocoascout.web.access import Access
    from cocoascout.web.app import AlreadyRunningError, running

    home = home.expanduser()
    access = Access.on(host, token, home)
    try:
        with suppress(KeyboardInterrupt), running(home, access, port) as url:
            _announce(home, access.token)
            _show(url, in_browser=not no_browser)
            while True:
                time.sleep(1)  # on Windows, Ctrl-C does not interrupt a wait on a lock
    except AlreadyRunningError as other:
        asks_for_another_port = bool(port) and port != urlsplit(other.url).port
        if access.token or asks_for_another_port:
            raise
        note(_("cocoascout is already running with this folder, in another window."))
        _show(other.url, in_browser=not no_browser)


def _announce(home: Path, token: str | None) -> None:
    note(_("Surveys are kept in {folder}. Leave this window open while you work; Ctrl-C stops.", folder=home))
    if token:
        note(_("Access code: {code}. The link is not encrypted: use a network that you trust.", code=token))


def _show(url: str, *, in_browser: bool) -> None:
    click.echo(url)
    if in_browser:
        click.launch(url)
