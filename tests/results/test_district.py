"""A district is worked from its own folder, over one season and into the next."""

import json
import shutil
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import shapely

from cocoascout.field.log.events import Action
from cocoascout.mapping.district.flights import ground_of, plots_within
from cocoascout.mapping.district.report import tallies
from cocoascout.readers.plot_files import read_plots
from cocoascout.readers.rules_file import read_rules
from cocoascout.results.district.folder import DistrictFolder
from cocoascout.results.folder import ResultsFolder
from tests.mapping.farms import FRAME, degrees, features, make_plot, metres
from tests.results.flights import flight, flown, read_csv, write_sheet
from tests.results.folders import lat_lon, say
from tests.results.test_phones import form_of, geopoint, kobo_row

SIDE_M, RATE = 80, 100_000


def write_register(path):
    """20 by 20 plots that touch, in two villages. P-000 is centred on the origin, and P-001 is east of it."""
    rows = []
    for number in range(400):
        north, east = np.multiply(divmod(number, 20), SIDE_M)
        boundary = degrees(shapely.box(east - 40, north - 40, east + 40, north + 40))
        rows.append(
            {
                "Code parcelle": f"P-{number:03}",
                "Nom du producteur": f"Koné {number}",
                "Village": "Kononfla" if number < 200 else "Sinfra",
                "Téléphone": f"07 55 {number:03}",
                "Contour": ";".join(f"{lat} {lon} 0 0" for lon, lat in boundary.exterior.coords),
            }
        )
    return write_sheet(path, rows, ";")


def centre_of(number):
    return tuple(SIDE_M * step for step in reversed(divmod(number, 20)))


def id_at(district, number, east_m, north_m):
    spot = np.add(centre_of(number), (east_m, north_m))
    nearest = min(
        features(district / "suspects.geojson"),
        key=lambda f: np.hypot(*FRAME.to_xy(f["geometry"]["coordinates"]) - spot),
    )
    return nearest["properties"]["id"]


def orders_of(run, path):
    return {order["plot"]: order for order in json.loads(run("orders", path, "--json").stdout)}


