import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import shapely

from cocoascout.core.evidence import Cover
from cocoascout.field.findings import assess
from cocoascout.field.log.events import Action
from cocoascout.field.log.record import FieldRecord
from cocoascout.field.log.verdicts import Verdict
from cocoascout.field.suspects import Status
from cocoascout.field.zones import Kind
from cocoascout.jobs.survey import run_survey
from cocoascout.mapping.compare.changes import Trend
from cocoascout.mapping.compare.comparison import compare
from cocoascout.mapping.compare.felling import Outcome
from cocoascout.mapping.compare.open_ground import Ground
from cocoascout.missions.simulated.card_writer import write_plots, write_stills
from cocoascout.missions.simulated.farm import Outbreak, grow_farm
from cocoascout.missions.simulated.flight import SimulatedFlight
from cocoascout.results.folder import ResultsFolder
from tests.mapping.farms import AWKWARD_NAME, features

FELLED, STEADY, NEW = Outbreak(-14, -12, 6), Outbreak(-18, 24, 4.5), Outbreak(20, 20, 5)
LEFT_IN_CORDON_M = (-2, -12)
FIRST_GPS_M, SECOND_GPS_M = (-2, 1.5), (3, -3)
SEED = 11
"""A farm with smooth litter. On rough litter no ground is called cleared."""


def fly_before_and_after(folder, seed):
    """The crew fells the zone that was ordered, but leaves the deadest tree and a healthy one in the cordon."""

    def survey(name, farm, **settings):
        flight = SimulatedFlight(farm, **settings)
        write_stills(flight, folder / "cards" / name)
        write_plots(flight, folder / "plots.geojson", AWKWARD_NAME)
        return flight, run_survey(folder / "cards" / name, folder / name, plots=folder / "plots.geojson")

    def true_m(shape):
        return shapely.transform(shape, lambda lonlat: flight.frame.to_xy(lonlat) - FIRST_GPS_M)

    farm = grow_farm(seed, outbreaks=[FELLED, STEADY])
    flight, findings = survey("before", farm, seed=1, gps_offset_m=FIRST_GPS_M)
    suspect = min(findings.suspects, key=lambda s: true_m(s.outline).distance(point(FELLED)))
    ResultsFolder(folder / "before").record_verdicts([Verdict(suspect.id, Action.CONFIRMED)])
    zone_m = true_m(ResultsFolder(folder / "before").findings.ground(Kind.REMOVAL, Status.CONFIRMED))
    dead_m = farm.trees_xy_m[np.where(farm.outbreak == 0, farm.severity, 0).argmax()]
    living_m = farm.trees_xy_m[np.linalg.norm(farm.trees_xy_m - LEFT_IN_CORDON_M, axis=1).argmin()]

    def felled(xy_m):
        return shapely.contains_xy(zone_m, *xy_m.T) & (xy_m != dead_m).any(1) & (xy_m != living_m).any(1)

    later = {"gps_offset_m": SECOND_GPS_M, "height_above_takeoff_m": 66, "start_s": flight.start_s + 6e6}
    survey("after", grow_farm(seed, outbreaks=[FELLED, STEADY, NEW], felled=felled), seed=2, **later)
    survey("untouched", farm, seed=3, **later)
    dead, living = shapely.points([dead_m, living_m])
    return SimpleNamespace(folder=folder, id=suspect.id, true_m=true_m, dead=dead, living=living)


def point(outbreak):
    return shapely.Point(outbreak.east_m, outbreak.north_m)


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    return fly_before_and_after(tmp_path_factory.mktemp("compare"), SEED)


@pytest.fixture(scope="module")
def compared(farm, run):
    run("compare", farm.folder / "before", farm.folder / "after", "--out", farm.folder / "out")
    return farm.folder / "out"


