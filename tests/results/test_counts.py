"""An order agrees with what the scout found, or waits for a person."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from cocoascout.core.errors import UserError
from cocoascout.field.counts import enlarged, fit
from cocoascout.field.log.events import Action, Event, Origin
from cocoascout.field.rules import Rules
from cocoascout.field.shapes import area_m2, tidy
from cocoascout.field.suspects import Status
from cocoascout.field.zones import Kind
from tests.mapping.farms import FRAME, degrees, metres
from tests.results.folders import imported, lat_lon, lonlat, ordered, say, summary, told


@pytest.fixture
def small(ids):
    """The suspect of 28 m², which holds 3 trees, at (20, -20)."""
    return ids[1]


def pegged(order):
    return shapely.Polygon(FRAME.to_xy(order.corners[0]))


def test_an_outline_grows_for_up_to_twenty_more_trees_and_the_order_says_so(folder, small):
    shown = folder.findings.places[small]
    say(folder, small, Action.CONFIRMED, trees=23)
    grown = folder.findings.places[small]
    assert (shown.trees, grown.area_m2) == (3, pytest.approx(23 * 9, abs=0.5))
    assert grown.outline.contains(shown.outline)
    (order,), page = folder.write_orders()
    assert order.trees > 23
    assert f"{small} has grown from {shown.area_m2:.0f} m²" in page.read_text(encoding="utf-8")
    say(folder, small, Action.CONFIRMED, trees=3)
    assert folder.findings.places[small].outline == shown.outline
    assert "has grown" not in folder.write_orders()[1].read_text(encoding="utf-8")


@pytest.mark.parametrize("trees", [24, 150])
def test_a_larger_excess_holds_the_order_until_it_is_accepted(run, folder, small, trees):
    say(folder, small, Action.CONFIRMED, trees=trees)
    assert (folder.findings.places[small].status, ordered(folder)) == (Status.CONFIRMED, set())
    assert summary(folder)["confirmed_hectares"]["removal"] == 0
    assert [(item["id"], item["held"]) for item in summary(folder)["to_settle"]] == [(small, True)]
    said = run("orders", folder.path).stderr
    assert f"{small}: {trees} sick trees were counted, but the outline holds about 3. Its order is held" in said
    run("verdicts", folder.path, "--accept", small)
    (order,), _ = folder.write_orders()
    assert order.hectares[Kind.OUTBREAK] == pytest.approx(trees * 9e-4, abs=2e-4)
    say(folder, small, Action.CONFIRMED, note="the farmer agrees")
    assert folder.write_orders()[0][0].hectares == order.hectares
    with pytest.raises(UserError, match="nothing to accept"):
        folder.accept_outline(small)


def test_correcting_the_row_releases_the_order_and_takes_back_an_accepted_outline(folder, small):
    imported(folder, "id,verdict,trees", f"{small},confirmed,150")
    folder.accept_outline(small)
    assert imported(folder, "id,verdict,trees", f"{small},confirmed,150").repeated == 1
    imported(folder, "id,verdict,trees", f"{small},confirmed,15")
    assert (ordered(folder), folder.findings.places[small].area_m2) == ({small}, pytest.approx(135, abs=0.5))


def test_a_scout_outside_the_removal_holds_the_order_and_an_accepted_one_encloses_the_spot(folder, small):
    imported(folder, "id,verdict,lat,lon", f"{small},confirmed,{lat_lon(20, -32)}")
    assert ordered(folder) == {small}
    imported(folder, "id,verdict,lat,lon", f"{small},confirmed,{lat_lon(20, 9)}")
    assert ordered(folder) == set()
    assert "The scout stood 26 m from the outline" in told(folder.findings.to_settle)
    folder.accept_outline(small)
    (order,), _ = folder.write_orders()
    assert pegged(order).contains(shapely.Point(20, 9).buffer(10))


WALK = [(10, -30), (30, -30), (30, -15), (10, -15), (10, -30)]
GEOSHAPE = ";".join("{1} {0} 210.0 4.0".format(*lonlat(*corner)) for corner in WALK)


@pytest.mark.parametrize("is_listed", [True, False])
@pytest.mark.parametrize(
    ("column", "text", "expected_m2"),
    [
        ("outline", GEOSHAPE, 300),
        ("gps", GEOSHAPE, 300),
        ("contour", degrees(shapely.Polygon(WALK)).wkt, 300),
        ("outline", "Whole plot", 10_000),
    ],
    ids=["geoshape", "geoshape as a position", "wkt", "whole plot"],
)
def test_a_walked_perimeter_replaces_the_outline(folder, small, is_listed, column, text, expected_m2):
    position = lat_lon(20, -20) if text == "Whole plot" else ","
    lines = f"id,verdict,trees,{column},lat,lon", f'{small if is_listed else "new"},confirmed,30,"{text}",{position}'
    (place_id,) = imported(folder, *lines).recorded
    assert (ordered(folder), folder.findings.places[place_id].area_m2) == ({place_id}, pytest.approx(expected_m2, 2e-3))
    assert imported(folder, *lines).repeated == 1


def test_the_outline_that_a_verdict_gave_goes_with_it(folder, ids):
    before = {suspect.id: suspect.outline for suspect in folder.findings.suspects}
    for correction in (Action.REOPENED, Action.REJECTED):
        say(folder, ids[0], Action.CONFIRMED, is_whole_plot=True)
        assert len(folder.findings.suspects) == 1
        say(folder, ids[0], correction)
        assert {suspect.id: suspect.outline for suspect in folder.findings.suspects} == before


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    corners=st.lists(st.tuples(st.integers(-20, 20), st.integers(-20, 20)), min_size=1, max_size=5),
    trees=st.integers(1, 400),
    turn=st.floats(0, 6.28),
    away_m=st.floats(0, 55),
)
def test_whatever_is_ordered_holds_the_count_and_the_scout(corners, trees, turn, away_m):
    outline = tidy(degrees(shapely.MultiPoint(corners).buffer(1.5)))
    scout_m = away_m * np.cos(turn), away_m * np.sin(turn)
    verdict = Event("", Action.CONFIRMED, Origin.MODEL, outline, outline, counted=trees, lonlat=lonlat(*scout_m))
    fitted = fit(verdict, Rules())
    final = enlarged(verdict, Rules()) if fitted.doubt else fitted.outline
    assert Rules().trees_in(float(area_m2(final))) >= trees or trees == 1
    assert metres(final).distance(shapely.Point(scout_m)) <= 10.1
    assert metres(outline).difference(metres(final)).area < 0.05
