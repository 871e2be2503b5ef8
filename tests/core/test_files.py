import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from cocoascout.core.files import read_text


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
