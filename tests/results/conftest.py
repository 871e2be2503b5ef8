import shutil

import pytest

from cocoascout.results.folder import ResultsFolder
from tests.mapping.farms import make_plot
from tests.results.folders import surveyed


@pytest.fixture(scope="session")
def fresh(tmp_path_factory):
    return surveyed(tmp_path_factory.mktemp("fresh"), plots=[make_plot()])


@pytest.fixture
def folder(fresh, tmp_path):
    """A survey of one plot, with suspects of radius 5 m at (-25, 20), 3 m at (20, -20) and 1.8 m at (30, 30)."""
    return ResultsFolder(shutil.copytree(fresh.path, tmp_path / "results"))


@pytest.fixture
def ids(fresh):
    return [suspect.id for suspect in fresh.findings.suspects]


@pytest.fixture
def first(fresh):
    return fresh.findings.suspects[0]