def ground(farm, compared, kind):
    patches = [f["geometry"] for f in features(compared / "felling.geojson") if f["properties"]["kind"] == kind]
    return farm.true_m(shapely.union_all([shapely.geometry.shape(patch) for patch in patches]))


def compare_altered(farm, picture=None, **site_changes):
    before, after = (ResultsFolder(farm.folder / name).evidence for name in ("before", "after"))
    changes = {name: change(after.sites[0]) for name, change in site_changes.items()}
    after = replace(after, sites=[replace(after.sites[0], **changes)], picture=picture or after.picture)
    return compare(before, ResultsFolder(farm.folder / "before").findings, after, assess(after, FieldRecord()))


def test_the_new_outbreak_is_found_where_it_is_and_nothing_else_is_new(farm, compared):
    changes = [(f["properties"], shapely.geometry.shape(f["geometry"])) for f in features(compared / "changes.geojson")]
    ((properties, shape),) = [change for change in changes if change[0]["change"] in ("new", "grown")]
    assert farm.true_m(shape).centroid.distance(point(NEW)) < 2.5
    assert properties["gained_ha"] == pytest.approx(np.pi * NEW.radius_m**2 / 1e4, rel=0.8)
    assert [p["change"] for p, shape in changes if farm.true_m(shape).distance(point(STEADY)) < 3] == ["unchanged"]


def test_trees_left_standing_are_found_dead_or_alive_and_the_rest_is_cleared(farm, compared):
    (audit,) = json.loads((compared / "comparison.json").read_bytes())["felling"]
    assert (audit["ids"], audit["outcome"], audit["plantable_ha"]) == ([farm.id], "incomplete", 0)
    assert ground(farm, compared, "breach").contains(farm.living)
    assert (ground(farm, compared, "leafless") | ground(farm, compared, "standing")).contains(farm.dead)
    assert [f["properties"]["change"] for f in features(compared / "changes.geojson")] == ["new", "unchanged", "shrunk"]
    assert audit["hectares"]["cleared"] > 0.5 * audit["removal_ha"]
    assert sum(audit["hectares"].values()) == pytest.approx(audit["removal_ha"], abs=4e-4)


def test_a_gps_offset_is_not_change_and_an_unfelled_zone_is_not_cleared(farm, run, tmp_path):
    result = run("compare", farm.folder / "before", farm.folder / "untouched", "--out", tmp_path, "--json")
    summary = json.loads(result.stdout)
    assert summary["registration"][0]["moved_east_north_m"] == pytest.approx((-5, 4.5), abs=1)
    assert [outbreak["change"] for outbreak in summary["outbreaks"]] == ["unchanged", "unchanged"]
    assert [summary["hectares"][kind] for kind in ("new", "grown", "gone", "not_seen_again")] == [0, 0, 0, 0]
    (audit,) = summary["felling"]
    assert audit["hectares"]["standing"] > 0.7 * audit["removal_ha"]


def test_ground_that_was_not_flown_again_is_neither_cleared_nor_gone(farm):
    def west(site):
        return site.grid.centres()[..., 0] < -8

    comparison = compare_altered(
        farm,
        cover=lambda site: np.where(west(site), Cover.NOT_PHOTOGRAPHED, site.cover),
        score=lambda site: np.where(west(site), np.nan, site.score),
    )
    (audit,) = comparison.audits
    assert audit.ground_m[Ground.UNSEEN].area > 0.6 * audit.zone_m.area
    assert audit.ground_m[Ground.CLEARED].bounds[0] > -10
    western = [change for change in comparison.changes if change.before and change.before_m.bounds[2] < -8]
    assert {change.trend for change in western} == {Trend.NOT_SEEN}
    assert comparison.not_seen_again_m.area > 1000


