"""Registers as cooperatives keep them: tables, other people's headings, and plots that cannot be used."""

import csv
import json

import numpy as np
import openpyxl
import pyogrio.raw
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from cocoascout.core.errors import UserError
from cocoascout.field.register import Selection, file_stem
from cocoascout.field.shapes import hectares
from cocoascout.readers.plot_columns import PlotColumns
from cocoascout.readers.plot_files import read_plots
from tests.mapping.farms import degrees
from tests.readers.test_plot_files import RING, SQUARE, geojson, zipped
from tests.results.folders import told

GEOSHAPE = ";".join(f"{lat} {lon} 212.0 4.5" for lon, lat in RING)
SHAPES = {
    "WKT": SQUARE.wkt,
    "limites/tour": GEOSHAPE,
    "trace": GEOSHAPE.rpartition(";")[0],
    "forme": shapely.to_geojson(SQUARE),
    "the_geom": f"SRID=4326;{shapely.multipolygons([SQUARE]).wkt}",
}


def table(path, rows, separator=","):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=separator).writerows(rows)
    return path


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    heading=st.sampled_from(list(SHAPES)),
    order=st.permutations(range(4)),
    form=st.sampled_from([",", ";", "\t", ".xlsx"]),
    above=st.sampled_from([[], [["Registre 2026"], []]]),
)
def test_a_table_gives_the_same_plot_however_it_is_laid_out(tmp_path_factory, heading, order, form, above):
    rows = [
        ["Code parcelle", "Nom du producteur", "Téléphone", heading],
        ["P-0", "Yao", "", ""],
        ["P-1", "N'Guessan, Aïcha", "07 08 09", SHAPES[heading]],
    ]
    path = tmp_path_factory.mktemp("table") / ("a.xlsx" if form == ".xlsx" else "a.csv")
    register = read_plots(table(path, [*above, *([row[n] for n in order] for row in rows)], form))
    (plot,) = register
    assert (plot.label, plot.farmer, plot.details) == ("P-1", "N'Guessan, Aïcha", (("Téléphone", "07 08 09"),))
    assert hectares(plot.shape) == pytest.approx(1, abs=0.001)
    assert '"P-0" is left out: it has no boundary' in told(register.notes)


def test_latitude_and_longitude_give_a_point_and_a_bad_row_is_named(tmp_path):
    rows = [["nom", "Latitude", "Longitude"], ["A", "6,98088", "−5,74462"], ["B", "nord", "-5.7"], ["C", "698", "-5"]]
    register = read_plots(table(tmp_path / "a.csv", [*rows, ["D", "6.9", "-5.7"], ["Total", "13.9", "-11.4"]], ";"))
    assert (register[0].label, register[0].shape, register[0].details) == ("A", shapely.Point(-5.74462, 6.98088), ())
    assert [plot.label for plot in register] == ["A", "D"]
    assert '"B" is left out: its shape or position on line 3' in told(register.notes)
    assert '"C" is left out: its position is not in degrees' in told(register.notes)


@pytest.mark.parametrize(
    ("fields", "label", "farmer"),
    [
        ({"plotId": "1", "external_id": "COOP-0417", "Country": "CIV"}, "COOP-0417", ""),
        ({"username": "agent1", "identif/nom_producteur": "Koné", "identif/code_parcelle": "P-01"}, "P-01", "Koné"),
        ({"SubmitterName": "Awa", "grp-farmer_name": "Koné", "grp-plot_number": "P-01"}, "P-01", "Koné"),
        ({"ProducerNa": "Koné", "ProducerCo": "CI", "Production": "P-01"}, "P-01", "Koné"),
        ({"nom_produc": "Koné", "code_parce": "P-01"}, "P-01", "Koné"),
        ({"nom_village": "Kononfla", "code": 417.0}, "417", ""),
        ({"code_producteur": "C7", "Planteur": "Koné", "N° parcelle": "12"}, "12", "Koné"),
    ],
)
def test_the_label_and_the_farmer_are_found_under_other_peoples_headings(tmp_path, fields, label, farmer):
    (plot,) = read_plots(geojson(tmp_path, (SQUARE, fields)))
    assert (plot.label, plot.farmer) == (label, farmer)


def test_the_columns_taken_are_stated_and_can_be_chosen(tmp_path):
    path = geojson(tmp_path, (SQUARE, {"nom": "Koné", "ref": "R7", "tel": "0708", "Localité": "Kononfla"}))
    assert 'labels: "nom". Of the farmers: none' in told(read_plots(path).notes)
    (plot,) = read_plots(path, PlotColumns(label="REF", farmer="nom"))
    assert (plot.label, plot.farmer, plot.contact) == ("R7", "Koné", "Localité: Kononfla · tel: 0708")
    with pytest.raises(UserError, match=r'no column "code". It has: nom, ref'):
        read_plots(path, PlotColumns(label="code"))


