"""Files that are lost, emptied or damaged."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from cocoascout import api
from cocoascout.core.errors import UserError
from cocoascout.core.geo import LocalFrame
from cocoascout.field.log.entries import LogEntry
from cocoascout.field.log.events import Action
from cocoascout.field.rules import Rules
from cocoascout.readers.scout_photos import ScoutPhoto
from cocoascout.results.folder import ResultsFolder
from tests.mapping.farms import FRAME, make_evidence, make_site
from tests.results.folders import ordered, say, summary, surveyed

LOGS = ("field.sqlite", "field-copy.sqlite")


def execute(path, statement, *values):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement, values)


def flip_an_outline(path):
    content = path.read_bytes()
    path.write_bytes(content.replace(b'"outline":"0103', b'"outline":"0104'))


HARMS = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "overwritten": lambda path: path.write_bytes(b"damaged" * 1000),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:5000]),
    "an outline": flip_an_outline,
}


@pytest.fixture
def worked(folder, first):
    with folder.changing():
        folder.redraw(rules=Rules(removal_m=18))
        say(folder, first.id, Action.CONFIRMED)
        folder.add_photo(first.id, ScoutPhoto("abc", b"a photo"))
    return folder


@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
def test_either_copy_of_the_log_is_restored_from_the_other(run, worked, first, harm):
    before = summary(worked)
    for name in LOGS:
        harm(worked.path / name)
        assert api.open_results(worked.path).rules.removal_m == 18
        assert ("restored from its second copy" in run("redraw", worked.path).stderr) == (name == LOGS[0])
    restored = ResultsFolder(worked.path)
    assert (summary(restored), restored.log.is_whole) == (before, True)
    assert [file.photo("abc") for file in restored.log.files] == [b"a photo"] * 2


@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
def test_with_both_copies_lost_nothing_is_drawn_and_the_file_is_named(run, worked, harm):
    before = (worked.path / "map.html").read_bytes()
    for name in LOGS:
        harm(worked.path / name)
    for command in ("redraw", "orders"):
        assert "field.sqlite is " in run(command, worked.path, fails=True).stderr
    with pytest.raises(UserError, match=r"field\.sqlite is "):
        surveyed(worked.path)
    assert (worked.path / "map.html").read_bytes() == before


def test_a_damaged_outline_of_the_models_is_drawn_again(folder, ids):
    for name in LOGS:
        execute(folder.path / name, "UPDATE places SET outline = x'00'")
    folder.redraw()
    say(folder, ids[0], Action.CONFIRMED)
    assert (list(folder.findings.places), ordered(folder)) == (ids, {ids[0]})


def test_the_log_takes_no_edit(worked):
    for statement in ("DELETE FROM log", "UPDATE log SET entry = ''"):
        with pytest.raises(sqlite3.IntegrityError, match="append only"):
            execute(worked.path / LOGS[0], statement)


def test_a_newer_format_or_kind_of_entry_is_refused(folder):
    entry = LogEntry("fumigated")
    execute(folder.path / LOGS[0], "INSERT INTO log VALUES (?, ?)", entry.id, entry.text)
    with pytest.raises(UserError, match=r"newer cocoascout \(fumigated\)"):
        folder.redraw()
    execute(folder.path / LOGS[0], "PRAGMA user_version = 99")
    with pytest.raises(UserError, match="written by a newer"):
        folder.redraw()


@pytest.mark.parametrize(
    "harm",
    [*list(HARMS.values())[:4], lambda path: execute(path, "UPDATE sites SET arrays = x'00'")],
    ids=[*list(HARMS)[:4], "its scores"],
)
def test_orders_need_no_survey_and_surveying_again_mends_it(run, worked, harm):
    before = summary(worked), run("orders", worked.path, "--json").stdout
    harm(worked.path / "survey.sqlite")
    assert "survey.sqlite is damaged" in run("redraw", worked.path, fails=True).stderr
    result = run("orders", worked.path, "--json")
    assert (result.stdout, "survey.sqlite is damaged" in result.stderr) == (before[1], True)
    page = (worked.path / "orders-en.html").read_text(encoding="utf-8")
    assert "Kouadio" in page
    assert "not seen by the flight" not in page
    assert summary(surveyed(worked.path)) == before[0]


@pytest.mark.parametrize(
    "statement", ["UPDATE sites SET mosaic = substr(mosaic, 1, 900)", "UPDATE pictures SET jpeg = 'x'"]
)
def test_damaged_pictures_stop_no_map_and_no_order(run, worked, statement):
    execute(worked.path / "survey.sqlite", statement)
    said = run("redraw", worked.path).stderr + run("orders", worked.path).stderr
    assert ("The imagery in survey.sqlite is damaged" in said) == ("mosaic" in statement)
    assert (summary(worked)["out_of_date"], (worked.path / "orders-en.html").exists()) == ([], True)


def test_verdicts_left_in_a_folder_serve_the_same_farm_and_no_other(worked, first):
    with pytest.raises(UserError, match="verdicts on another farm"):
        surveyed(worked.path, make_evidence(make_site(frame=LocalFrame(FRAME.lon + 0.003, FRAME.lat)), survey_id="0dd"))
    assert ordered(surveyed(worked.path, replace(make_evidence(), survey_id="0dd"))) == {first.id}


def test_another_farms_log_put_in_by_mistake_is_refused_and_not_mixed_in(worked, first, tmp_path):
    far = make_evidence(make_site(frame=LocalFrame(FRAME.lon + 0.003, FRAME.lat)), survey_id="0dd")
    other = surveyed(tmp_path / "other", far)
    say(other, other.findings.suspects[0].id, Action.CONFIRMED)
    shutil.copy(other.path / LOGS[0], worked.path)
    for change in (worked.redraw, worked.refresh, worked.write_orders, lambda: worked.merge(tmp_path / "results")):
        worked.forget()
        with pytest.raises(UserError, match=r"field\.sqlite holds verdicts on another farm"):
            change()
    (worked.path / LOGS[0]).unlink()
    assert ordered(worked) == {first.id}
