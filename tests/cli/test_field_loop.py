import json

import pytest
import shapely

from tests.mapping.farms import features, make_plot
from tests.results.folders import surveyed


@pytest.fixture
def results(tmp_path):
    return surveyed(tmp_path / "results", plots=[make_plot("Bouaflé")]).path


def write(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def test_from_kit_to_order(run, results, tmp_path):
    first, second, _ = (suspect["properties"]["id"] for suspect in features(results / "suspects.geojson"))
    assert json.loads(run("orders", results, "--json").stdout) == []
    blank = run("verdicts", results, "--kit").stdout.splitlines()[-1]
    assert "no verdict yet" in run("verdicts", results, blank, fails=True).stderr
    sheet = write(tmp_path / "fiche.csv", f"id;verdict\n{first};confirmé\n{second};rejeté\nBCDF1234;rejeté\n")
    assert "fiche.csv, line 4: This survey has no id" in run("verdicts", results, sheet, fails=True).stderr
    write(sheet, f"id;verdict\n{first};confirmé\n{second};rejeté\n")
    assert "recorded: 2" in run("verdicts", results, sheet).stderr
    assert "Already on record: 2" in run("verdicts", results, sheet).stderr
    (order,) = json.loads(run("orders", results, "--json").stdout)
    assert (order["plot"], order["outbreaks"]) == ("Bouaflé", [first])
    assert run("--lang", "fr", "orders", results).stdout.startswith("Bouaflé : arracher 0,07")
    assert (results / "orders-fr.html").exists()


def test_redraw_takes_new_rules_and_plots_and_refuses_stray_ones(run, results, tmp_path):
    shape = make_plot().shape
    swapped = write(tmp_path / "a.geojson", shapely.to_geojson(shapely.transform(shape, lambda xy: xy[:, ::-1])))
    assert "swapped" in run("redraw", results, "--plots", swapped, fails=True).stderr
    plots, rules = write(swapped, shapely.to_geojson(shape)), write(tmp_path / "rules.toml", "threshold = 0.9")
    assert run("redraw", results, "--plots", plots, "--rules", rules, "--no-names").stdout.endswith("share.html\n")
    assert [suspect["properties"]["plot"] for suspect in features(results / "suspects.geojson")] == ["1"]


@pytest.mark.parametrize("command", [["redraw"], ["orders"], ["verdicts", "--kit"]])
def test_a_folder_with_no_survey_is_refused_and_left_empty(run, tmp_path, command):
    assert "holds no survey" in run(*command, tmp_path, fails=True).stderr
    assert not list(tmp_path.iterdir())
