import shutil

import pytest

from cocoascout.stream.recording import Recorder
from tests.stream.rig import MediaServer


@pytest.fixture
def server(tmp_path_factory):
    if shutil.which("mediamtx") is None:
        pytest.skip("mediamtx is not on PATH: install it from conda-forge")
    server = MediaServer(tmp_path_factory.mktemp("server"))
    server.start()
    yield server
    server.kill()


@pytest.fixture
def recorder(tmp_path):
    return Recorder(tmp_path / "recording")
