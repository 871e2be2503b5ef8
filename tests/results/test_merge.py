"""Two laptops, each with a copy of one survey."""

import shutil

import pytest
import shapely

from cocoascout import api
from cocoascout.core.errors import UserError
from cocoascout.core.geo import LocalFrame
from cocoascout.field.log.events import Action
from cocoascout.field.rules import Rules
from cocoascout.field.suspects import Status
from cocoascout.readers.scout_photos import ScoutPhoto
from cocoascout.results.folder import ResultsFolder
from tests.mapping.farms import FRAME, at, degrees, make_evidence, make_plot, make_site
from tests.results.folders import imported, lonlat, ordered, say, summary, surveyed, told


def copy_of(folder, name):
    return ResultsFolder(shutil.copytree(folder.path, folder.path.with_name(name)))


def files(folder):
    return {path.name: path.read_bytes() for path in folder.path.glob("[!.]*.*") if path.suffix != ".sqlite"}


@pytest.fixture
def other(folder):
    return copy_of(folder, "other")


def test_a_merge_is_a_union_in_either_direction_and_a_second_adds_nothing(run, folder, other, ids):
    say(folder, ids[0], Action.CONFIRMED, trees=5)
    (found,) = say(other, "", Action.CONFIRMED, lonlat=lonlat(-40, -40)).new_ids
    other.add_photo(ids[1], ScoutPhoto("abc", b"a photo"))
    other.redraw(rules=Rules(removal_m=18))
    untouched = {path: path.read_bytes() for path in other.path.iterdir()}
    assert "Entries added: 3." in run("merge", folder.path, other.path).stderr
    assert {path: path.read_bytes() for path in other.path.iterdir()} == untouched
    assert api.merge(other.path, folder.path / "field.sqlite").rules.removal_m == 18
    assert files(folder) == files(other)
    assert (folder.merge(other.path), ordered(folder), folder.log.photo("abc")) == (0, {ids[0], found}, b"a photo")


@pytest.mark.parametrize(
    ("theirs", "reason"),
    [
        ({"action": Action.REJECTED}, "One copy confirms it, and another rejects it."),
        ({"action": Action.REOPENED}, "another withdraws it"),
        ({"action": Action.CONFIRMED, "trees": 8}, "different counts: 5, 8."),
        ({"action": Action.CONFIRMED, "trees": 5, "is_whole_plot": True}, "different outlines"),
    ],
)
def test_a_contradiction_is_listed_and_orders_nothing_until_it_is_settled(run, folder, first, theirs, reason):
    say(folder, first.id, Action.CONFIRMED)
    other = copy_of(folder, "other")
    say(other, first.id, **theirs)
    say(folder, first.id, Action.CONFIRMED, trees=5)
    page = folder.write_orders()[1]
    assert reason in run("merge", folder.path, other.path).stderr
    assert (ordered(folder), page.exists(), summary(folder)["to_settle"][0]["id"]) == (set(), False, first.id)
    say(folder, first.id, Action.CONFIRMED, trees=5)
    other.merge(folder.path)
    assert (ordered(other), other.findings.to_settle) == ({first.id}, [])


def test_an_old_sheet_settles_nothing_and_a_new_one_does(folder, other, first):
    imported(folder, "id,verdict", f"{first.id},confirmed", name="monday.csv")
    say(other, first.id, Action.REJECTED)
    folder.merge(other.path)
    assert imported(folder, "id,verdict", f"{first.id},confirmed", name="monday.csv").recorded == []
    imported(folder, "id,verdict", f"{first.id},confirmed", name="settled.csv")
    assert ordered(folder) == {first.id}


def test_copies_that_agree_or_that_only_the_desk_touched_need_no_settling(folder, other, ids):
    for laptop in (folder, other):
        imported(laptop, "id,verdict,trees", f"{ids[0]},confirmed,5")
    say(folder, ids[1], Action.CONFIRMED)
    say(folder, ids[2], Action.SENT)
    say(other, ids[1], Action.DISMISSED)
    say(other, ids[2], Action.DISMISSED)
    folder.merge(other.path)
    assert (ordered(folder), folder.findings.to_settle) == (set(ids[:2]), [])
    assert folder.findings.places[ids[2]].decision == Action.SENT


def test_one_submission_imported_on_both_is_corrected_by_either(folder, other, first):
    for laptop in (folder, other):
        imported(laptop, "id,verdict,_uuid", f"{first.id},confirmed,a")
    say(other, first.id, Action.REJECTED)
    folder.merge(other.path)
    assert (folder.findings.places[first.id].status, folder.findings.to_settle) == (Status.REJECTED, [])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [({"rules": Rules(removal_m=18)}, {"rules": Rules(removal_m=5)}), ({"plots": [make_plot("A")]}, {"plots": []})],
)
def test_different_rules_or_plots_hold_every_order_until_they_are_given_again(folder, other, first, ours, theirs):
    say(folder, first.id, Action.CONFIRMED)
    folder.redraw(**ours)
    other.redraw(**theirs)
    folder.merge(other.path)
    assert ordered(folder) == set()
    assert "Two copies were given different" in told(folder.findings.to_settle)
    folder.redraw(**theirs)
    assert ordered(folder) == {first.id}


def test_opposite_verdicts_on_one_ground_contradict_under_different_ids_too(folder, first, tmp_path):
    other = surveyed(tmp_path / "other", make_evidence(make_site([(-29, 17, 7)])))
    (twin,) = other.findings.places
    assert twin != first.id
    say(folder, first.id, Action.CONFIRMED)
    say(other, twin, Action.REJECTED)
    folder.merge(other.path)
    assert ordered(folder) == set()
    assert f"{first.id}: Its ground is also {twin}" in told(folder.findings.to_settle)
    say(folder, first.id, Action.CONFIRMED)
    assert (ordered(folder), folder.findings.to_settle) == ({first.id}, [])


def test_one_id_that_two_laptops_gave_to_different_ground_stays_two_places(folder, other, monkeypatch):
    monkeypatch.setattr("cocoascout.field.log.draft.new_id", lambda *_: f"{folder.findings.suspects[0].id[:4]}1000")
    (shared_id,) = say(folder, "", Action.CONFIRMED, lonlat=lonlat(-40, -40)).new_ids
    say(other, "", Action.ADDED, degrees(shapely.box(40, 0, 45, 5)))
    folder.merge(other.path)
    found, added = at(folder.findings, -40, -40), at(folder.findings, 42, 2)
    assert ({found.id, added.id}, ordered(folder)) == ({f"{shared_id}A", f"{shared_id}B"}, {found.id})
    with pytest.raises(UserError, match=f"different places. Write {shared_id}A / {shared_id}B"):
        say(folder, shared_id, Action.CONFIRMED)
    say(folder, added.id, Action.CONFIRMED)
    assert ordered(folder) == {found.id, added.id}


@pytest.mark.parametrize("whole", [True, False])
def test_another_flight_is_not_merged(folder, tmp_path, whole):
    site = make_site(frame=LocalFrame(FRAME.lon + 0.003, FRAME.lat))
    site.views.clear()
    other = surveyed(tmp_path / "other", make_evidence(site, survey_id="0dd"))
    with pytest.raises(UserError, match="another flight"):
        folder.merge(other.path if whole else other.path / "field.sqlite")
    for wrong, cause in ((tmp_path, "holds no field.sqlite"), (other.path / "map.html", "map.html is not a log")):
        with pytest.raises(UserError, match=cause):
            folder.merge(wrong)
