import shutil

import numpy as np
import pytest
from PIL import Image

from cocoascout.core.errors import UserError
from cocoascout.models.training.dataset import read_dataset, read_test_set
from cocoascout.models.training.splits import folds, sample
from cocoascout.models.training.views import picture_of, with_background


def test_subfolders_are_groups_and_the_healthy_class_is_first(leaves):
    data = read_dataset(leaves)
    assert (data.classes, set(data.groups), len(data.examples)) == (("healthy", "mosaic", "rust"), {"a", "b", "c"}, 36)


def test_a_french_table_reads_like_the_folders(write_leaves, tmp_path):
    expected = read_dataset(write_leaves(tmp_path))
    names, rows = {"healthy": "Sain", "rust": "Rouille"}, []
    for e in expected.examples:
        cells = f"{names[e.label]} ;{e.group}"
        rows.append(f"{e.label}\\{e.group}\\{e.path.name};{cells.upper() if e.path.stem == '0' else cells}")
    (tmp_path / "labels.csv").write_text("\r\n".join(["Été;;", "Fichier;Étiquette;Ferme", ";;", *rows]), "cp1252")
    data = read_dataset(tmp_path)
    assert data.classes == ("Sain", "Rouille")
    assert (data.labels.tolist(), data.groups.tolist()) == (expected.labels.tolist(), expected.groups.tolist())


def test_capture_dates_are_groups_when_nothing_else_is(leaf, tmp_path):
    for index in range(8):
        exif, folder = Image.Exif(), tmp_path / ("healthy", "rust")[index % 2]
        exif.get_ifd(0x8769)[0x9003] = f"2025:03:0{1 + index // 4} 10:00:0{index}"
        folder.mkdir(exist_ok=True)
        Image.fromarray(leaf(index)).save(folder / f"{index}.jpg", exif=exif)
    assert set(read_dataset(tmp_path).groups) == {"2025-03-01", "2025-03-02"}


def test_a_turned_and_resized_copy_joins_its_original(write_leaves, tmp_path):
    write_leaves(tmp_path)
    Image.open(tmp_path / "rust/a/0.png").rotate(90).resize((150, 150)).save(tmp_path / "rust/c/copy.jpg", quality=70)
    data = read_dataset(tmp_path)
    assert [example.group for example in data.examples if example.path.name == "copy.jpg"] == ["a"]
    assert len(set(data.twins)) == 24


def test_bad_pictures_are_listed_and_left_aside(write_leaves, tmp_path):
    write_leaves(tmp_path)
    (tmp_path / "rust/a/cut.jpg").write_bytes((tmp_path / "rust/a/0.png").read_bytes()[:900])
    (tmp_path / "rust/a/._0.png").write_bytes(b"resource fork")
    shutil.copy(tmp_path / "rust/a/1.png", tmp_path / "rust/b/again.png")
    shutil.copy(tmp_path / "rust/a/2.png", tmp_path / "healthy/a/both.png")
    data = read_dataset(tmp_path)
    reasons = " ".join(str(skip.reason) for skip in data.skipped)
    assert (len(data.examples), len(data.skipped)) == (23, 4)
    assert all(text in reasons for text in ("cut.jpg is damaged", "again.png repeats 1.png", "both.png is given more"))


@pytest.mark.parametrize(
    ("layout", "extra", "message"),
    [
        ({}, "scab", '"scab" is empty'),
        ({"farms": ["a"]}, "", "one group"),
        ({"classes": ["rust"]}, "", "only one class"),
        ({"classes": ["rust", "mosaic"]}, "", "--healthy"),
        ({"classes": []}, "", "no usable labelled pictures"),
    ],
)
def test_data_that_cannot_be_learnt_is_refused(write_leaves, tmp_path, layout, extra, message):
    (write_leaves(tmp_path, **layout) / extra).mkdir(exist_ok=True)
    with pytest.raises(UserError, match=message):
        read_dataset(tmp_path)


def test_a_class_from_one_farm_is_refused_unless_groups_are_ignored(write_leaves, tmp_path):
    write_leaves(write_leaves(tmp_path), classes=["mosaic"], farms=["a"], seed=100)
    with pytest.raises(UserError, match='"mosaic" is only in the group "a"'):
        read_dataset(tmp_path)
    assert not read_dataset(tmp_path, ignore_groups=True).grouped
    with pytest.raises(UserError, match="knows only these"):
        read_test_set(tmp_path, ("healthy", "rust"))


def test_healthy_tiles_are_taken_clear_of_the_boxes(crowns):
    data = with_background(read_dataset(crowns), 36, seed=0)
    brown = np.array([(picture_of(example, 36)[..., 0] > 150).mean() for example in data.examples])
    assert (brown[data.labels == 1] > 0.3).all()
    assert brown[data.labels == 0].tolist() == [0] * 64


def test_folds_test_each_row_once_never_split_a_group_and_learn_every_class():
    random = np.random.default_rng(0)
    for seed in range(40):
        groups = np.r_[0, 1, 0, 1, 0, 1, random.integers(0, random.integers(2, 30), 60)]
        labels = np.r_[0, 0, 1, 1, 2, 2, random.integers(0, 2, 60)]
        splits = folds(np.arange(66), labels, groups, int(random.integers(2, 8)), seed)
        assert sorted(np.concatenate([test for _, test in splits])) == list(range(66))
        assert all(set(groups[a]).isdisjoint(groups[b]) and set(labels[a]) == {0, 1, 2} for a, b in splits)
        assert set(labels[sample(np.arange(66), labels, 3, random)]) == {0, 1, 2}