def test_two_seasons_of_a_cooperative_with_400_plots(run, tmp_path):
    office, register = tmp_path / "office", write_register(tmp_path / "register.csv")
    (tmp_path / "rules.toml").write_text(f"rate_per_ha = {RATE}\nreinspect_months = 6\n")
    plots, rules = read_plots(register), read_rules(tmp_path / "rules.toml")

    def fly(number, season, patches, **changes):
        evidence = flight(patches, season=season, centre_m=centre_of(number), crowns=number, **changes)
        given = {"plots": plots_within(plots, ground_of(evidence)[0]), "rules": None if season else rules}
        flown(office / f"{2025 + season} P-{number:03}", evidence, **given)

    # Season 1. The outbreak of P-000 stands 5 m from P-001, whose flight sees it too.
    fly(0, 0, [(35, 0, 4)])
    fly(1, 0, [(-45, 0, 4), (10, 10, 3)])
    fly(105, 0, [(0, 0, 5)])
    fly(310, 0, [(0, 0, 3), (-25, 25, 3)])
    run("redraw", office, "--plots", register)
    run("verdicts", office, "--kit", "--spots", 0)
    form = form_of(office / "scouts" / "form.xlsx")
    border, mirids, refusing, felled = (
        id_at(office, *at) for at in ((0, 35, 0), (1, 10, 10), (105, 0, 0), (310, 0, 0))
    )
    late = id_at(office, 310, -25, 25)
    assert {row["name"] for row in form["choices"] if row["geometry"]} == {border, mirids, refusing, felled, late}
    answers = [{"task": "stop", "id": place, "verdict": "confirmed"} for place in (border, refusing, felled)]
    answers += [
        {"task": "stop", "id": mirids, "verdict": "rejected", "cause": "mirids"},
        {"task": "new", "verdict": "confirmed", "trees": "4", "position": geopoint(*centre_of(399))},
    ]
    rows = [
        kobo_row(form, row | {"uuid": f"u{n}", "date": "2025-03-03"}, "Français (fr)") for n, row in enumerate(answers)
    ]
    export = write_sheet(tmp_path / "kobo.csv", rows, ";")
    assert "Verdicts recorded: 5" in run("verdicts", office, export).stderr

    # Two laptops issue the same ground, and the one in the field knows of one more outbreak.
    laptop = shutil.copytree(office, tmp_path / "laptop")
    first = orders_of(run, office)
    run(
        "verdicts",
        laptop,
        write_sheet(tmp_path / "late.csv", [{"id": late, "verdict": "confirmed", "date": "2025-03-04"}]),
    )
    theirs, said = orders_of(run, laptop), run("merge", office, laptop).stderr
    assert sorted(first) == sorted(theirs) == ["P-000", "P-001", "P-105", "P-310", "P-399"]
    assert all(f"Order {theirs[plot]['number']} is cancelled: {first[plot]['number']}" in said for plot in first)
    merged = orders_of(run, office)
    assert {plot: (order["number"], order["amendment"]) for plot, order in merged.items()} == {
        plot: (order["number"], int(plot == "P-310")) for plot, order in first.items()
    }
    neighbour = next(row for row in read_csv(office / "plots.csv") if row["plot"] == "P-001")
    assert (neighbour["confirmed"], neighbour["reached_by"], neighbour["orders"]) == (
        "0",
        border,
        first["P-001"]["number"],
    )
    assert float(neighbour["confirmed_removal_ha"]) == pytest.approx(first["P-001"]["removal_ha"], abs=1e-4)

    steps = {"P-000": ["felled", "paid"], "P-001": ["felled"], "P-105": ["refused"], "P-310": ["felled", "paid"]}
    work = [
        {"id": first[plot]["number"], "verdict": step, "date": "2025-04-10"} for plot in steps for step in steps[plot]
    ]
    run("verdicts", office, write_sheet(tmp_path / "work.csv", work))

    # Season 2, with other GPS errors. P-310 has a new outbreak just outside its clearing, and P-399 is flown at last.
    fly(0, 1, [(35, 0, 4)], gps_error_m=(3, 2), bare=[(35, 0, 14)])
    fly(1, 1, [(10, 10, 3)], gps_error_m=(-4, 1), score=0.85)
    fly(105, 1, [(0, 0, 5)], gps_error_m=(2, -4))
    fly(310, 1, [(17, 0, 3)], gps_error_m=(-3, -3), bare=[(0, 0, 13)])
    fly(399, 1, [(0, 0, 3)], gps_error_m=(1, 1))
    run("redraw", office, "--no-names")
    outbreaks = {f["properties"]["id"]: f["properties"]["status"] for f in features(office / "suspects.geojson")}
    growth = id_at(office, 310, 17, 0)
    assert [name for name, status in outbreaks.items() if status != "confirmed"] == [growth]
    assert {border, refusing, felled, late} < outbreaks.keys()
    assert len(outbreaks) == 6
    run(
        "verdicts",
        office,
        write_sheet(tmp_path / "2026.csv", [{"id": growth, "verdict": "confirmed", "date": "2026-03-02"}]),
    )
    assert "Verdicts recorded: 0" in run("verdicts", office, export).stderr
    second = orders_of(run, office)
    assert {plot: order["number"] == first[plot]["number"] for plot, order in second.items()} == {
        "P-105": True,
        "P-310": False,
        "P-399": True,
    }
    assert orders_of(run, office) == second

    # No hectare is ordered twice, by any of the folders.
    everywhere = {
        n: o for path in office.glob("*/field.sqlite") for n, o in ResultsFolder(path.parent).record.orders.items()
    }
    grounds_m = [metres(order.version.ground) for order in everywhere.values() if not order.is_cancelled]
    assert len(grounds_m) == 6
    assert max((one & other).area for one, other in combinations(grounds_m, 2)) < 0.1

    # On paper: each removal is a disc 10 m wider than its outbreak, cut at the border or by the earlier clearing.
    def on_paper_m2(wider_m):
        def disc(east_m, north_m, radius_m):
            return shapely.Point(east_m, north_m).buffer(radius_m + 10 + wider_m, quad_segs=64)

        border, plot = disc(35, 0, 4), shapely.box(-40, -40, 40, 40)
        clearings = disc(0, 0, 3) | disc(-25, 25, 3) | disc(17, 0, 3)
        return shapely.area([border & plot, border - plot, disc(0, 0, 5), clearings, disc(0, 0, (36 / np.pi) ** 0.5)])

    table = {row["farmer"]: row for row in read_csv(office / "farmers.csv")}
    assert list(table) == [f"Koné {number}" for number in (0, 1, 105, 310, 399)]
    ordered_m2 = [float(row["ordered_ha"]) * 1e4 for row in table.values()]
    half_a_cell_m, rounding_m2 = 0.25, 5
    assert all(on_paper_m2(-half_a_cell_m) - rounding_m2 <= ordered_m2)
    assert all(on_paper_m2(half_a_cell_m) + rounding_m2 >= ordered_m2)
    assert [row["state"] for row in table.values()] == ["paid", "felled", "refused", "issued", "issued"]
    printed = [*(order for plot, order in merged.items() if plot != "P-105"), second["P-310"]]
    assert sum(float(row["amount"]) for row in table.values()) == pytest.approx(
        sum(RATE * round(order["removal_ha"], 3) for order in printed)
    )
    assert sum(float(row["paid"]) for row in table.values()) == merged["P-000"]["amount"] + merged["P-310"]["amount"]
    assert [(row["plot"], row["due"]) for row in read_csv(office / "visits.csv")] == [
        (plot, "2025-10-10") for plot in ("P-000", "P-001", "P-310")
    ]
    report = {
        key: (len(tally.flown_ha), len(tally.visited), tally.confirmed, len(tally.treated_ha))
        for key, tally in tallies(DistrictFolder(office).district).items()
    }
    assert report == {
        ("Kononfla", "2025-02"): (3, 0, 0, 0),
        ("Kononfla", "2025-03"): (0, 3, 2, 0),
        ("Kononfla", "2025-04"): (0, 0, 0, 2),
        ("Kononfla", "2026-02"): (3, 0, 0, 0),
        ("Sinfra", "2025-02"): (1, 0, 0, 0),
        ("Sinfra", "2025-03"): (0, 3, 3, 0),
        ("Sinfra", "2025-04"): (0, 0, 0, 1),
        ("Sinfra", "2026-02"): (2, 0, 0, 0),
        ("Sinfra", "2026-03"): (0, 1, 1, 0),
    }
    shared = (office / "map-to-share.html").read_text(encoding="utf-8")
    assert not [text for text in ("Kon\\u00e9", "Kononfla", "07 55", "P-0", "P-3", "office") if text in shared]
    assert len(read_csv(office / "plots.csv")) == 400


