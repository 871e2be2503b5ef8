import itertools
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from cocoascout.core import files
from cocoascout.core.files import read_bytes, read_text, write_text


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters(codec="utf-8", exclude_characters="\ufeff")))
@example("id,lon\n" + "A,\N{MINUS SIGN}5.7444523\n" * 3)
@example("# coding: cp1252\nBouaflé")
def test_valid_utf8_is_never_misread(tmp_path, text):
    (tmp_path / "typed").write_bytes(text.encode())
    assert read_text(tmp_path / "typed") == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["Kœné;N’Guessan Aïcha\r\n", "é;"])
def test_what_windows_saves_is_read_too(tmp_path, encoding, text):
    (tmp_path / "typed").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "typed") == text


@pytest.mark.parametrize(("refusals", "expected"), [(2, "new"), (3, "old")])
def test_a_file_that_is_held_for_a_moment_is_replaced_and_one_held_for_long_is_kept(
    tmp_path, monkeypatch, refusals, expected
):
    (path := tmp_path / "entry.json").write_bytes(b"old")
    attempts = itertools.count(1)

    def replace_once_free(source, target, replace=Path.replace):
        if next(attempts) <= refusals:
            raise PermissionError(13, "The process cannot access the file")
        return replace(source, target)

    monkeypatch.setattr(files, "RETRY_PAUSES_S", (0, 0))
    monkeypatch.setattr(Path, "replace", replace_once_free)
    with pytest.raises(PermissionError) if expected == "old" else nullcontext():
        write_text(path, "new")
    assert [file.read_bytes().decode() for file in tmp_path.iterdir()] == [expected]


def test_a_file_is_replaced_while_a_page_polls_it(tmp_path):
    """Only Windows, or Wine, can fail this."""
    write_text(path := tmp_path / "entry.json", "0")
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(lambda: [write_text(path, str(number)) for number in range(50)])
        while not wait([writing], timeout=0.001).done:
            assert read_bytes(path).isdigit()
        writing.result()
    assert read_bytes(path) == b"49"
