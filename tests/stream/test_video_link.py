import itertools
import shutil
import socket
import threading
from urllib.parse import quote

import av
import numpy as np
import pytest

from cocoascout.core.errors import UserError
from cocoascout.missions.values import UTC_NAME, unix_s
from cocoascout.missions.videos.video_files import Decoder, index_video
from cocoascout.stream import recording, video_link, video_sources
from cocoascout.stream.addresses import VideoAddress
from cocoascout.stream.clock import StreamClock, back_off, now_s
from cocoascout.stream.simulated_aircraft import free_udp_port
from cocoascout.stream.video_link import VideoLink
from tests.stream.rig import (
    PASSWORD,
    Shuttle,
    free_tcp_port,
    media_server,
    publishing,
    pushing,
    running,
    small_flight,
    wait_for,
    write_clip,
)


def tiny(size_px=(320, 180)):
    return Shuttle(small_flight(size_px=size_px))


def link_to(address, recorder):
    return VideoLink(VideoAddress.parse(str(address)), recorder)


def wait_for_frames(link, width_px=320):
    link.newest(0)
    return wait_for(lambda: (received := link.newest(0)) and received.frame.width == width_px and received, "for video")


def replay(path, recorder):
    link = link_to(path, recorder)
    link.run(threading.Event())
    recorder.flush()
    return link


def pictures(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray() for frame in container.decode(video=0)]


def test_the_clock_follows_the_promptest_packets_and_tells_a_growing_backlog():
    clock, jitter_s = StreamClock(), np.random.default_rng(1).exponential(0.1, 300)
    for tick, extra_s in enumerate(jitter_s):
        clock.hear(tick / 30, 1000 + tick / 30 + extra_s)
    assert clock.offset_s == pytest.approx(1000, abs=0.01)
    late_s = [clock.hear(10 + tick / 30, 1010 + 1.1 * tick / 30) for tick in range(900)]
    assert late_s[-1] == pytest.approx(3, abs=0.1)


def test_retries_slow_down_but_stay_frequent():
    assert list(itertools.islice(back_off(), 6)) == [0.1, 0.2, 0.4, 0.8, 1.0, 1.0]


def test_it_waits_for_a_stream_and_returns_after_every_kind_of_break(server, recorder):
    link = link_to(server.read_url, recorder)
    with running(link.run):
        wait_for(lambda: "no stream at this path" in str(link.problem))
        with publishing(tiny(), server.publish_url, now_s()):
            wait_for_frames(link)
            server.kill()
            wait_for(lambda: "cannot be reached" in str(link.problem))
            server.start()
            wait_for_frames(link)
        wait_for(lambda: link.problem, "for the publisher's leaving to be noticed")
        with publishing(tiny((480, 270)), server.publish_url, now_s()):
            wait_for_frames(link, 480)
    recorder.flush()
    assert link.interruptions >= 2
    widths_px = [index_video(path).width_px for path in sorted(recorder.folder.glob("*.ts"))]
    assert (len(widths_px) >= 3, widths_px[0], widths_px[-1]) == (True, 320, 480)


def test_a_stream_that_changes_size_or_goes_quiet_without_hanging_up_is_opened_again(recorder):
    url, start_s = f"udp://127.0.0.1:{free_udp_port()}", now_s()
    link = link_to(url, recorder)
    with running(link.run):
        for size_px in ((320, 180), (480, 270)):
            with publishing(tiny(size_px), url, start_s):
                wait_for_frames(link, size_px[0])
        assert link.interruptions >= 1
        wait_for(lambda: "No video is arriving" in str(link.problem))
        with publishing(tiny(), url, now_s()):
            wait_for_frames(link)


def test_rtmp_as_dji_apps_push_it(server, recorder):
    url = f"rtmp://127.0.0.1:{server.rtmp_port}/drone"
    link = link_to(f"{url}?user=crew&pass={quote(PASSWORD)}", recorder)
    with publishing(tiny(), url, now_s()), running(link.run):
        wait_for(lambda: link.decoded > 5)
    recorder.flush()
    assert sum(len(pictures(path)) for path in recorder.folder.glob("*.ts")) > 5


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_rtp_over_udp_as_mavlink_cameras_send_it(recorder, codec):
    port = free_udp_port()
    link = link_to(f"udp://127.0.0.1:{port}", recorder)
    with publishing(tiny(), f"rtp://127.0.0.1:{port}", now_s(), codec=codec), running(link.run):
        wait_for(lambda: link.decoded > 5)
    recorder.flush()
    assert sum(len(pictures(path)) for path in recorder.folder.glob("*.ts")) > 5


def test_rtsp_over_udp(tmp_path, recorder):
    """The server refuses TCP, so this also shows that the link falls back by itself."""
    with (
        media_server(tmp_path, transport="udp") as server,
        publishing(tiny(), f"rtmp://127.0.0.1:{server.rtmp_port}/drone", now_s()),
    ):
        for insists in (True, False):
            link = VideoLink(VideoAddress.parse(server.read_url), recorder, udp=insists)
            with running(link.run):
                wait_for_frames(link)


