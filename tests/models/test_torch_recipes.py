import json

import numpy as np
import pytest

from cocoascout.core.progress import silent
from cocoascout.models.loading import load_model
from cocoascout.models.pictures import read_picture
from cocoascout.models.training.augment import turned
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
    from cocoascout.models.training.ssd import turned_boxes

    picture = np.zeros((10, 10))
    picture[1:3, 2:7] = 1
    for turn in range(8):
        x0, y0, x1, y1 = turned_boxes(np.array([[2, 1, 7, 3]]), 10, turn)[0]
        assert turned(picture, turn)[y0:y1, x0:x1].sum() == 10 == (x1 - x0) * (y1 - y0)


def test_the_detector_scores_the_ground_under_its_boxes(run, crowns, tmp_path):
    run("train", crowns, "--out", tmp_path / "m", "--recipe", "ssd", "--size", 64, "--epochs", 20, "--m-per-px", 0.2)
    assert json.loads((tmp_path / "m/manifest.json").read_bytes())["figures"][0]["value"] > 0.5
    model, frame = (
        load_model(tmp_path / "m"),
        np.pad(read_picture(crowns / "0.png"), ((0, 0), (100, 0), (0, 0)), "edge"),
    )
    grid = model.score_grid(frame, (100, 0, 228, 128))
    assert min(grid.score[24 // 8, 40 // 8], grid.score[100 // 8, 88 // 8]) > 0.5 > grid.score[2, 13]
