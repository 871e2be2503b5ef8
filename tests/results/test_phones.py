"""The kit for ODK Collect and KoboCollect, and the exports that come back."""

import io
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pytest
import rasterio
from PIL import Image
from pyproj import Transformer
from pyxform.xls2xform import convert

from cocoascout.core.evidence import Mosaic
from cocoascout.core.geo import Grid
from cocoascout.field.kit import KitOptions
from cocoascout.field.log.events import Action
from cocoascout.jobs.learn import _judged_places
from cocoascout.results.folder import ResultsFolder
from tests.mapping.farms import THREE, make_evidence, make_plot, make_site
from tests.results.flights import write_sheet
from tests.results.folders import imported, lonlat, say, surveyed, told

AWKWARD = "=${id} *N'Guessan* instance('x')/<span>"


def form_of(path):
    """Its rows by tab, as dictionaries."""
    tabs = {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(path)}
    return {name: [dict(zip(rows[0], row)) for row in rows[1:]] for name, rows in tabs.items()}


def kobo_row(form, answers, language):
    """As Kobo exports by default: questions and choices under their labels. None gives their names instead."""
    label, row = f"label::{language}", {}
    for question in form["survey"]:
        heading, answer = question[label] if language else question["name"], answers.get(question["name"], "")
        list_name = question["type"].removeprefix("select_one ")
        labels = {c["name"]: c[label] for c in form["choices"] if language and c["list_name"] == list_name}
        row[heading] = labels.get(answer, answer)
        if question["type"] == "geopoint":
            parts = zip(("latitude", "longitude", "altitude", "precision"), answer.split() or [""] * 4)
            row |= {f"_{heading}_{part}": value for part, value in parts}
        if question["type"] == "image":
            row[f"{heading}_URL"] = answer and f"https://kobo.invalid/media?file={answer}"
    uuid = answers["uuid"]
    return row | {
        "_id": 7,
        "_uuid": uuid,
        "_submission_time": "2026-12-01T10:00:00",
        "_submitted_by": "awa",
        "_index": 1,
    }


def central_row(form, answers):
    row = {"SubmissionDate": "2026-12-01T10:00:00.000Z"}
    for question in form["survey"]:
        name, answer = question["name"], answers.get(question["name"], "")
        parts = zip(("Latitude", "Longitude", "Altitude", "Accuracy"), answer.split() or [""] * 4)
        row |= {f"{name}-{part}": value for part, value in parts} if question["type"] == "geopoint" else {name: answer}
    key = f"uuid:{answers['uuid']}"
    return row | {"meta-instanceID": key, "KEY": key, "SubmitterName": "awa", "Status": "", "ReviewState": ""}


def geopoint(east_m, north_m):
    return "{1} {0} 210.0 4.5".format(*lonlat(east_m, north_m))


def jpeg(shade):
    content = io.BytesIO()
    Image.new("RGB", (40, 30), (shade, 90, 20)).save(content, "JPEG")
    return content.getvalue()


def test_pyxform_converts_the_form_with_no_warning_and_users_text_stays_text(tmp_path):
    plot = replace(make_plot(AWKWARD, farmer=AWKWARD), details=(("Village", "Kononfla"),))
    folder = surveyed(tmp_path, make_evidence(name=AWKWARD), [plot])
    ids = [suspect.id for suspect in folder.findings.suspects]
    for confirmed, stops, orders in (([], 3, 0), (ids[:1], 2, 1), (ids[1:], 0, 1)):
        for place_id in confirmed:
            say(folder, place_id, Action.CONFIRMED)
        folder.issue_orders()
        folder.make_kit(KitOptions(spots=0))
        result = convert(tmp_path / "scouts" / "form.xlsx")
        assert (result.warnings, "<output" in result.xform) == ([], False)
        form = ElementTree.fromstring(result.xform)
        assert {each.get("lang") for each in form.iterfind(".//{*}translation")} == {"Français (fr)", "English (en)"}
        on_map = [form.findall(f".//{{*}}instance[@id='{name}']//{{*}}geometry") for name in ("stops", "orders")]
        assert [len(points) for points in on_map] == [stops, orders]
        assert all(point.text.startswith("6.98") for points in on_map for point in points)
        assert "Village: Kononfla" in result.xform
    assert all(
        cell.data_type != "f"
        for tab in openpyxl.load_workbook(tmp_path / "scouts/form.xlsx")
        for row in tab
        for cell in row
    )


