"""Surveying into a folder that holds a survey, or someone else's files."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from cocoascout.core import code_version
from cocoascout.core.errors import UserError
from cocoascout.jobs.compare import run_compare
from cocoascout.jobs.survey import run_survey
from cocoascout.models.loading import load_model


@pytest.fixture
def results(flown, tmp_path):
    return shutil.copytree(flown.results, tmp_path / "results")


def drawn(folder):
    return [(folder / name).read_bytes() for name in ("suspects.geojson", "zones.geojson", "imagery.tif")]


def steps_of_surveying(flown, results):
    steps = set()
    run_survey(flown.card, results, progress=lambda step, *_: steps.add(str(step)))
    return steps


def test_a_few_of_the_photos_do_not_replace_the_map(flown, card_copy, results):
    for photo in sorted(card_copy.glob("*.JPG"))[4:]:
        photo.unlink()
    with pytest.raises(UserError, match="only 4 of them are here"):
        run_survey(card_copy, results)
    assert drawn(results) == drawn(flown.results)


def test_a_closeup_model_does_not_replace_a_map_from_the_air(flown, results):
    with pytest.raises(UserError, match="a close-up model cannot judge"):
        run_survey(flown.card, results, model="closeup")
    assert drawn(results) == drawn(flown.results)


def test_a_survey_that_judges_far_less_does_not_replace_the_map(run, flown, results, monkeypatch):
    model = load_model("canopy")
    model.manifest = replace(model.manifest, name="for low flights", m_per_px=0.005, max_m_per_px=0.01)
    model.fingerprint = "another"
    monkeypatch.setattr("cocoascout.jobs.survey.load_model", lambda *_: model)
    with pytest.raises(UserError, match="That map is kept"):
        run_survey(flown.card, results)
    run("redraw", results)
    assert drawn(results) == drawn(flown.results)


@pytest.mark.parametrize(
    "harm", ["DROP TABLE sites", "UPDATE sites SET mosaic = x'00'", "UPDATE pictures SET jpeg = x'00' WHERE rowid < 4"]
)
def test_what_is_damaged_is_made_again(flown, results, harm):
    with closing(sqlite3.connect(results / "survey.sqlite")) as db, db:
        db.execute(harm)
    assert run_survey(flown.card, results).notices == []
    assert drawn(results) == drawn(flown.results)
    assert "Reading pictures" not in steps_of_surveying(flown, results)


def test_work_is_reused_only_by_the_code_that_made_it(flown, results, tmp_path, monkeypatch):
    slow_steps = {"Reading pictures", "Matching pictures", "Scoring the canopy"}
    assert not slow_steps & steps_of_surveying(flown, results)
    edited = shutil.copytree(code_version.PACKAGE, tmp_path / "code", ignore=shutil.ignore_patterns("builtin", "*.pyc"))
    with (edited / "survey" / "align" / "solve.py").open("a") as file:
        file.write("MENDED = True\n")
    monkeypatch.setattr(code_version, "PACKAGE", edited)
    code_version.code_digest.cache_clear()
    try:
        assert slow_steps <= steps_of_surveying(flown, results)
    finally:
        code_version.code_digest.cache_clear()


def test_a_plot_file_with_the_name_of_an_export_is_not_written_over(run, flown, tmp_path):
    (tmp_path / "flights" / "one").mkdir(parents=True)
    (tmp_path / "farm").mkdir()
    plots = shutil.copy(flown.plots, tmp_path / "farm" / "zones.geojson")
    for command in (("survey", flown.card), ("campaign", tmp_path / "flights")):
        assert (
            "zones.geojson was not written" in run(*command, "--plots", plots, "--out", plots.parent, fails=True).stderr
        )
    plots = plots.rename(plots.with_name("changes.geojson"))
    with pytest.raises(UserError, match="was not written"):
        run_compare(flown.results, flown.results, plots.parent)
    assert plots.read_bytes() == flown.plots.read_bytes()
