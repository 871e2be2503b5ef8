"""Faults that need a real process."""

import os
import subprocess
import sys

import pytest


def survey(flown, out, prelude="", **options):
    script = f"{prelude}\nfrom cocoascout.cli.main import main\nmain()"
    command = [sys.executable, "-c", script, "survey", flown.card, "--plots", flown.plots, "--out", out]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)


def assert_resumes(flown, out):
    assert not (out / "summary.json").exists()
    process = survey(flown, out)
    messages = process.communicate()[1]
    assert process.returncode == 0, messages
    for name in ("suspects.geojson", "zones.geojson", "scores.tif"):
        assert (out / name).read_bytes() == (flown.results / name).read_bytes()
    return messages


def test_a_killed_survey_resumes_without_reading_the_pictures_again(flown, tmp_path):
    with survey(flown, tmp_path) as process:
        assert any("Scoring" in line for line in process.stderr)
        process.kill()
    assert "Reading pictures" not in assert_resumes(flown, tmp_path)


def test_a_disk_that_takes_no_more_gives_a_message_and_the_survey_resumes(flown, tmp_path):
    pytest.importorskip("resource")
    process = survey(flown, tmp_path, "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3 << 20,) * 2)")
    last_line = process.communicate()[1].splitlines()[-1]
    assert process.returncode == 1
    assert last_line.startswith("Error:")
    assert "disk" in last_line
    assert_resumes(flown, tmp_path)


def test_with_its_weights_cached_a_survey_opens_no_connection(flown, tmp_path):
    events = {"socket.connect", "socket.getaddrinfo"}
    refuse = f"import os, sys; sys.addaudithook(lambda event, _: event in {events} and os._exit(9))"
    process = survey(flown, tmp_path, refuse)
    messages = process.communicate()[1]
    assert process.returncode == 0, messages


def test_no_network_before_the_first_download_names_the_remedy(flown, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub"), "COCOASCOUT_WEIGHTS": ""}
    process = survey(flown, tmp_path / "out", env=os.environ | offline)
    assert "cocoascout models fetch" in process.communicate()[1]
    assert process.returncode == 1
    assert not (tmp_path / "out").exists()
