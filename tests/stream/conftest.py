import pytest

from cocoascout.stream.recording import Recorder
from tests.stream.rig import media_server


@pytest.fixture
def server(tmp_path_factory):
    with media_server(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
def recorder(tmp_path):
    return Recorder(tmp_path / "recording")
