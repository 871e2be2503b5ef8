import json
import zipfile
from dataclasses import replace
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from pymavlink import mavwp
from pymavlink.dialects.v20 import common as mavlink

from cocoascout.core.errors import UserError
from cocoascout.core.geo import LocalFrame
from cocoascout.missions.plans.aircraft import AIRCRAFT, USUAL, aircraft_with, find_aircraft
from cocoascout.missions.plans.formats import format_of, write_sorties
from cocoascout.missions.plans.pattern import PlanOptions, choose_pattern
from cocoascout.missions.plans.sorties import plan_sorties

FRAME = LocalFrame(-0.0004, 6.2)  # astride the prime meridian
HORSESHOE = shapely.box(-200, -150, 200, 150) - shapely.box(-120, -70, 120, 150)
TWO_PARTS = shapely.MultiPolygon([shapely.box(-150, 0, -60, 70), shapely.Polygon([(60, 0), (240, 150), (90, 130)])])
NAMESPACES = {"": "http://www.opengis.net/kml/2.2", "w": "http://www.dji.com/wpmz/1.0.2"}


def plan(ground_m, out, aircraft=USUAL, **options):
    options = PlanOptions(**options)
    pattern = choose_pattern(aircraft, options, 0.1, 0.2)
    ground = [shapely.transform(ground_m, FRAME.to_lonlat)]
    sorties = plan_sorties(ground, 10, pattern, options, waypoint_per_photo=format_of(out).waypoint_per_photo)
    return write_sorties(sorties, pattern, out), sorties


def read_with_pymavlink(path):
    loader = mavwp.MAVWPLoader()
    loader.load(str(path))
    return [(item.command, item.frame, item.param1, item.y, item.x, item.z) for item in loader.wpoints[1:]]


def read_with_mavsdk(path):
    from mavsdk import ComponentType, Configuration, Mavsdk
    from mavsdk.plugins.mission_raw import MissionRaw

    with Mavsdk(Configuration.create_with_component_type(ComponentType.GROUND_STATION)) as station:
        station.add_any_connection("raw://")
        autopilot = mavlink.MAVLink(None, 1, 1)
        station.pass_received_raw_bytes(autopilot.heartbeat_encode(2, 12, 0, 0, 3).pack(autopilot))
        items = MissionRaw(station.first_autopilot(10)).import_qgroundcontrol_mission(str(path)).mission_items
    return [(item.command, item.frame, item.param1, item.y / 1e7, item.x / 1e7, item.z) for item in items]


def fly(items):
    """East, north, height and heading of each photo that an autopilot would take."""
    here, every_m = None, 0
    for command, frame, first, lon, lat, height_m in items:
        if command == mavlink.MAV_CMD_DO_SET_CAM_TRIGG_DIST:
            every_m = first
        elif command == mavlink.MAV_CMD_NAV_WAYPOINT:
            assert frame in (mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT, mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT)
            there = complex(*FRAME.to_xy((lon, lat)))
            if every_m:
                heading = (there - here) / abs(there - here)
                for flown_m in np.arange(0, abs(there - here) + 0.1, every_m):
                    yield here + flown_m * heading, height_m, heading
            here = there
    assert every_m == 0


def assert_covered(ground_m, photos, front, side):
    """Worked out afresh for 4032 by 3024 pixels at 24 mm: the picture is 1.442 by 1.082 times the clearance."""
    points = shapely.points(np.random.default_rng(0).uniform(-600, 600, (60_000, 2)))
    xy_m = shapely.get_coordinates([*points[shapely.contains(ground_m, points)], ground_m.segmentize(5)])
    places, heights_m, headings = map(np.array, zip(*photos))
    offsets = (xy_m @ (1, 1j) - places[:, None]) / headings[:, None] / (heights_m[:, None] - 6)
    along, across = abs(offsets.real) / 1.082, abs(offsets.imag) / 1.442
    # Each point is in the share of some photo that its neighbours leave it, which is what overlap means.
    assert ((along < (1 - front) / 2 + 0.002) & (across < (1 - side) / 2 + 0.002)).any(0).all()
    assert ((along < 0.5) & (across < 0.5)).sum(0).min() >= 3


