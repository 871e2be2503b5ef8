import pytest

from cocoascout.core.errors import UserError
from cocoascout.stream.addresses import MavlinkAddress, VideoAddress, without_password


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


def test_a_push_is_received_on_one_address_with_a_key():
    new, other = (VideoAddress.to_listen_on(" 192.0.2.7 ") for _ in range(2))
    assert (new.location, new.port) == (f"rtmp://192.0.2.7/live/{new.key}", 1935) and new.key != other.key
    own = VideoAddress.to_listen_on("rtmp://192.0.2.7:1940/live/livekey1234", key="kept-key-12")
    assert (own.key, own.shown) == ("livekey1234", "rtmp://192.0.2.7:1940")
    assert VideoAddress.to_listen_on("192.0.2.7/live/", key="kept-key-12").key == "kept-key-12"
    for typed in ("0.0.0.0", "[::]", "0", "laptop", "rtsp://192.0.2.7", "192.0.2.7:0", "192.0.2.7/live/short"):
        with pytest.raises(UserError):
            VideoAddress.to_listen_on(typed)


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("rtsp://cam:554/a", "rtsp://cam:554/a"),
        ("rtsp://me:hunter2@x/#@cam:554/a", "rtsp://me@cam:554/a"),
        ("rtsp://me@cam/a", "rtsp://me@cam/a"),
        ("rtsp://cam/user=me&password=hunter2&x=1", "rtsp://cam/user=me&password=&x=1"),
        ("rtmp://cam:1935/a?pass=x@hunter2", "rtmp://cam:1935/a?pass="),
    ],
)
def test_an_address_is_remembered_without_its_password(typed, kept):
    assert without_password(typed) == kept