def test_gdal_opens_the_imagery_at_the_right_place(tmp_path):
    site = make_site()
    fine, picture = Grid(-60, 60, 0.1, 1200, 1200), io.BytesIO()
    Image.open(io.BytesIO(site.mosaic.jpeg)).resize(fine.shape).save(picture, "JPEG")
    site = replace(site, mosaic=Mosaic(fine, picture.getvalue()))
    surveyed(tmp_path, make_evidence(site), [make_plot("Bouaflé 1")]).make_kit(KitOptions())
    with rasterio.open(tmp_path / "scouts" / "Bouafle-1.mbtiles") as tiles:
        assert (tiles.driver, tiles.res[0] < 0.2, len(tiles.overviews(1)) > 2) == ("MBTiles", True, True)
        to_tiles = Transformer.from_crs(4326, tiles.crs, always_xy=True).transform
        for east, north, radius in THREE:
            steps = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
            for reach_m, is_yellow in ((radius - 0.8, True), (radius + 0.8, False)):
                points = [to_tiles(*lonlat(*point)) for point in (east, north) + steps * reach_m]
                assert [red > 125 for red, *_ in tiles.sample(points)] == [is_yellow] * 4


@pytest.mark.parametrize("source", ["Français (fr)", "English (en)", None, "central"])
def test_exports_import_unchanged_with_their_photos(run, folder, ids, tmp_path, source):
    say(folder, ids[0], Action.CONFIRMED)
    (order,) = folder.issue_orders()
    folder.make_kit(KitOptions(spots=1))
    form, spot = form_of(folder.path / "scouts" / "form.xlsx"), folder.findings.spots[0].id
    walked = ";".join(geopoint(*corner) for corner in ((15, -25), (25, -25), (25, -15), (15, -15), (15, -25)))
    submissions = [
        {"task": "stop", "id": ids[1], "verdict": "confirmed", "trees": "9", "outline": walked, "photo1": "1.jpg"},
        {"task": "stop", "id": ids[2], "verdict": "rejected", "cause": "shade_tree", "position": geopoint(31, 30)},
        {"task": "stop", "id": spot, "verdict": "not_found", "note": "river"},
        {"task": "new", "verdict": "confirmed", "trees": "2", "position": geopoint(-30, -30), "photo1": "2.jpg"},
        {"task": "work", "order": order.number, "work": "felled", "trees_cut": "70"},
    ]
    submissions = [answers | {"uuid": f"u{n}", "date": "2026-11-20"} for n, answers in enumerate(submissions)]
    photos = {answers["photo1"]: answers["uuid"] for answers in submissions if "photo1" in answers}
    export = tmp_path / "download" / "export.csv"
    export.parent.mkdir()
    with zipfile.ZipFile(export.with_suffix(".zip"), "w") as archive:
        for shade, (name, uuid) in enumerate(photos.items()):
            archive.writestr(
                f"media/{name}" if source == "central" else f"awa/attachments/{uuid}/{name}", jpeg(shade * 99)
            )
        if source == "central":
            archive.write(write_sheet(tmp_path / "form.csv", [central_row(form, s) for s in submissions]), "form.csv")
            export = export.with_suffix(".zip")
        else:
            write_sheet(export, [kobo_row(form, answers, source) for answers in submissions], ";")
    said = run("verdicts", folder.path, export).stderr
    assert "Verdicts recorded: 4.\nReports of work recorded: 1.\nPhotos added: 2." in said
    now = ResultsFolder(folder.path)
    places, felling = now.findings.places, now.record.orders[order.number].felling
    assert (places[ids[1]].area_m2, places[ids[1]].trees) == (pytest.approx(100, abs=1), 9)
    assert (places[ids[1]].verdict.scout, places[ids[1]].verdict.visited) == ("awa", "2026-11-20")
    assert (places[ids[2]].status, places[ids[2]].cause) == ("rejected", "shade_tree")
    assert (places[spot].status, places[spot].last_action, felling.trees) == ("suspected", "not_found", 70)
    (photo,) = places[ids[1]].record.photos
    assert Image.open(io.BytesIO(now.log.photo(photo.photo))).getpixel((5, 5))[0] < 20
    now.withdraw_photo(ids[1], photo.photo)
    assert "Verdicts recorded: 0.\nAlready on record: 5." in run("verdicts", folder.path, export).stderr