@pytest.fixture
def district(tmp_path):
    for name, east_m in (("west", 0), ("east", 1000)):
        plot = replace(make_plot(name, (east_m - 40, -40, east_m + 40, 40)), details=(("Village", name),))
        flown(tmp_path / "district" / name, flight([(0, 0, 4)], centre_m=(east_m, 0), half_m=40), plots=[plot])
    return tmp_path / "district"


def only_id(path):
    (suspect,) = ResultsFolder(path).findings.suspects
    return suspect.id


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("BBBB1000,confirmed,,", "line 3: No survey here has the id"),
        (f"new,confirmed,{lat_lon(500, 0)}", "line 3: that place is outside every flight"),
        ("{east},confirmed," + lat_lon(0, 0), "line 3: The position is"),
    ],
)
def test_one_bad_row_records_nothing_in_any_flight(run, district, tmp_path, row, cause):
    lines = [
        "id,verdict,lat,lon",
        f"{only_id(district / 'west')},confirmed,,",
        row.format(east=only_id(district / "east")),
    ]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    assert cause in run("verdicts", district, tmp_path / "a.csv", fails=True).stderr
    assert [ResultsFolder(path).record.places for path in district.iterdir()] == [{}, {}]


def test_a_submission_edited_to_name_another_flights_place_leaves_the_first(run, district, tmp_path):
    for name in ("west", "east"):
        row = {"id": only_id(district / name), "verdict": "confirmed", "_uuid": "u1"}
        run("verdicts", district, write_sheet(tmp_path / "a.csv", [row]))
    assert list(orders_of(run, district)) == ["east"]


