"""Whatever the app tells a team to do next, it lets them do. In a browser, with each job done by the test."""

import io
import json
import math
import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from cocoascout.core.i18n import Message
from cocoascout.results.folder import ResultsFolder
from cocoascout.web.added_files import UploadedFile, targets_for
from cocoascout.web.job_queue import Queue, State, Task
from cocoascout.web.job_tasks import perform
from cocoascout.web.library import read_entry
from cocoascout.web.time_left import SURVEY_STEPS

PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
FAR_PLOT = {"type": "Polygon", "coordinates": [[[1, 1], [1, 1.001], [1.001, 1], [1, 1]]]}
DROP = """async ([name, bytes]) => {
  const file = new File([new Uint8Array(bytes)], name);
  const entry = { isFile: true, fullPath: `/${name}`, file: (give) => give(file) };
  const event = new Event("drop", { bubbles: true });
  event.dataTransfer = { items: [{ webkitGetAsEntry: () => entry }] };
  document.querySelector("h1").dispatchEvent(event);
}"""


@pytest.fixture
def card(farm, tmp_path):
    """The first photos of the farm's flight, which leave most of its plot unflown."""
    (folder := tmp_path / "card").mkdir()
    for photo in sorted(farm.card.glob("*.JPG"))[:4]:
        shutil.copy2(photo, folder)
    return folder


def send(page, folder, plots=None):
    page.wait_for_load_state()
    page.set_input_files("#folder", folder)
    if plots:
        page.set_input_files("[name=plots]", plots)
    page.click("#start")
    page.wait_for_url("**/surveys/*/")


def after(work, page):
    url = page.url
    page.goto("about:blank")  # or its own reload would race with ours
    work()
    page.goto(url)


def pieces_sent(page):
    sent = []
    page.on("request", lambda request: request.method == "PUT" and sent.append(request.url))
    return sent


def test_a_hole_is_flown_again_and_a_damaged_photo_copied_again(
    pages_url, open_page, card, farm, library, work, paper_model
):
    photos = sorted(farm.card.glob("*.JPG"))
    (card / photos[3].name).write_bytes(photos[3].read_bytes()[:9000])
    page = open_page(f"{pages_url}new")
    send(page, card, farm.plots)
    after(work, page)
    expect(page.locator("#check")).to_contain_text("Copy it from the card again")
    with page.expect_navigation():
        page.get_by_role("button", name="Survey anyway").click()
    after(work, page)
    (entry,), _faults = library.surveys.entries()
    before = ResultsFolder(entry.results).findings
    page.get_by_role("link", name="Details").click()
    expect(page.get_by_text("Fly again over").first).to_be_visible()

    sent = pieces_sent(page)
    page.get_by_role("link", name="Add files").click()
    send(page, farm.card)  # the whole card, under another name
    after(work, page)
    assert len(sent) == len(list(farm.card.iterdir())) - 3
    now = ResultsFolder(entry.results)
    assert now.findings.judged_ha > before.judged_ha and len(now.evidence.views) == len(photos)
    assert max(before.suspects, key=lambda suspect: suspect.area_m2).id in now.findings.places
    page.get_by_role("link", name="Details").click()
    expect(page.get_by_text("Nothing to fly again.")).to_be_visible()

    wider = json.loads(farm.plots.read_bytes())
    wider["features"][0]["geometry"]["coordinates"][0][2][0] += 0.002
    (card / "wider.geojson").write_text(json.dumps(wider), encoding="utf-8")
    page.get_by_text("Plots: 1").click()
    page.set_input_files("[name=plots]", card / "wider.geojson")
    page.get_by_role("button", name="Use these plots").click()
    expect(page.get_by_text("Fly again over").first).to_be_visible()


@pytest.mark.parametrize(
    ("offered", "lost", "expected"),
    [
        (["DCIM/a.MP4", "DCIM/c.JPG"], [], ("", "DCIM/c.JPG")),
        (["a.SRT"], ["card/a.MP4"], ("card/a.SRT",)),
        (["card/b.JPG!", "card/c.JPG"], [], ("card-2/card/b.JPG", "card-2/card/c.JPG")),
        (["b.JPG!"], ["card/b.JPG"], ("card/b.JPG",)),
        (["card/a.MP4!", "card/b.JPG!"], ["card/b.JPG"], ("card-2/card/a.MP4", "card-2/card/b.JPG")),
    ],
)
def test_added_files_mend_what_was_lost_and_replace_nothing_else(offered, lost, expected):
    """A ! marks a file that differs from its namesake."""
    held = [UploadedFile(path, 1, 1) for path in ("card/a.MP4", "card/b.JPG")]
    files = [UploadedFile(path.rstrip("!"), 1 + path.endswith("!"), 1) for path in offered]
    assert targets_for(files, held, lost) == expected