def test_a_missing_photo_is_named_and_added_by_the_next_import(run, folder, first, tmp_path):
    sheet = write_sheet(tmp_path / "a.csv", [{"id": first.id, "verdict": "confirmed", "photo": "leaf 1.jpg"}])
    assert "Photos not found: leaf 1.jpg" in run("verdicts", folder.path, sheet).stderr
    (tmp_path / "phone" / "DCIM").mkdir(parents=True)
    (tmp_path / "phone" / "DCIM" / "leaf_1.jpg").write_bytes(jpeg(0))
    assert "Photos added: 1" in run("verdicts", folder.path, sheet, "--photos", tmp_path / "phone").stderr


def test_unsure_and_not_found_keep_a_place_open(folder, ids):
    head = "id,verdict,date"
    imported(folder, head, f"{ids[0]},Incertain,2026-11-01", f"{ids[1]},not found,2026-11-01")
    assert [(s.status, s.last_action) for s in folder.findings.suspects[:2]] == [
        ("suspected", "unsure"),
        ("suspected", "not_found"),
    ]
    rows = [f"{place_id},confirmed,2026-11-02" for place_id in ids[:2]]
    rows += [f"{ids[0]},unsure,2026-11-03", f"{ids[1]},introuvable,2026-11-03"]
    assert "was not found, and keeps its earlier verdict" in told(imported(folder, head, *rows).warnings)
    assert not imported(folder, head, *rows).recorded
    assert [folder.findings.places[place_id].status for place_id in ids[:2]] == ["suspected", "confirmed"]
    assert ids[0] in folder.make_kit(KitOptions())[2].read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("details", "is_taught"),
    [
        ({}, True),
        ({"cause": "healthy"}, True),
        *(({"cause": cause}, False) for cause in ("mirids", "drought", "shade_tree", "not_cocoa", "feu de brousse")),
        ({"note": "Sécheresse"}, False),
    ],
)
def test_learn_takes_no_declining_crown_of_another_cause_for_a_healthy_one(folder, first, details, is_taught):
    say(folder, first.id, Action.REJECTED, **details)
    assert [place.is_sick for place in _judged_places(folder, None)] == [False] * is_taught


def test_a_villages_kit_is_named_after_it_and_lists_its_farmers(run, tmp_path):
    boxes = {"Kononfla": (-50, -50, 0, 50), "Sinfra": (0, -50, 50, 50)}
    plots = [replace(make_plot(f"P-{n}", box), details=(("Village", v),)) for n, (v, box) in enumerate(boxes.items())]
    west = surveyed(tmp_path, plots=plots).findings.suspects[0].id
    paths = run("verdicts", tmp_path, "--kit", "--spots", 0, "--where", "village=Kononfla").stdout
    assert {"P-0.mbtiles", "Kononfla-form.xlsx", "Kononfla-list.html"} <= {
        path.name for path in tmp_path.glob("scouts/*")
    }
    stops = [row["name"] for row in form_of(tmp_path / "scouts/Kononfla-form.xlsx")["choices"] if row["geometry"]]
    assert (stops, len(paths.splitlines())) == ([west], 6)
    assert "Village: Kononfla" in (tmp_path / "scouts/Kononfla-list.html").read_text(encoding="utf-8")


def test_the_map_on_a_phone_shows_the_way_to_a_suspect(folder, ids, open_page):
    lon, lat = lonlat(-55, -20)  # 30 m west and 40 m south of the first suspect
    phone = {"viewport": {"width": 390, "height": 780}, "locale": "fr", "permissions": ["geolocation"]}
    page = open_page(
        (folder.path / "map.html").as_uri(), geolocation={"longitude": lon, "latitude": lat, "accuracy": 6}, **phone
    )
    page.get_by_role("button", name="Où suis-je ?").click()
    page.get_by_text(f"{ids[0]} : 50 m à 37° (NE)").wait_for()
    assert page.evaluate("Whereabouts.marks.getLayers().length") == 3
    page.get_by_role("button", name=ids[1]).first.click()
    page.get_by_text(f"{ids[1]} : 75 m à 90° (E)").wait_for()