@pytest.mark.parametrize("ground_m", [HORSESHOE, TWO_PARTS], ids=["concave", "multi-part"])
@pytest.mark.parametrize(("file", "read"), [("a.waypoints", read_with_pymavlink), ("a.plan", read_with_mavsdk)])
def test_a_mission_read_back_covers_the_plot_at_the_stated_overlap(ground_m, file, read, tmp_path):
    paths, sorties = plan(ground_m, tmp_path / file)
    missions = [read(path) for path in paths]
    photos = [photo for items in missions for photo in fly(items)]
    assert_covered(ground_m, photos, 0.8, 0.7)
    assert len(photos) == sum(len(strip) for sortie in sorties for strip in sortie.strips_lonlat)
    assert max(ground_m.distance(shapely.Point(place.real, place.imag)) for place, _, _ in photos) < 50
    for items in missions:
        assert [item[0] for item in (*items[:3], items[-1])] == [22, 178, 205, 20]
        assert items[2][2] == -90
        strip_starts = [n for n, item in enumerate(items) if item[0] == 206 and item[2] > 0]
        assert {(items[n - 2][0], items[n - 1][0]) for n in strip_starts} == {(16, 178)}


@pytest.mark.parametrize("seed", range(6))
def test_random_shapes_are_covered_and_every_flight_fits_its_battery(seed, tmp_path):
    random = np.random.default_rng(seed)
    lines = shapely.linestrings(random.uniform(-300, 300, (3, 3, 2)))
    ground_m = shapely.union_all(shapely.buffer(lines, random.uniform(1, 40, 3)))
    front, side = random.integers(70, 86), random.integers(50, 80)
    options = {"front_overlap_pct": front, "side_overlap_pct": side, "height_above_takeoff_m": 60 + 10 * seed}
    paths, _ = plan(ground_m, tmp_path / "a.waypoints", battery_min=7, takeoff_lonlat=(0, 6.2), **options)
    missions = [read_with_pymavlink(path) for path in paths]
    assert len(missions) > 1
    assert_covered(ground_m, [photo for items in missions for photo in fly(items)], front / 100, side / 100)
    for path, items in zip(paths, missions):
        track_m = FRAME.to_xy([item[3:5] for item in [*items, items[0]] if item[0] in (16, 22)])
        speed_m_s = float(path.read_text().splitlines()[3].split("\t")[5])
        assert shapely.LineString(track_m).length / speed_m_s < 6 * 60


def test_plots_out_of_sight_of_each_other_are_separate_flights(tmp_path):
    paths, sorties = plan(shapely.box(0, 0, 50, 50) | shapely.box(3000, 0, 3050, 50), tmp_path / "a.plan")
    assert [path.name for path in paths] == ["a.plan", "a-2-of-2.plan"]
    assert max(sortie.duration_s for sortie in sorties) < 300


def test_the_plan_file_has_the_keys_of_one_that_qgroundcontrol_wrote(shared_data, tmp_path):
    theirs = json.loads((shared_data / "plans" / "survey.plan").read_text())
    ours = json.loads(plan(TWO_PARTS, tmp_path / "a.plan")[0][0].read_text())
    assert (ours.keys(), ours["mission"].keys()) == (theirs.keys(), theirs["mission"].keys())
    assert all(item.keys() >= theirs["mission"]["items"][0].keys() for item in ours["mission"]["items"])


CONFIG = "flyToWaylineMode finishAction exitOnRCLost executeRCLostAction takeOffSecurityHeight globalTransitionalSpeed"
REQUIRED_BY_DJI = {
    "w:missionConfig": f"{CONFIG} globalRTHHeight droneInfo payloadInfo",
    "w:droneInfo": "droneEnumValue droneSubEnumValue",
    "w:payloadInfo": "payloadEnumValue payloadPositionIndex",
    "w:waypointHeadingParam": "waypointHeadingMode waypointHeadingPathMode",
    "w:waypointTurnParam": "waypointTurnMode waypointTurnDampingDist",
    "w:actionGroup": "actionGroupId actionGroupStartIndex actionGroupEndIndex actionGroupMode actionTrigger action",
    "w:action": "actionId actionActuatorFunc actionActuatorFuncParam",
    "w:action[w:actionActuatorFunc='takePhoto']/w:actionActuatorFuncParam": (
        "payloadPositionIndex fileSuffix useGlobalPayloadLensIndex"
    ),
    "w:action[w:actionActuatorFunc='gimbalRotate']/w:actionActuatorFuncParam": (
        "payloadPositionIndex gimbalHeadingYawBase gimbalRotateMode gimbalPitchRotateEnable gimbalPitchRotateAngle "
        "gimbalRollRotateEnable gimbalRollRotateAngle gimbalYawRotateEnable gimbalYawRotateAngle "
        "gimbalRotateTimeEnable gimbalRotateTime"
    ),
}
REQUIRED_BY_FILE = {
    "wpmz/template.kml": {
        "Folder": "templateType templateId autoFlightSpeed globalWaypointTurnMode gimbalPitchMode globalHeight",
        "w:waylineCoordinateSysParam": "coordinateMode heightMode",
        "Placemark": "index useGlobalHeight useGlobalSpeed useGlobalHeadingParam useGlobalTurnParam gimbalPitchAngle",
    },
    "wpmz/waylines.wpml": {
        "Folder": "templateId waylineId autoFlightSpeed executeHeightMode",
        "Placemark": "index executeHeight waypointSpeed waypointHeadingParam waypointTurnParam useStraightLine",
    },
}


