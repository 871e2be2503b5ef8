import json
import re
import shutil
from pathlib import Path

import pytest

from cocoascout import api


def test_the_example_in_the_manual_runs(flown, tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "api.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(flown.card, "flight")
    shutil.copytree(flown.results, "results")
    shutil.copy(flown.plots, "plots.geojson")
    Path("verdicts.csv").write_text(f"id,verdict\n{flown.findings.suspects[0].id},confirmed\n")
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1], {})
    assert "removal_ha" in capsys.readouterr().out
    findings = api.open_results("results")
    assert [suspect.status for suspect in findings.suspects] == ["confirmed"]
    assert findings.hectares("removal") > findings.hectares("outbreak") > 0


def test_a_picture_is_classified_or_declined(flown):
    photos = [flown.card / "DJI_0001.JPG"]
    (judged,), (coarse,) = api.classify(photos, "canopy", 0.065), api.classify(photos, "canopy", 0.5)
    assert judged.tiles
    assert coarse.score is None
    assert "too coarse" in str(coarse.declined)


def test_errors_can_be_french(tmp_path):
    with api.speaking("fr"), pytest.raises(api.UserError, match="ne contient aucun"):
        api.open_results(tmp_path)


def test_the_manual_describes_every_field_of_the_results(flown):
    manual = (Path(__file__).parents[2] / "docs" / "formats.md").read_text(encoding="utf-8")
    summary, suspects, zones = (
        json.loads((flown.results / name).read_text(encoding="utf-8"))
        for name in ("summary.json", "suspects.geojson", "zones.geojson")
    )
    log_columns = (flown.results / "log.csv").read_text(encoding="utf-8-sig").splitlines()[0].split(",")
    fields = [*summary, *suspects["features"][0]["properties"], *zones["features"][0]["properties"], *log_columns]
    assert [field for field in fields if f"`{field}`" not in manual] == []
