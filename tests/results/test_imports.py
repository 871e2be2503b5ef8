"""Sheets that come back again: grown, corrected, or exported once more from Kobo or ODK."""

import pytest
import shapely

from cocoascout.core.errors import UserError
from cocoascout.field.kit import KitOptions
from cocoascout.field.log.events import Action
from cocoascout.field.suspects import Status
from tests.mapping.farms import metres
from tests.results.folders import imported, lat_lon, ordered, say, told

KOBO = "today,id,verdict,trees,_uuid,_validation_status,_submitted_by"
ODK = (
    "SubmissionDate,grp-id,grp-verdict,grp-sick_trees,grp-gps-Latitude,grp-gps-Longitude,KEY,SubmitterName,ReviewState"
)


def test_a_submission_that_was_not_approved_is_named_and_left_out(run, folder, shared_data):
    said = run("verdicts", folder.path, shared_data / "faults" / "verdicts-odk-rejected.csv").stderr
    assert "verdicts-odk-rejected.csv, line 2: Left out: it was not approved" in said
    assert ordered(folder) == set()


@pytest.mark.parametrize(("state", "why"), [("rejected", "it was not approved"), ("hasIssues", "it is on hold")])
def test_odks_review_is_followed(folder, ids, state, why):
    rows = (f"2026-11-20T09:12:00Z,{name},confirmed,3,,,uuid:{name},awa," for name in ids[:2])
    receipt = imported(folder, ODK, next(rows) + "approved", next(rows) + state)
    assert f"sheet.csv, line 3: Left out: {why}" in told(receipt.warnings)
    assert ordered(folder) == {ids[0]}


@pytest.mark.parametrize("state", ["Not Approved", "validation_status_not_approved", "On Hold"])
def test_kobos_review_is_followed_and_the_order_gives_the_visit_and_the_submitter(folder, ids, state):
    rows = f"2026-11-20,{ids[0]},confirmed,3,a,Approved,awa", f"2026-11-21,{ids[1]},confirmed,2,b,{state},yao"
    receipt = imported(folder, KOBO, *rows, f"2026-11-21,ZZZZ,confirmed,many,c,{state},yao")
    assert [str(warning)[:27] for warning in receipt.warnings] == [f"sheet.csv, line {n}: Left out" for n in (3, 4)]
    assert ordered(folder) == {ids[0]}
    assert "20/11/2026 · awa" in folder.write_orders()[1].read_text(encoding="utf-8")


def test_a_submission_is_recorded_once_and_withdrawn_if_it_is_later_not_approved(folder, ids):
    rows = [f"2026-11-20,{ids[0]},confirmed,3,a,,awa", f"2026-11-20,{ids[1]},confirmed,2,b,,awa"]
    imported(folder, KOBO, *rows)
    say(folder, ids[1], Action.REOPENED)
    assert imported(folder, KOBO, *rows).recorded == []
    assert ordered(folder) == {ids[0]}
    receipt = imported(folder, KOBO, rows[0].replace(",,", ",Not Approved,"), rows[1].replace(",2,", ",1,"))
    assert f"Its verdict on {ids[0]} is withdrawn" in told(receipt.warnings)
    assert ordered(folder) == set()
    imported(folder, KOBO, *rows)  # the first export, once more
    assert ordered(folder) == set()


def test_when_a_submission_is_not_approved_the_one_before_it_stands(folder, first):
    rows = [f"2026-11-2{day},{first.id},confirmed,{day},{day},,awa" for day in (3, 4, 5)]
    imported(folder, KOBO, *rows[:2])
    for wrong, trees in ((rows[1], 3), (rows[2], 3)):
        imported(folder, KOBO, *rows)
        imported(folder, KOBO, rows[1].replace(",,", ",Not Approved,"), wrong.replace(",,", ",Not Approved,"))
        assert not folder.findings.to_settle
        assert folder.findings.suspects[0].trees == (5 if wrong == rows[1] else trees)


def test_an_edited_submission_corrects_its_verdict_or_moves_it(folder, ids):
    def export(place_id, position):
        return imported(folder, ODK, f"2026-11-20T09:12:00Z,{place_id},confirmed,3,{position},uuid:1,awa,edited")

    (found,) = export("new", lat_lon(-40, -40)).new_ids
    assert "has moved" in told(export("new", lat_lon(0, 0)).warnings)
    assert metres(folder.findings.places[found].outline).contains(shapely.Point(0, 0))
    assert ordered(folder) == {found}
    export(ids[1], ",")
    assert ordered(folder) == {ids[1]}


@pytest.mark.parametrize("others", [0, 1])
@pytest.mark.parametrize("names", ["aaa", "abc"])
def test_the_last_correction_of_a_count_wins(folder, ids, others, names):
    folder.make_kit(KitOptions(spots=1))
    spot = folder.findings.spots[0].id
    for trees, name in zip((3, 30, 3), names):
        rows = [f"{spot},confirmed,{trees}", *(f"{place_id},rejected," for place_id in ids[:others])]
        imported(folder, "id,verdict,trees", *rows, name=f"{name}.csv")
        assert folder.findings.places[spot].area_m2 == pytest.approx(9 * trees, rel=0.02)
    assert imported(folder, "id,verdict,trees", *rows).recorded == []


