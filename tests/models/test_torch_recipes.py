import json

import cv2
import numpy as np
import pytest
from PIL import Image

from cocoascout.core.progress import silent
from cocoascout.models.detector import DetectorSettings, decode, default_boxes
from cocoascout.models.loading import load_model
from cocoascout.models.pictures import read_picture
from cocoascout.models.training.augment import turned
from cocoascout.models.training.boxes import BoxedPicture
from cocoascout.models.training.dataset import read_dataset
from cocoascout.models.training.recipes import recipe_named
from cocoascout.models.training.validation import learner_for

pytest.importorskip("timm")
pytestmark = pytest.mark.usefixtures("own_cache")


def test_the_small_cnn_learns_and_runs_from_its_folder(run, write_leaves, leaves, classify, tmp_path):
    data = write_leaves(tmp_path / "data", farms=["a", "b"], each=10, seed=900)
    run("train", data, "--out", tmp_path / "m", "--recipe", "coulibaly", "--size", 32)
    found = classify(leaves / "healthy/a", leaves / "rust/a", "--model", tmp_path / "m")
    assert [each["label"] for each in found] == ["healthy"] * 4 + ["rust"] * 4


@pytest.mark.parametrize("name", ["kim-resnet50v2", "grid-convit-svm"])
def test_a_backbone_that_is_not_built_in_comes_from_timm(leaves, name):
    data = read_dataset(leaves, ignore_groups=True)
    fitted = learner_for(data, recipe_named(name, "resnet18.a1_in1k", 32, epochs=25), silent)(data.rows[::2])
    assert np.mean(fitted.predict(data.at(data.rows[1::2])).argmax(1) == data.labels[1::2]) > 0.8


def test_boxes_turn_with_their_picture():
    from cocoascout.models.training.ssd_crops import turned_boxes

    picture = np.zeros((10, 10))
    picture[1:3, 2:7] = 1
    for turn in range(8):
        x0, y0, x1, y1 = turned_boxes(np.array([[2, 1, 7, 3]]), 10, turn)[0]
        assert turned(picture, turn)[y0:y1, x0:x1].sum() == 10 == (x1 - x0) * (y1 - y0)


def test_a_crops_boxes_lie_on_its_crowns_at_any_zoom(tmp_path):
    from cocoascout.models.training.ssd_crops import Crops

    rgb = np.zeros((400, 500, 3), np.uint8)
    rgb[150:210, 300:380] = 200
    Image.fromarray(rgb).save(tmp_path / "a.png")
    frame = BoxedPicture(tmp_path / "a.png", "", np.array([[300, 150, 380, 210.0]]), np.array([1]))
    pictures, labels, true_px = Crops([frame], DetectorSettings(32, zoom=0.45), side_px=96, seed=0).batch(40)
    with_crown = np.flatnonzero(labels.any(1))
    assert len(with_crown) > 20
    for index in with_crown:
        x, y, width, height = cv2.boundingRect((pictures[index, ..., 1] > 100).astype(np.uint8))
        assert true_px[index, labels[index].argmax()] == pytest.approx([x, y, x + width, y + height], abs=1.5)


def test_a_narrow_box_is_still_given_default_boxes():
    from cocoascout.models.training.ssd_crops import LEAST_MATCHES, matched

    defaults = default_boxes(64, 64, 32)
    defaults_px = decode(np.zeros((len(defaults), 4)), defaults)
    labels, _true_px = matched(defaults_px, np.array([[30, 20, 33, 40.0]]), np.array([2]))
    assert labels[labels > 0].tolist() == [2] * LEAST_MATCHES


def test_training_and_use_decode_offsets_alike():
    import torch

    from cocoascout.models.training.ssd import decoded

    defaults = default_boxes(64, 64, 32)
    offsets = np.random.default_rng(0).normal(size=(len(defaults), 4))
    assert decoded(torch.tensor(offsets), torch.tensor(defaults)).numpy() == pytest.approx(decode(offsets, defaults))


def test_the_detector_scores_the_ground_under_its_boxes(run, crowns, tmp_path):
    run("train", crowns, "--out", tmp_path / "m", "--recipe", "ssd", "--size", 64, "--epochs", 20, "--m-per-px", 0.2)
    assert json.loads((tmp_path / "m/manifest.json").read_bytes())["figures"][0]["value"] > 0.5
    model, frame = (
        load_model(tmp_path / "m"),
        np.pad(read_picture(crowns / "0.png"), ((0, 0), (100, 0), (0, 0)), "edge"),
    )
    grid = model.score_grid(frame, (100, 0, 228, 128))
    by_pixel = cv2.resize(grid.score, (128, 128), interpolation=cv2.INTER_NEAREST)
    assert min(by_pixel[24, 40], by_pixel[100, 88]) > 0.5 > by_pixel[20, 108]
