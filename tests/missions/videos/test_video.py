import random
import shutil
import subprocess
from itertools import pairwise

import numpy as np
import pytest

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.missions.card import picture_at, read_card
from tests.missions.makers import (
    START_S,
    apart_m,
    flight,
    flight_srt,
    flight_tlog,
    mangled,
    number_of,
    numbered,
    read,
    reasons,
    write_flight_video,
    write_video,
)

FRAME_S = 1001 / 30000
INDEX_FIRST = {"movflags": "faststart"}


def subtitle(video, start_s, end_s):
    video.with_suffix(".SRT").write_text(flight_srt(start_s, end_s), encoding="utf-8")
    return video


def worst_error_m(frames, start_s=0):
    return max(apart_m(frame.fix, flight().fix(start_s + frame.time_s)) for frame in frames)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("a.MOV", {"bf": "3"}),
        ("a.mkv", {"bf": "3"}),
        ("a.ts", {}),
        ("b.ts", {"bf": "2"}),
        ("fragments.mp4", {"muxer": {"movflags": "frag_keyframe+empty_moov"}}),
        ("hevc.mp4", {"codec": "libx265", "pixels": "yuv420p10le", "crf": "8"}),
        ("hevc.ts", {"codec": "libx265", "crf": "8"}),
    ],
)
def test_every_moment_gives_its_own_frame_by_presentation_time(tmp_path, name, options):
    subtitle(write_video(tmp_path / name, numbered(40), **{"crf": "8"} | options), 0, 2)
    for number in (0, 1, 9, 10, 18, 39):
        assert number_of(picture_at(tmp_path, name, (number + 0.3) * FRAME_S, 64)) == number
    with read_card(tmp_path) as card:
        frames = [*card.frames, *card.frames[::-1]]
        assert [number_of(rgb) for _, rgb in card.pictures(frames, lambda _: 32)] == [0, 10, 20, 30, 30, 20, 10, 0]
        assert [frame.time_s for frame in card.frames] == pytest.approx(np.arange(0, 40, 10) * FRAME_S, abs=1e-3)
    with pytest.raises(UserError, match=r"from 0 to 1\.3 s"):
        picture_at(tmp_path, name, 5, 64)


def test_keyframes_serve_where_they_overlap_and_are_filled_in_where_not(tmp_path):
    dense = read(subtitle(write_flight_video(tmp_path / "dense.mp4", 0, 12), 0, 12))
    assert [frame.time_s for frame in dense.frames] == list(range(12)) and worst_error_m(dense.frames) < 0.1
    assert dense.frames[3].taken_s == pytest.approx(START_S + 3) and dense.frames[3].camera.focal_known
    with read_card(subtitle(write_flight_video(tmp_path / "sparse.mp4", 0, 12, g="999"), 0, 12)) as sparse:
        assert len(sparse.frames) > 3 and all(9 < apart_m(a.fix, b.fix) < 16 for a, b in pairwise(sparse.frames))
        for frame, rgb in sparse.pictures(sparse.frames, lambda _: 400):
            assert abs(rgb.astype(int) - flight().render(frame.time_s)).mean() < 6


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "mov_text"), ("a.mkv", "srt"), ("b.mkv", "ass")])
def test_subtitles_inside_the_video(tmp_path, name, codec):
    if not shutil.which("ffmpeg"):
        pytest.skip("no ffmpeg on PATH")
    plain = subtitle(write_flight_video(tmp_path / "plain.mp4", 0, 5), 0, 5)
    inputs = ["-i", plain, "-i", plain.with_suffix(".SRT")]
    subprocess.run(["ffmpeg", "-v", "error", *inputs, "-c:v", "copy", "-c:s", codec, tmp_path / name], check=True)
    card = read(tmp_path / name)
    assert len(card.frames) == 5 and worst_error_m(card.frames) < 0.1 and not card.assumptions


@pytest.mark.parametrize("subtitles", ["each", "first only", "timecodes run on"])
def test_clips_split_by_the_camera_are_one_flight(tmp_path, subtitles):
    subtitle(write_flight_video(tmp_path / "DJI_0001.MP4", 0, 8), 0, 14 if subtitles == "first only" else 8)
    second = write_flight_video(tmp_path / "DJI_0002.MP4", 8, 14)
    if subtitles == "each":
        subtitle(second, 8, 14)
    elif subtitles == "timecodes run on":
        second.with_suffix(".SRT").write_text("\n\n".join(flight_srt(0, 14).split("\n\n")[40:]), encoding="utf-8")
    frames = read(tmp_path).frames
    assert [frame.taken_s - START_S for frame in frames] == pytest.approx(range(14), abs=0.01)
    assert worst_error_m(frames[8:], 8) < 0.1


