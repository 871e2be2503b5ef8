import shutil
import zipfile

import pytest

from cocoascout.core.errors import UserError
from cocoascout.missions import card_files
from cocoascout.missions.card import picture_at, read_card
from cocoascout.missions.options import CardOptions
from tests.missions.makers import (
    START_S,
    flight_srt,
    foliage,
    gps,
    number_of,
    numbered,
    read,
    reasons,
    write_photo,
    write_video,
)


@pytest.fixture
def card(tmp_path):
    """Two batteries, two farms, a video, and what else gathers on a card."""
    root = tmp_path / "Bouaflé"
    first = write_photo(root / "DCIM/101MEDIA/DJI_0001.JPG", foliage(1), position=gps(), taken_s=START_S - 90)
    write_photo(root / "DCIM/100MEDIA/DJI_0001.JPG", foliage(2), position=gps(0.3, 6), taken_s=START_S + 900)
    write_photo(root / "small/DJI_0001.jpg", foliage(1, (80, 60)), position=gps(), taken_s=START_S - 90)
    shutil.copy(first, first.with_name("DJI_0001 - Copie.JPG"))
    write_video(root / "DCIM/100MEDIA/DJI_0002.MP4", numbered(30))
    (root / "DCIM/100MEDIA/DJI_0002.srt").write_text(flight_srt(0, 1), encoding="utf-8")
    for name in ("DCIM/100MEDIA/DJI_0002.LRF", "DCIM/100MEDIA/._DJI_0001.JPG", "DCIM/100MEDIA/DJI_0001.DNG", "a.txt"):
        (root / name).write_bytes(b"junk")
    (root / "half.jpg").touch()
    (root / "b.zip").write_bytes(b"PK")
    write_video(root / "DJI_0002_T.MP4", [foliage(size=(80, 64))])
    write_photo(root / "results/evidence.jpg", foliage(3), position=gps()).with_name("survey.sqlite").touch()
    return root


def test_each_file_is_used_or_has_a_reason(card):
    found = read(card)
    in_order = ["DCIM/101MEDIA/DJI_0001.JPG", "DCIM/100MEDIA/DJI_0002.MP4", "DCIM/100MEDIA/DJI_0001.JPG"]
    assert list(dict.fromkeys(frame.file for frame in found.frames)) == in_order
    assert len({frame.key for frame in found.frames}) == len(found.frames)
    assert {file.rpartition("/")[2]: reason[:22] for file, reason in reasons(found).items()} == {
        "DJI_0001 - Copie.JPG": "It is a copy of DCIM/1",
        "DJI_0001.jpg": "It is a copy of DCIM/1",
        "DJI_0002.LRF": "It is the camera's sma",
        "._DJI_0001.JPG": "It is a hidden or syst",
        "DJI_0001.DNG": "This photo format is n",
        "a.txt": "It is not a photo, a v",
        "half.jpg": "The file is empty.",
        "b.zip": "This zip is damaged, t",
        "DJI_0002_T.MP4": "It is not true colour,",
    }
    assert [report.file for report in found.files if report.is_lost] == ["half.jpg"]
    assert (found.name, found.simulated) == ("Bouaflé", False)


def test_a_zip_gives_what_its_folder_gives_and_leaves_nothing_behind(card, tmp_path, monkeypatch):
    archive = tmp_path / "zips" / "card.zip"
    shutil.make_archive(str(archive.with_suffix("")), "zip", card)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    with read_card(archive) as zipped:
        assert (zipped.frames, zipped.files) == (read(card).frames, read(card).files)
        assert all(rgb.ndim == 3 for _, rgb in zipped.pictures(zipped.frames, lambda _: 64))
    assert number_of(picture_at(archive, "DCIM/100MEDIA/DJI_0002.MP4", 0.5, 64)) == 15
    assert picture_at(archive.parent, "card.zip/DCIM/100MEDIA/DJI_0001.JPG", None, 160).shape == (120, 160, 3)
    assert not list(scratch.iterdir())
    monkeypatch.setattr(card_files, "SPARE_DISK_MB", 10**12)
    assert "no room" in reasons(read(archive))["DCIM/100MEDIA/DJI_0002.MP4"]


def test_a_key_survives_renaming_and_changes_with_the_content(tmp_path):
    key = read(write_photo(tmp_path / "a.jpg", position=gps())).frames[0].key
    assert read((tmp_path / "a.jpg").rename(tmp_path / "b.jpg")).frames[0].key == key
    assert read(write_photo(tmp_path / "b.jpg", foliage(1), position=gps())).frames[0].key != key


def test_different_close_ups_with_one_time_and_place_are_all_kept(tmp_path):
    for number in range(3):
        write_photo(tmp_path / f"{number}.jpg", foliage(number), position=gps(), taken_s=START_S)
    assert len(read(tmp_path).frames) == 3


def test_a_card_with_nothing_usable_says_what_it_holds_and_what_is_needed(tmp_path):
    write_photo(tmp_path / "a.jpg")
    (tmp_path / "notes.txt").write_bytes(b"x")
    with pytest.raises(UserError, match=r"photos: 1, videos: 0.*other files: 1.*GPS tags.*a\.jpg: It has no GPS"):
        read(tmp_path).require_frames()


@pytest.mark.parametrize("file", ["../outside.jpg", "missing.jpg", "{outside}"])
def test_only_pictures_within_the_flight_are_given(card, file):
    outside = write_photo(card.parent / "outside.jpg")
    with pytest.raises(UserError, match="is not in"):
        picture_at(card, file.format(outside=outside), None, 100)


def test_limits_are_refused_before_anything_is_read(card, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "swollen.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.srt", b"0")
        archive.infolist()[0].file_size = 10**9
    with pytest.raises(UserError, match="200 times its size"):
        read(tmp_path / "swollen.zip")
    (tmp_path / "cut.zip").write_bytes((tmp_path / "swollen.zip").read_bytes()[:40])
    with pytest.raises(UserError, match="cut off"):
        read(tmp_path / "cut.zip")
    (tmp_path / "deep").joinpath(*"a" * 31).mkdir(parents=True)
    with pytest.raises(UserError, match="30 deep"):
        read(tmp_path / "deep")
    monkeypatch.setattr(card_files, "MAX_FILES", 5)
    with pytest.raises(UserError, match="over 5 files"):
        read(card)


def test_the_lens_is_described_by_an_option_or_else_a_file_on_the_card(tmp_path):
    write_photo(tmp_path / "a.jpg", position=gps(), FocalLengthIn35mmFilm=0)
    (tmp_path / "Camera.toml").write_text("focal_mm = 16 # Bouaflé\r\nsensor_width_mm\xa0= '23,5'", encoding="utf-16")
    card = read(tmp_path)
    assert card.frames[0].camera.focal_px == pytest.approx(160 * 16 / 23.5)
    assert not card.assumptions and not card.skipped
    assert read(tmp_path, hfov_deg=90).frames[0].camera.focal_px == pytest.approx(80)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("focal_35mm = 24,5", "line 1"),
        ("focal = 24", "focal_35mm, focal_mm"),
        ("focal_35mm = 'wide'", "must be a number"),
        ("focal_35mm = nan", "must be a number"),
        ("focal_mm = 16", "focal_mm with sensor_width_mm"),
        ("focal_35mm = 24\nhfov_deg = 70", "one way"),
    ],
)
def test_a_wrong_camera_file_names_its_fault(tmp_path, text, cause):
    (tmp_path / "lens.toml").write_text(text, encoding="utf-8")
    with pytest.raises(UserError, match=cause):
        CardOptions().with_camera_file(tmp_path / "lens.toml")
