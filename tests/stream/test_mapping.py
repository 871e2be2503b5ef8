"""The stages after the links, fed by hand on a clock of the test's own, so that nothing here depends on speed."""

import json
from contextlib import contextmanager
from dataclasses import replace

import cv2
import numpy as np
import pytest

from cocoascout.core.camera import to_ground
from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Cover
from cocoascout.core.frames import Fix
from cocoascout.field.plots import Plot
from cocoascout.field.shapes import disc
from cocoascout.field.zones import Kind
from cocoascout.models.loading import load_model
from cocoascout.results.folder import ResultsFolder
from cocoascout.stream import live_results as results_module
from cocoascout.stream.clock import now_s
from cocoascout.stream.video_delay import aims_m
from tests.stream.pilot import Pilot
from tests.stream.rig import Shuttle, small_flight


@pytest.fixture(scope="module")
def model():
    return load_model("canopy")


@pytest.fixture
def flying(tmp_path, model):
    @contextmanager
    def fly(**options):
        with ResultsFolder(tmp_path).surveying() as store:
            yield Pilot(store, model, **options)

    return fly


@pytest.fixture
def pilot(flying):
    with flying() as pilot:
        yield pilot


def whole_flight_s(step_s=1.7):
    return np.arange(0, small_flight().duration_s, step_s)


@pytest.mark.parametrize("delay_s", [-0.6, 2.5])
def test_the_delay_that_turns_reveal_corrects_frames_placed_before(pilot, delay_s):
    pilot.send_telemetry(-8, 60)
    times_s = whole_flight_s()
    segment = pilot.film(times_s[:5], delay_s)
    pilot.update()
    assert not pilot.mapper.is_delay_measured and pilot.corner_error_m() > 3
    pilot.film(times_s[5:], delay_s, segment)
    pilot.update()
    assert pilot.mapper.is_delay_measured and segment.delay_s == pytest.approx(delay_s, abs=0.25)
    assert pilot.corner_error_m() < Fix.error_m
    assert len(pilot.alerts_at_the_outbreak()) == 1


def test_a_link_that_returns_with_another_delay_has_its_own(pilot):
    pilot.send_telemetry(-8, 60)
    times_s = whole_flight_s()
    segments = pilot.film(times_s[:14], 0.2), pilot.film(times_s[14:], 1.6)
    pilot.update()
    assert [segment.delay_s for segment in segments] == pytest.approx([0.2, 1.6], abs=0.3)


def test_a_leaning_camera_aims_where_the_camera_model_says():
    flight, random = small_flight(), np.random.default_rng(2)
    for yaw_deg, pitch_deg, roll_deg in random.uniform((-180, -12, -12), (180, 12, 12), (20, 3)):
        pose = replace(flight.true_pose(0), east_m=0, north_m=0, up_m=46)
        pose = replace(pose, yaw_deg=yaw_deg, pitch_deg=pitch_deg, roll_deg=roll_deg)
        east_m, north_m = to_ground(flight.camera, pose, flight.surface, flight.camera.size_px / 2)
        aim_m, lost = aims_m(flight.frame, [Fix(flight.lon, flight.lat, 46, None, yaw_deg, pitch_deg, roll_deg), None])
        assert abs(aim_m - complex(east_m, -north_m)) < 0.4 and np.isnan(lost)


def test_flying_again_keeps_no_more_frames_and_raises_no_more_alerts(pilot):
    duration_s = small_flight().duration_s
    pilot.send_telemetry(-8, 2 * duration_s + 5)
    segment = pilot.film(whole_flight_s()[:8])
    pilot.update()
    (first,) = pilot.alerts_at_the_outbreak()
    pilot.film(whole_flight_s()[8:], segment=segment)
    pilot.update()
    before = len(pilot.scorer.kept), pilot.alerts.raised
    pilot.film(2 * duration_s - whole_flight_s()[::-2], segment=segment)
    findings = pilot.update(last=True).findings
    assert (len(pilot.scorer.kept), pilot.alerts.raised) == before
    assert [alert.id for alert in pilot.alerts_at_the_outbreak()] == [first.id]
    assert first.id in [suspect.id for suspect in findings.suspects]


def test_one_frame_raises_nothing_and_hovering_keeps_only_a_second(pilot):
    pilot.flight = type("Hovering", (Shuttle,), {"_folded_s": lambda *_: 3.2})(small_flight())
    pilot.send_telemetry(-8, 60)
    segment = pilot.film([0])
    pilot.update()
    assert not pilot.alerts.standing()
    pilot.film(range(1, 30, 3), segment=segment)
    pilot.update()
    assert len(pilot.scorer.kept) == 2 and len(pilot.alerts_at_the_outbreak()) == 1


