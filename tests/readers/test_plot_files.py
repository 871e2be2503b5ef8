import json
import random
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pyogrio.raw
import pytest
import shapely
from pyproj import Transformer

from cocoascout.core.errors import UserError
from cocoascout.field.plots import Plot, check_plots
from cocoascout.field.shapes import hectares
from cocoascout.readers.plot_files import read_plots
from tests.mapping.farms import FRAME, make_plot

SQUARE = make_plot().shape
RING = shapely.get_coordinates(SQUARE).tolist()
NAME = "N'Guessan Bouaflé"
FLIGHT = np.array([[FRAME.lon, FRAME.lat]])


def projected(epsg):
    return shapely.transform(SQUARE, Transformer.from_crs(4326, epsg, always_xy=True).transform, interleaved=False)


def geojson(folder, *features, encoding="utf-8", **members):
    items = [
        {"type": "Feature", "geometry": shape and shapely.geometry.mapping(shape), "properties": properties}
        for shape, properties in features
    ]
    text = json.dumps({"type": "FeatureCollection", "features": items, **members}, ensure_ascii=False)
    (folder / "plots.geojson").write_text(text, encoding=encoding)
    return folder / "plots.geojson"


def by_gdal(path, epsg):
    shapes, names = np.array([projected(epsg).wkb], object), [np.array([NAME], object)]
    pyogrio.raw.write(path, shapes, names, ["NOM"], crs=f"EPSG:{epsg}", geometry_type="Polygon")
    return path


def gpx(folder, *segments):
    points = ["".join(f'<trkpt lat="{lat}" lon="{lon}"/>' for lon, lat in segment) for segment in segments]
    (folder / "walk.gpx").write_text(
        f'<gpx version="1.1"><wpt lat="6.98" lon="-5.74"><name>hut</name></wpt><trk><name>{NAME}</name>'
        f"{''.join(f'<trkseg>{segment}</trkseg>' for segment in points)}</trk></gpx>",
        encoding="utf-8",
    )
    return folder / "walk.gpx"


def kml(folder):
    ring = " ".join(f"{lon},{lat},0" for lon, lat in RING)
    (folder / "doc.kml").write_text(
        '<kml xmlns="http://www.opengis.net/kml/2.2"><Document><Folder><name>Roads</name><Placemark><name>road</name>'
        "<LineString><coordinates>-5.74,6.98 -5.75,6.98 -5.76,6.99 -5.77,6.99</coordinates></LineString></Placemark>"
        f"</Folder><Folder><name>Farms</name><Placemark><name>{NAME}</name><Polygon><outerBoundaryIs><LinearRing>"
        f"<coordinates>{ring}</coordinates></LinearRing></outerBoundaryIs></Polygon></Placemark></Folder></Document></kml>",
        encoding="utf-8",
    )
    return folder / "doc.kml"


def zipped(member, name, inside=""):
    files = list(member.parent.glob(f"{member.stem}.*"))
    with zipfile.ZipFile(member.with_name(name), "w") as archive:
        for file in files:
            archive.write(file, inside + file.name)
    return member.with_name(name)


def written(path, data):
    path.write_text(data if isinstance(data, str) else json.dumps(data), encoding="utf-8")
    return path


def ringed(ring, **members):
    geometry = {"type": "Polygon", "coordinates": [ring]}
    return {"type": "Feature", "geometry": geometry, "properties": {"name": NAME}, **members}


ESRI = {
    "geometryType": "esriGeometryPolygon",
    "spatialReference": {"wkid": 4326},
    "fields": [{"name": "name", "type": "esriFieldTypeString"}],
    "features": [{"attributes": {"name": NAME}, "geometry": {"rings": [RING[::-1]]}}],
}
UTM = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32630"}}
FORMATS = {
    "geojson": lambda folder: geojson(folder, (SQUARE, {"name": NAME}), (None, {})),
    "geojson from notepad": lambda folder: geojson(folder, (SQUARE, {"Name": NAME}), encoding="cp1252"),
    "geojson in utm": lambda folder: geojson(folder, (projected(32630), {"id": "7", "champ": NAME}), crs=UTM),
    "geojson from a phone": lambda folder: written(folder / "a.json", ringed([[*RING[0], 210, 4], *RING[1:4]])),
    "zipped geojson": lambda folder: zipped(written(folder / "a.geojson", ringed(RING)), "plots.zip"),
    "esri json": lambda folder: written(folder / "a.json", ESRI),
    "kml with an awkward name": lambda folder: kml(folder).rename(folder / "urgent! lot 3;4.KML"),
    "shapefile": lambda folder: by_gdal(folder / "plots.shp", 32630),
    "zipped shapefile": lambda folder: zipped(by_gdal(folder / "plots.shp", 32629), "parcelles é.zip", "export/"),
    "geopackage on abidjan datum": lambda folder: by_gdal(folder / "plots.gpkg", 2041),
    "kml": kml,
    "kmz": lambda folder: zipped(kml(folder), "plots.kmz"),
    "gpx left open": lambda folder: gpx(folder, RING[:4]),
    "gpx in segments": lambda folder: gpx(folder, RING[:2], RING[2:]),
}


