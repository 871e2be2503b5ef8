"""Photos without GPS are found in a log, however wrong the camera's clock."""

from datetime import UTC, datetime

import numpy as np
import pytest

from cocoascout.core.errors import UserError
from tests.missions.makers import START_S, apart_m, flight, flight_tlog, foliage, jpeg_of, read, reasons, write_photo

YEARS_S = 9 * 365 * 86400 + 1234.4
REGULAR_S = np.arange(0.5, 43, 2.0)
UNEVEN_S = np.cumsum([0.5, 2, 5, 3, 2, 6, 4, 2, 7, 3, 5])


def write_photos(folder, times_s, offset_s, blank=False, turns=0):
    """`offset_s` is the log's clock minus the camera's. Blank pictures show no motion."""
    for time_s in times_s:
        rgb = foliage(round(time_s * 10)) if blank else np.rot90(flight().render(time_s), turns)
        write_photo(folder / f"{time_s:05.2f}.jpg", rgb, taken_s=START_S + time_s - offset_s, make="SONY")


def errors_m(card):
    return [apart_m(frame.fix, flight().fix(float(frame.file[-9:-4]))) for frame in card.frames]


@pytest.mark.parametrize("offset_s", [0, 3 * 3600 + 17, YEARS_S, -40.6])
def test_uneven_gaps_alone_pair_photos_despite_missed_and_extra_triggers(tmp_path, offset_s):
    write_photos(tmp_path, np.delete(UNEVEN_S, 3), offset_s, blank=True)
    (tmp_path / "a.tlog").write_bytes(flight_tlog(np.delete(UNEVEN_S, 6)))
    card = read(tmp_path)
    assert not card.skipped and sorted(errors_m(card))[-2] < 0.05 and max(errors_m(card)) < 3
    assert [frame.fix.error_m > 2 for frame in card.frames] == [number == 5 for number in range(10)]


@pytest.mark.parametrize(("kept", "turns"), [(slice(3, None), 0), (slice(1, -4), 1), (slice(None, -2), 2)])
def test_regular_intervals_are_settled_by_the_pictures_however_the_camera_is_mounted(tmp_path, kept, turns):
    write_photos(tmp_path, REGULAR_S[kept], 4321, turns=turns)
    (tmp_path / "a.tlog").write_bytes(flight_tlog(REGULAR_S))
    card = read(tmp_path)
    assert not card.skipped and max(errors_m(card)) < 0.05


def test_a_pairing_that_stays_ambiguous_is_refused_until_the_option_settles_it(tmp_path):
    write_photos(tmp_path, REGULAR_S[2:-1], 4321, blank=True)
    (tmp_path / "a.tlog").write_bytes(flight_tlog(REGULAR_S))
    with pytest.raises(UserError, match=r"more than one way. Give --clock-offset.*4321\.0"):
        read(tmp_path).require_frames()
    assert max(errors_m(read(tmp_path, clock_offset_s=4321))) < 0.05


@pytest.mark.parametrize("offset_s", [0, 7.3, YEARS_S])
def test_with_no_camera_events_the_pictures_find_the_clock(tmp_path, offset_s):
    write_photos(tmp_path, np.arange(3, 41, 1.7), offset_s)
    (tmp_path / "a.tlog").write_bytes(flight_tlog())
    card = read(tmp_path)
    assert not card.skipped and np.median(errors_m(card)) < 2.5 and max(errors_m(card)) < 5


def test_a_clock_that_nothing_can_check_is_believed_only_if_it_fits_and_that_is_said(tmp_path):
    for name, offset_s in (("right", 0), ("wrong", 500)):
        write_photos(tmp_path / name, UNEVEN_S[2:8], offset_s, blank=True)
        (tmp_path / name / "a.tlog").write_bytes(flight_tlog())
    card = read(tmp_path / "right")
    assert max(errors_m(card)) < 3 and card.frames[0].fix.error_m == 10 and "taken to be right" in str(card.assumptions)
    assert not read(tmp_path / "wrong").frames


def test_photos_named_by_utc_time_need_no_tags(tmp_path):
    for time_s in (3.25, 20.5, 500):
        name = f"{datetime.fromtimestamp(START_S + time_s, UTC):%Y%m%d%H%M%S%f}"[:16]
        (tmp_path / f"{name}Z.jpg").write_bytes(jpeg_of(foliage(round(time_s))))
    (tmp_path / "a.tlog").write_bytes(flight_tlog())
    card = read(tmp_path)
    assert [apart_m(frame.fix, flight().fix(s)) < 0.1 for frame, s in zip(card.frames, (3.25, 20.5))] == [True, True]
    assert ["no log covers" in reason for reason in reasons(card).values()] == [True]


@pytest.mark.parametrize("second_offset_s", [5003, -YEARS_S])
def test_each_battery_finds_its_own_log_though_the_clock_drifts_or_is_reset(tmp_path, second_offset_s):
    later_s = np.cumsum([1, 4, 2, 2, 7, 3, 6, 2, 5, 8])
    write_photos(tmp_path / "1", UNEVEN_S, 5000, blank=True)
    write_photos(tmp_path / "2", later_s, second_offset_s - 86400, blank=True)
    (tmp_path / "a.tlog").write_bytes(flight_tlog(UNEVEN_S))
    (tmp_path / "b.tlog").write_bytes(flight_tlog(later_s, START_S + 86400))
    (tmp_path / "ground station.tlog").write_bytes(flight_tlog())
    card = read(tmp_path)
    assert len(card.frames) == 21 and max(errors_m(card)) < 0.05
    assert reasons(card) == {"ground station.tlog": "a.tlog logs the same flight more fully."}


@pytest.mark.parametrize("triggers_s", [(), REGULAR_S])
def test_photos_of_another_flight_are_not_forced_onto_the_log(tmp_path, triggers_s):
    for number in range(20):  # to and fro, which this log never flew
        write_photo(tmp_path / f"{number}.jpg", flight().render(3 + 2 * (number % 2)), taken_s=1e9 + 2 * number)
        with (tmp_path / f"{number}.jpg").open("ab") as file:
            file.write(bytes(number))
    (tmp_path / "a.tlog").write_bytes(flight_tlog(triggers_s))
    assert not read(tmp_path).frames
