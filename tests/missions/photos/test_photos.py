import random

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS
from PIL.TiffImagePlugin import IFDRational

from cocoascout.core.camera import rotation
from cocoascout.core.i18n import Message
from cocoascout.missions.card import picture_at, read_card
from tests.missions.makers import LAT, LON, attributes, foliage, gps, jpeg_of, mangled, read, reasons, write_photo, xmp

PIX4D, SENSEFLY = "http://pix4d.com/camera/1.0/", "http://ns.sensefly.com/sensefly/1.0/"


@pytest.fixture
def frame_of(tmp_path):
    def write_and_read(rgb=None, name="photo.jpg", **details):
        (frame,) = read(write_photo(tmp_path / name, rgb, **{"position": gps()} | details)).frames
        return frame

    return write_and_read


def angles(fix):
    return fix.yaw_deg, fix.pitch_deg, fix.roll_deg


def gimbal(yaw, pitch, roll, **more):
    return attributes(GimbalYawDegree=yaw, GimbalPitchDegree=pitch, GimbalRollDegree=roll, **more)


def test_three_zeros_from_a_gimbal_are_unknown_and_the_aircraft_gives_the_heading(frame_of):
    assert angles(frame_of(packet=gimbal("+0.00", "+0.00", "+0.00", FlightYawDegree="-71.5")).fix) == (
        -71.5,
        None,
        None,
    )


def test_a_roll_of_180_with_the_yaw_reversed_is_the_same_rotation(frame_of):
    plain, rolled = (frame_of(packet=packet).fix for packet in (gimbal(30, -90, 0), gimbal(-150, -90, 180)))
    assert angles(plain) == pytest.approx((30, 0, 0), abs=1e-6)
    assert rotation(angles(rolled)) == pytest.approx(rotation(angles(plain)), abs=1e-9)


@pytest.mark.parametrize(
    "packet",
    [
        gimbal("+20.0", "-80.0", "+0.0"),
        attributes(PIX4D, Yaw=20, Pitch=10, Roll=0),
        xmp("><x:Heading>20</x:Heading><x:PitchAngle> 10.0 </x:PitchAngle><x:RollAngle>0</x:RollAngle>", SENSEFLY),
        attributes("http://www.parrot.com/drone-parrot/1.0/", CameraYawDegree=20, CameraPitchDegree=-80),
    ],
)
def test_each_dialect_means_its_own_straight_down(frame_of, packet):
    assert angles(frame_of(packet=packet).fix) == pytest.approx((20, 10, 0), abs=1e-6)


@pytest.mark.parametrize("pitch", [0, 15])
def test_a_gimbal_at_or_above_the_horizon_keeps_its_heading(frame_of, pitch):
    assert angles(frame_of(packet=gimbal(-162.8, pitch, 0)).fix) == pytest.approx((-162.8, 90, 0), abs=0.02)


@pytest.mark.parametrize(
    "packet",
    [
        xmp("x:GpsLatitude='+6.9812' x:GpsLongtitude='-5.7443'>"),
        xmp("><x:GpsLatitude>6.9812</x:GpsLatitude><x:GpsLongitude>-5.7443</x:GpsLongitude>") + b"\0\0",
        attributes("http://ns.adobe.com/exif/1.0/", GPSLatitude="6,58.872N", GPSLongitude="5,44.658W"),
    ],
)
def test_the_position_may_be_only_in_xmp(frame_of, packet):
    fix = frame_of(position=gps(0, 0), packet=packet).fix
    assert (fix.lon, fix.lat) == pytest.approx((LON, LAT))


def test_a_tiff_is_read_as_stored(tmp_path):
    tags = {700: attributes(GpsLatitude=LAT, GpsLongitude=LON, RelativeAltitude="+41.5"), 274: 6}
    Image.fromarray(foliage()).save(tmp_path / "a.tif", tiffinfo=tags)
    (frame,) = read(tmp_path).frames
    assert (frame.fix.lon, frame.fix.height_above_takeoff_m, frame.camera.width_px) == (LON, 41.5, 160)
    assert np.array_equal(picture_at(tmp_path, "a.tif", None, 160), foliage())


