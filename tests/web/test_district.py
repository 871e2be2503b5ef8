"""The register, the district's pages, and what follows an order."""

import io
import re
from html import unescape

import pytest

from cocoascout.results.folder import ResultsFolder
from cocoascout.web.district import join_district
from cocoascout.web.library import SurveySettings
from tests.mapping.farms import AWKWARD_NAME, make_plot
from tests.results.flights import flight, flown, write_sheet
from tests.results.folders import lat_lon


def sent(text, name):
    return io.BytesIO(text.encode() if isinstance(text, str) else text), name


@pytest.fixture
def fly(library):
    def survey(name, evidence):
        entry = library.surveys.add(SurveySettings(name, flight="card"))
        flown(entry.results, evidence)
        join_district(library, entry)
        return entry

    return survey


@pytest.fixture
def register(tmp_path):
    plots = {AWKWARD_NAME: (-40, -40, 40, 40), "Far": (900, -40, 980, 40)}
    rows = [
        {"ref": label, "qui": "Aya", "Village": "Kononfla", "wkt": make_plot("", box).shape.wkt}
        for label, box in plots.items()
    ]
    content = write_sheet(tmp_path / "a.csv", [*rows, {"ref": "Lost"}]).read_bytes()
    return {"plots": sent(content, "registre.csv"), "label_column": "ref", "farmer_column": "qui"}


def test_one_register_serves_every_survey_and_a_plots_page_tells_its_story(client, fly, register):
    assert "Give the register" in client.get("/district/").text
    client.post("/district/rules", data={"rules": sent("rate_per_ha = 1000", "rules.toml")})
    first = fly("Same name", flight([(0, 0, 4)]))
    assert client.post("/district/plots", data=register).json["say"] == "Plots: 2"
    assert 'Plot "Lost" is left out' in unescape(client.get("/district/plots").text)
    (suspect,) = ResultsFolder(first.results).findings.suspects
    assert suspect.plot == AWKWARD_NAME

    client.post("/district/kit", data={"spots": "0", "where": "village=kononfla"})
    assert client.get("/district/kit/kononfla-form.xlsx").status_code == 200
    rows = f"id,verdict,date,lat,lon\n{suspect.id},confirmed,2025-03-01,,\nnew,confirmed,2025-03-02,{lat_lon(940, 0)}"
    assert "Verdicts recorded: 2" in client.post("/district/sheet", data={"sheet": sent(rows, "a.csv")}).json["say"]
    assert "Farms not flown" in client.get("/").text
    assert (client.get("/district/orders").status_code, ResultsFolder(first.results).record.orders) == (200, {})
    client.post("/district/orders")
    (number,) = ResultsFolder(first.results).record.orders
    assert client.get("/district/orders/sheets").text.count("Work order ") == 2
    page = re.search(f'href="([^"]+{number})"', client.get("/district/orders").text)[1]
    for step in ("paid", "felled"):
        client.post(page, data={"step": step, "date": "2025-04-01", "trees": "60"})
    client.post(f"{page}/{ResultsFolder(first.results).record.orders[number].history[0].entry.id}/withdraw")
    assert re.search(r",felled,0\.06(\d),0\.06\1,6\1\.0,0,", client.get("/district/files/farmers.csv").text)

    second = fly("Same name", flight([(0, 0, 4)], season=1, gps_error_m=(3, 3), bare=[(0, 0, 14)]))
    assert [(s.id, s.plot) for s in ResultsFolder(second.results).findings.suspects] == [(suspect.id, AWKWARD_NAME)]
    story = client.get("/district/plot", query_string={"label": AWKWARD_NAME}).text
    told = re.findall(r'class="grow"><b>([^<]+)</b>', story)
    assert told == ["Flown", "Confirmed", "Felled", "Flown", "Seen from the air", "Issued"]  # issued today
    assert "</script>" not in story.partition("<main")[2]
    for address in ("", "map", "scouts", "orders", "report", "plots?find=aya", "files/plots.csv"):
        assert client.get(f"/district/{address}").status_code == 200
    assert "Kononfla" in client.get("/district/report/sheet").text
    assert not re.search("Aya|Kononfla|Guessan|Same name", client.get("/district/files/map-to-share.html").text)
    made = client.post("/plan", data={"format": ".plan", "only": "Far"}).json["go"]
    assert "mission-Far.plan" in client.get(made).text


def test_a_plot_that_was_seen_only_in_part_says_so_in_the_list(client, fly, register):
    client.post("/district/plots", data=register)
    fly("Half of it", flight([], centre_m=(50, 0)))
    assert re.findall(r"([\d.]+) ha unseen", client.get("/district/plots").text) == ["0.32"]