@pytest.mark.parametrize("name", REQUIRED_BY_FILE)
def test_wpml_has_what_djis_definition_requires(name, tmp_path):
    with zipfile.ZipFile(plan(TWO_PARTS, tmp_path / "a.kmz", AIRCRAFT["mavic-3e"])[0][0]) as archive:
        root = ElementTree.fromstring(archive.read(name))
    for path, children in (REQUIRED_BY_DJI | REQUIRED_BY_FILE[name]).items():
        parents = root.findall(f".//{path}", NAMESPACES)
        assert parents, path
        assert [c for p in parents for c in children.split() if p.find(f"w:{c}", NAMESPACES) is None] == []

    def texts(tag):
        return [element.text for element in root.iterfind(f".//w:{tag}", NAMESPACES)]

    assert texts("index") == texts("actionGroupId") == [str(n) for n in range(len(texts("index")))]
    assert texts("heightMode") + texts("executeHeightMode") == ["relativeToStartPoint"]
    assert (texts("droneEnumValue"), set(texts("gimbalPitchRotateAngle"))) == (["77"], {"-90"})
    assert min(map(float, texts("takeOffSecurityHeight") + texts("globalRTHHeight"))) >= 60


def test_wpml_photos_cover_the_plot_in_files_that_a_controller_can_hold(tmp_path):
    photos = []
    paths, _ = plan(HORSESHOE, tmp_path / "a.kmz", height_above_takeoff_m=60, battery_min=60)
    for path in paths:
        with zipfile.ZipFile(path) as archive:
            marks = ElementTree.fromstring(archive.read("wpmz/waylines.wpml")).findall(".//Placemark", NAMESPACES)
        assert len(marks) < 100
        assert all(mark.find(".//w:action[w:actionActuatorFunc='takePhoto']", NAMESPACES) is not None for mark in marks)
        places = FRAME.to_xy([mark.findtext("Point/coordinates", "", NAMESPACES).split(",") for mark in marks]) @ (
            1,
            1j,
        )
        legs = [(a, b) for a, b in pairwise(places) if abs(abs(b - a) - 11.68) < 0.02]
        photos += [(end, 60, (b - a) / abs(b - a)) for a, b in legs for end in (a, b)]
    assert len(paths) > 1
    assert_covered(HORSESHOE, list({photo[0]: photo for photo in photos}.values()), 0.8, 0.7)


def documents(path):
    with zipfile.ZipFile(path) as archive:
        return [ElementTree.fromstring(archive.read(name)) for name in REQUIRED_BY_FILE]


def values(root, tag):
    return {element.text for element in root.iterfind(f".//w:{tag}", NAMESPACES)}


def children(root, path):
    return {" ".join(c.tag.rpartition("}")[2] for c in parent) for parent in root.iterfind(f".//{path}", NAMESPACES)}


@pytest.mark.parametrize("name", ["mini-4-pro", "DJI Mini 5 Pro", "air-3", "Air 3S", "mavic-3", "4000x3000@24"])
def test_a_consumer_aircraft_gets_dji_flys_dialect(name, tmp_path):
    template, waylines = documents(plan(TWO_PARTS, tmp_path / "a.kmz", find_aircraft(name))[0][0])
    assert children(template, "Document") == {"author createTime updateTime missionConfig"}
    for root in (template, waylines):
        assert (values(root, "droneEnumValue"), values(root, "payloadInfo")) == ({"68"}, set())
    assert values(waylines, "waypointTurnMode") == {"toPointAndStopWithDiscontinuityCurvature"}
    assert values(waylines, "waypointTurnDampingDist") == values(waylines, "waypointHeadingAngleEnable") == {"0"}
    assert values(waylines, "waypointPoiPoint") == {"0.000000,0.000000,0.000000"}
    assert values(waylines, "gimbalHeadingYawBase") == {"aircraft"}
    assert values(waylines, "waypointGimbalPitchAngle") == values(waylines, "gimbalPitchRotateAngle") == {"-90"}
    photo = "w:action[w:actionActuatorFunc='takePhoto']/w:actionActuatorFuncParam"
    assert children(waylines, photo) == {"payloadPositionIndex"}
    assert len(values(waylines, "actionGroupId")) == len(waylines.findall(".//w:actionGroup", NAMESPACES))