def test_exif_rotation_is_not_applied(tmp_path, frame_of):
    assert frame_of(orientation=6).camera.width_px == 160
    assert picture_at(tmp_path, "photo.jpg", None, 160) == pytest.approx(foliage(), abs=12)


@pytest.mark.parametrize(
    ("tags", "focal_in_widths"),
    [
        ({"ExifImageWidth": 4000}, 24 / 34.616),
        ({"DigitalZoomRatio": 2}, 48 / 34.616),
        ({"DigitalZoomRatio": 2, "make": "Apple"}, 24 / 34.616),
        ({"DigitalZoomRatio": IFDRational(0, 0)}, 24 / 34.616),
        ({"packet": attributes(CalibratedFocalLength=3666.7, CalibratedOpticalCenterX=2736)}, 3666.7 / 5472),
        ({"FocalLength": 4.3, "FocalPlaneXResolution": 16393.4}, 24 / 34.616),
        (
            {"FocalLengthIn35mmFilm": 0, "FocalLength": 4.3, "FocalPlaneXResolution": 16393.4, "ExifImageWidth": 4000},
            4.3 / 6.198,
        ),
    ],
)
def test_the_view_is_the_same_at_any_size_and_crop(frame_of, tags, focal_in_widths):
    for size in ((160, 120), (320, 240), (320, 180)):
        camera = frame_of(foliage(size=size), **tags).camera
        assert camera.focal_known and camera.focal_px / size[0] == pytest.approx(focal_in_widths, rel=1e-3)


def test_what_a_phone_does_not_record_is_unknown_and_assumptions_are_stated(tmp_path):
    card = read(
        write_photo(tmp_path / "a.jpg", position=gps() | {GPS.GPSAltitude: 212}, make="TECNO", FocalLengthIn35mmFilm=0)
    )
    fix = card.frames[0].fix
    assert (fix.height_above_takeoff_m, fix.altitude_m, fix.yaw_deg, fix.error_m) == (None, 212, None, 5)
    assert "24 mm" in str(card.assumptions[0])


@pytest.mark.parametrize("lon", [-5.7443, -0.3, -0.0002, 0.0, 0.9])
def test_longitudes_keep_their_sign(frame_of, lon):
    assert frame_of(position=gps(lon)).fix.lon == pytest.approx(lon, abs=1e-7)


@pytest.mark.parametrize(
    "position",
    [
        gps(0, 0),
        gps() | {GPS.GPSLongitude: (IFDRational(0, 0),) * 3},
        gps() | {GPS.GPSStatus: "V"},
        {tag: value for tag, value in gps().items() if tag != GPS.GPSLongitudeRef},
    ],
)
def test_a_missing_position_is_not_zero(tmp_path, position):
    assert "no GPS position" in reasons(read(write_photo(tmp_path / "a.jpg", position=position)))["a.jpg"]


@pytest.mark.parametrize(
    ("longitude", "reference"),
    [
        ("5.7443", "W"),
        ("+5.7443", "West"),
        ("-5.7443", "W"),
        ("-5.7443", ""),
        ("5.7443W", ""),
        ("w 5.7443", ""),
        ("5,44.658", "W"),
        ("5,44,39.48W", "W"),
        ("5 deg 44' 39.48'' W", ""),
        ("5/1 44/1 3948/100", "W"),
    ],
)
def test_west_in_xmp_is_negative_however_it_is_written(tmp_path, longitude, reference):
    tags = {"GPSLatitude": "6.9812", "GPSLatitudeRef": "N", "GPSLongitude": longitude, "GPSLongitudeRef": reference}
    (frame,) = read(write_photo(tmp_path / "a.jpg", packet=attributes("http://ns.adobe.com/exif/1.0/", **tags))).frames
    assert (frame.fix.lon, frame.fix.lat) == pytest.approx((-5.7443, 6.9812))