def test_nothing_is_cleared_on_imagery_that_does_not_match_or_is_too_coarse(farm):

    def mirrored(site):
        picture = cv2.imdecode(np.frombuffer(site.mosaic.jpeg, np.uint8), cv2.IMREAD_COLOR)
        return replace(site.mosaic, jpeg=cv2.imencode(".jpg", picture[::-1])[1].tobytes())

    unmatched = compare_altered(farm, mosaic=mirrored)
    assert "could not be matched" in str(unmatched.notes[0])
    assert [change.trend for change in unmatched.changes].count(Trend.NEW) == 1
    picture = ResultsFolder(farm.folder / "after").evidence.picture
    coarse = compare_altered(farm, picture=lambda view: picture(view)[::4, ::4].copy())
    assert [comparison.audits[0].outcome for comparison in (unmatched, coarse)] == [Outcome.NOT_SEEN] * 2


def test_mistakes_are_refused_and_no_survey_is_overwritten(farm, flown, run, tmp_path):
    before, after = farm.folder / "before", farm.folder / "after"
    assert "Give the earlier one first" in run("compare", after, before, "--out", tmp_path, fails=True).stderr
    assert "holds another map" in run("compare", before, after, "--out", after, fails=True).stderr
    assert "share no ground" in run("compare", before, flown.results, "--out", tmp_path, fails=True).stderr
    assert not list(tmp_path.iterdir())
    assert "Gone" in run("compare", after, before, "--out", tmp_path, "--ignore-dates").stdout


def test_the_map_switches_flights_and_language(farm, compared, open_page):
    page = open_page((compared / "map.html").as_uri())
    page.locator(".row", has_text="New").click()
    assert AWKWARD_NAME in page.locator(".leaflet-popup").inner_text()
    later = page.locator(".leaflet-image-layer").get_attribute("src")
    page.get_by_role("tab", name="Before").click()
    assert page.locator(".leaflet-image-layer").get_attribute("src") != later
    page.get_by_role("button", name="FR").click()
    page.get_by_role("tab", name="Arrachage").click()
    assert "Encore sur pied" in page.locator(".row", has_text=farm.id).inner_text()


def test_a_revisit_flies_a_confirmed_outbreak_only_to_check_its_felling(farm, run, tmp_path):
    def photos(*options):
        line = run("plan", farm.folder / "before", "--out", tmp_path / "a.plan", *options).stdout
        return int(line.split()[-2])

    assert photos() < photos("--felling")


def test_two_halves_of_one_real_flight_show_no_change_either_way_round(shared_data, tmp_path):
    surveys = []
    for half in range(2):
        (card := tmp_path / f"card{half}").mkdir()
        for photo in sorted((shared_data / "flight-brighton").glob("*.JPG"))[half::2]:
            shutil.copy(photo, card)
        findings = run_survey(card, tmp_path / str(half))
        surveys.append((ResultsFolder(tmp_path / str(half)).evidence, findings))
    for before, after in (surveys, surveys[::-1]):
        trends = {change.trend for change in compare(*before, *after).changes}
        assert not trends & {Trend.NEW, Trend.GROWN, Trend.SHRUNK, Trend.GONE}


def test_a_survey_carries_on_from_the_last_and_audits_its_order(farm, run, tmp_path):
    before, after = (shutil.copytree(farm.folder / name, tmp_path / name) for name in ("before", "after"))
    (order,) = ResultsFolder(before).issue_orders()
    (tmp_path / "work.csv").write_text(f"id,verdict\n{order.number},felled\n")
    run("verdicts", before, tmp_path / "work.csv")
    run("survey", farm.folder / "cards" / "after", "--out", after, "--previous", before, "--name", "Saison 2")
    now, known = ResultsFolder(after), ResultsFolder(before).findings.places.keys()
    steady = min(now.findings.suspects, key=lambda s: farm.true_m(s.outline).distance(point(STEADY)))
    assert {farm.id, steady.id} <= known & now.findings.places.keys()
    assert (now.issue_orders(), now.record.orders[order.number].order.audit["outcome"]) == ([], "incomplete")
    assert now.evidence.name == "Saison 2"
