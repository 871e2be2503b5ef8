from urllib.parse import urlsplit

import pytest
from filelock import FileLock

from cocoascout.web.access import Access
from cocoascout.web.app import running


@pytest.fixture
def opened(monkeypatch):
    monkeypatch.setattr("click.launch", (urls := []).append)
    return urls


def test_a_second_start_opens_the_running_app_unless_it_asks_for_another(run, tmp_path, opened):
    with running(tmp_path, Access(), 0) as url:
        assert run("serve", "--home", tmp_path).stdout == f"{url}\n"
        for other in (("--port", urlsplit(url).port - 1), ("--token", "a" * 16)):
            assert f"Open {url}" in run("serve", "--home", tmp_path, *other, fails=True).stderr
    assert opened == [url]


def test_a_second_start_opens_nothing_while_the_first_has_no_address(run, tmp_path, opened):
    with FileLock(tmp_path / ".server.lock"):
        assert "starting in another window" in run("serve", "--home", tmp_path, fails=True).stderr
    assert not opened
