import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import shapely
from PIL import Image, ImageFilter

from cocoascout import api
from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Cover
from cocoascout.field.zones import Kind
from cocoascout.jobs.demo import OUTBREAKS, demo_flight
from cocoascout.jobs.survey import run_survey
from cocoascout.missions.simulated.card_writer import write_stills
from cocoascout.missions.simulated.farm import grow_farm
from cocoascout.missions.simulated.flight import SimulatedFlight
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.store import writing


def outputs(folder):
    return [(folder / name).read_bytes() for name in ("suspects.geojson", "zones.geojson")]


def reasons(folder):
    summary = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
    return {skip["file"]: skip["reason"] for skip in summary["skipped"]}


def edit_photo(path, change):
    with Image.open(path) as photo:
        changed, tags = change(photo), {"exif": photo.info["exif"], "xmp": photo.info["xmp"]}
    changed.save(path, quality=90, **tags)


def test_the_outbreak_is_one_suspect_on_several_views(flown):
    (feature,) = json.loads((flown.results / "suspects.geojson").read_text(encoding="utf-8"))["features"]
    assert flown.flight.frame.to_xy(feature["geometry"]["coordinates"]) == pytest.approx((10, 5), abs=4)
    assert feature["properties"]["views"] >= 2
    assert flown.findings.hectares(Kind.UNSEEN) == 0
    assert reasons(flown.results).keys() <= {"SIMULATED.txt"}