def test_a_video_never_takes_the_subtitles_of_its_namesake_on_another_card(tmp_path):
    subtitle(write_video(tmp_path / "a" / "DJI_0001.MP4", numbered(12)), 0, 1)
    write_video(tmp_path / "b" / "DJI_0001.MP4", numbered(13))
    assert ["Video Subtitles" in reason for reason in reasons(read(tmp_path)).values()] == [True]


def test_recorded_segments_are_placed_by_the_time_in_their_names(tmp_path):
    write_flight_video(tmp_path / "20260302100002500Z.ts", 2.5, 6)
    write_flight_video(tmp_path / "live-20260302100020000Z.mkv", 20, 24)
    (tmp_path / "link.tlog").write_bytes(flight_tlog())
    card = read(tmp_path)
    assert not card.skipped and len(card.frames) == 8
    assert max(apart_m(frame.fix, flight().fix(frame.taken_s - START_S)) for frame in card.frames) < 0.1
    assert worst_error_m(card.frames[:4], 2.5) < 0.1 and card.frames[0].fix.yaw_deg is not None


def test_a_video_finds_its_start_in_a_log_or_asks_for_it(tmp_path):
    (tmp_path / "a.tlog").write_bytes(flight_tlog())
    write_flight_video(tmp_path / "turns.mp4", 6.3, 38)
    write_flight_video(tmp_path / "straight.mp4", 2, 7)
    card = read(tmp_path)
    assert worst_error_m(card.frames, 6.3) < 1.5 and "--video-start" in reasons(card)["straight.mp4"]
    (tmp_path / "turns.mp4").unlink()
    assert worst_error_m(read(tmp_path, video_start_s=2).frames, 2) < 0.1


@pytest.mark.parametrize(("name", "muxer"), [("a.mp4", INDEX_FIRST), ("a.mkv", {}), ("a.ts", {})])
def test_a_cut_off_video_gives_what_can_be_read(tmp_path, name, muxer):
    video = subtitle(write_flight_video(tmp_path / name, 0, 10, muxer=muxer), 0, 10)
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 55 // 100])
    with read_card(video) as card:
        assert 4 <= len(card.frames) <= 6 and ("cut off" in str(card.assumptions) or name != "a.mp4")
        assert all(rgb.shape == (150, 200, 3) for _, rgb in card.pictures(card.frames[:4], lambda _: 200))


def test_an_unfinished_video_and_a_playlist_in_disguise_have_a_reason(tmp_path):
    video = write_video(tmp_path / "inner.ts", numbered(12))
    (tmp_path / "list.mp4").write_text(f"ffconcat version 1.0\nfile {video.name}\n", encoding="utf-8")
    whole = write_video(tmp_path / "cut.mp4", numbered(12)).read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: whole.index(b"moov") - 4])
    assert all("unfinished or damaged" in reasons(read(tmp_path))[name] for name in ("cut.mp4", "list.mp4"))


def test_a_smeared_frame_is_not_passed_on(tmp_path):
    video = subtitle(write_flight_video(tmp_path / "a.mp4", 0, 3, g="1"), 0, 3)
    data = bytearray(video.read_bytes())
    data[len(data) * 13 // 24 : len(data) * 13 // 24 + 3000] = bytes(3000)
    video.write_bytes(data)
    with read_card(video) as card:
        damaged = [str(rgb) for _, rgb in card.pictures(card.frames, lambda _: 99) if isinstance(rgb, Message)]
    assert damaged == ["The video is damaged at 1.5 s."]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_garbled_videos_give_pictures_or_reasons(tmp_path, name):
    chance, video = random.Random(4), subtitle(write_video(tmp_path / name, numbered(25)), 0, 1)
    whole = video.read_bytes()
    for _ in range(80):
        video.write_bytes(mangled(whole, chance))
        with read_card(video) as card:
            assert card.frames or name in reasons(card)
            assert all(isinstance(rgb, Message) or rgb.ndim == 3 for _, rgb in card.pictures(card.frames, lambda _: 32))
