import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from cocoascout.cli.model_options import RECIPE_NAMES
from cocoascout.core.progress import silent
from cocoascout.models.classifier import Classifier
from cocoascout.models.loading import load_model
from cocoascout.models.manifest import read_manifest
from cocoascout.models.pictures import read_picture
from cocoascout.models.training import extraction
from cocoascout.models.training.dataset import read_dataset
from cocoascout.models.training.frozen import FrozenLearner
from cocoascout.models.training.recipes import RECIPES, recipe_named

pytestmark = pytest.mark.usefixtures("own_cache")
QUICK = ("--recipe", "gcc-vit-svm", "--size", 48)


@pytest.fixture(scope="module")
def model(run, leaves, tmp_path_factory, own_cache):
    out = tmp_path_factory.mktemp("models") / "mine"
    run("train", leaves, "--out", out, *QUICK, "--credit", "Drawn for this test.")
    return out


@pytest.fixture(scope="module")
def unseen(write_leaves, tmp_path_factory):
    return write_leaves(tmp_path_factory.mktemp("unseen"), ("healthy", "mosaic", "rust"), ["z"], each=2, seed=500)


def size(folder):
    return sum(file.stat().st_size for file in folder.iterdir())


def test_the_help_names_every_recipe():
    assert all(word in RECIPE_NAMES for name in RECIPES for word in name.split("-"))


def test_a_trained_model_names_new_pictures_and_has_a_card(model, unseen, classify):
    found = classify(unseen, "--model", model)
    assert [each["label"] for each in found] == ["healthy"] * 2 + ["mosaic"] * 2 + ["rust"] * 2
    assert [each["score"] > 0.5 for each in found] == [False] * 2 + [True] * 4
    card = (model / "README.md").read_text(encoding="utf-8")
    assert "Drawn for this test." in card
    assert "each group left out in turn" in card


def test_the_same_seed_gives_the_same_model_from_cached_features(run, model, leaves, tmp_path, monkeypatch):
    monkeypatch.delattr(extraction, "outputs_for")
    run("train", leaves, "--out", tmp_path / "mine", *QUICK, "--credit", "Drawn for this test.")
    assert load_model(tmp_path / "mine").fingerprint == load_model(model).fingerprint


def test_a_quantised_model_is_under_a_third_of_the_size_and_agrees(run, model, leaves, unseen, classify, tmp_path):
    run("train", leaves, "--out", tmp_path / "small", *QUICK, "--quantise")
    assert size(tmp_path / "small") < size(model) / 3
    exact, rounded = ([each["score"] for each in classify(unseen, "--model", m)] for m in (model, tmp_path / "small"))
    assert rounded == pytest.approx(exact, abs=0.03)


def test_settings_and_head_do_not_depend_on_the_fold_being_scored(leaves):
    data, recipe = read_dataset(leaves), recipe_named("gcc-vit-svm", size_px=48)
    recipe = replace(recipe, choices=RECIPES["closeup"].choices)
    changed = replace(data, examples=tuple(replace(e, label="rust") if e.group == "c" else e for e in data.examples))
    rows = np.flatnonzero(data.groups != "c")
    first, second = (FrozenLearner(each, recipe, silent)(rows) for each in (data, changed))
    assert first.choice == second.choice != ""
    assert np.array_equal(first.predict(data.examples), second.predict(data.examples))


def test_the_closeup_recipe_declines_what_it_was_told_is_unrelated(run, write_leaves, leaf, classify, tmp_path):
    (tmp_path / "other").mkdir()
    for seed in range(4):
        Image.fromarray(leaf(seed, (0, 0, 255))[..., [1, 2, 0]]).save(
            tmp_path / ("other" if seed else "") / f"{seed}.png"
        )
    data = write_leaves(tmp_path / "data", farms=["a", "b"])
    run("train", data, "--out", tmp_path / "m", "--size", 56, "--link-weights", "--unrelated", tmp_path / "other")
    assert size(tmp_path / "m") < 1e6
    found = classify(tmp_path / "0.png", data / "rust/a/0.png", "--model", tmp_path / "m")
    assert [each["label"] for each in found] == ["not_cocoa", "rust"]


