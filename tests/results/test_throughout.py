import pytest
import shapely
from defusedxml import ElementTree

from cocoascout.core.errors import UserError
from cocoascout.field.kit import KitOptions
from cocoascout.field.suspects import Status
from cocoascout.field.zones import Kind
from tests.mapping.farms import FRAME, at, make_evidence, make_plot, make_site
from tests.results.folders import imported, ordered, surveyed, told

PLOTS = [make_plot("West", (-50, -30, 0, 30)), make_plot("East", (0, -30, 50, 30))]


@pytest.fixture
def folder(tmp_path):
    """Every tree declines, in both plots and beyond them."""
    return surveyed(tmp_path / "results", make_evidence(make_site([(0, 0, 90)])), PLOTS)


def test_each_plot_is_a_suspect_of_its_own_and_is_reported(folder):
    by_plot = {suspect.plot: suspect for suspect in folder.findings.suspects}
    assert {plot: suspect.area_m2 for plot, suspect in by_plot.items()} == pytest.approx(
        {"West": 3000, "East": 3000, None: 120**2 - 6000}, rel=0.01
    )
    assert {suspect.properties()["extent"] for suspect in by_plot.values()} == {"throughout"}
    assert "West is declining throughout" in told(folder.findings.widespread)


def test_one_yes_fells_nothing_and_whole_plot_fells_that_plot_alone(folder):
    west = at(folder.findings, -25, 0).id
    imported(folder, "id,verdict", f"{west},oui")
    assert not ordered(folder) and '"whole plot"' in told(folder.findings.to_settle)
    with pytest.raises(UserError, match="whole plot"):
        folder.accept_outline(west)

    imported(folder, "id,verdict,outline", f"{west},oui,Toute la parcelle")
    assert ordered(folder) == {west} and not folder.findings.to_settle
    assert folder.findings.hectares(Kind.OUTBREAK, Status.CONFIRMED) == pytest.approx(0.3, abs=0.001)
    assert (east := at(folder.findings, 25, 0)).status == Status.SUSPECTED and east.area_m2 > 2800


def test_the_forms_answer_says_whole_plot_too(folder):
    west = at(folder.findings, -25, 0).id
    imported(folder, "id,verdict,How far does the disease go?", f"{west},confirmed,Whole plot")
    assert ordered(folder) == {west}


def test_the_route_crosses_the_plot_from_end_to_end_and_from_side_to_side(folder):
    west = at(folder.findings, -25, 0).id
    folder.make_kit(KitOptions(spots=0))
    route = ElementTree.parse(folder.path / "scouts" / "route.gpx").findall(".//{*}rtept")
    own = [point for point in route if point.findtext("{*}name").startswith(west)]
    way_m = shapely.LineString(FRAME.to_xy([(float(point.get("lon")), float(point.get("lat"))) for point in own]))
    assert len(own) == 5 and shapely.box(-50, -30, 0, 30).contains(way_m)
    assert way_m.envelope.area > 3000 / 3


def test_an_outbreak_with_an_edge_is_ordered_on_one_yes(tmp_path):
    folder = surveyed(tmp_path / "results", make_evidence(make_site([(-25, 0, 20)])), PLOTS)
    (suspect,) = folder.findings.suspects
    imported(folder, "id,verdict", f"{suspect.id},oui")
    assert ordered(folder) == {suspect.id}