def test_the_check_of_a_folder_used_in_place_follows_its_photos(client, card, farm, work):
    at = client.post("/in-place", data={"name": "A", "path": str(card)}).json["go"]
    (card / "DJI_0099.JPG").write_bytes(b"damaged")
    work()
    assert "DJI_0099.JPG" in client.get(at).text and "Read the folder again" in client.get(at).text
    (card / "DJI_0099.JPG").unlink()
    assert "DJI_0099.JPG" not in client.get(at).text


def test_a_check_and_an_upload_list_of_the_first_version_are_read(client, entry):
    said = {"advice": [Message("The camera was not pointing down.").to_json()], "findings": []}
    (entry.folder / "check.json").write_text(json.dumps(said), encoding="utf-8")
    (entry.folder / "upload.json").write_text('{"files": [{"path": "a", "size": 7000000, "modified_ms": 1}]}')
    page = client.get(f"/surveys/{entry.id}/details").text
    assert "not pointing down" in page and "7 MB" in page


def test_cancelling_another_lens_leaves_the_survey_as_it_was(pages_url, open_page, entry, library):
    page = open_page(f"{pages_url}surveys/{entry.id}/details")
    page.get_by_text("Model, lens and clocks").click()
    page.get_by_label("Focal length").fill("28")
    page.get_by_role("button", name="Process again").click()
    page.wait_for_url("**/surveys/*/")
    queue, summary = Queue(library.home), (entry.results / "summary.json").read_bytes()

    def stop_once_the_survey_is_under_way(step, done, total):
        if step in SURVEY_STEPS:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        perform(library.home, queue.next(), stop_once_the_survey_is_under_way)
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("iframe")).to_be_visible()
    assert queue.of(entry.id).state == State.CANCELLED
    assert (read_entry(entry.folder), (entry.results / "summary.json").read_bytes()) == (entry, summary)
    assert not (entry.folder / "check.json").exists()
    expect(page.get_by_role("button", name="Try again")).to_have_count(0)
    page.goto(pages_url)
    expect(page.get_by_text("Stopped")).to_have_count(0)


def test_a_plot_file_dropped_anywhere_or_left_on_the_card_is_the_plots(
    pages_url, open_page, card, farm, library, work, tmp_path
):
    with zipfile.ZipFile(tmp_path / "limites.zip", "w") as archive:
        archive.write(farm.plots, "limites.geojson")
    page = open_page(f"{pages_url}new")
    page.set_input_files("#folder", card)
    for path in (farm.plots, tmp_path / "limites.zip"):
        page.evaluate(DROP, [path.name, list(path.read_bytes())])
        expect(page.locator(".file")).to_contain_text(path.name)
        expect(page.locator("#chosen")).to_contain_text("Files: 4")

    shutil.copy(farm.plots, card / "parcelles.geojson")
    (card / "DJI_0099.JPG").write_bytes(b"so that the check has advice, and waits")
    page.reload()
    send(page, card)
    after(work, page)
    with page.expect_navigation():
        page.locator(".notice", has_text="parcelles.geojson").get_by_role("button").click()
    after(work, page)
    expect(page.locator("#check")).to_contain_text("Bouaflé 1")


def test_another_farms_plots_are_to_be_changed(pages_url, open_page, card, farm, work, tmp_path):
    (tmp_path / "far.geojson").write_text(json.dumps(FAR_PLOT), encoding="utf-8")
    page = open_page(f"{pages_url}new")
    send(page, card, tmp_path / "far.geojson")
    after(work, page)
    expect(page.get_by_text("These plots are not those of this flight")).to_be_visible()
    assert "fly again" not in page.locator("main").inner_text().lower()
    expect(page.get_by_role("button", name="Survey anyway")).to_have_count(0)
    page.set_input_files("[name=plots]", farm.plots)
    with page.expect_navigation():
        page.get_by_role("button", name="Use these plots").click()
    after(work, page)
    expect(page.get_by_role("button", name="Survey anyway")).to_be_visible()


