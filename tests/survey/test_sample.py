from dataclasses import replace

from cocoascout.core.camera import Camera
from cocoascout.core.frames import Fix, Frame
from cocoascout.survey.sample import sample, split_sites

CAMERA = Camera.from_35mm(1920, 1080, 24)


def frame(north_m, time_s=None, file="clip.mp4", height_m=50.0, pitch_deg=None, lon=-5.0):
    fix = Fix(lon, 6 + north_m / 111_195, height_m, pitch_deg=pitch_deg)
    return Frame(f"{file}{time_s}", file, time_s, None, CAMERA, fix)


def test_take_off_and_hovering_add_no_frames():
    climb = [frame(0, t, height_m=t) for t in range(50)]
    hover = [frame(0.3 * (t % 2), 50 + t) for t in range(200)]
    strip = [frame(5 * t, 250 + t) for t in range(20)]
    spots = sample(climb + hover + strip).spots
    assert len(spots) == len(sample(strip).spots) == 10
    assert spots[0][0].fix.height_above_takeoff_m >= 45


def test_a_camera_aimed_at_the_horizon_is_listed():
    sampled = sample([frame(0, file="ahead.jpg", pitch_deg=80), frame(10, file="down.jpg", pitch_deg=0)])
    assert [spot[0].file for spot in sampled.spots] == ["down.jpg"]
    assert [(skip.file, str(skip.reason)) for skip in sampled.skipped] == [
        ("ahead.jpg", "The camera was not pointing down.")
    ]


def photo(north_m, name, *, yaw_deg=0.0, pitch_deg=0.0, camera=CAMERA):
    plain = frame(north_m, file=f"{north_m}-{name}")
    return replace(plain, camera=camera, fix=replace(plain.fix, yaw_deg=yaw_deg, pitch_deg=pitch_deg))


def test_of_the_photos_at_each_stop_the_vertical_wide_one_is_judged():
    zoom = Camera.from_35mm(1920, 1080, 160)
    stops = [[photo(m, "slant", pitch_deg=35), photo(m, "zoom", camera=zoom), photo(m, "down")] for m in (0, 15, 30)]
    sampled = sample([*(frame for stop in stops for frame in stop), photo(60, "zoom", camera=zoom)])
    assert [spot[0].file for spot in sampled.spots] == ["0-down", "15-down", "30-down", "60-zoom"]
    assert [skip.file for skip in sampled.skipped] == ["0-zoom", "15-zoom", "30-zoom"]


def test_slanted_photos_in_different_directions_from_one_stop_are_all_kept():
    turns = [photo(0, yaw_deg, yaw_deg=yaw_deg, pitch_deg=30) for yaw_deg in (0, 2, 90, 180)]
    assert [spot[0].file for spot in sample(turns).spots] == ["0-0", "0-90", "0-180"]


def test_batteries_over_one_farm_are_one_site_and_other_farms_their_own():
    first, far, again = (
        [frame(20 * i + start_m, lon=0.0001 * (-1) ** i) for i in range(30)] for start_m in (0, 3000, 9)
    )
    sites = split_sites(first + far + again)
    assert [frames for _, frames in sites] == [first + again, far]