def test_the_districts_papers_go_when_one_of_its_flights_gets_a_verdict(run, district, tmp_path):
    place_id = only_id(district / "west")
    say(ResultsFolder(district / "west"), place_id, Action.CONFIRMED)
    assert orders_of(run, district) == orders_of(run, district / "west")
    assert (district / "orders-en.html").exists()
    run("verdicts", district / "west", write_sheet(tmp_path / "a.csv", [{"id": place_id, "verdict": "rejected"}]))
    assert not (district / "orders-en.html").exists()


def test_head_office_builds_and_plans_a_district_from_results_folders_alone(run, district, tmp_path):
    office = tmp_path / "office"
    shutil.copytree(district / "west", office / "west")
    run("merge", office, district / "east")
    run("campaign", district, "--out", tmp_path / "campaign")
    for path in (office, tmp_path / "campaign"):
        rows = read_csv(path / "plots.csv")
        assert [(row["Village"], row["suspected"], row["confirmed_removal_ha"]) for row in rows] == [
            (name, "1", "0.0") for name in ("east", "west")
        ]
    zones = [
        zone["properties"] for zone in features(office / "zones.geojson") if zone["properties"]["kind"] == "cordon"
    ]
    assert {(zone["plot"], zone["outbreak"]) for zone in zones} == {(n, only_id(office / n)) for n in ("east", "west")}
    run("plan", office, "--out", tmp_path / "again.plan", "--where", "village=east")
    assert [path.name for path in tmp_path.glob("*.plan")] == ["again-east.plan"]


def test_two_flights_of_one_day_that_each_confirm_an_outbreak_order_its_ground_once(run, tmp_path):
    for name, east_m in (("a", 0), ("b", 60)):
        evidence = flight([(30 - east_m, 0, 4)], centre_m=(east_m, 0), half_m=40, gps_error_m=(0, east_m / 30))
        say(flown(tmp_path / name, evidence), only_id(tmp_path / name), Action.CONFIRMED)
    whole, rim = sorted(json.loads(run("orders", tmp_path, "--json").stdout), key=lambda order: -order["removal_ha"])
    assert whole["removal_ha"] * 1e4 == pytest.approx(np.pi * 14**2, rel=0.04)
    assert rim["removal_ha"] * 1e4 == pytest.approx(2 * 28, rel=0.1)  # the same disc, 2 m further north


def test_a_campaign_carries_on_from_last_seasons_with_its_rules(run, district, tmp_path):
    (tmp_path / "rules.toml").write_text("removal_m = 6")
    say(ResultsFolder(district / "west"), only_id(district / "west"), Action.CONFIRMED)
    run("redraw", district, "--rules", tmp_path / "rules.toml")
    before = orders_of(run, district)["west"]
    evidence = flight([(0, 0, 4)], season=1, half_m=40, gps_error_m=(3, 3))
    flown(tmp_path / "next" / "west", evidence, plots=ResultsFolder(district / "west").record.plots)
    run("campaign", tmp_path / "next", "--out", tmp_path / "out", "--previous", district)
    (now,) = orders_of(run, tmp_path / "out").values()
    assert now | {"audit": None} == before