@pytest.mark.parametrize(
    ("written", "declared"), [("UTF-8", None), ("UTF-8", "1252"), ("cp1252", None), ("cp1252", "UTF-8")]
)
def test_a_shapefiles_accents_survive_a_missing_or_wrong_cpg(tmp_path, written, declared):
    path, names = tmp_path / "p.shp", [np.array(["N’Guessan Kœné"], object)]
    shapes = np.array([SQUARE.wkb], object)
    pyogrio.raw.write(path, shapes, names, ["nom"], crs="EPSG:4326", geometry_type="Polygon", encoding=written)
    path.with_suffix(".cpg").unlink()
    if declared:
        path.with_suffix(".cpg").write_text(declared)
    assert [read_plots(file)[0].label for file in (path, zipped(path, "z.zip"))] == ["N’Guessan Kœné"] * 2


def test_every_plot_that_is_left_out_is_named_and_a_walk_among_polygons_is_kept(tmp_path):
    wandering_m = np.cumsum(np.random.default_rng(0).normal(0, 1, (4000, 2)), axis=0)
    shapes = {
        "A": SQUARE,
        "walked": degrees(shapely.LineString([(60, 0), (110, 0), (110, 50), (60, 50), (60, 5)])),
        "road": shapely.LineString(RING[:3]),
        "flat": shapely.Polygon([RING[0], RING[1], RING[0], RING[0]]),
        "wandering": degrees(shapely.Polygon(wandering_m)),
        "in steps": degrees(shapely.Polygon(wandering_m.round())),
        "empty": None,
    }
    register = read_plots(geojson(tmp_path, *((shape, {"name": name}) for name, shape in shapes.items())))
    assert [plot.label for plot in register] == ["A", "walked"]
    assert [note.values["label"] for note in register.notes[1:]] == ["road", "flat", "wandering", "in steps", "empty"]
    assert "crosses itself over 1000 times" in told(register.notes)


def test_a_table_over_the_limit_is_refused_before_its_later_rows_are_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr("cocoascout.readers.plot_files.MAX_PLOTS", 40)
    rows = [["name", "lat", "lon"], *[["A", 6.9, -5.7]] * 41, ["too", "many", "cells", "here"]]
    with pytest.raises(UserError, match="over 40 rows"):
        read_plots(table(tmp_path / "a.csv", rows))


def test_plots_are_chosen_by_a_column_or_by_its_meaning(tmp_path):
    villages = {"A": "Bouaflé", "B": "Kononfla", "C": "BOUAFLE", "D": "Sinfra"}
    plots = read_plots(geojson(tmp_path, *((SQUARE, {"name": k, "Localité": v}) for k, v in villages.items())))
    selection = Selection(where=["village=bouaflé", "Village = Sinfra"])
    assert ([plot.label for plot in selection.of(plots)], selection.name) == (["A", "C", "D"], "bouafle_Sinfra")
    for condition, cause in (("section=1", "one of: farmer, Localité"), ("village=Soubré", "values are: BOUAFLE")):
        with pytest.raises(UserError, match=cause):
            Selection(where=[condition]).of(plots)
    assert file_stem(["N'Guessan/1", "../..", "b", "c", "d"]) == "N-Guessan-1_b_c_and-1"


def test_a_villages_missions_are_named_after_their_plots(run, tmp_path):
    boxes = {("P-01", "Kononfla"): 0, ("P-02", "Kononfla"): 3000, ("P-03", "Sinfra"): 6000}
    rows = [[*names, degrees(shapely.box(east, 0, east + 80, 80)).wkt] for names, east in boxes.items()]
    path = table(tmp_path / "register.xlsx", [["parcelle", "village", "wkt"], *rows])
    result = run("plan", path, "--out", tmp_path / "m.plan", "--where", "village=kononfla")
    missions = {path.name.rpartition("-of-2-")[2]: json.loads(path.read_bytes()) for path in tmp_path.glob("*.plan")}
    assert sorted(missions) == ["P-01.plan", "P-02.plan"]
    assert missions["P-02.plan"]["mission"]["plannedHomePosition"][1] == pytest.approx(-5.7168, abs=0.001)
    assert 'labels: "parcelle"' in result.stderr


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("whisp.geojson", "COOP-0417, COOP-0418"),
        *((name, "P-01 Koné, P-02 Yao") for name in ("kobo.geojson", "eudr-names/p.shp")),
        ("numeric-code/p.shp", "417, 418"),
        *((f"{name}/p.shp", "Bouaflé 1 N’Guessan Aïcha, Bouaflé 2 Kœné") for name in ("utf8-no-cpg", "wrong-cpg")),
        *((name, "A, B") for name in ("geometry.csv", "odk.csv", "wkt.xlsx", "walked.kml")),
        *((name, "A") for name in ("latlon.csv", "two-point.geojson", "one-point.geojson")),
    ],
)
def test_files_from_public_bug_reports(shared_data, name, expected):
    register = read_plots(shared_data / "faults" / "plots" / name)
    assert ", ".join(f"{plot.label} {plot.farmer}".strip() for plot in register) == expected
    assert {round(hectares(plot.shape), 2) for plot in register} == {0 if name == "latlon.csv" else 0.25}
    assert ('"B" is left out' in told(register.notes)) == name.endswith("-point.geojson")
