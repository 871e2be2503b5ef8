import base64
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from cocoascout.core.evidence import Cover, Mosaic
from cocoascout.core.frames import Skipped
from cocoascout.core.geo import LocalFrame
from cocoascout.core.i18n import Message
from cocoascout.field.findings import assess
from cocoascout.field.log.events import Action
from cocoascout.field.log.record import FieldRecord
from cocoascout.mapping.layers import IMAGERY_BYTES, site_layers
from cocoascout.mapping.survey_map import survey_map, without_names
from cocoascout.mapping.suspect_pictures import as_jpeg
from cocoascout.results.folder import ResultsFolder
from tests.mapping.farms import AWKWARD_NAME, FRAME, make_evidence, make_plot, make_site
from tests.results.folders import say, surveyed

PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True, "locale": "fr-CI"}
GAPS = [((-10, -45, 10, -30), Cover.BLURRED), ((-60, -60, -45, 0), Cover.NOT_PHOTOGRAPHED)]
EVIDENCE = make_evidence(
    make_site(gaps=GAPS),
    name=f"Kouadio {AWKWARD_NAME}",
    model="kouadio-model",
    skipped=[Skipped("Kouadio/<img src=x>.jpg", Cover.BLURRED.reason)],
    assumptions=[Message("{file}, line {line}", file="Kouadio <!--<script>", line=1)],
)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = surveyed(tmp_path_factory.mktemp("é #1"), EVIDENCE, [make_plot(AWKWARD_NAME, farmer="Aya Konan")])
    say(folder, folder.findings.suspects[0].id, Action.CONFIRMED, note="<b>Yao's</b> side", scout="Awa Koné")
    return folder.path


def on_screen(page, east_m, north_m):
    lon, lat = FRAME.to_lonlat((east_m, north_m)).tolist()
    point, box = page.evaluate(f"map.latLngToContainerPoint([{lat}, {lon}])"), page.locator("#map_main").bounding_box()
    return round(box["x"] + point["x"]), round(box["y"] + point["y"])


def test_the_map_and_its_popups_work_offline_and_names_stay_text(results, open_page):
    page = open_page((results / "map.html").as_uri())
    assert page.title() == page.inner_text("h1") == EVIDENCE.name
    assert "Simulated flight" in page.inner_text("header")
    assert "not a diagnosis" in page.inner_text("#panel")
    assert page.inner_text(".leaflet-control-scale").endswith(" m")
    for row in page.locator(".row").all()[::-1]:
        row.click()
        popup = page.locator(".leaflet-popup", has_text=row.locator("b").first.inner_text())
        assert AWKWARD_NAME in popup.inner_text()
        assert re.search(r"Error radius\s+0.5 m", popup.inner_text())
        assert popup.locator("img, canvas").count() == 4
    assert "<b>Yao's</b> side" in popup.inner_text()
    popup.locator("img").first.click()
    assert page.locator("dialog img").evaluate("image => image.naturalWidth") > 100
    page.keyboard.press("Escape")
    page.get_by_role("tab", name="Hectares").click()
    assert f"{AWKWARD_NAME}\n1.00 ha · Aya Konan" in page.inner_text("#panel")
    page.get_by_role("tab", name="About").click()
    assert "Kouadio/<img src=x>.jpg — the pictures are blurred" in page.inner_text("#panel")
    page.get_by_role("button", name="FR", exact=True).click()
    assert "floues" in page.inner_text("#panel")
    assert "Arrachage" in page.inner_text("#legend")


def test_imagery_lies_on_its_ground_and_unseen_ground_says_why(results, open_page):
    page = open_page((results / "map.html").as_uri())
    page.mouse.click(*on_screen(page, 0, -38))
    assert "the pictures are blurred" in page.inner_text(".leaflet-popup")
    page.mouse.move(*on_screen(page, 50, -45))
    assert page.inner_text(".leaflet-tooltip") == AWKWARD_NAME
    for box in page.locator("#legend input").all()[:-1]:
        box.uncheck()
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    sick, healthy, blank = (picture.getpixel(on_screen(page, *xy)) for xy in ((-29, 20), (-31.5, 20), (-55, -30)))
    assert (sick, healthy) == (pytest.approx((200, 190, 60), abs=30), pytest.approx((50, 110, 50), abs=30))
    assert min(blank) > 200


def test_a_french_phone_gets_french_and_nothing_runs_off_the_screen(results, open_page):
    page = open_page((results / "map.html").as_uri(), **PHONE)
    assert "Vol simulé" in page.inner_text("header")
    page.locator(".row").first.tap()
    page.wait_for_function(
        """() => {
            const box = (name) => document.querySelector(name).getBoundingClientRect();
            const card = box(".leaflet-popup"), frame = box("#map_main");
            return card.left >= 0 && card.right <= 360 && card.top >= frame.top && card.bottom <= frame.bottom;
        }"""
    )
    page.get_by_role("tab", name="Hectares").tap()
    assert page.evaluate("[document.documentElement.scrollWidth, panel.scrollWidth]") == [360, 360]


@pytest.mark.parametrize(
    ("evidence", "says"),
    [
        (make_evidence(sites=[]), "no positions"),
        (make_evidence(replace(make_site([]), mosaic=None)), "No suspect on the ground that was judged"),
        (make_evidence(make_site([], gaps=[((-60, -60, 60, 60), Cover.OUT_OF_SCALE)])), "No ground could be judged"),
    ],
)
def test_an_empty_map_says_why_it_is_empty(tmp_path, open_page, evidence, says):
    surveyed(tmp_path, evidence)
    assert says in open_page((tmp_path / "map.html").as_uri()).inner_text("#panel")


def test_each_farm_of_a_card_can_be_reached(tmp_path, open_page):
    surveyed(tmp_path, make_evidence(make_site([]), make_site([], frame=LocalFrame(-5, 7.5))))
    page = open_page((tmp_path / "map.html").as_uri())
    page.get_by_role("tab", name="Hectares").click()
    page.get_by_text("Flown area 2").click()
    page.wait_for_function("() => map.getZoom() > 17 && map.getBounds().contains([7.5, -5])")


def test_the_shared_map_holds_no_name_anywhere(results, open_page):
    ResultsFolder(results).redraw(shared=True)
    path = results / "map-to-share.html"
    without_pictures = re.sub(r"base64,[\w+/=]+", "", path.read_text(encoding="utf-8"))
    assert re.findall(r"(?i)kouadio|guessan|bouafl|konan|\byao|\bawa\b", without_pictures) == []
    assert "#1" in open_page(path.as_uri()).locator(".row").first.inner_text()


def test_the_shared_map_does_not_outline_the_other_farms_of_the_plot_file():
    alone = without_names(EVIDENCE, assess(EVIDENCE, FieldRecord([make_plot()])))
    among = without_names(EVIDENCE, assess(EVIDENCE, FieldRecord([make_plot(), make_plot("B", (100, 0, 200, 90))])))
    assert survey_map(*among) == survey_map(*alone)


def test_a_heavy_mosaic_is_shrunk_to_its_share_of_the_page():
    site = make_site()
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (1500, 1500, 3), np.uint8))
    url = site_layers(replace(site, mosaic=Mosaic(site.grid, as_jpeg(noise))), 0.5, share=0.1)["imagery"]["url"]
    assert IMAGERY_BYTES / 40 < len(base64.b64decode(url.split(",")[1])) <= IMAGERY_BYTES / 10
