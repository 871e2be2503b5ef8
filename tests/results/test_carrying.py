"""A later survey carries on from an earlier one."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from cocoascout.core.errors import UserError
from cocoascout.field.kit import KitOptions
from cocoascout.field.log.events import Action
from cocoascout.field.rules import Rules
from cocoascout.jobs.learn import _judged_places
from cocoascout.results.folder import ResultsFolder
from tests.mapping.farms import FRAME, at, make_plot, metres
from tests.results.flights import flight, flown, read_csv
from tests.results.folders import imported, lonlat, say, told

SICK, MIRIDS, OPEN = (-25, 20, 5), (20, -20, 3), (25, 25, 2)
GPS_ERROR_M = (4, -3)


@pytest.fixture(scope="module")
def last_year(tmp_path_factory):
    """One suspect confirmed and ordered, one rejected, one never visited, and a scout's own find."""
    evidence = flight([SICK, MIRIDS, OPEN], score=0.7)
    folder = flown(tmp_path_factory.mktemp("2025"), evidence, plots=[make_plot()], rules=Rules(removal_m=8))
    sick, mirids, unvisited = (at(folder.findings, *patch[:2]).id for patch in (SICK, MIRIDS, OPEN))
    folder.make_kit(KitOptions(spots=1))
    say(folder, sick, Action.CONFIRMED)
    say(folder, mirids, Action.REJECTED, cause="mirids", visited="2025-03-01")
    (find,) = say(folder, "", Action.CONFIRMED, lonlat=lonlat(-25, -25), trees=2).new_ids
    (order,) = folder.issue_orders()
    return SimpleNamespace(folder=folder, sick=sick, mirids=mirids, unvisited=unvisited, find=find, order=order)


def next_year(path, previous, patches, **changes):
    settings = {"season": 1, "gps_error_m": GPS_ERROR_M, "score": 0.7} | changes
    return flown(path, flight(patches, **settings), previous=previous)


def statuses(folder):
    return {suspect.id: suspect.status for suspect in folder.findings.suspects}


@pytest.mark.parametrize("crowns", [0, 1], ids=["matched", "not matched"])
def test_the_same_farm_a_year_later_has_the_same_ids_verdicts_and_order(last_year, tmp_path, crowns):
    log = (last_year.folder.path / "field.sqlite").read_bytes()
    now = next_year(tmp_path, last_year.folder, [SICK, MIRIDS, OPEN], crowns=crowns)
    assert ("could not be matched" if crowns else "was moved") in told(now.notices)
    assert statuses(now) == statuses(last_year.folder)
    assert (now.record.plots, now.findings.rules.removal_m) == ([make_plot()], 8)
    assert [(order.number, order.amendment) for order in now.issue_orders()] == [(last_year.order.number, 0)]
    assert (
        str(now.findings.places[last_year.mirids].earlier)
        == "Rejected on 2025-03-01 (Mirids), after an earlier flight."
    )
    assert (now.findings.spots, _judged_places(now, None)) == ([], [])
    assert (last_year.folder.path / "field.sqlite").read_bytes() == log
    if not crowns:
        assert FRAME.to_xy(now.findings.places[last_year.unvisited].lonlat) == pytest.approx(OPEN[:2], abs=0.6)


def test_surveying_again_neither_moves_it_twice_nor_forgets(last_year, tmp_path):
    first = next_year(tmp_path, last_year.folder, [SICK, MIRIDS, OPEN]).findings
    for previous in (last_year.folder, None):
        again = next_year(tmp_path, previous, [SICK, MIRIDS, OPEN]).findings
        assert [(s.id, s.lonlat) for s in again.suspects] == [(s.id, s.lonlat) for s in first.suspects]


def test_only_growth_is_a_new_suspect_and_it_amends_the_order(last_year, tmp_path):
    now = next_year(tmp_path, last_year.folder, [SICK, (-17, 20, 4), MIRIDS])
    (growth,) = (suspect for suspect in now.findings.suspects if suspect.status == "suspected")
    assert growth.id not in statuses(last_year.folder)
    assert metres(growth.outline).distance(metres(now.findings.places[last_year.sick].outline)) > 1
    say(now, growth.id, Action.CONFIRMED)
    assert [(order.number, order.amendment) for order in now.issue_orders()] == [(last_year.order.number, 1)]


@pytest.mark.parametrize(("radius_m", "score"), [(4, 0.7), (3, 0.9)], ids=["wider", "deeper"])
def test_an_old_rejection_hides_nothing_that_has_got_worse(last_year, tmp_path, radius_m, score):
    now = next_year(tmp_path, last_year.folder, [(*MIRIDS[:2], radius_m)], score=score)
    place = now.findings.places[last_year.mirids]
    assert (place.status, place.area_m2) == ("suspected", pytest.approx(np.pi * radius_m**2, rel=0.15))
    assert "has got worse since" in place.properties()["earlier"]
    old_row = f"{place.id},rejected,mirids,2025-03-01"
    assert not imported(now, "id,verdict,cause,date", old_row).recorded
    say(now, place.id, Action.CONFIRMED)
    assert now.findings.places[place.id].outline == place.outline


def test_bare_felled_ground_raises_no_suspect_but_a_declining_crown_on_it_does(run, last_year, tmp_path):
    before = ResultsFolder(shutil.copytree(last_year.folder.path, tmp_path / "before"))
    number = last_year.order.number
    imported(before, "id,verdict,date", f"{number},felled,2025-04-01", f"{number},inspected,2025-07-01")
    assert "suspected" not in {statuses(before)[name] for name in (last_year.sick, last_year.find)}
    litter, left_standing = (-25, 28, 3), (-27, 18, 2)
    now = next_year(tmp_path / "now", before, [litter, left_standing], bare=[(-25, 28, 4)])
    (suspect,) = (suspect for suspect in now.findings.suspects if suspect.status == "suspected")
    assert FRAME.to_xy(suspect.lonlat) == pytest.approx(left_standing[:2], abs=0.7)
    assert now.issue_orders() == []
    assert "Edge of felled ground" in next(p for p in now.make_kit(KitOptions()) if p.suffix == ".gpx").read_text()
    (row,) = read_csv(now.path / "work.csv")
    compared = json.loads(run("compare", before.path, now.path, "--out", tmp_path / "compared", "--json").stdout)
    assert [(order["number"], order["outcome"]) for order in compared["orders"]] == [(number, row["audit"])]
    assert row["audit_flown"] == "2026-02-19"


def test_another_farms_survey_is_refused_and_nothing_is_saved(last_year, tmp_path):
    with pytest.raises(UserError, match="share no ground"):
        next_year(tmp_path, last_year.folder, [], centre_m=(500, 0))
    assert not ResultsFolder(tmp_path).has_results
