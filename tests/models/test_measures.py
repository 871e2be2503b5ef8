from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics as reference

from cocoascout.core.errors import UserError
from cocoascout.models.detector import Detections, DetectorSettings, decode, default_boxes, detect
from cocoascout.models.manifest import parse
from cocoascout.models.runtime import Session
from cocoascout.models.training.boxes import BoxedPicture, best_threshold, measure_boxes
from cocoascout.models.training.dataset import Dataset
from cocoascout.models.training.head import MEMBERS, HeadSettings, Trees, fit_head, fit_sharpness, sharpened
from cocoascout.models.training.metrics import figures, with_intervals


def blobs(classes, count=150, seed=0):
    random = np.random.default_rng(seed)
    labels = np.arange(count) % classes
    return random.normal(size=(count, 8)) + 4 * np.eye(8)[labels], labels


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("member", MEMBERS)
def test_an_exported_head_agrees_on_new_points_and_is_right(member, classes):
    pytest.importorskip("xgboost" if member == "xgboost" else "numpy")
    (features, labels), (new, truth) = blobs(classes), blobs(classes, seed=1)
    head = replace(fit_head(features, labels, HeadSettings((member, "svm"), (3, 1), trees=20)), sharpness=0.7)
    found = Session(head.to_onnx(features))(new.astype(np.float32))[0]
    assert found == pytest.approx(head.predict(new), abs=1e-4)
    assert np.mean(found.argmax(1) == truth) > 0.9


def test_an_export_that_disagrees_fails():
    features, labels = blobs(2)
    head, other = (fit_head(features, y, HeadSettings(("lightgbm",), trees=5)) for y in (labels, 1 - labels))
    trees = head.members[0]
    wrong = Trees(trees.fitted, lambda _fitted, **options: trees.convert(other.members[0].fitted, **options))
    with pytest.raises(UserError, match="differs"):
        replace(head, members=[wrong]).to_onnx(features)


def test_calibration_undoes_overconfidence():
    random = np.random.default_rng(0)
    chance = random.uniform(0.05, 0.95, 5000)
    too_sure = sharpened(np.column_stack([1 - chance, chance]), 4)
    assert fit_sharpness(too_sure, (random.random(5000) < chance).astype(int)) == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize(("classes", "average"), [(2, "binary"), (4, "macro")])
def test_figures_match_scikit_learn(classes, average):
    random = np.random.default_rng(classes)
    truth = random.integers(classes, size=200)
    said = np.where(random.random(200) < 0.6, truth, random.integers(classes, size=200))
    score = (0.3 * (said > 0) + 0.7 * random.random(200)).round(1)
    precision, recall, f1, _ = reference.precision_recall_fscore_support(truth, said, average=average)
    others = [np.mean(said[truth != label] != label) for label in range(classes == 2, classes)]
    assert figures(truth, said, score, classes) == pytest.approx(
        {
            "accuracy": reference.accuracy_score(truth, said),
            "precision": precision,
            "recall": recall,
            "specificity": np.mean(others),
            "f1": f1,
            "mcc": reference.matthews_corrcoef(truth, said),
            "mse": reference.brier_score_loss(truth > 0, score),
            "auc": reference.roc_auc_score(truth > 0, score),
        }
    )


def test_intervals_widen_when_whole_groups_err_together():
    right, rows = np.arange(400) >= 100, np.arange(400)
    by_picture, by_group = (with_intervals(lambda r: {"a": right[r].mean()}, g, rows)["a"] for g in (rows, rows // 50))
    assert (by_picture.low, by_picture.high) == pytest.approx((0.708, 0.792), abs=0.012)
    assert by_group.high - by_group.low > 0.4


def test_average_precision_worked_on_paper():
    truth = np.array([[0, 0, 10, 10], [20, 20, 30, 30.0]])
    # A hit, the same crown again, then the second crown: precision 1 up to recall 1/2, and 2/3 up to 1.
    seen = Detections(truth[[0, 0, 1]] + 1, np.array([[0.1, 0.9], [0.2, 0.8], [0.3, 0.7]]))
    found = [(BoxedPicture(Path("a"), "g", truth, np.ones(2, int)), seen)]
    assert measure_boxes(found, Dataset("", (), ("healthy", "dead"))).figures["map50"].value == pytest.approx(5 / 6)
    assert best_threshold(found) == 0.7


def test_each_class_ranks_the_boxes_by_its_own_probability_in_each_group():
    truth = np.array([[0, 0, 10, 10], [20, 20, 30, 30.0]])
    seen = Detections(truth, np.array([[0.1, 0.8, 0.1], [0.2, 0.5, 0.3]]))
    # In the first group each class's likeliest box is the right one, and in the second it is the wrong one.
    found = [(BoxedPicture(Path(g), g, truth, np.array(labels)), seen) for g, labels in (("a", [1, 2]), ("b", [2, 1]))]
    measured = measure_boxes(found, Dataset("", (), ("healthy", "dead", "sick")))
    assert [(each.slice, each.label, each.ap50, each.total) for each in measured.boxes_by_group] == [
        ("a", "dead", 1, 1),
        ("a", "sick", 1, 1),
        ("b", "dead", 0.5, 1),
        ("b", "sick", 0.5, 1),
    ]


def test_detections_are_in_the_pictures_pixels_and_within_its_edges():
    defaults = default_boxes(64, 64, 32)
    sure = [np.flatnonzero((defaults == box).all(1))[0] for box in ((20, 28, 32), (4, 4, 32), (60, 60, 0.45 * 32))]
    probabilities = np.tile([1.0, 0], (len(defaults), 1))
    probabilities[sure] = [[0.1, 0.9], [0.2, 0.8], [0.3, 0.7]]

    def network(pictures):
        assert pictures.shape == (1, 64, 64, 3)
        return [probabilities[None], np.zeros((1, len(defaults), 4))]

    # Halved, the picture is 50 px wide, so the third box lies in the padding.
    found = detect(network, np.zeros((100, 100, 3), np.uint8), DetectorSettings(32, zoom=0.5))
    assert found.box_px.tolist() == [[8, 24, 72, 88], [0, 0, 40, 40]]


def test_a_detector_that_names_no_zoom_takes_pictures_as_they_are():
    assert parse(DetectorSettings, {"typical_box_px": 28.4}) == DetectorSettings(28.4, zoom=1)


def test_box_offsets_worked_on_paper():
    default, box_px = np.array([[20, 20, 10.0]]), np.array([[16, 10, 26, 30.0]])
    assert decode(np.array([[1, 0, 0, 5 * np.log(2)]]), default) == pytest.approx(box_px)
