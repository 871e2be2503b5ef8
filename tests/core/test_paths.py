import errno
from pathlib import PurePosixPath, PureWindowsPath

import pytest

from cocoascout.core.errors import UserError, explain
from cocoascout.core.paths import folder_name, unlimited_form
from cocoascout.results import store


@pytest.mark.parametrize(
    ("path", "name"),
    [
        (PureWindowsPath("E:/"), "E"),
        (PureWindowsPath("E:/Ferme Koné"), "Ferme Koné"),
        (PureWindowsPath("//bureau/vols/"), "vols"),
        (PurePosixPath("/"), "/"),
    ],
)
def test_every_folder_has_a_name(path, name):
    assert folder_name(path) == name


@pytest.mark.parametrize(
    ("plain", "unlimited"), [(r"E:\DCIM", r"\\?\E:\DCIM"), (r"\\bureau\vols\a", r"\\?\UNC\bureau\vols\a")]
)
def test_the_form_of_a_path_that_has_no_limit(plain, unlimited):
    assert unlimited_form(plain) == unlimited_form(unlimited) == unlimited


def test_a_results_folder_too_deep_for_windows_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr("cocoascout.core.paths.has_length_limit", lambda: True)
    with pytest.raises(UserError, match="too long for Windows"), store.writing(tmp_path / ("a" * 200)):
        pass
    assert not list(tmp_path.iterdir())
    with store.writing(tmp_path / "results"):
        assert (tmp_path / "results" / store.FILE).is_file()


def test_a_name_that_is_too_long_names_the_remedy():
    assert "shorter names" in str(explain(OSError(errno.ENAMETOOLONG, "File name too long", "a" * 300)))
