"""The built-in model. These guard against faults; the scoreboard measures it."""

import csv
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from cocoascout.core.errors import UserError
from cocoascout.missions.simulated.farm import Outbreak, grow_farm
from cocoascout.models.loading import load_model
from cocoascout.models.pictures import read_picture, scaled
from cocoascout.seeing.check import check_picture
from scripts.canopy.edits import VISIBLE_SHIFT_DEG, hue_deg
from tests.models.canopy.pictures import found_and_marked, picture

MARKS = Path(__file__).parents[3] / "scripts" / "canopy" / "labels" / "marks.csv"


def compressed(rgb):
    return cv2.imdecode(cv2.imencode(".jpg", rgb[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 60))[1], cv2.IMREAD_COLOR_RGB)


def coarsest(rgb):
    return cv2.resize(cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), None, fx=2, fy=2)


def lit(*gains):
    return lambda rgb: cv2.transform(rgb, np.diag(gains))


def hue_shift_deg(rgb, distances_m):
    """Of the yellowing outbreak, from the sound trees."""
    hues_deg = hue_deg(rgb)[4::8, 4::8]
    return np.median(hues_deg[distances_m.min(axis=0) > 4]) - np.median(hues_deg[distances_m[1] < 1.5])


def outcome(model, change=lambda rgb: rgb):
    """On ten farms: whether every discoloured outbreak is found, the share of thinning ones, and of sound ground.

    A yellowing that would be too faint to label for training does not count.
    """
    farms = [(rgb, distances_m) for rgb, distances_m in map(picture, range(1, 11)) if len(distances_m) == 3]
    found, marked = zip(*(found_and_marked(model, check_picture(change(rgb)).rgb, near_m) for rgb, near_m in farms))
    mixed, yellowing, thinning = np.transpose(found)
    shows_yellow = [hue_shift_deg(*farm) > VISIBLE_SHIFT_DEG for farm in farms]
    return mixed.all() and yellowing[shows_yellow].all(), thinning.mean(), np.mean(marked)


def test_finds_each_symptom_and_leaves_flush_paths_roofs_and_ponds(model):
    finds_discoloured, thinning, marked = outcome(model)
    assert finds_discoloured and thinning >= 0.7 and marked < 0.01


@pytest.mark.parametrize("change", [lit(0.75, 0.75, 0.75), lit(1.25, 1.25, 1.25), lit(1.1, 1, 0.9), lit(0.9, 1, 1.1)])
def test_survives_another_camera(model, change):
    finds_discoloured, thinning, marked = outcome(model, change)
    assert finds_discoloured and thinning >= 0.7 and marked < 0.02


@pytest.mark.parametrize("change", [compressed, coarsest])
def test_finds_discoloured_trees_where_fine_detail_is_lost(model, change):
    """Thinning shows only in that detail. The model's card gives this limit."""
    finds_discoloured, _, marked = outcome(model, change)
    assert finds_discoloured and marked < 0.02


@pytest.mark.parametrize("symptom", ["mixed", "yellowing"])
def test_a_frame_of_nothing_but_sick_trees_is_not_taken_as_the_norm(model, symptom):
    farms = [picture(seed, (Outbreak(0, 0, 50, symptom),)) for seed in range(1, 5)]
    scores = [model.score_grid(check_picture(rgb).rgb).score[distances_m[0] < 1] for rgb, distances_m in farms]
    assert np.mean(np.concatenate(scores) >= model.manifest.threshold) > 0.8


@pytest.mark.parametrize("seed", range(1, 4))
def test_felled_ground_is_neither_crown_nor_suspect(model, seed):
    farm = grow_farm(seed, side_m=48, margin_m=0, m_per_px=0.05, felled=lambda xy_m: xy_m[:, 0] < 0)
    grid = model.score_grid(scaled(farm.image, 0.5))
    bare, standing = np.mean(grid.crown[:, :26] >= 0.5), np.mean(grid.crown[:, 34:] >= 0.5)
    assert bare < standing / 2
    assert np.mean(grid.score >= model.manifest.threshold) < 0.005


def test_a_box_scores_as_it_does_in_the_whole_frame(model):
    """Nearly: the ViT's windows are placed on what the box holds."""
    gaps = []
    rgb = np.tile(picture(1)[0], (2, 2, 1))[:1003, :917]
    whole, rng = model.score_grid(rgb), np.random.default_rng(0)
    assert (whole.box_px, whole.score.shape) == ((0, 0, 920, 1008), (126, 115))
    for _ in range(12):
        (left, right), (top, bottom) = (sorted(rng.choice(side, 2, replace=False).tolist()) for side in (917, 1003))
        part = model.score_grid(rgb, (left, top, right, bottom))
        x0, y0, x1, y1 = part.box_px
        assert (x0 <= left, y0 <= top, x1 >= right, y1 >= bottom) == (True,) * 4
        gaps.append(np.abs(part.score - whole.score[y0 // 8 : y1 // 8, x0 // 8 : x1 // 8]).ravel())
    assert np.concatenate(gaps).mean() < 0.01


def test_only_the_wanted_pixels_of_a_box_are_studied(model):
    rgb, distances_m = picture(1)
    is_wanted, is_elsewhere = distances_m[0] < 2, distances_m[1] < 2
    (part,) = model.score_boxes(rgb, [(0, 0, 640, 640)], np.argwhere(is_wanted)[:, ::-1] * 8 + 4)
    whole = model.score_grid(rgb)
    assert np.abs(part.score - whole.score)[is_wanted].mean() < 0.05
    assert part.score[is_elsewhere].max() < 0.5 < whole.score[is_elsewhere].max()


@pytest.mark.parametrize("size", [(1, 1), (9, 300), (65, 17)])
def test_any_small_picture_is_scored(model, size):
    score = model.score_grid(np.random.default_rng(0).integers(0, 200, (*size, 3), np.uint8) + 20).score
    assert score.shape == tuple(-(-side // 8) for side in size)
    assert ((score >= 0) & (score <= 1)).all()


@pytest.mark.parametrize("level", [0, 255])
def test_blank_ground_is_not_judged(model, level):
    rgb = picture(1)[0]
    rgb[:, :160] = level
    score = model.score_grid(rgb).score
    assert np.isnan(score[:, :17]).all()
    assert np.isfinite(score[:, 20:]).all()


def test_real_palms_and_bare_ground_that_it_learnt_from_are_neither_crowns_nor_suspects(model, shared_data):
    marks = csv.DictReader(MARKS.read_text(encoding="utf-8").splitlines())
    with_dead_trees = {shared_data / mark["file"] for mark in marks if mark["label"] in ("leafless", "unsure")}
    for folder, m_per_px in (("palms", 0.07), ("cocoa-seedlings", 0.026), ("earthworks", 0.06)):
        paths = sorted(set((shared_data / "overhead" / folder).glob("*.jpg")) - with_dead_trees)[::4]
        grids = [model.score_grid(scaled(read_picture(path), m_per_px / 0.1)) for path in paths]
        assert np.mean([np.mean(grid.score >= model.manifest.threshold) for grid in grids]) < 0.005
        assert np.median([np.mean(grid.crown >= 0.5) for grid in grids]) < 0.25


def test_a_model_of_other_features_is_refused(model, tmp_path):
    folder = shutil.copytree(model.folder, tmp_path / "copy")
    manifest = json.loads((folder / "manifest.json").read_bytes())
    manifest["preprocessing"]["features"] += 1
    (folder / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")
    with pytest.raises(UserError, match="another version"):
        load_model(folder)
