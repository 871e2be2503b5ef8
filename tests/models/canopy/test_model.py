"""The built-in model, on farms of seeds that it was not trained on."""

import json
import shutil

import cv2
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cocoascout.core.errors import UserError
from cocoascout.missions.simulated.farm import Outbreak, grow_farm
from cocoascout.models.canopy.refit import Example, comparison, refit
from cocoascout.models.loading import load_model

OUTBREAKS = (Outbreak(-12, 12, 5), Outbreak(12, 10, 3.5, "yellowing"), Outbreak(0, -12, 6, "thinning"))
SIDE_M = 64


@pytest.fixture(scope="module")
def model():
    return load_model("canopy")


def picture(seed, outbreaks=OUTBREAKS):
    """A farm at the model's scale, and each cell's distance from the nearest sick tree of each outbreak."""
    farm = grow_farm(seed, side_m=SIDE_M - 16, margin_m=8, m_per_px=0.05, outbreaks=outbreaks)
    steps_m = np.arange(0.4, SIDE_M, 0.8) - SIDE_M / 2
    cells_m = np.stack(np.meshgrid(steps_m, -steps_m), -1)[:, :, None]
    trees = [farm.trees_xy_m[farm.outbreak == index] for index in range(len(outbreaks))]
    distances_m = np.array([np.linalg.norm(cells_m - xy_m, axis=3).min(axis=2) for xy_m in trees])
    return cv2.resize(farm.image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), distances_m


def assert_finds_outbreaks_alone(model, rgb, distances_m):
    flagged = model.score_grid(rgb).score >= model.manifest.threshold
    assert all(flagged[near_m < 2].sum() >= 5 for near_m in distances_m)
    assert flagged[distances_m.min(axis=0) > 4].mean() < 0.02


def compressed(rgb):
    return cv2.imdecode(cv2.imencode(".jpg", rgb[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 60))[1], cv2.IMREAD_COLOR_RGB)


def coarsest(rgb):
    return cv2.resize(cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), None, fx=2, fy=2)


def lit(*gains):
    return lambda rgb: cv2.transform(rgb, np.diag(gains))


def test_finds_all_yellowing_and_most_thinning_and_leaves_flush_paths_roofs_and_ponds(model):
    found, false_shares = [], []
    for seed in range(6, 16):
        rgb, distances_m = picture(seed)
        flagged = model.score_grid(rgb).score >= model.manifest.threshold
        found.append([flagged[near_m < 2].sum() >= 5 for near_m in distances_m])
        false_shares.append(flagged[distances_m.min(axis=0) > 4].mean())
    mixed, yellowing, thinning = np.mean(found, axis=0)
    assert (mixed, yellowing) == (1, 1)
    assert thinning >= 0.7
    assert np.mean(false_shares) < 0.01


@pytest.mark.parametrize(
    "change", [lit(0.75, 0.75, 0.75), lit(1.25, 1.25, 1.25), lit(1.1, 1, 0.9), lit(0.9, 1, 1.1), compressed, coarsest]
)
def test_survives_another_camera(model, change):
    rgb, distances_m = picture(4)
    assert_finds_outbreaks_alone(model, change(rgb), distances_m)


@pytest.mark.parametrize("symptom", ["mixed", "yellowing"])
def test_a_frame_of_nothing_but_sick_trees_is_not_taken_as_the_norm(model, symptom):
    rgb, distances_m = picture(4, [Outbreak(0, 0, 50, symptom)])
    assert np.mean(model.score_grid(rgb).score[distances_m[0] < 1] >= model.manifest.threshold) > 0.8


def test_a_box_scores_as_it_does_in_the_whole_frame(model):
    rgb = np.tile(picture(4)[0], (2, 2, 1))[:1003, :917]
    whole, rng = model.score_grid(rgb), np.random.default_rng(0)
    assert (whole.box_px, whole.score.shape) == ((0, 0, 920, 1008), (126, 115))
    for _ in range(12):
        (left, right), (top, bottom) = (sorted(rng.choice(side, 2, replace=False).tolist()) for side in (917, 1003))
        part = model.score_grid(rgb, (left, top, right, bottom))
        x0, y0, x1, y1 = part.box_px
        assert (x0 <= left, y0 <= top, x1 >= right, y1 >= bottom) == (True,) * 4
        assert np.abs(part.score - whole.score[y0 // 8 : y1 // 8, x0 // 8 : x1 // 8]).mean() < 0.01


@pytest.mark.parametrize("size", [(1, 1), (9, 300), (65, 17)])
def test_any_small_picture_is_scored(model, size):
    score = model.score_grid(np.random.default_rng(0).integers(0, 200, (*size, 3), np.uint8) + 20).score
    assert score.shape == tuple(-(-side // 8) for side in size)
    assert ((score >= 0) & (score <= 1)).all()


@pytest.mark.parametrize("level", [0, 255])
def test_blank_ground_is_not_judged(model, level):
    rgb = picture(4)[0]
    rgb[:, :160] = level
    score = model.score_grid(rgb).score
    assert np.isnan(score[:, :17]).all()
    assert np.isfinite(score[:, 20:]).all()


def test_finds_real_dead_crowns_in_a_wood_that_gave_no_labels(model, shared_data):
    photo = cv2.imdecode(np.fromfile(shared_data / "flight-brighton" / "DJI_0027.JPG", np.uint8), cv2.IMREAD_COLOR_RGB)
    score = model.score_grid(cv2.resize(photo, (680, 384), interpolation=cv2.INTER_AREA)).score
    dead, wood = score[22:26, 10:15], score[4:16, :18]
    assert dead.mean() > model.manifest.threshold
    assert roc_auc_score([1] * dead.size + [0] * wood.size, np.append(dead, wood)) > 0.95


def test_a_model_of_other_features_is_refused(model, tmp_path):
    folder = shutil.copytree(model.folder, tmp_path / "copy")
    manifest = json.loads((folder / "manifest.json").read_bytes())
    manifest["preprocessing"]["features"] += 1
    (folder / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")
    with pytest.raises(UserError, match="another version"):
        load_model(folder)


def test_rejections_alone_make_it_forget_nothing(model, tmp_path):
    rgb, distances_m = picture(4)
    sound_px = np.argwhere(distances_m.min(axis=0) > 5)[:, ::-1] * 8
    examples = [Example(f"spot {index}", False, rgb, xy_px) for index, xy_px in enumerate(np.array_split(sound_px, 4))]
    compared = comparison(refit(model, examples, tmp_path / "local", "from a test"))
    assert (compared.confirmed, compared.rejected, comparison(model.manifest)) == (0, 4, None)
    assert [path.name for path in tmp_path.iterdir()] == ["local"]
    assert_finds_outbreaks_alone(load_model(tmp_path / "local"), *picture(11))
