import os
import socket
from contextlib import suppress
from dataclasses import replace

import pytest
from pymavlink.dialects.v10 import common as mavlink1
from pymavlink.dialects.v20 import common as mavlink2

from cocoascout.core.errors import UserError
from cocoascout.core.frames import Fix
from cocoascout.missions.telemetry.mavlink import read_tlog
from cocoascout.stream import telemetry_link
from cocoascout.stream.addresses import MavlinkAddress
from cocoascout.stream.clock import now_s
from cocoascout.stream.simulated_aircraft import free_udp_port, packets
from cocoascout.stream.telemetry_link import TelemetryLink, check_port
from tests.stream.rig import running, wait_for

HERE = Fix(-5.52, 6.13, 50.0, 260.0, 90.0, 0.0, 0.0)
AIRCRAFT = packets(mavlink2.MAVLink(None, 1, 1), HERE)


def link_to(address, recorder):
    return TelemetryLink(MavlinkAddress.parse(address), recorder)


def position_after(send, link):
    """Send until the link has a position that is newer than this call."""
    since_s = now_s()

    def attempt():
        send()
        return now_s() - link.age_s > since_s and link.fix_near(now_s())

    fix = wait_for(attempt, "for a position")
    return fix.lon, fix.lat, fix.height_above_takeoff_m, fix.yaw_deg


def is_here(found):
    return found == pytest.approx((HERE.lon, HERE.lat, 50, 90), abs=1e-5)


@pytest.fixture
def radio():
    with socket.socket(type=socket.SOCK_DGRAM) as radio:
        radio.bind(("127.0.0.1", 0))
        radio.settimeout(60)
        yield radio


def test_it_follows_the_aircraft_among_ground_stations_and_noise_and_records_it(recorder, radio):
    station = mavlink2.MAVLink(None, 255, 190)
    chatter = station.heartbeat_encode(mavlink2.MAV_TYPE_GCS, mavlink2.MAV_AUTOPILOT_INVALID, 0, 0, 0).pack(station)
    chatter += station.global_position_int_encode(0, 70000000, -40000000, 0, 0, 0, 0, 0, 0).pack(station)
    datagram, port = chatter + b"\x01\x02noise" + packets(mavlink1.MAVLink(None, 7, 1), HERE), free_udp_port()
    link = link_to(f"udpin:127.0.0.1:{port}", recorder)
    assert "No telemetry" in str(link.problem)
    with running(link.run):
        assert is_here(position_after(lambda: radio.sendto(datagram, ("127.0.0.1", port)), link))
    assert link.fix_near(now_s() + 2) is None
    recorder.flush()
    track = read_tlog(next(recorder.folder.glob("*.tlog")).read_bytes())
    assert (track.fix_at(track.end_s).lat, track.dropped) == (HERE.lat, 0)


def test_all_that_it_sends_is_a_request_for_rates(recorder, radio):
    link, parser, sent = link_to(f"udpout:127.0.0.1:{radio.getsockname()[1]}", recorder), mavlink2.MAVLink(None), []
    with running(link.run):
        data, peer = radio.recvfrom(999)
        assert is_here(position_after(lambda: radio.sendto(AIRCRAFT, peer), link))
    radio.setblocking(False)
    with suppress(BlockingIOError, ConnectionError):
        while True:
            sent += parser.parse_buffer(data)
            data = radio.recv(999)
    assert {(message.get_type(), message.get_srcSystem()) for message in sent} == {("REQUEST_DATA_STREAM", 252)}


def test_a_gps_glitch_is_forgotten(recorder, monkeypatch):
    monkeypatch.setattr(telemetry_link, "ASK_EVERY_S", 0.1)
    link, sender, start_s = (
        link_to(f"udpin:127.0.0.1:{free_udp_port()}", recorder),
        mavlink2.MAVLink(None, 1, 1),
        now_s(),
    )
    for tick in range(-30, 0):
        for message in sender.parse_buffer(packets(sender, replace(HERE, lat=6.14) if tick == -10 else HERE)):
            link.hear(message, start_s + tick / 5)
    with running(link.run):
        wait_for(lambda: link.fixes_at([start_s - 2])[0].lat == pytest.approx(HERE.lat))


def test_tcp_reconnects(recorder):
    with socket.create_server(("127.0.0.1", 0)) as autopilot:
        autopilot.settimeout(60)
        link = link_to(f"tcp:127.0.0.1:{autopilot.getsockname()[1]}", recorder)
        with running(link.run):
            for _ in range(2):
                with autopilot.accept()[0] as connection:
                    assert is_here(position_after(lambda: connection.sendall(AIRCRAFT), link))


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="Windows has no pseudo-terminal to stand in for a radio")
def test_serial(recorder):
    ours, theirs = os.openpty()
    link = link_to(f"{os.ttyname(theirs)},57600", recorder)
    with running(link.run):
        assert is_here(position_after(lambda: os.write(ours, AIRCRAFT), link))
    os.close(ours)
    os.close(theirs)


def test_telemetry_from_mavsdk(recorder, radio):
    from mavsdk import ComponentType, Configuration, Mavsdk
    from mavsdk.plugins.telemetry_server import Heading, Position, TelemetryServer, VelocityNed

    port = free_udp_port()
    link = link_to(f"udpin:127.0.0.1:{port}", recorder)
    with running(link.run), Mavsdk(Configuration.create_with_component_type(ComponentType.AUTOPILOT)) as autopilot:
        # Its bytes go out through our socket, since its own would be bound to every interface.
        autopilot.add_any_connection("raw://")
        autopilot.subscribe_raw_bytes_to_be_sent(lambda data: radio.sendto(data, ("127.0.0.1", port)))
        telemetry = TelemetryServer(autopilot.server_component())
        state = Position(HERE.lat, HERE.lon, 260, 50), VelocityNed(), Heading(90)
        assert is_here(position_after(lambda: telemetry.publish_position(*state), link))


def test_a_port_that_a_ground_station_holds_is_refused_with_the_remedy(radio):
    with pytest.raises(UserError, match="forward its telemetry"):
        check_port(MavlinkAddress("udpin", *radio.getsockname()))