def test_boxes_make_a_tile_model_that_keeps_to_its_scale(run, crowns, classify, tmp_path):
    assert "--m-per-px" in run("train", crowns, "--out", tmp_path / "m", *QUICK, fails=True).stderr
    run("train", crowns, "--out", tmp_path / "m", *QUICK, "--m-per-px", "0,2")
    Image.open(crowns / "0.png").resize((384, 384)).save(tmp_path / "fine.png")
    (found,) = classify(tmp_path / "fine.png", "--model", tmp_path / "m", "--m-per-px", 0.2 / 3)

    def score_at(x, y):
        return next(t["score"] for t in found["tiles"] if t["x0"] <= 3 * x < t["x1"] and t["y0"] <= 3 * y < t["y1"])

    assert found["label"] == "dead"
    assert min(score_at(40, 24), score_at(88, 100)) > 0.5 > max(score_at(110, 20), score_at(20, 100))
    for scale in (0.31, 0.001):
        (refused,) = classify(crowns / "0.png", "--model", tmp_path / "m", "--m-per-px", scale)
        assert (refused["label"], refused["score"], refused["tiles"]) == ("out_of_scale", None, [])
    assert "Assuming 0.2 m" in run("classify", crowns / "0.png", "--model", tmp_path / "m").stderr


def test_tiles_judged_together_score_as_they_do_alone(model, leaves):
    classifier = Classifier(model, read_manifest(model), silent)
    pictures = [read_picture(path) for path in sorted(leaves.glob("*/a/0.png"))]
    alone = [classifier.predict(classifier.look(picture)[1]) for picture in pictures]
    assert classifier.predict_each(pictures) == pytest.approx(np.array(alone), abs=1e-4)


def test_training_never_writes_over_a_folder(run, model, leaves):
    assert "already holds files" in run("train", leaves, "--out", model, *QUICK, fails=True).stderr


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("head.onnx", b"cut", "is damaged (head.onnx)"),
        ("backbone0.onnx", None, "is damaged (backbone0.onnx)"),
        ("manifest.json", None, "not a model folder"),
        ("manifest.json", b"{", "is damaged"),
        ("manifest.json", b"[]", "is damaged"),
        ("manifest.json", {"format": 2}, "newer cocoascout"),
        ("manifest.json", {"threshold": "high"}, "is damaged"),
        ("manifest.json", {"classes": ["a", "b"]}, "is damaged"),
        ("manifest.json", {"preprocessing": {}}, "is damaged"),
        ("manifest.json", {"preprocessing": {"size_px": 48}}, "is damaged"),
        ("manifest.json", {"kind": "os:getcwd"}, "is damaged"),
    ],
)
def test_a_damaged_model_folder_is_named(run, model, unseen, tmp_path, file, content, message):
    path = shutil.copytree(model, tmp_path / "copy") / file
    if isinstance(content, dict):
        content = json.dumps(json.loads(path.read_bytes()) | content).encode()
    path.write_bytes(content) if content else path.unlink()
    assert message in run("classify", unseen, "--model", path.parent, fails=True).stderr


def test_the_report_compares_recipes_and_opens_offline(run, write_leaves, model, open_page, tmp_path):
    data = write_leaves(tmp_path / "data", ("healthy", "mosaic", "rust"))
    name = "N'Guessan {{ 7+7 }} &amp;.png"
    (data / "rust/a/0.png").rename(data / "healthy/a" / name)
    (data / "rust/b/broken.jpg").write_bytes(b"?")
    early = write_leaves(tmp_path / "early", ["rust"], ["z"], seed=700)
    recipes = ("--recipe", "gcc-vit-svm", "--recipe", "grid-deit-dense", "--model", model, "--size", 48)
    run("--lang", "fr", "evaluate", data, "--out", tmp_path / "out", *recipes, "--test", early)

    report = json.loads((tmp_path / "out/report.json").read_bytes())
    result = report["results"][0]
    assert [each["name"] for each in report["results"]] == ["gcc-vit-svm", "grid-deit-dense", "mine"]
    assert result["left_out"]["confusion"] == [[12, 0, 1], [0, 12, 0], [0, 0, 11]]
    assert result["tests"][str(early)]["figures"]["recall"]["value"] == 1
    assert "auc" not in result["tests"][str(early)]["figures"]
    assert result["costs"][1]["size_mb"] < result["costs"][0]["size_mb"] / 3
    assert all(result[part] for part in ("random", "int8", "curve", "map_xy"))

    page = open_page((tmp_path / "out/report.html").as_uri())
    assert all(text in page.inner_text("body") for text in (name, "broken.jpg", "Matrice de confusion"))
    assert page.evaluate("document.images.length > 4 && [...document.images].every(image => image.naturalWidth)")
