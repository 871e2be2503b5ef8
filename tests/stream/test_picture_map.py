"""A flight with no position, over a slope, and what its card makes of its alerts."""

import json
import shutil
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import pytest
import shapely

from cocoascout.core.camera import to_ground
from cocoascout.core.errors import UserError
from cocoascout.core.scoring import ScoreGrid
from cocoascout.field.log.events import Origin
from cocoascout.field.shapes import distance_m
from cocoascout.missions.card import read_card
from cocoascout.missions.simulated.card_writer import write_stills
from cocoascout.missions.simulated.farm import grow_farm
from cocoascout.models.loading import load_model
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.watch_files import AlertFolder
from cocoascout.stream.recording import utc_name
from tests.jobs.redness import Redness, survey
from tests.stream.pilot import Pilot
from tests.stream.rig import from_outbreak_m, small_flight, write_clip


class SeesNothing(Redness):
    def score_grid(self, rgb, box_px=None):
        scores = super().score_grid(rgb, box_px)
        return ScoreGrid(scores.box_px, scores.score * 0)


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """The stream breaks off near the end of the first strip, and returns at the far end of the flight."""
    folder, flight = tmp_path_factory.mktemp("watched"), small_flight()
    times_s = [*np.arange(0, 9, 1.2), *np.arange(flight.duration_s, 9, -1.2)]
    with ResultsFolder(folder).surveying() as store:
        pilot = Pilot(store, load_model("canopy"))
        for part_s in np.array_split(times_s, 4):
            pilot.film(part_s)
            pilot.update()
        pieces = pilot.work.picture_map.pieces()
        pilot.update(last=True)
    time_of = {f"live-{round((pilot.start_s + time_s + 0.3) * 1000)}": time_s for time_s in times_s}
    return SimpleNamespace(folder=folder, pieces=pieces, time_of=time_of, raised=pilot.alerts.raised)


@pytest.fixture
def results(watched, tmp_path):
    return shutil.copytree(watched.folder, tmp_path / "results")


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    write_stills(replace(small_flight(), size_px=(800, 600)), folder := tmp_path_factory.mktemp("card"))
    return folder


def test_the_map_is_one_piece_of_the_true_shape(watched):
    (site,), truth = watched.pieces, small_flight()
    corners_px = truth.camera.size_px * np.array([(0, 0), (1, 1)])
    drawn = [to_ground(view.camera, view.pose, site.surface, corners_px) for view in site.views]
    true = [
        to_ground(truth.camera, truth.true_pose(watched.time_of[v.key]), truth.surface, corners_px) for v in site.views
    ]
    drawn_z, true_z = (np.concatenate(points) @ (1, 1j) for points in (drawn, true))
    drawn_steps, true_steps = drawn_z[:, None] - drawn_z, true_z[:, None] - true_z
    is_long = abs(true_steps) > 20
    ratios = drawn_steps[is_long] / true_steps[is_long]  # complex, so a mirror image or a shear would show too
    assert abs(ratios / ratios.mean() - 1).max() < 0.05


def test_an_outbreak_on_two_strips_is_one_alert_that_the_results_show(watched, open_page):
    files = AlertFolder(watched.folder)
    assert watched.raised == len(files.alerts()) == 1 and not ResultsFolder(watched.folder).evidence.sites
    page = open_page(files.page.as_uri())
    assert "no position, no true scale" in page.locator(".notice").inner_text()
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 400)") == [True, True]


def test_the_card_gives_an_alert_its_position_and_its_suspect(results, card):
    assert "now have a suspect: 1 of 1" in str(survey(card, results).notices[-1])
    (alert,) = AlertFolder(results).alerts()
    suspect = ResultsFolder(results).findings.places[alert.suspect]
    assert suspect.origin == Origin.MODEL and from_outbreak_m(alert.lonlat) < 6
    assert distance_m(suspect.outline, shapely.Point(alert.lonlat)) < 6


def test_an_alert_that_the_card_does_not_flag_is_added_once(results, card):
    for _again in range(2):
        (suspect,) = survey(card, results, SeesNothing()).suspects
        assert suspect.origin == Origin.DESK and from_outbreak_m(suspect.lonlat) < 6


def test_another_farms_card_is_refused(results, tmp_path):
    other = replace(small_flight(), farm=grow_farm(2, side_m=20, m_per_px=0.06), size_px=(640, 480))
    write_stills(other, tmp_path / "other")
    with pytest.raises(UserError, match="shows the ground of the live flight"):
        survey(tmp_path / "other", results)
    assert not ResultsFolder(results).evidence.sites


def test_subtitles_alone_place_a_recording_and_a_cards_pictures_make_it_spare(card, tmp_path):
    flight, late_s = small_flight(), 3.0
    stream = SimpleNamespace(size_px=flight.size_px, render=lambda time_s: flight.render(time_s + late_s))
    write_clip(stream, tmp_path / f"{utc_name(1.8e9)}.ts", flight.duration_s - late_s, frames_per_s=2, bf="0")
    cues = []
    for number, time_s in enumerate(np.arange(0, flight.duration_s, 0.2), 1):
        fix, span = (
            flight.fix(time_s),
            (f"0{timedelta(seconds=s + 1e-4)}"[:12].replace(".", ",") for s in (time_s, time_s + 0.2)),
        )
        place = f"[latitude: {fix.lat:.7f}] [longitude: {fix.lon:.7f}] [rel_alt: {fix.height_above_takeoff_m:.1f}]"
        cues.append(f"{number}\n{' --> '.join(span)}\n{place}\n\n")
    (tmp_path / "DJI_0001.SRT").write_text("".join(cues), encoding="utf-8")
    with read_card(tmp_path) as read:
        true = [flight.fix(frame.time_s + late_s) for frame in read.require_frames()]
        gaps_m = [
            flight.frame.to_xy((f.fix.lon, f.fix.lat)) - flight.frame.to_xy((t.lon, t.lat))
            for f, t in zip(read.frames, true)
        ]
        assert np.abs(gaps_m).max() < 2.5  # half a second of flight
    (tmp_path / "DJI_0001.SRT").unlink()
    shutil.copytree(card, tmp_path / "added")
    with read_card(tmp_path) as read:
        assert read.frames and not [report for report in read.files if report.is_lost]


def test_alerts_of_the_first_release_are_listed_and_a_newer_list_is_refused(tmp_path):
    files = AlertFolder(tmp_path)
    files.write(files.picture(utc_name(1.8e9)), b"picture")
    assert [(alert.number, alert.at_s, alert.outline) for alert in files.alerts()] == [(1, 1.8e9, None)]
    files.save(earlier := files.alerts())
    assert files.alerts() == earlier
    (files.path / "alerts.json").write_text(json.dumps({"version": 2}), encoding="utf-8")
    with pytest.raises(UserError, match="newer"):
        files.alerts()