@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
def test_every_format_gives_the_same_hectare(tmp_path, write):
    (plot,) = read_plots(write(tmp_path))
    assert plot.label == NAME
    assert hectares(plot.shape) == pytest.approx(1, abs=0.001)
    assert shapely.hausdorff_distance(plot.shape, SQUARE) < 1e-6


def test_reading_fetches_nothing_that_a_file_names_and_writes_nothing_beside_it(tmp_path):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        from_geoserver = (
            '<wfs:FeatureCollection xmlns:wfs="http://www.opengis.net/wfs" xmlns:gml="http://www.opengis.net/gml" '
            'xmlns:c="urn:c" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="urn:c '
            f'{url}/wfs?service=WFS&amp;version=1.0.0&amp;request=DescribeFeatureType&amp;typeName=c:p">'
            "<gml:featureMember><c:p><c:g><gml:Polygon><gml:outerBoundaryIs><gml:LinearRing><gml:coordinates>"
            f"{' '.join(f'{lon},{lat}' for lon, lat in RING)}</gml:coordinates></gml:LinearRing></gml:outerBoundaryIs>"
            "</gml:Polygon></c:g></c:p></gml:featureMember></wfs:FeatureCollection>"
        )
        linked = ringed(RING, crs={"type": "link", "properties": {"href": f"{url}/crs", "type": "proj4"}})
        files = {written(tmp_path / "a.gml", from_geoserver), written(tmp_path / "a.geojson.txt", linked)}
        areas = [hectares(read_plots(path)[0].shape) for path in files]
        server.shutdown()
    assert (areas, asked, set(tmp_path.iterdir())) == (pytest.approx([1, 1], abs=0.001), [], files)


def test_an_eudr_point_gets_no_boundary(tmp_path):
    names = {"ProducerName": "Aya Konan", "ProducerCountry": "CI", "ProductionPlace": "Bas-fond", "Area": 2.5}
    (plot,) = read_plots(geojson(tmp_path, (SQUARE.centroid, names)))
    assert (plot.label, plot.farmer, plot.shape.geom_type) == ("Bas-fond", "Aya Konan", "Point")


def test_labels_are_unique(tmp_path):
    path = geojson(tmp_path, *[(SQUARE, {"name": name}) for name in ("A", "A (2)", "A", None)])
    assert [plot.label for plot in read_plots(path)] == ["A", "A (2)", "A (3)", "4"]


def test_a_boundary_that_crosses_itself_keeps_both_halves(tmp_path):
    (plot,) = read_plots(geojson(tmp_path, (shapely.Polygon([RING[i] for i in (0, 2, 1, 3)]), {})))
    assert hectares(plot.shape) == pytest.approx(0.5, abs=0.001)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.geojson", shapely.to_geojson(projected(32630)), "not in degrees"),
        ("a.geojson", '{"type": "FeatureCollection", "features": []}', "holds no plot"),
        ("a.geojson", "[" * 100_000, "cannot be read"),
        ("a.kml", "<OGRVRTDataSource></OGRVRTDataSource>", "kept elsewhere"),
        ("a.shp", "not a shapefile", "cannot be read"),
        ("a.geojson", json.dumps(ringed(RING[:2])), "holds no plot.*too few corners"),
    ],
    ids=range(6),
)
def test_a_useless_file_is_refused_with_its_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(UserError, match=cause):
        read_plots(tmp_path / name)


@pytest.mark.parametrize("kind", ["geojson", "kmz", "gpx in segments"])
def test_damaged_files_give_plots_or_a_message(tmp_path, kind):
    path, generator = FORMATS[kind](tmp_path), random.Random(1)
    whole, refused = path.read_bytes(), 0
    for _ in range(80):
        start = generator.randrange(len(whole))
        path.write_bytes(whole[:start] + generator.choice([b"", b"9", b"[", b"null"]) + whole[start + 3 :])
        try:
            assert all(plot.shape.is_valid for plot in read_plots(path))
        except UserError:
            refused += 1
    assert refused > 20


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda lonlat: lonlat[:, ::-1], "swapped"),
        (abs, "minus sign"),
        (lambda lonlat: np.add(lonlat, (6, 0)), "UTM zone"),
        (lambda lonlat: np.add(lonlat, (0, 0.1)), "11.1 km from the flight. It may be another farm"),
    ],
)
def test_plots_far_from_the_flight_get_the_likely_cause(mistake, cause):
    stray = Plot("A", shapely.transform(SQUARE, mistake))
    with pytest.raises(UserError, match=cause):
        check_plots([stray], FLIGHT)
    check_plots([stray, make_plot()], FLIGHT)


def test_the_flown_plot_is_named_if_it_alone_is_swapped():
    swapped = Plot("Yao", shapely.transform(SQUARE, lambda lonlat: lonlat[:, ::-1]))
    with pytest.raises(UserError, match='plot "Yao", but its latitude and longitude are swapped'):
        check_plots([make_plot("Neighbour", (50, -50, 150, 50)), swapped], FLIGHT)