def test_without_telemetry_an_outbreak_alerts_once_and_all_ground_stays_unseen(flying, tmp_path):
    flight = small_flight()
    with flying(plots=[Plot("plot", disc((flight.lon, flight.lat), 20))]) as pilot:
        segment = pilot.film([2, 2.3])
        pilot.update()
        assert not pilot.alerts.raised
        pilot.film(np.arange(2.6, 9.6, 1.4), segment=segment)
        pilot.update()
        raised = pilot.alerts.raised
        assert raised == 1 and all(alert.suspect is None for alert in pilot.alerts.standing())
        # Back along the same strip, after the outbreak has left the picture and the chain of pictures is broken.
        pilot.film([20], segment=segment, spoil=lambda rgb: rgb[:, ::-1] // 2 + 30)
        pilot.film(2 * flight.duration_s - np.arange(8.9, 2, -1.4), segment=segment)
        findings = pilot.update(last=True).findings
    assert (findings.judged_ha, list(findings.suspects)) == (0, [])
    assert findings.hectares(Kind.UNSEEN) == pytest.approx(0.124, abs=0.002)
    assert len(list((tmp_path / "alerts").glob("2*.jpg"))) == pilot.alerts.raised == raised
    assert "no position" in " ".join(json.loads((tmp_path / "summary.json").read_bytes())["assumptions"])


def test_an_alert_with_no_position_gives_way_to_its_suspect_without_alerting_again(pilot):
    segment = pilot.film(np.arange(2, 6, 0.9))
    pilot.update()
    assert pilot.alerts.raised == 1
    pilot.send_telemetry(8, 30)
    pilot.film(np.arange(9, 23, 0.85), segment=segment)
    pilot.update()
    assert pilot.alerts.standing() == pilot.alerts_at_the_outbreak() and pilot.alerts.raised == 1


def test_frames_taken_while_telemetry_was_lost_are_not_mapped(pilot):
    pilot.send_telemetry(-8, 3)
    pilot.send_telemetry(13, 25)
    pilot.film(np.arange(0, 20, 1.7))
    times_s = [view.time_s for view in pilot.update().evidence.sites[0].views]
    assert not [time_s for time_s in times_s if 3.3 < time_s < 12.7] and min(times_s) < 3 < 13 < max(times_s)


def test_blurred_ground_is_unseen_until_it_is_filmed_again(pilot):
    pilot.send_telemetry(-8, 20)
    segment = pilot.film([1, 3], spoil=lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 4))
    assert str(pilot.scorer.shown_frame.unjudged) == "the pictures are blurred"
    assert set(np.unique(pilot.update().evidence.sites[0].cover)) == {Cover.BLURRED, Cover.NOT_PHOTOGRAPHED}
    pilot.film([1.2, 3.2], segment=segment)
    assert pilot.update().findings.judged_ha > 0.15


@pytest.mark.parametrize(
    ("spoil", "cover"),
    [
        (lambda rgb: rgb[..., [1, 2, 1]].copy(), Cover.NOT_TRUE_COLOUR),
        (lambda rgb: cv2.rectangle(rgb, (0, 0), (640, 100), (150, 190, 235), -1), Cover.HORIZON),
    ],
)
def test_false_colour_and_the_horizon_are_not_scored(pilot, spoil, cover):
    pilot.film([3, 3.5, 4, 4.5], spoil=spoil)
    assert pilot.scorer.shown_frame.unjudged == cover.reason and not pilot.alerts.raised


def test_blank_and_oddly_shaped_frames_do_not_end_the_watch(pilot):
    pilot.send_telemetry(-8, 30)
    noise = np.random.default_rng(0).integers(0, 256, (361, 97, 3), np.uint8)
    for second, rgb in enumerate((noise * 0, noise * 0 + 255, noise * 0 + 120, noise, noise.swapaxes(0, 1).copy())):
        pilot.film([3 * second], spoil=lambda _, rgb=rgb: rgb)
    assert pilot.scorer.shown_frame.number == 5
    assert not any(view.aligned for view in pilot.update(last=True).evidence.sites[0].views)


def test_a_watch_started_again_goes_on_from_what_was_found_but_not_on_another_day(flying, monkeypatch):
    with flying() as pilot:
        pilot.send_telemetry(-8, 20)
        pilot.film(whole_flight_s()[:7])
        judged_ha, (first,) = pilot.update().findings.judged_ha, pilot.alerts_at_the_outbreak()
    with flying() as pilot:
        pilot.start_s += 100
        pilot.send_telemetry(5, 60)
        pilot.film(whole_flight_s()[9:])
        assert pilot.update(last=True).findings.judged_ha > 1.3 * judged_ha
        assert [alert.id for alert in pilot.alerts_at_the_outbreak()] == [first.id]
        assert pilot.corner_error_m() < Fix.error_m
    monkeypatch.setattr(results_module, "now_s", lambda: now_s() + 86400)
    with pytest.raises(UserError, match="another flight"), flying():
        pass


def test_a_file_held_open_costs_a_watch_one_note_and_nothing_else(pilot, hold_open, tmp_path):
    pilot.send_telemetry(-8, 60)
    pilot.film(whole_flight_s())
    with hold_open("survey.gpkg"):
        findings = pilot.update(last=True).findings
    (notice,) = pilot.results.notices
    assert "out of date: survey.gpkg" in str(notice)
    assert json.loads((tmp_path / "summary.json").read_bytes())["judged_ha"] == findings.judged_ha > 0
