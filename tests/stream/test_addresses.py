import pytest

from cocoascout.core.errors import UserError
from cocoascout.stream.addresses import MavlinkAddress, VideoAddress


@pytest.mark.parametrize(
    ("typed", "location", "shown"),
    [
        ("rtsp://cam:554/a", "rtsp://cam:554/a", "rtsp://cam:554"),
        (" RTSP://me:hunter2@cam/a\n", "rtsp://me:hunter2@cam/a", "rtsp://cam"),
        ("rtsp://me:hunter2@x/#é @cam/a", "rtsp://me:hunter2%40x%2F%23%C3%A9%20@cam/a", "rtsp://cam"),
        ("rtsp://me:12/hunter2@cam/a", "rtsp://me:12%2Fhunter2@cam/a", "rtsp://cam"),
        ("rtsp://me:hunter2%40@[::1]:8554/a", "rtsp://me:hunter2%40@[::1]:8554/a", "rtsp://[::1]:8554"),
        ("rtsp://cam/user=me&password=hunter2", "rtsp://cam/user=me&password=hunter2", "rtsp://cam"),
        ("rtmp://cam:1935/a?pass=x@hunter2", "rtmp://cam:1935/a?pass=x@hunter2", "rtmp://cam:1935"),
    ],
)
def test_a_password_is_passed_on_but_never_shown(typed, location, shown):
    address = VideoAddress.parse(typed)
    assert (address.location, address.shown) == (location, shown)
    assert "hunter2" not in repr(address)


@pytest.mark.parametrize(
    "typed",
    ["", "rtps://me:hunter2@cam/a", "me:hunter2@cam/a", "rtsp://me:hunter2?@cam/a", "rtsp://cam:99999", "hunter2" * 99],
)
def test_another_kind_of_video_address_is_refused_without_being_repeated(typed):
    with pytest.raises(UserError, match="neither a file nor") as refusal:
        VideoAddress.parse(typed)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("typed", "understood"),
    [
        ("udpin:127.0.0.1:14550", "udpin:127.0.0.1:14550"),
        ("udp:localhost:14550 ", "udpin:localhost:14550"),
        ("udpout://127.0.0.1:14555", "udpout:127.0.0.1:14555"),
        ("tcpout://127.0.0.1:5760", "tcp:127.0.0.1:5760"),
        ("com3", "com3,57600"),
        ("serial:///dev/ttyUSB0:115200", "/dev/ttyUSB0,115200"),
    ],
)
def test_telemetry_addresses_as_ground_stations_write_them(typed, understood):
    assert str(MavlinkAddress.parse(typed)) == understood


@pytest.mark.parametrize("typed", ["copter.elf", "tools/bin/copter", "/dev/../x.elf", "udpin:127.0.0.1:0", "14550"])
def test_paths_that_pymavlink_would_run_are_refused(typed):
    with pytest.raises(UserError, match="not understood"):
        MavlinkAddress.parse(typed)
