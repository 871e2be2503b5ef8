import csv

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cocoascout.core.evidence import Cover
from cocoascout.models.pictures import read_picture, scaled
from cocoascout.seeing.check import Condition, check_picture
from cocoascout.seeing.conditions import condition_notes, count_smeared
from cocoascout.seeing.regions import with_lens
from cocoascout.seeing.tone import Tone
from tests.models.canopy.pictures import picture
from tests.models.canopy.test_model import MARKS
from tests.seeing.spoilers import defocused, under, wet

SEEDS = range(1, 5)


def checked(spoil, seed):
    return check_picture(spoil(picture(seed)[0], np.random.default_rng(seed)))


def shares(rgb):
    crowns = cv2.blur(rgb, (9, 9)).astype(float) + 6
    return crowns / crowns.sum(axis=2, keepdims=True)


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda rgb, _: rgb, Cover.JUDGED),
        (defocused(0.8), Cover.JUDGED),
        (under("haze"), Cover.JUDGED),
        (under("flat"), Cover.JUDGED),
        (defocused(2), Cover.BLURRED),
        (under("smear", 8 / 6), Cover.BLURRED),
        (lambda rgb, _: np.full_like(rgb, 120), Cover.BLURRED),
        (under("haze", 2.3), Cover.VEILED),
        (lambda rgb, _: rgb // 8, Cover.BADLY_EXPOSED),
        (lambda rgb, _: 255 - rgb // 8, Cover.BADLY_EXPOSED),
        (lambda rgb, _: rgb[..., [1, 2, 1]], Cover.NOT_TRUE_COLOUR),
    ],
)
def test_faults_are_named(spoil, fault):
    assert {checked(spoil, seed).quality.fault for seed in SEEDS} == {fault}


def test_sky_is_a_fault_only_where_the_gimbal_is_not_known():
    rgb = picture(1)[0]
    rgb[:150] = 150, 190, 235
    assert check_picture(rgb, may_face_horizon=True).quality.fault == Cover.HORIZON
    assert check_picture(rgb).quality.fault == Cover.JUDGED


@pytest.mark.parametrize("name", ["haze", "flat"])
def test_a_veil_is_named_and_the_contrast_comes_back(name):
    for seed in SEEDS:
        clear, corrected = check_picture(picture(seed)[0]), checked(under(name), seed)
        assert [Condition.VEIL in each.quality.conditions for each in (clear, corrected)] == [False, True]
        contrasts = [each.rgb[..., 1].std() / each.rgb[..., 1].mean() for each in (clear, corrected)]
        assert contrasts[1] == pytest.approx(contrasts[0], rel=0.35)


def test_evening_light_is_taken_out_by_the_greys_and_yellow_trees_with_no_grey_stay_yellow():
    rgb = picture(1)[0]
    rgb[:60, :100] = 170
    warm = under("evening")(rgb, np.random.default_rng(0))
    corrected = check_picture(warm)
    assert Condition.WARM_LIGHT in corrected.quality.conditions
    assert np.abs(shares(corrected.rgb) - shares(rgb)).mean() < np.abs(shares(warm) - shares(rgb)).mean() / 3
    yellow = (rgb[60:, :, 1:2] * np.array([1, 0.95, 0.35])).astype(np.uint8)
    assert Tone.of(yellow).cooling < Tone.of(warm).cooling / 10


def test_the_veil_of_a_lawn_with_no_darks_is_its_own_colour():
    lawn = (np.random.default_rng(0).normal(1, 0.08, (300, 300, 1)) * (100, 135, 70)).astype(np.uint8)
    veil = Tone.of(lawn).veil
    assert veil / veil[1] == pytest.approx(np.array((100, 135, 70)) / 135, abs=0.02)


def test_a_drop_hides_its_own_region_and_a_smooth_roof_or_pond_hides_none():
    smeared = checked(wet(), 1).quality.regions.smeared
    middle = len(smeared) // 2
    assert smeared[middle, middle] and not smeared[:3].any()
    for colour in ((150, 150, 155), (60, 80, 110)):
        rgb = picture(1)[0]
        rgb[200:440, 200:440] = colour
        assert not check_picture(rgb).quality.regions.smeared.any()


def test_a_thin_smudge_shows_only_against_the_whole_flight():
    smudged, clean = ([checked(wet(opacity=o), seed).quality for seed in range(1, 11)] for o in (0.7, 0))
    assert not any(quality.regions.smeared.any() for quality in smudged)
    lens = with_lens([quality.regions for quality in smudged])[0].lens
    assert lens[len(lens) // 2, len(lens) // 2] == pytest.approx(0.3, abs=0.1)
    assert (count_smeared(smudged), count_smeared(clean)) == (10, 0)
    assert ["lens" in str(note) for note in condition_notes(smudged)] == [True]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(arrays(np.uint8, st.tuples(st.integers(1, 40), st.integers(1, 40), st.just(3))))
def test_any_picture_can_be_checked(rgb):
    result = check_picture(rgb, may_face_horizon=True)
    assert result.rgb.shape == rgb.shape and np.isfinite(result.quality.sharpness)


def test_real_pictures_in_plain_light_lose_no_ground(shared_data):
    scenes = list(csv.DictReader(MARKS.with_name("scenes.csv").read_text(encoding="utf-8").splitlines()))
    for scene in [scene for scene in scenes if scene["kind"] != "bare ground" and ".tif" not in scene["file"]][::4]:
        rgb = scaled(read_picture(shared_data / scene["file"]), min(float(scene["m_per_px"]) / 0.1, 1))
        quality = check_picture(rgb, may_face_horizon=True).quality
        assert not quality.fault and not quality.regions.smeared.any(), scene["file"]
