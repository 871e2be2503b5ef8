import geopandas
import pytest
import shapely

from cocoascout.core.errors import UserError
from cocoascout.readers.census_files import read_census

TREE, PATCH = shapely.Point(-5.7443, 6.9812), shapely.box(-5.745, 6.98, -5.7449, 6.9801)


def read(tmp_path, text):
    (tmp_path / "census.csv").write_text(text, encoding="utf-8")
    return read_census(tmp_path / "census.csv")


@pytest.mark.parametrize(
    ("text", "shapes"),
    [
        ("tree,latitude,longitude\n1,6.9812,-5.7443\n", [TREE]),
        ("Recensement\n\nLongitude;Latitude;État\n-5,7443;6,9812;Malade\n-5,7;6,9;sain\n", [TREE]),
        (f'WKT,note\n"{PATCH.wkt}",a\nPOINT Z (-5.7443 6.9812 210),b\n', [PATCH, TREE]),
        (f'lat,lon,outline\n6.9812,-5.7443,\n,,"{PATCH.wkt}"\n', [TREE, PATCH]),
        ("lat,lon\n", []),
    ],
)
def test_tables_give_their_sick_points_and_outlines(tmp_path, text, shapes):
    assert list(shapely.normalize(read(tmp_path, text))) == list(shapely.normalize(shapes))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tree,height\n1,6\n", "columns: lat, lon"),
        ("lat,lon\n6.98,\n", "line 2 has no position"),
        ("lat,lon\n0,0\n", "line 2 has no position"),
        ("wkt\nPOINT (5)\n", "line 2 has no position"),
        ('wkt\n"LINESTRING (1 6, 1 7)"\n', "open line"),
        ("x,y\n196000,772000\n", "line 2 .* in degrees"),
        ("lat,lon,status\n6.98,-5.74,mirids\n", '"mirids" is not understood'),
    ],
)
def test_a_table_that_would_be_misread_is_refused(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, text)


def test_a_geopackage_in_utm_gives_degrees_without_its_healthy_trees(tmp_path):
    trees = geopandas.GeoDataFrame({"sick": [True, True, False]}, geometry=[TREE, PATCH, TREE], crs=4326)
    trees.to_crs(32630).to_file(tmp_path / "census.gpkg")
    tree, patch = read_census(tmp_path / "census.gpkg")
    assert tree.distance(TREE) < 1e-9 and patch.hausdorff_distance(PATCH) < 1e-9