def test_other_bands_are_left_out_by_their_tags_or_their_pixels(tmp_path):
    Image.fromarray(foliage()[..., 1]).save(tmp_path / "green.tif")
    write_photo(tmp_path / "DJI_0001_T.JPG", foliage(1, (160, 128)), position=gps(1))
    write_photo(tmp_path / "ir.jpg", position=gps(2), packet=attributes(ImageSource="InfraredCamera"))
    write_photo(tmp_path / "nir.jpg", position=gps(3), packet=attributes(PIX4D, BandName="NIR"))
    write_photo(tmp_path / "converted.jpg", 255 - foliage(), position=gps(4))
    write_photo(tmp_path / "grey.jpg", foliage()[..., [1, 1, 1]], position=gps(5))
    with read_card(tmp_path) as card:
        told = reasons(card) | {frame.file: str(rgb) for frame, rgb in card.pictures(card.frames, lambda _: 80)}
    assert len(told) == 6 and all("not true colour" in reason for reason in told.values())


def test_a_cut_off_photo_is_noticed_despite_its_thumbnail_and_a_padded_one_is_whole(tmp_path):
    whole = write_photo(tmp_path / "a.jpg", position=gps(), MakerNote=jpeg_of(foliage(size=(16, 16)))).read_bytes()
    (tmp_path / "a.jpg").write_bytes(whole + bytes(10_000))
    (tmp_path / "cut.jpg").write_bytes(whole[:-900])
    (tmp_path / "zeroed.jpg").write_bytes(whole[:-900] + bytes(900))
    card = read(tmp_path)
    assert [frame.file for frame in card.frames] == ["a.jpg"]
    assert all("cut off" in reason for reason in reasons(card).values())


def test_data_lost_in_the_middle_is_not_painted_over(tmp_path):
    whole = write_photo(tmp_path / "a.jpg", position=gps()).read_bytes()
    (tmp_path / "a.jpg").write_bytes(whole[:-2500] + whole[-500:])
    with read_card(tmp_path) as card:
        ((_, picture),) = card.pictures(card.frames, lambda _: 160)
    assert "damaged" in str(picture)


@pytest.mark.parametrize(("asked_px", "given_px"), [(50, 100), (101, 200), (300, 300), (401, 800), (5000, 800)])
def test_a_photo_is_decoded_at_the_cheapest_size_that_is_large_enough(tmp_path, asked_px, given_px):
    write_photo(tmp_path / "a.jpg", foliage(size=(600, 800)))
    assert picture_at(tmp_path, "a.jpg", None, asked_px).shape == (given_px, given_px * 3 // 4, 3)


@pytest.mark.parametrize("side_px", [13_000, 60_000])
def test_a_huge_picture_is_refused_from_its_header(tmp_path, side_px):
    data = bytearray(jpeg_of(foliage()))
    at = data.index(b"\xff\xc0") + 5
    data[at : at + 4] = side_px.to_bytes(2) * 2
    (tmp_path / "a.jpg").write_bytes(data)
    assert "150 megapixels" in reasons(read(tmp_path))["a.jpg"]


def test_entities_and_deep_nesting_in_xmp_do_no_harm(frame_of):
    entity = b'<!DOCTYPE a [<!ENTITY e "41">]>' + attributes(RelativeAltitude="&e;")
    assert frame_of(packet=entity).fix.height_above_takeoff_m is None
    assert (
        frame_of(packet=xmp("x:RelativeAltitude='3'>" + "<a>" * 9000 + "</a>" * 9000)).fix.height_above_takeoff_m == 3
    )


def test_garbled_photos_give_a_picture_or_a_reason(tmp_path):
    chance = random.Random(1)
    for suffix in ("jpg", "png", "tif"):
        source = tmp_path / f"source.{suffix}"
        if suffix == "tif":
            Image.fromarray(foliage(size=(32, 32))).save(source, tiffinfo={700: attributes(Latitude=6, Longitude=1)})
        else:
            write_photo(source, foliage(size=(32, 32)), position=gps(), packet=gimbal(1, -90, 0), taken_s=1e9)
        for number in range(150):
            (tmp_path / f"{number}.{suffix}").write_bytes(mangled(source.read_bytes(), chance))
    with read_card(tmp_path) as card:
        assert len(card.frames) + len(card.skipped) == 453
        for frame, rgb in card.pictures(card.frames, lambda _: 999):
            assert isinstance(rgb, Message) or rgb.shape == (frame.camera.height_px, frame.camera.width_px, 3)
