import re

import numpy as np
import pytest
import shapely

from cocoascout.core.evidence import Cover
from cocoascout.core.i18n import speaking
from cocoascout.field.log.events import Action
from cocoascout.field.log.verdicts import Verdict
from cocoascout.field.orders import work_orders
from cocoascout.field.rules import Rules
from cocoascout.field.suspects import Status
from cocoascout.field.zones import Kind
from cocoascout.results.folder import ResultsFolder
from tests.mapping.farms import AWKWARD_NAME, FRAME, degrees, make_evidence, make_plot, make_site, metres
from tests.results.folders import say, surveyed

WEST, EAST = make_plot("West", (-50, -50, 0, 50)), make_plot("East", (0, -50, 50, 50))


def confirmed(folder, evidence, plots, rules=None, which=slice(None)):
    folder = surveyed(folder, evidence, plots, rules)
    suspects = folder.findings.suspects[which]
    folder.record_verdicts([Verdict(s.id, Action.CONFIRMED, trees=s.trees, scout="Awa Koné") for s in suspects])
    return folder.findings


def write_orders(path):
    return ResultsFolder(path).write_orders()


def orders_for(folder, patches, plots, which=slice(None)):
    return work_orders(confirmed(folder, make_evidence(make_site(patches)), plots, which=which))


def test_a_flight_alone_yields_no_order(tmp_path):
    surveyed(tmp_path, make_evidence(), [WEST, EAST])
    assert write_orders(tmp_path) == ([], None)


def test_a_zone_across_a_border_is_shared_and_suspects_add_nothing(tmp_path):
    west, east = orders_for(tmp_path, [(0, 0, 5), (15, 0, 3)], [WEST, EAST], which=slice(1))
    for order, other in ((west, east), (east, west)):
        assert order.hectares[Kind.REMOVAL] == pytest.approx(np.pi * 15**2 / 2e4, rel=0.04)
        assert order.neighbours == {other.plot.label: other.hectares[Kind.REMOVAL]}
        assert (order.trees, order.seedlings) == pytest.approx((40, 5), abs=1)


def test_work_off_the_plots_does_not_vanish(tmp_path):
    plot, stray = orders_for(tmp_path, [(-8, 0, 5), (35, 0, 5)], [WEST])
    assert (plot.plot, stray.plot) == (WEST, None)
    assert plot.hectares[Kind.REMOVAL] + plot.beyond_plots_ha == pytest.approx(stray.hectares[Kind.REMOVAL], abs=2e-4)
    assert plot.beyond_plots_ha > 0.01
    (order,) = work_orders(surveyed(tmp_path, plots=[]).findings)
    assert (order.plot, len(order.outbreaks)) == (None, 2)


@pytest.mark.parametrize("seed", range(4))
def test_all_confirmed_ground_is_ordered_once_and_lies_within_the_corners(tmp_path, seed):
    patches = np.random.default_rng(seed).uniform((-55, -55, 1.5), (55, 55, 6), (4 + 4 * seed, 3))
    findings = confirmed(
        tmp_path, make_evidence(make_site(patches)), [WEST, make_plot("Overlapping", (-20, -30, 40, 30))]
    )
    orders = work_orders(findings)
    ordered_ha = sum(order.hectares[Kind.REMOVAL] + order.beyond_plots_ha for order in orders)
    assert ordered_ha == pytest.approx(findings.hectares(Kind.REMOVAL, Status.CONFIRMED), abs=5e-4)
    for order in orders:
        pegged = shapely.Polygon()
        for ring in order.corners:
            pegged ^= shapely.Polygon(FRAME.to_xy(ring))
        assert metres(order.removal).difference(pegged).area < 0.05
        assert pegged.area < 1.2 * (order.hectares[Kind.REMOVAL] + order.beyond_plots_ha) * 1e4 + 5


