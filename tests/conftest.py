"""Fixtures that more than one layer's tests use."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner

from cocoascout.cli.main import cli

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public sample data is not beside the checkout")
    return SHARED_DATA


@pytest.fixture(scope="session")
def run():
    """Run a command. It must succeed, or with fails=True must end in a message and not a traceback."""

    def invoke(*arguments, fails=False):
        result = CliRunner().invoke(cli, [str(argument) for argument in arguments], catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        return result

    return invoke


@pytest.fixture
def hold_open(monkeypatch):
    """Inside the block, a file of this name cannot be replaced, as on Windows while Excel or QGIS has it open."""

    @contextmanager
    def holding(name):
        def replace_unless_open(path, target, move=Path.replace):
            if Path(target).name == name and Path(target).exists():
                raise PermissionError(13, "The process cannot access the file", str(target))
            return move(path, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", replace_unless_open)
            yield

    return holding


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome", "msedge"))), None)
    if path is None:
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=["--disable-quic", "--disable-gpu"])
        yield chromium
        chromium.close()


@pytest.fixture
def open_page(browser):
    """Open a URL. The test fails on any console error, and on any request that would leave this machine."""
    faults, contexts = [], []

    def refuse(route):
        faults.append(f"outside request: {route.request.url}")
        route.abort()

    def open_url(url, **options):
        contexts.append(browser.new_context(**options))
        contexts[-1].route(lambda address: not address.startswith(("file:", "http://127.0.0.1:")), refuse)
        page = contexts[-1].new_page()
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(str(url))
        return page

    yield open_url
    for context in contexts:
        context.close()
    assert not faults
