import json

import numpy as np
import pytest

from cocoascout.core.progress import silent
from cocoascout.jobs.measure import CensusFiles, measure
from cocoascout.models.loading import load_model
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.store import reading
from cocoascout.survey.rescore import rescored
from cocoascout.survey.score import Judge
from tests.jobs.redness import Redness, survey
from tests.missions.rasters import FRAME, ground, render, write, write_plot

RED_SPOTS = ((-40, 0, 3), (0, 10, 2), (52, 0, 2))
"""Sick; sound; and beyond the plot."""
TREES_M = ((-33, 0), (-35, 3), (-10, -15), (25, -5), (58, 15), (5000, 0))
"""Two of the first spot's, off by a GPS error; healthy-looking; under the hole; beyond the plot; far away."""


def write_census(path, trees_m, header="lon,lat"):
    path.write_text(header + "".join(f"\n{lon},{lat}" for lon, lat in FRAME.to_lonlat(trees_m)))
    return path


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    """A plot of 90 by 40 m in a mosaic of 130 by 50 m, with a hole of 10 by 10 m."""
    folder = tmp_path_factory.mktemp("farm")
    bands, profile = render(ground(*RED_SPOTS), (130, 50), crs=FRAME.proj_string, m_per_px=0.1)
    plot = write_plot(folder / "plot.geojson", -50, -20, 40, 20)
    is_shown = np.ones(bands.shape[1:], bool)
    is_shown[250:350, 850:950] = False
    survey(write(folder / "a.tif", bands, profile, mask=is_shown), folder / "results", plots=plot)
    write_census(folder / "census.csv", TREES_M)
    return folder


def test_the_figures_match_a_case_worked_on_paper(farm, run):
    (figures,) = json.loads(run("evaluate", farm / "results", "--census", farm / "census.csv", "--json").stdout)
    counts = ("outbreaks", "found", "false_suspects", "outbreaks_unseen", "outbreaks_outside", "positions_far")
    assert [figures[name] for name in counts] == [2, 1, 1, 1, 1, 1]
    assert figures["counted_ha"] == pytest.approx(0.35, abs=0.002)
    assert figures["false_suspects_per_ha"] == pytest.approx(1 / 0.35, abs=0.02)
    assert FRAME.to_xy(figures["missed_at"] + figures["false_at"]) == pytest.approx(
        np.array([(-10, -15), (0, 10)]), abs=0.5
    )
    assert "Outbreaks found: 1 of 2" in run("evaluate", farm / "results", "--census", farm / "census.csv").stdout


def test_exact_positions_and_less_ground_walked_change_the_count(farm, tmp_path):
    beside = write_census(tmp_path / "a.csv", [(-31, 0)])
    assert measure(farm / "results", CensusFiles(beside)).found == 1
    assert measure(farm / "results", CensusFiles(beside, gps_error_m=0)).found == 0
    west = measure(
        farm / "results", CensusFiles(farm / "census.csv", write_plot(tmp_path / "w.json", -50, -20, -20, 20))
    )
    assert (west.outbreaks, west.found, west.false_suspects, west.counted_ha) == (1, 1, 0, pytest.approx(0.12))


def test_another_model_scores_the_same_ground_and_leaves_the_folder_alone(farm, monkeypatch):
    before = {path: path.read_bytes() for path in (farm / "results").iterdir()}
    model, census = Redness(m_per_px=0.15), CensusFiles(farm / "census.csv")
    monkeypatch.setattr("cocoascout.jobs.measure.load_model", lambda *_: model)
    stored, again = measure(farm / "results", census), measure(farm / "results", census, model="other")
    assert len(model.asked) == 2
    assert (again.counted_ha, again.found, again.false_suspects) == (stored.counted_ha, 1, 1)
    assert {path: path.read_bytes() for path in (farm / "results").iterdir()} == before


def test_a_flight_scored_again_by_its_own_model_is_the_same(flown):
    (site,) = ResultsFolder(flown.results).evidence.sites
    with reading(flown.results) as store:
        again = rescored(site, Judge.of(load_model("canopy")), store, silent)
    np.testing.assert_allclose(again.score, site.score, atol=1e-4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("lat,lon\n-5.7443,6.9812", "swapped in 1 of its 1"),
        ("lat,lon\n6.9812,-5.7443\n-5.7443,6.9812", "swapped in 1 of its 2"),
        ("lat,lon\n6.9812,5.7443", "minus sign"),
        ("lat,lon\n6.5,-5.2", "another farm"),
    ],
)
def test_a_census_in_the_wrong_place_is_refused_with_the_cause(farm, run, tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    assert cause in run("evaluate", farm / "results", "--census", tmp_path / "a.csv", fails=True).stderr


def test_training_takes_the_census_as_sick_and_sound_examples(farm, run, tmp_path, monkeypatch):
    taught = []

    def refit(model, examples, *_):
        taught.extend(examples)
        return model.manifest

    monkeypatch.setattr("cocoascout.jobs.learn.refit", refit)
    run("train", farm / "results", "--census", farm / "census.csv", "--out", tmp_path / "model")

    def is_red(example):
        x, y = example.xy_px.astype(int).T
        return np.mean(example.rgb[y, x, 0] > example.rgb[y, x, 1]) > 0.3

    kinds = {(example.confirmed, bool(is_red(example))) for example in taught}
    assert kinds == {(True, True), (True, False), (False, True), (False, False), (None, False)}
    assert len({example.place for example in taught if example.confirmed}) == 3
