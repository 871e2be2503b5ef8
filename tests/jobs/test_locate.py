import csv
import io

import numpy as np
import pytest

from cocoascout.core.camera import to_ground
from cocoascout.core.geo import LocalFrame
from cocoascout.jobs.locate import Pixel, locate
from cocoascout.jobs.survey import run_survey
from cocoascout.results.folder import ResultsFolder


def test_rows_come_back_in_order_with_positions_or_blanks(run, flown, tmp_path):
    lines = ["Points", "File;X;Y;note", "dji_0007.jpg;100,5;800;=1+1", "none.jpg;1;1;", "DJI_0007.JPG;5000;1;"]
    (tmp_path / "points.csv").write_text("\n".join(lines))
    found, unknown, outside = csv.DictReader(io.StringIO(run("locate", flown.results, tmp_path / "points.csv").stdout))
    flight = flown.flight
    pose = flight.true_pose(flown.times_s["DJI_0007.JPG"])
    true_m = to_ground(flight.camera, pose, flight.surface, np.array([100.5, 800]))
    assert flight.frame.to_xy([float(found["lon"]), float(found["lat"])]) == pytest.approx(true_m, abs=2)
    assert found["note"] == "'=1+1"
    assert unknown["lon"] == unknown["lat"] == outside["lon"] == ""


def test_the_real_flight_agrees_with_itself_and_keeps_its_size(shared_data, tmp_path):
    run_survey(shared_data / "flight-brighton", tmp_path)
    (site,) = ResultsFolder(tmp_path).evidence.sites
    assert [view.aligned for view in site.views] == [True] * 18
    # DJI_0024 to 0029 are tagged as facing south-west, but face north-east like the rest.
    assert all(30 < view.pose.yaw_deg % 360 < 60 for view in site.views)
    first = LocalFrame(-91.994560, 46.842607)
    left_m, middle_m, right_m = first.to_xy(
        locate(tmp_path, [Pixel("DJI_0018.JPG", None, x, 1125) for x in (0, 2000, 4000)])
    )
    assert np.hypot(*middle_m) < 3
    assert 50 < np.hypot(*(right_m - left_m)) < 72  # 69 m at take-off level, less over trees
