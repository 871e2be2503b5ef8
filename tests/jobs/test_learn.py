import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely

from cocoascout.core.errors import UserError
from cocoascout.field.log.events import Action
from cocoascout.field.log.verdicts import Verdict
from cocoascout.jobs.learn import learn
from cocoascout.jobs.survey import run_survey
from cocoascout.missions.simulated.card_writer import write_stills
from cocoascout.missions.simulated.farm import Outbreak, grow_farm
from cocoascout.missions.simulated.flight import SimulatedFlight
from cocoascout.models.canopy.old_and_new import Flagged, old_and_new
from cocoascout.models.manifest import read_manifest
from cocoascout.results.folder import ResultsFolder

OUTBREAKS = (Outbreak(-16, 16, 5), Outbreak(16, 14, 4, "yellowing"), Outbreak(0, -16, 3.5))
BLOSSOMS_M = ((0, 20), (0, 3), (-17, -2), (17, -3), (-18, -19), (18, -19))


def fly_over_blossom(seed, folder):
    """A farm with flame trees in flower, which the built-in model takes for dying ones."""
    farm, rng = grow_farm(seed, side_m=50, margin_m=20, m_per_px=0.05, outbreaks=OUTBREAKS), np.random.default_rng(seed)
    image = farm.image.copy()
    for centre_m in BLOSSOMS_M:
        flowers_m = centre_m + rng.normal(0, 1.3, (2500, 2))
        for xy_px in (flowers_m * (1, -1) / farm.m_per_px + len(image) / 2).astype(int).tolist():
            cv2.circle(image, xy_px, 2, (np.array([215, 85, 35]) * rng.uniform(0.7, 1.1)).tolist(), -1)
    flight = SimulatedFlight(replace(farm, image=image), seed=seed, size_px=(800, 600))
    write_stills(flight, folder)
    return flight


def suspects_at(findings, flight, places_m):
    points = shapely.points(flight.frame.to_lonlat(np.array(places_m, float)))
    return [next((s.id for s in findings.suspects if s.outline.dwithin(point, 2e-5)), None) for point in points]


def test_verdicts_remove_a_kind_of_false_suspect_from_another_farm_and_lose_no_outbreak(tmp_path):
    centres_m, rejections = [(outbreak.east_m, outbreak.north_m) for outbreak in OUTBREAKS], 0
    for seed in (1, 2):
        flight, results = fly_over_blossom(seed, tmp_path / f"card-{seed}"), tmp_path / f"results-{seed}"
        findings = run_survey(tmp_path / f"card-{seed}", results)
        rejected = set(filter(None, suspects_at(findings, flight, BLOSSOMS_M)))
        confirmed = Verdict(suspects_at(findings, flight, centres_m)[0], Action.CONFIRMED)
        ResultsFolder(results).record_verdicts([confirmed, *(Verdict(name, Action.REJECTED) for name in rejected)])
        rejections += len(rejected)

    command = ["train", tmp_path / "results-1", tmp_path / "results-2", "--out", tmp_path / "local"]
    without_torch = (
        "import sys; from cocoascout.cli.main import cli; cli(standalone_mode=False); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", without_torch, *command], check=True)
    compared = old_and_new(read_manifest(tmp_path / "local"))
    assert (compared.confirmed, compared.rejected, compared.old.found) == (2, rejections, 2)
    assert compared.new == Flagged(found=2, false=0)

    third = fly_over_blossom(3, tmp_path / "third")
    before, after = (
        run_survey(tmp_path / "third", tmp_path / "again", model=m) for m in ("canopy", tmp_path / "local")
    )
    false_before, false_after = (sum(map(bool, suspects_at(found, third, BLOSSOMS_M))) for found in (before, after))
    assert false_before >= 4 and false_after == 0
    assert all(suspects_at(after, third, centres_m))


def test_too_few_verdicts_are_refused_and_leave_nothing(flown, tmp_path):
    with pytest.raises(UserError, match="there are 0"):
        learn([flown.results], tmp_path / "local")
    assert not any(tmp_path.iterdir())


def test_a_folder_that_holds_files_is_not_written_over(flown):
    with pytest.raises(UserError, match="already holds files"):
        learn([flown.results], flown.results)