def test_plots_wholly_inside_a_zone_are_pegged_at_their_own_corners(tmp_path):
    edges = np.arange(-30, 30, 9.875)
    plots = [make_plot(f"{x} {y}", (x, y, x + 9.875, y + 9.875)) for x in edges for y in edges]
    folder = surveyed(tmp_path, make_evidence(make_site([])), plots)
    say(folder, "", Action.CONFIRMED, degrees(shapely.Point(0, 0).buffer(50)))
    orders = work_orders(folder.findings)
    assert [len(ring) for order in orders for ring in order.corners if not order.beyond_plots_ha] == [4] * (
        len(plots) - 1
    )


def test_the_sheet_names_the_ring_around_trees_that_stay(tmp_path):
    around = [(25 * np.cos(turn), 25 * np.sin(turn), 3) for turn in np.arange(8) * np.pi / 4]
    for patches, says in ((around, ["B"]), (around[:3], [])):
        folder, evidence = tmp_path / str(len(patches)), make_evidence(make_site(patches))
        confirmed(folder, evidence, [make_plot()])
        page = write_orders(folder)[1].read_text(encoding="utf-8")
        assert re.findall(r"Do not fell inside these corners: (\w+)", page) == says


def test_written_orders_never_outlive_their_verdicts(tmp_path):
    evidence = make_evidence()
    first, *others = confirmed(tmp_path, evidence, [WEST, EAST]).suspects
    with speaking("fr"):
        _, path = write_orders(tmp_path)
    assert first.id in path.read_text(encoding="utf-8")
    ResultsFolder(tmp_path).record_verdicts([Verdict(first.id, Action.REJECTED)])
    assert first.id not in path.read_text(encoding="utf-8")
    assert "À arracher" in path.read_text(encoding="utf-8")
    ResultsFolder(tmp_path).record_verdicts([Verdict(suspect.id, Action.REOPENED) for suspect in others])
    assert not list(tmp_path.glob("orders*"))


def test_orders_too_many_to_redraw_are_deleted_rather_than_left_out_of_date(tmp_path, monkeypatch):
    monkeypatch.setattr("cocoascout.results.outputs.MAX_ORDERS_REDRAWN", 1)
    evidence = make_evidence()
    last = confirmed(tmp_path, evidence, [WEST, EAST], which=slice(2)).suspects[-1]
    assert write_orders(tmp_path)[1].exists()
    say(ResultsFolder(tmp_path), last.id, Action.REJECTED)
    assert len(work_orders(ResultsFolder(tmp_path).findings)) == 2
    assert not list(tmp_path.glob("orders*"))


@pytest.mark.parametrize("language", ["en", "fr"])
def test_even_a_crowded_order_prints_on_one_a4_sheet(tmp_path, open_page, language):
    patches = [(-40, -30, 4), (-5, 30, 3), (30, -30, 3), (-40, 30, 2), (40, 25, 2), (0, -5, 2)]
    evidence = make_evidence(make_site(patches, gaps=[((10, 0, 20, 10), Cover.BLURRED)]))
    plots = [make_plot(AWKWARD_NAME, (-45, -35, 45, 32), "Aya Konan")]
    plots += [make_plot(f"Neighbour {east}", (east, 32, east + 15, 60)) for east in range(-60, 60, 15)]
    confirmed(tmp_path, evidence, plots, Rules(larger=((20, 18), (100, 27))), which=slice(5))
    with speaking(language):
        orders, path = write_orders(tmp_path)
    page = open_page(path.as_uri())
    assert page.locator("h1").first.inner_text() == AWKWARD_NAME
    assert page.locator("article").first.locator(".corners div").count() == sum(map(len, orders[0].corners)) > 50
    pdf = page.pdf(prefer_css_page_size=True)
    assert len(re.findall(rb"/Type\s*/Page\b", pdf)) == len(orders) == 6
    assert re.search(rb"/MediaBox \[0 0 59[45]\.\d+ 84[12]\.", pdf)