def test_a_push_needs_the_key_and_outlasts_a_stranger_and_a_break(recorder):
    address = VideoAddress.to_listen_on(f"127.0.0.1:{free_tcp_port()}")
    link, place = VideoLink(address, recorder), (address.host, address.port)
    with link.listening(), running(link.run):
        with pushing(tiny(), f"{address.shown}/live/another-key"):
            wait_for(lambda: "its key is wrong" in str(link.problem))
        assert not link.decoded and address.key not in f"{link.problem} {address!r}"
        with socket.create_connection(place) as browser:
            browser.sendall(b"GET / HTTP/1.1\r\n" * 100)
        for size_px in ((320, 180), (480, 270)):
            with pushing(tiny(size_px), address.location):
                wait_for_frames(link, size_px[0])
    recorder.flush()
    assert {index_video(path).width_px for path in recorder.folder.glob("*.ts")} == {320, 480}
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(place)


def test_a_push_that_pauses_is_not_hung_up_on(recorder, monkeypatch):
    monkeypatch.setattr(video_sources, "STALL_S", 0.7)
    address = VideoAddress.to_listen_on(f"127.0.0.1:{free_tcp_port()}")
    link = VideoLink(address, recorder)
    with link.listening(), running(link.run), pushing(tiny(), address.location, pause_s=1.5):
        wait_for(lambda: link.interruptions)
        wait_for_frames(link)


def test_a_wrong_password_is_named_as_the_cause(server, recorder):
    link = link_to(server.read_url.replace(PASSWORD, "wrong"), recorder)
    with publishing(tiny(), server.publish_url, now_s()), running(link.run):
        wait_for(lambda: "refuses the user name or password" in str(link.problem))


def test_a_server_that_accepts_and_says_nothing_is_given_up_and_tried_again(recorder, monkeypatch):
    monkeypatch.setattr(video_sources, "OPEN_S", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        link = link_to(f"rtsp://127.0.0.1:{silent.getsockname()[1]}/drone", recorder)
        with running(link.run), silent.accept()[0], silent.accept()[0]:
            assert link.problem and not link.decoded


@pytest.mark.parametrize(("name", "codec"), [("clip.mp4", "libx264"), ("clip.mkv", "libx265"), ("clip.mkv", "mpeg4")])
def test_the_recording_holds_the_very_same_pictures_and_is_named_by_capture_time(tmp_path, recorder, name, codec):
    clip = write_clip(tiny(), tmp_path / name, 1, codec=codec, **{"x265-params": "log-level=0"})
    before_s = now_s()
    replay(clip, recorder)
    (recorded,) = recorder.folder.iterdir()
    assert np.array_equal(pictures(recorded), pictures(clip))
    assert before_s - 1 < unix_s(recorded.stem, UTC_NAME) + recorder.delay_s < now_s()
    named_s = unix_s(recorded.stem, UTC_NAME)
    recorder.segments[0].delay_s += 0.7
    recorder.flush()
    assert [unix_s(path.stem, UTC_NAME) for path in recorder.folder.iterdir()] == [
        pytest.approx(named_s - 0.7, abs=2e-3)
    ]


def test_a_recording_cut_off_anywhere_still_opens(tmp_path, recorder):
    replay(write_clip(tiny(), tmp_path / "clip.mp4", 1.5, bf="0"), recorder)
    (recorded,) = recorder.folder.iterdir()
    recorded.write_bytes(recorded.read_bytes()[:-1001])
    assert Decoder(index_video(recorded)).picture(0.5, 320).shape == (180, 320, 3)


def test_a_damaged_frame_is_dropped_with_those_coded_from_it(tmp_path, recorder, monkeypatch):
    monkeypatch.setattr(video_link, "STALE_S", 1e3)
    clip = write_clip(tiny(), tmp_path / "clip.mp4", 2, bf="0")
    with av.open(str(clip)) as container:
        third = list(container.demux())[2]
        start, end = third.pos + third.size // 3, third.pos + third.size
    data = bytearray(clip.read_bytes())
    data[start:end] = bytes(end - start)
    clip.write_bytes(data)
    link = replay(clip, recorder)
    assert (link.decoded, link.damaged) == (12, 8)


def test_a_backlog_is_skipped_and_counted_but_still_recorded(tmp_path, recorder, monkeypatch):
    hear = StreamClock.hear
    monkeypatch.setattr(StreamClock, "hear", lambda *call: 0 * hear(*call) + (5 if 0.25 < call[1] < 0.55 else 0))
    link = replay(write_clip(tiny(), tmp_path / "clip.mp4", 1.5, bf="0"), recorder)
    assert (link.decoded, link.stale) == (8, 7)
    assert len(pictures(next(recorder.folder.iterdir()))) == 15
    assert link.newest(0).time_s == pytest.approx(1.4) and link.newest(0) is None


def test_recording_stops_before_the_disk_is_too_full_for_results(tmp_path, recorder, monkeypatch):
    monkeypatch.setattr(recording, "RESERVED_BYTES", 2 * shutil.disk_usage(tmp_path).total)
    assert replay(write_clip(tiny(), tmp_path / "clip.mp4", 0.5, bf="0"), recorder).decoded
    assert "nearly full" in str(recorder.problem) and not list(recorder.folder.iterdir())


def test_a_file_that_is_no_video_is_refused(tmp_path, recorder):
    (tmp_path / "notes.mp4").write_text("#EXTM3U\n#EXTINF:1,\nother.ts\n", encoding="utf-8")
    with pytest.raises(UserError, match="no video that can be read"):
        replay(tmp_path / "notes.mp4", recorder)