def test_bad_photos_are_listed_and_inputs_are_untouched(flown, card_copy, tmp_path):
    cut = card_copy / "DJI_0003.JPG"
    cut.write_bytes(cut.read_bytes()[:40_000])
    edit_photo(card_copy / "DJI_0009.JPG", lambda photo: photo.filter(ImageFilter.GaussianBlur(6)))
    edit_photo(card_copy / "DJI_0015.JPG", lambda photo: photo.point(lambda value: value // 10))
    before = {path: path.read_bytes() for path in card_copy.iterdir()}
    findings = run_survey(card_copy, tmp_path / "out", plots=flown.plots)
    skipped = reasons(tmp_path / "out")
    assert "DJI_0003.JPG" in skipped
    assert "blurred" in skipped["DJI_0009.JPG"]
    assert "dark" in skipped["DJI_0015.JPG"]
    assert len(findings.suspects) == 1
    assert {path: path.read_bytes() for path in card_copy.iterdir()} == before


def test_ground_without_photos_is_unseen(flown, card_copy, tmp_path):
    for file, time_s in flown.times_s.items():
        if flown.flight.true_pose(time_s).east_m > -20:
            (card_copy / file).unlink()
    unseen = run_survey(card_copy, tmp_path / "out", plots=flown.plots).ground(Kind.UNSEEN)
    east, west = shapely.points(flown.flight.frame.to_lonlat([(27, 0), (-20, 0)]))
    assert unseen.covers(east)
    assert not unseen.covers(west)


def test_pictures_too_coarse_for_the_model_leave_their_ground_unseen(flown, card_copy, tmp_path):
    for file in flown.times_s:
        edit_photo(card_copy / file, lambda photo: photo.resize((240, 180), Image.LANCZOS))
    findings = run_survey(card_copy, tmp_path / "out", plots=flown.plots)
    assert (findings.judged_ha, findings.suspects) == (0, [])
    assert Cover.OUT_OF_SCALE in ResultsFolder(tmp_path / "out").evidence.sites[0].cover


def test_two_farms_on_one_card(flown, card_copy, tmp_path):
    write_stills(SimulatedFlight(grow_farm(13, side_m=30), seed=13, lon=0.05), card_copy / "second")
    findings = run_survey(card_copy, tmp_path / "out")
    assert sorted(round(site.frame.lon, 2) for site in ResultsFolder(tmp_path / "out").evidence.sites) == [0, 0.05]
    assert findings.judged_ha > flown.findings.judged_ha + 0.3


class Stop(Exception):
    pass


def test_a_survey_stopped_at_each_step_resumes_to_the_same_results_without_repeating_work(flown, tmp_path):
    totals = {}
    for step in ("Reading pictures", "Matching pictures", "Scoring the canopy", "Drawing the imagery"):

        def stop(message, done, total, step=step):
            totals.setdefault(str(message), set()).add(total)
            if str(message) == step and done > total / 2:
                raise Stop

        with pytest.raises(Stop):
            run_survey(flown.card, tmp_path, plots=flown.plots, progress=stop)
        with pytest.raises(UserError, match="did not finish"):
            api.open_results(tmp_path)
        assert not (tmp_path / "map.html").exists()
    assert sum(totals["Reading pictures"]) < 1.5 * len(flown.times_s)
    steps = set()
    run_survey(flown.card, tmp_path, plots=flown.plots, progress=lambda step, *_: steps.add(str(step)))
    assert not steps & {"Reading pictures", "Matching pictures"}
    assert outputs(tmp_path) == outputs(flown.results)


def test_changed_inputs_give_the_results_of_a_fresh_survey(flown, card_copy, tmp_path):
    again = shutil.copytree(flown.results, tmp_path / "again")
    for file in list(flown.times_s)[:6]:
        (card_copy / file).unlink()
    run_survey(card_copy, again)
    run_survey(card_copy, tmp_path / "fresh")
    (resumed,), (fresh,) = ResultsFolder(again).evidence.sites, ResultsFolder(tmp_path / "fresh").evidence.sites
    assert np.array_equal(resumed.score, fresh.score, equal_nan=True)
    assert ResultsFolder(again).evidence.survey_id == ResultsFolder(flown.results).evidence.survey_id


def test_another_flight_is_refused_and_the_results_stay(flown, tmp_path):
    results = shutil.copytree(flown.results, tmp_path / "results")
    write_stills(SimulatedFlight(grow_farm(14, side_m=20), seed=14), results / "other")
    with pytest.raises(UserError, match="another flight"):
        run_survey(results / "other", results)
    assert outputs(results) == outputs(flown.results)


def test_two_surveys_cannot_share_a_folder(flown, tmp_path):
    with writing(tmp_path), pytest.raises(UserError, match="Another survey is writing"):
        run_survey(flown.card, tmp_path)


def test_a_newer_store_is_refused(flown, tmp_path):
    results = shutil.copytree(flown.results, tmp_path / "results")
    with closing(sqlite3.connect(results / "survey.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(UserError, match="newer cocoascout"):
        run_survey(flown.card, results)


def test_a_folder_with_nothing_usable_says_so(run, tmp_path):
    (tmp_path / "card").mkdir()
    Image.new("RGB", (800, 600)).save(tmp_path / "card" / "holiday.jpg")
    result = run("survey", tmp_path / "card", "--out", tmp_path / "out", fails=True)
    assert "position" in result.stderr
    assert not (tmp_path / "out").exists()


def test_the_demo_says_that_it_is_simulated_and_finds_its_outbreaks(run, tmp_path):
    result = run("demo", "--out", tmp_path, "--no-browser")
    assert "simulated" in result.stderr
    assert result.stdout.strip() == str(tmp_path / "map.html")
    findings, frame = ResultsFolder(tmp_path).findings, demo_flight().frame
    suspects_m = np.array([frame.to_xy(suspect.lonlat) for suspect in findings.suspects])
    is_at = [np.hypot(*(suspects_m - (o.east_m, o.north_m)).T) < o.radius_m + 3 for o in OUTBREAKS]
    assert np.any(is_at, axis=1).all()
    assert sum(suspect.plot is not None for suspect in findings.suspects) == len(OUTBREAKS)
    assert np.count_nonzero(~np.any(is_at, axis=0)) <= findings.judged_ha
