"""Flights built by hand over two plots that meet along east = 0."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from cocoascout.core.evidence import Cover
from cocoascout.core.geo import LocalFrame
from cocoascout.field.findings import assess
from cocoascout.field.log.record import FieldRecord
from cocoascout.field.rules import Rules
from cocoascout.field.suspects import Status
from cocoascout.field.zones import Kind
from cocoascout.mapping.district.combine import combine
from cocoascout.mapping.district.flights import Flight, ground_of
from tests.mapping.farms import FRAME, make_evidence, make_plot, make_site

PLOTS = [make_plot("West", (-50, -50, 0, 50)), make_plot("East", (0, -50, 50, 50))]
EAST_OF_3, WEST_OF_0 = (3, -99, 99, 99), (-99, -99, 0, 99)


def flight(name, patches, *, gps_m=(0, 0), missed=(), status=Status.SUSPECTED):
    gaps = [(box, Cover.NOT_PHOTOGRAPHED) for box in missed]
    evidence = make_evidence(make_site(patches, frame=LocalFrame(*FRAME.to_lonlat(gps_m)), gaps=gaps), survey_id=name)
    suspects = [replace(suspect, status=status) for suspect in assess(evidence, FieldRecord()).suspects]
    return Flight(name, None, True, *ground_of(evidence), [], suspects, Rules())


def district(*flights):
    return combine("", flights, PLOTS, {})


@pytest.mark.parametrize("seed", range(4))
def test_a_gps_offset_neither_doubles_an_outbreak_nor_inflates_it(seed):
    gps_m = np.random.default_rng(seed).uniform(-4, 4, 2)
    patches = [(-25, 20, 5), (20, -20, 1.5)]
    once, twice = district(flight("a", patches)), district(flight("a", patches), flight("b", patches, gps_m=gps_m))
    assert [o.suspect.area_m2 for o in twice.outbreaks] == pytest.approx(
        [o.suspect.area_m2 for o in once.outbreaks], abs=0.2
    )
    assert [len(outbreak.sightings) for outbreak in twice.outbreaks] == [2, 2]


def test_an_outbreak_across_two_farms_is_whole_counted_once_and_shared_out_by_area():
    found = district(flight("a", [(0, 0, 8)], missed=[EAST_OF_3]), flight("b", [(0, 0, 8)], missed=[WEST_OF_0]))
    (outbreak,) = found.outbreaks
    assert outbreak.suspect.area_m2 == pytest.approx(np.pi * 64, rel=0.06)
    assert sorted(row.count(Status.SUSPECTED) for row in found.rows) == [0, 1]
    assert [row.areas.hectares[Kind.REMOVAL] for row in found.rows] == pytest.approx(
        [np.pi * 18**2 / 2e4] * 2, rel=0.05
    )
    assert [row.areas.hectares[Kind.UNSEEN] for row in found.rows] == [0, 0]


def test_ground_is_unseen_only_if_no_flight_judged_it():
    found = district(flight("a", [], missed=[(-99, -99, 99, 0)]), flight("b", [], missed=[WEST_OF_0]))
    unseen_ha = {row.areas.plot.label: row.areas.hectares[Kind.UNSEEN] for row in found.rows}
    assert unseen_ha == pytest.approx({"West": 0.25, "East": 0}, abs=0.002)


def test_a_confirmation_covers_other_sightings_but_not_ground_beyond_it():
    confirmed = flight("a", [(0, 0, 3)], status=Status.CONFIRMED)
    same, larger = (district(confirmed, flight("b", [(2, 0, radius_m)])) for radius_m in (3, 14))
    assert [outbreak.suspect.status for outbreak in same.outbreaks] == [Status.CONFIRMED]
    assert [outbreak.suspect.status for outbreak in larger.outbreaks] == [Status.CONFIRMED, Status.SUSPECTED]
    assert larger.outbreaks[0].suspect.area_m2 == pytest.approx(confirmed.suspects[0].area_m2, abs=0.2)
    assert larger.outbreaks[1].suspect.outline.intersects(shapely.Point(larger.outbreaks[1].suspect.lonlat))
