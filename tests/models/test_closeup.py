import cv2
import numpy as np
import pytest
from PIL import Image

from cocoascout.models import gate
from cocoascout.models.loading import BUILTIN, builtin_models, load_model
from cocoascout.models.pictures import read_picture
from cocoascout.models.training.model_card import write_card


def test_the_card_is_the_manifests_and_gives_each_part_of_the_tree(tmp_path):
    write_card(tmp_path, next(model for model in builtin_models() if model.name == "closeup"))
    card = (tmp_path / "README.md").read_text(encoding="utf-8")
    assert card == (BUILTIN / "closeup/README.md").read_text(encoding="utf-8")
    assert all(f"Recall of cssvd, {part}" in card for part in ("leaf", "pod", "stem"))


def test_what_cannot_be_judged_gets_a_reason_and_no_score(run, classify, leaf, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (400, 400, 3), np.uint8)
    pictures = {"not_cocoa": noise, "blurred": cv2.GaussianBlur(leaf(0, size_px=400), (0, 0), 8), "too_small": leaf(0)}
    for name, rgb in pictures.items():
        Image.fromarray(rgb).save(tmp_path / f"{name}.png")
    (tmp_path / "unreadable.png").write_bytes(b"?")
    found = classify(*(tmp_path / f"{name}.png" for name in ("unreadable", *pictures)))
    assert [each["label"] for each in found] == ["unreadable", *pictures]
    assert all(each["score"] is None and each["reason"] for each in found)
    assert classify(tmp_path / "not_cocoa.png", "--m-per-px", 0.05)[0]["label"] == "out_of_scale"
    assert "is damaged" in run("classify", tmp_path / "unreadable.png", fails=True).stderr


def test_shake_in_one_direction_counts_as_blur(leaf):
    sharp = leaf(0, size_px=400)
    assert gate.sharpness(cv2.blur(sharp, (25, 1))) < gate.sharpness(sharp) / 2


def test_a_photo_is_read_upright(leaf, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(leaf(0)[:60])).save(tmp_path / "é.png", exif=exif)
    assert np.array_equal(read_picture(tmp_path / "é.png"), leaf(0)[:60])


def test_real_photos_are_named_and_drawn_and_apple_leaves_declined(classify, shared_data, tmp_path):
    photos = ("cocoa-closeups/cssvd/0230.jpg", "cocoa-closeups/healthy/0440.jpg", "apple-leaves/scab/007.jpg")
    found = classify(*(shared_data / photo for photo in photos), "--draw", tmp_path)
    assert [each["label"] for each in found] == ["cssvd", "healthy", "not_cocoa"]
    assert max(tile["score"] for tile in found[0]["tiles"]) == pytest.approx(found[0]["score"])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1-0230-evidence.jpg", "2-0440-evidence.jpg"]


def test_a_wide_view_is_judged_in_pieces(shared_data):
    photos = [read_picture(shared_data / "cocoa-closeups" / name) for name in ("healthy/0440.jpg", "cssvd/0230.jpg")]
    opinion = load_model("closeup").judge(np.hstack(photos), m_per_px=0.0019)
    assert opinion.label == "cssvd"
    assert {tile.box_px[0] >= 640 for tile in opinion.tiles if tile.score > 0.5} == {True}