def test_a_growing_sheet_may_keep_its_corrected_rows(folder, first):
    rows = [f"{first.id},confirmed,{trees}" for trees in (3, 8, 3)]
    for count, trees in ((1, 3), (2, 8), (2, 8), (3, 3), (3, 3)):
        imported(folder, "id,verdict,trees", *rows[:count])
        assert folder.findings.suspects[0].trees == trees
    assert len(folder.record.places[first.id].events) == 3


@pytest.mark.parametrize("others", [0, 1])
@pytest.mark.parametrize(
    "correct",
    [
        lambda folder, name: say(folder, name, Action.REOPENED),
        lambda folder, name: say(folder, name, Action.CONFIRMED, trees=2),
        lambda folder, name: imported(folder, "id,verdict", f"{name},rejected"),
    ],
    ids=["withdrawn", "recounted in the app", "reversed by a sheet"],
)
def test_an_old_row_never_undoes_a_correction(folder, ids, correct, others):
    lines = ["id,verdict,trees,note", f"{ids[0]},confirmed,8,", *(f"{name},rejected,," for name in ids[1:][:others])]
    imported(folder, *lines)
    correct(folder, ids[0])
    corrected = folder.findings.places[ids[0]].properties()
    assert f"line 2: Left out: this verdict on {ids[0]}" in told(imported(folder, *lines).warnings)
    assert folder.findings.places[ids[0]].properties() == corrected
    imported(folder, lines[0], f"{ids[0]},confirmed,8,second visit")
    assert (ordered(folder), folder.findings.places[ids[0]].trees) == ({ids[0]}, 8)


def test_a_row_left_in_the_main_sheet_does_not_undo_a_sheet_of_corrections(folder, ids):
    lines = ["id,verdict,trees", f"{ids[0]},confirmed,25", f"{ids[1]},rejected,"]
    imported(folder, *lines)
    imported(folder, lines[0], f"{ids[0]},confirmed,2", name="corrections.csv")
    assert imported(folder, *lines, f"{ids[2]},rejected,").recorded == [ids[2]]
    assert folder.findings.places[ids[0]].trees == 2


def test_the_later_visit_stands_whichever_is_imported_first(folder, ids):
    imported(folder, "id,verdict,date", f"{ids[0]},rejected,21/11/2026")
    assert "visited again later" in told(imported(folder, "id,verdict,date", f"{ids[0]},confirmed,20/11/2026").warnings)
    imported(folder, "id,verdict,date", f"{ids[1]},rejected,21/11/2026", f"{ids[1]},confirmed,20/11/2026")
    assert (folder.findings.count(Status.REJECTED), len(folder.record.places[ids[0]].events)) == (2, 2)


def test_a_visit_dated_in_the_future_by_mistake_can_be_corrected(folder, first):
    imported(folder, "id,verdict,date", f"{first.id},confirmed,2205-11-20")
    assert imported(folder, "id,verdict,date", f"{first.id},rejected,2025-11-20").overturned == [first.id]
    assert ordered(folder) == set()


def test_a_new_row_with_a_corrected_latitude_is_asked_about_and_then_moves(folder):
    head = "id,verdict,trees,lat,lon"
    wrong, right = (f"confirmed,4,{lat_lon(-40, north_m)}" for north_m in (-45, 0))
    receipt = imported(folder, head, f"new,{wrong}")
    (found,) = receipt.new_ids
    assert f"New places: {found}." in told(receipt.messages())
    with pytest.raises(UserError, match=f"line 2: This looks like {found}.*write {found} in place of new"):
        imported(folder, head, f"new,{right}")
    imported(folder, head, f"{found},{right}")
    assert metres(folder.findings.places[found].outline).contains(shapely.Point(-40, 0))
    assert imported(folder, head, f"new,{right}").new_ids == []
    assert ordered(folder) == {found}


def test_a_second_find_beside_the_first_in_its_sheet_is_another_outbreak(folder):
    lines = ["id,verdict,trees,lat,lon", *(f"new,confirmed,4,{lat_lon(-40, north_m)}" for north_m in (-45, 0))]
    imported(folder, *lines[:2])
    imported(folder, *lines)
    assert len(ordered(folder)) == 2


@pytest.mark.parametrize(
    ("cause", "note", "warns"), [("", "vu", True), ("mirides", "", False), ("", "Sécheresse", False)]
)
def test_a_rejection_with_sick_trees_needs_a_cause(folder, first, cause, note, warns):
    receipt = imported(folder, "id;verdict;arbres malades;cause;note", f"{first.id};rejeté;12;{cause};{note}")
    assert ("is rejected, yet has 12 sick trees" in told(receipt.warnings)) == warns
    assert folder.findings.places[first.id].verdict.cause == cause
