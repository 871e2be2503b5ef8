import re

from tests.missions.plans.hill_farm import Farm, fly, write_plot
from tests.results.folders import lat_lon


def test_the_plan_page_takes_a_take_off_point_and_an_elevation_file(client, tmp_path):
    plot = write_plot(tmp_path / "plot.geojson", (-100, -60, 100, 60))

    def planned(farm, takeoff, **raster):
        elevation = farm.write_elevation(tmp_path / "relief.tif", **raster)
        with plot.open("rb") as plots, elevation.open("rb") as tiff:
            form = {"plots": (plots, plot.name), "elevation": (tiff, elevation.name), "takeoff": takeoff}
            return client.post("/plan", data=form | {"format": ".plan"}).json

    assert {"takeoff", "elevation"} <= set(re.findall(r'name="(\w+)"', client.get("/plan").text))
    forest = Farm((0.15, 0), cocoa_m=50)
    page = client.get(planned(forest, lat_lon(-90, 0))["go"]).text
    (mission := tmp_path / "a.plan").write_bytes(client.get(re.search(r'href="([^"]+\.plan)"', page)[1]).data)
    assert fly(mission, forest, (-90, 0), home_m=120).clearance_m >= 10
    assert "decimal degrees" in planned(forest, "by the road")["error"]
    assert planned(forest, "", count=3)["error"].startswith("relief.tif does not hold elevations")
    too_steep = planned(Farm((0.4, 0)), " ")["error"]
    assert "“Take-off point”" in too_steep and "--" not in too_steep