def test_a_paused_upload_takes_a_new_name_and_outlasts_a_card_pulled_out(pages_url, browser, card, library):
    page = browser.new_page()
    page.on("dialog", lambda dialog: dialog.accept())

    def start(name=None):
        page.goto(f"{pages_url}new")
        page.set_input_files("#folder", card)
        if name:
            page.get_by_label("Name of the survey").fill(name)
        page.click("#start")

    held = []
    page.route("**/uploads/*/*/*", lambda route: held.append(route))
    with page.expect_request("**/uploads/*/*/*"):
        start("First name")
    page.get_by_role("link", name="Pause").click()
    expect(page.get_by_text("First name stopped at 0%")).to_be_visible()

    held.clear()
    start("Second name")
    while len(held) < 3:
        page.wait_for_timeout(50)
    card.rename(card.with_name("pulled out"))
    page.unroute("**/uploads/*/*/*")
    expect(page.get_by_text("DJI_0004.JPG cannot be read. Plug the card in")).to_be_visible()
    card.with_name("pulled out").rename(card)
    start()
    page.wait_for_url("**/surveys/*/")
    page.close()
    (entry,), _faults = library.surveys.entries()
    assert entry.name == "Second name"
    for photo in card.iterdir():
        assert (entry.path(entry.settings.flight) / photo.name).read_bytes() == photo.read_bytes()


def test_a_phones_camera_adds_a_photo_to_a_place(pages_url, open_page, entry, farm):
    page = open_page(f"{pages_url}surveys/{entry.id}/places/{farm.ids[0]}", **PHONE)
    taken = {"name": "image.jpg", "mimeType": "image/jpeg", "buffer": next(farm.card.glob("*.JPG")).read_bytes()}
    with page.expect_file_chooser() as camera:
        page.locator("input[name=photo][accept^=image]").tap()
    camera.value.set_files(taken)
    expect(page.locator("#photos img")).not_to_have_js_property("naturalWidth", 0)
    assert len(ResultsFolder(entry.results).record.places[farm.ids[0]].photos) == 1


def test_french_errors_name_fields_and_surveys_and_quote_no_parser(client, entry):
    at, french = f"/surveys/{entry.id}/", {"Accept-Language": "fr"}

    def refusal(url, **form):
        return client.post(url, data=form, headers=french).json["error"]

    assert refusal(at + "options", model="canopy", focal_35mm="2").startswith("« Focale »")
    assert "« Autoriser moins de 60 m" in refusal("/plan", survey=entry.id, format=".kmz", height_above_takeoff_m="30")
    assert "(une erreur à la ligne 2)" in refusal(at + "plots", plots=(io.BytesIO(b"{\n]"), "p.geojson"))
    assert "(une erreur à la ligne 1)" in refusal(at + "rules", rules=(io.BytesIO(b"removal_m 12"), "r.toml"))
    assert "(il est abîmé, incomplet ou" in refusal(at + "plots", plots=(io.BytesIO(b"shape"), "p.shp"))
    queue = Queue(entry.folder.parents[1])
    queue.add(entry.id, Task.SURVEY, "en")
    queue.end(queue.next().id, State.FAILED, Message("{folder} holds no survey.", folder=entry.results))
    assert "“Ferme N&#39;Guessan” holds" in client.get(at).text
    client.post(at + "leave")
    assert "Try again" not in client.get(at).text


def test_tabs_cards_and_maps_stay_on_a_phones_screen_with_large_text(pages_url, open_page, client, entry):
    """Text at 150% leaves a 360 by 640 phone this many pixels."""
    width, height = 240, 427
    again = shutil.copytree(entry.folder, entry.folder.with_name("again"))
    compared = client.post("/compare", data={"before": entry.id, "after": again.name}).json["go"]
    page = open_page("about:blank", locale="fr", **PHONE | {"viewport": {"width": width, "height": height}})
    frame = page.frame_locator("iframe")

    def is_within(part, left, top, right, bottom):
        box = part.bounding_box()
        return left <= box["x"] <= right + 1 - box["width"] and top <= box["y"] <= bottom + 1 - box["height"]

    for path in (f"/surveys/{entry.id}/", compared):
        page.goto(pages_url + path[1:])
        frame.locator(".tab-body .row").first.dispatch_event("click")
        assert page.evaluate("document.documentElement.scrollWidth") == width
        for tab in (*page.locator(".tabs a, .menu a").all(), *frame.locator("#panel [role=tab]").all()):
            assert is_within(tab, 0, 0, width, math.inf), tab.text_content()
        shown = frame.locator("#map_main").bounding_box()
        assert shown["width"] == width and shown["height"] > height / 3
        expect(frame.locator(".leaflet-pan-anim")).to_have_count(0)
        close = frame.locator(".leaflet-popup-close-button")
        assert is_within(close, 0, shown["y"], width, shown["y"] + shown["height"])
        close.tap()
        expect(close).to_have_count(0)
