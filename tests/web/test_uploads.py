import io
import random
import shutil
from pathlib import PurePosixPath, PureWindowsPath
from types import SimpleNamespace

import numpy as np
import pytest

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Cover
from cocoascout.results.folder import ResultsFolder
from cocoascout.web.job_queue import Queue
from cocoascout.web.uploads import SPARE_BYTES, safe_path
from tests.missions.rasters import ground, render, write


def test_pieces_lost_or_sent_twice_still_give_the_files(client, begin, library):
    rng = random.Random(1)
    files = {"Bouaflé/a.JPG": rng.randbytes(5000), "Bouaflé/logs/b.tlog": rng.randbytes(300), "Bouaflé/empty": b""}
    sizes = {path: len(data) for path, data in files.items()}
    upload = begin(sizes).json["id"]
    assert "has not arrived whole" in client.post(f"/uploads/{upload}").json["error"]
    for index, data in enumerate(files.values()):
        while (received := begin(sizes).json["received"][index]) < len(data):
            offset = min(len(data), max(0, received + rng.choice([0, 0, -150, 90])))
            answer = client.put(f"/uploads/{upload}/{index}/{offset}", data=data[offset : offset + 400])
            assert answer.json["received"] >= received
    for _again in range(2):
        assert client.post(f"/uploads/{upload}").json["go"] == f"/surveys/{upload}/"
    (entry,), _faults = library.surveys.entries()
    assert entry.settings.flight == "flight/Bouaflé"
    assert {path: (entry.folder / "flight" / path).read_bytes() for path in files} == files
    assert list(Queue(library.home).latest()) == [upload]
    assert client.put(f"/uploads/{upload}/0/0", data=b"late").status_code == 400


def test_another_flight_with_the_same_names_is_another_upload(begin):
    assert begin({"DCIM/DJI_0001.JPG": 10}).json["id"] != begin({"DCIM/DJI_0001.JPG": 11}).json["id"]


def test_no_more_is_stored_than_was_announced(client, begin):
    upload = begin({"a": 4}).json["id"]
    assert client.put(f"/uploads/{upload}/0/0", data=b"12345").status_code == 400
    assert client.put(f"/uploads/{upload}/1/0", data=b"1").status_code == 400


@pytest.mark.parametrize(
    "sizes",
    [
        {},
        {"../a": 1},
        {"/a": 1},
        {"a\\..\\..\\b": 1},
        {"a/.. /b": 1},
        {"é" * 200: 1},
        {"a": -1},
        {"a": 1.5},
        {"a.jpg": 1, "A.JPG": 1},
        {"a": 1, "a/b": 1},
    ],
)
def test_a_bad_list_makes_no_entry(begin, library, sizes):
    assert begin(sizes).status_code == 400
    assert library.surveys.entries() == ([], [])


def test_any_name_is_refused_or_stays_in_its_folder():
    rng, kept = random.Random(2), 0
    for _ in range(3000):
        name = "".join(rng.choices(["..", ".", "/", "\\", "C:", "con", "NUL", " ", "é", "\0", "\ud800", "a"], k=5))
        try:
            path = safe_path(name)
        except UserError as error:
            str(error).encode()
            continue
        kept += 1
        for parsed in (PurePosixPath(path), PureWindowsPath(path)):
            assert not parsed.anchor
            assert "/".join(parsed.parts).encode() == path.encode()
            assert all(
                p[-1] not in ". " and p.split(".")[0].rstrip().lower() not in ("con", "nul") for p in parsed.parts
            )
    assert kept > 500


def test_a_full_disk_is_named_and_the_upload_resumes(client, begin, monkeypatch):
    upload = begin({"a": 8}).json["id"]
    client.put(f"/uploads/{upload}/0/0", data=b"1234")
    with monkeypatch.context() as full:
        full.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=SPARE_BYTES))
        assert "disk is too full" in client.put(f"/uploads/{upload}/0/4", data=b"5678").json["error"]
    assert "disk is too full" in begin({"b": 10**18}).json["error"]
    assert begin({"a": 8}).json["received"] == [4]
    assert "stopped at 50%" in client.get("/new").text


def test_a_bad_plot_file_is_refused_before_anything_is_sent(begin, library):
    answer = begin({"a": 1}, plots=(io.BytesIO(b"not plots"), "../parcelles.geojson"))
    assert answer.status_code == 400
    assert "parcelles.geojson" in answer.json["error"]
    assert list(library.home.iterdir()) == []


def test_an_orthomosaic_is_uploaded_checked_and_surveyed(client, begin, library, work, tmp_path):
    data = write(tmp_path / "ortho.tif", *render(ground())).read_bytes()
    upload = begin({"ortho.tif": len(data)}).json["id"]
    client.put(f"/uploads/{upload}/0/0", data=data)
    client.post(f"/uploads/{upload}")
    work()
    (site,) = ResultsFolder(library.surveys.find(upload).results).evidence.sites
    assert np.sum(site.cover == Cover.JUDGED) * site.grid.cell_m**2 == pytest.approx(40 * 30, rel=0.04)
    assert client.get(f"/surveys/{upload}/review").status_code == 200