@pytest.mark.parametrize(
    ("exif_model", "numbers", "lens"),
    [
        ("M3E", ("77", "0", "66"), set()),
        ("M3T", ("77", "1", "67"), set()),
        ("M3M", ("77", "2", "68"), set()),
        ("M30", ("67", "0", "52"), {"wide"}),
        ("M30T", ("67", "1", "53"), {"wide"}),
    ],
)
def test_an_enterprise_aircraft_is_known_by_its_photos_and_named_as_dji_numbers_it(exif_model, numbers, lens, tmp_path):
    aircraft = aircraft_with(replace(USUAL.camera, model=exif_model))
    for root in documents(plan(TWO_PARTS, tmp_path / "a.kmz", aircraft)[0][0]):
        found = [values(root, tag) for tag in ("droneEnumValue", "droneSubEnumValue", "payloadEnumValue")]
        assert (found, values(root, "payloadLensIndex")) == ([{number} for number in numbers], lens)


def test_stopping_at_each_photo_is_timed(tmp_path):
    (passing,), (stopping,) = (plan(shapely.box(0, 0, 100, 100), tmp_path / name)[1] for name in ("a.plan", "a.kmz"))
    photos = sum(map(len, stopping.strips_lonlat))
    # From 8 m/s at 2 m/s², braking and starting again lose 4 s, and the photo takes 1 s.
    assert stopping.duration_s - passing.duration_s == pytest.approx(5 * photos)


@pytest.mark.parametrize(("camera", "needed_s"), [("mini-4-pro", 2), ("8064x6048@24", 5), ("M3T 8000x6000@24", 5)])
def test_the_camera_gets_its_time_between_photos_with_a_margin(camera, needed_s):
    pattern = choose_pattern(find_aircraft(camera), PlanOptions(height_above_takeoff_m=60), 0.1, 0.2)
    assert 1.2 * needed_s < pattern.photo_spacing_m / pattern.speed_m_s < 1.35 * needed_s
    assert bool(pattern.aircraft.enterprise) == camera.startswith("M3T")


def test_the_time_holds_wherever_on_the_farm_the_highest_ground_is(tmp_path):
    farm_m = shapely.box(0, 0, 380, 240)
    _, sorties = plan(farm_m, tmp_path / "a.plan", height_above_takeoff_m=60, battery_min=12)
    assert len(sorties) > 1
    for sortie in sorties:
        photos_m = FRAME.to_xy(np.concatenate(sortie.strips_lonlat))
        longest_m = max(shapely.LineString([at, *photos_m, at]).length for at in farm_m.exterior.coords)
        turns_s, up_and_down_s = 10 * (len(sortie.strips_lonlat) + 2), 60 / 2.5 + 60 / 1.5
        assert longest_m / 4.6 + turns_s + up_and_down_s <= sortie.duration_s + 0.01 <= 12 * 60


def test_height_follows_the_camera_and_the_model_within_safe_limits():
    video = find_aircraft("1920 x 1080 @ 24")  # focal length 1,331 px
    heights_m = [choose_pattern(video, PlanOptions(), want, 0.2).height_above_takeoff_m for want in (0.01, 0.06, 0.15)]
    assert heights_m == [60, 85, 100]
    with pytest.raises(UserError, match=r"the model needs 3\.0"):
        choose_pattern(video, PlanOptions(), 0.02, 0.03)


@pytest.mark.parametrize("height_m", [40, 121])
def test_an_unsafe_height_needs_its_own_option_and_a_low_flight_is_slower(height_m):
    with pytest.raises(UserError, match="--allow-unsafe-height"):
        PlanOptions(height_above_takeoff_m=height_m)
    pattern = choose_pattern(USUAL, PlanOptions(height_above_takeoff_m=height_m, allow_unsafe_height=True), 0.1, 0.2)
    assert pattern.speed_m_s == (2.9 if height_m == 40 else 8)


@pytest.mark.parametrize(
    ("ground_m", "options", "cause"),
    [
        (shapely.box(0, 0, 20_000, 20_000), {}, "fewer plots"),
        (shapely.box(0, 0, 50, 50) | shapely.box(0, 2e6, 50, 2e6 + 50), {}, "swapped"),
        (TWO_PARTS, {"takeoff_lonlat": (6.2, 0)}, "latitude,longitude"),
        (TWO_PARTS, {"takeoff_lonlat": (0.012, 6.2), "battery_min": 5}, "not enough"),
        (TWO_PARTS, {"front_overlap_pct": 0.8}, "from 50 to 95"),
        (TWO_PARTS, {"height_above_takeoff_m": float("nan")}, "in metres"),
    ],
)
def test_what_cannot_be_flown_is_refused_and_nothing_is_written(ground_m, options, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        plan(ground_m, tmp_path / "a.plan", **options)
    assert not list(tmp_path.iterdir())
