import numpy as np
import pytest
import shapely

from cocoascout.core.evidence import Cover
from cocoascout.core.geo import LocalFrame
from cocoascout.field.findings import assess
from cocoascout.field.log.events import Action
from cocoascout.field.log.record import FieldRecord
from cocoascout.field.log.verdicts import Verdict
from cocoascout.field.plots import Plot
from cocoascout.field.rules import Rules
from cocoascout.field.zones import Kind
from tests.mapping.farms import at, degrees, make_evidence, make_plot, make_site, metres
from tests.results.folders import surveyed


def found(site, **field):
    return assess(make_evidence(site), FieldRecord(**field))


def test_a_lone_outbreak_gets_a_ten_metre_ring():
    findings = found(make_site([(0, 0, 5)]))
    for kind, area_m2 in ((Kind.REMOVAL, np.pi * 225), (Kind.CORDON, np.pi * 200), (Kind.REPLANT, np.pi * 25)):
        assert findings.hectares(kind) == pytest.approx(area_m2 / 1e4, rel=0.06)


@pytest.mark.parametrize(("seed", "lonlat"), list(enumerate([(-5.7, 7), (-0.0002, 6), (-6, 5), (-92, 46.8), (30, -1)])))
def test_distances_are_minimums_and_no_ground_counts_twice(tmp_path, seed, lonlat):
    frame, generator = LocalFrame(*lonlat), np.random.default_rng(seed)
    evidence = make_evidence(make_site(generator.uniform((-45, -45, 1.5), (45, 45, 7), (14, 3)), frame=frame))
    folder = surveyed(tmp_path, evidence)
    folder.record_verdicts([Verdict(s.id, Action.CONFIRMED) for s in folder.findings.suspects[::2]])
    findings = folder.findings
    outbreak, removal, cordon, replant = (metres(findings.ground(kind), frame) for kind in list(Kind)[:4])
    assert removal.contains(outbreak)
    assert 10 <= outbreak.distance(removal.boundary) < 10.1
    assert removal.difference(outbreak.buffer(10.1)).is_empty
    assert 10 <= replant.distance(removal.boundary) < 10.1
    assert cordon.intersection(replant).area < 0.2
    assert cordon.area + replant.area == pytest.approx(removal.area, abs=1)
    assert findings.hectares(Kind.REMOVAL) == pytest.approx(removal.area / 1e4, abs=2e-4)


def test_a_larger_outbreak_gets_the_wider_distance():
    findings = found(make_site([(-30, 0, 8), (35, 0, 2)]), rules=Rules(larger=((11, 18),)))
    edge = metres(findings.ground(Kind.REMOVAL)).boundary
    gaps_m = [metres(at(findings, east, 0).outline).distance(edge) for east in (-30, 35)]
    assert gaps_m == pytest.approx([18, 10], abs=0.1)


def test_ground_that_is_not_cocoa_raises_no_suspect_and_needs_no_cordon():
    river = degrees(shapely.box(8, -60, 60, 60))
    findings = found(make_site([(0, 0, 5), (30, 30, 4)]), rules=Rules(not_cocoa=river))
    replant = metres(findings.ground(Kind.REPLANT))
    assert len(findings.suspects) == 1
    assert replant.contains(shapely.Point(12, 0))
    assert not replant.contains(shapely.Point(-7, 0))


def test_what_the_photos_miss_of_a_plot_is_unseen_with_its_reason():
    gaps = [((0, 0, 20, 10), Cover.BLURRED), ((-60, -60, -40, 60), Cover.NOT_PHOTOGRAPHED)]
    plots = [make_plot("A", (-50, -50, 80, 50)), make_plot("Forgotten", (200, 0, 300, 100))]
    findings = found(make_site([], gaps=gaps), plots=plots)
    assert [areas.hectares[Kind.UNSEEN] for areas in findings.plots] == [0.02 + 0.1 + 0.2, 1]
    assert [areas.flown for areas in findings.plots] == [True, False]
    assert [zone.properties()["area_m2"] for zone in findings.zones if zone.cause == Cover.BLURRED] == [
        pytest.approx(200, abs=0.1)
    ]


@pytest.mark.parametrize("plots", [[], [Plot("EUDR", degrees(shapely.Point(0, 0)))]], ids=["no plots", "a point"])
def test_without_boundaries_only_holes_within_the_flight_are_unseen(plots):
    gaps = [((0, 0, 20, 10), Cover.NOT_PHOTOGRAPHED), ((-60, -60, -50, 60), Cover.NOT_PHOTOGRAPHED)]
    assert found(make_site([], gaps=gaps), plots=plots).hectares(Kind.UNSEEN) == 0.02


def test_a_flight_with_no_positions_leaves_every_plot_unseen():
    findings = assess(make_evidence(sites=[]), FieldRecord([make_plot()]))
    assert (findings.hectares(Kind.UNSEEN), findings.judged_ha, findings.suspects) == (1, 0, [])


def test_farms_far_apart_are_each_true_to_scale():
    sites = [make_site([(0, 0, 5)], frame=LocalFrame(*lonlat)) for lonlat in ((-7.5, 6), (0.5, 7), (-92, 47))]
    findings = assess(make_evidence(*sites), FieldRecord())
    areas_m2 = [zone.properties()["area_m2"] for zone in findings.zones if zone.kind == Kind.REMOVAL]
    assert areas_m2 == pytest.approx([areas_m2[0]] * 3, abs=0.5)
    assert len({suspect.id for suspect in findings.suspects}) == 3
