import io
import math
import sqlite3

import pytest
import shapely
from PIL import Image

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.field.record import Action, Origin, opened, read_field
from cocoascout.field.suspects import Status
from cocoascout.field.zones import Kind
from cocoascout.results.kit import write_kit
from cocoascout.results.photos import add_photo, photos_of
from cocoascout.results.publish import publish
from cocoascout.results.verdicts import Verdict, record
from tests.mapping.farms import FRAME, at, degrees, make_evidence, make_site, metres

EVIDENCE = make_evidence()


def lonlat(east_m, north_m):
    return tuple(FRAME.to_lonlat((east_m, north_m)).tolist())


@pytest.fixture
def first(tmp_path):
    """The suspect of radius 5 m at (-25, 20), published in tmp_path."""
    return publish(tmp_path, EVIDENCE).suspects[0]


@pytest.fixture
def say(tmp_path):
    return lambda *arguments, **details: record(tmp_path, EVIDENCE, [Verdict(*arguments, **details)])


@pytest.mark.parametrize("action", [Action.REJECTED, Action.DISMISSED])
def test_rejecting_a_suspect_removes_its_hectares_until_it_is_reopened(tmp_path, first, say, action):
    before = publish(tmp_path, EVIDENCE).hectares(Kind.REMOVAL)
    findings = say(first.id, action).findings
    assert before - findings.hectares(Kind.REMOVAL) == pytest.approx(math.pi * 15**2 / 1e4, rel=0.05)
    assert [suspect.status for suspect in findings.suspects] == [Status.SUSPECTED] * 2 + [Status.REJECTED]
    assert say(first.id, Action.REOPENED).findings.hectares(Kind.REMOVAL) == before


def test_a_confirmed_outline_is_frozen_and_growth_is_a_new_suspect(tmp_path, first, say):
    say(first.id, Action.CONFIRMED)
    for patches, others in (([], 0), ([(-25, 20, 6.3)], 0), ([(-25, 20, 10)], 1)):
        confirmed, *new = publish(tmp_path, make_evidence(make_site(patches), model="other")).suspects
        assert (confirmed.id, confirmed.status, confirmed.outline) == (first.id, Status.CONFIRMED, first.outline)
        assert len(new) == others
    assert new[0].status == Status.SUSPECTED
    assert not new[0].outline.intersects(first.outline)


def test_a_verdict_is_about_the_ground_that_the_scout_was_sent_to(tmp_path, first):
    write_kit(tmp_path, EVIDENCE, spots=0)
    later = make_evidence(make_site([(-25, 20, 15)]))
    assert publish(tmp_path, later).suspects[0].id == first.id
    confirmed, extra = record(tmp_path, later, [Verdict(first.id, Action.CONFIRMED)]).findings.suspects
    assert (confirmed.outline, extra.status) == (first.outline, Status.SUSPECTED)


def test_nothing_done_at_the_desk_confirms(first, say):
    say(first.id, Action.SENT)
    say(first.id, Action.REDRAWN, degrees(shapely.box(-26, 19, -22, 22)))
    findings = say("", Action.ADDED, degrees(shapely.box(0, 0, 5, 4))).findings
    assert [suspect.status for suspect in findings.suspects] == [Status.SUSPECTED] * 4
    assert (at(findings, -25, 20).id, at(findings, -25, 20).area_m2) == (first.id, 12)
    assert (at(findings, 0, 0).origin, at(findings, 0, 0).area_m2) == (Origin.DESK, 20)
    assert say(first.id, Action.CONFIRMED).findings.hectares(Kind.OUTBREAK, Status.CONFIRMED) == 0.0012


def test_the_desk_cannot_overrule_a_scout_by_accident(first, say):
    say(first.id, Action.CONFIRMED)
    with pytest.raises(UserError, match="Reopen it"):
        say(first.id, Action.DISMISSED)


def test_history_only_grows_and_repeats_add_nothing(tmp_path, first, say):
    assert say(first.id.lower(), Action.CONFIRMED, trees=7).repeated == 0
    assert say(first.id, Action.CONFIRMED, trees=7).repeated == 1
    assert say(first.id, Action.REJECTED).overturned == [first.id]
    assert say(first.id, Action.CONFIRMED, trees=7).findings.suspects[0].trees == 7
    assert [event.action for event in read_field(tmp_path).history] == ["confirmed", "rejected", "confirmed"]
    with pytest.raises(sqlite3.IntegrityError, match="append only"), opened(tmp_path, write=True) as db:
        db.execute("DELETE FROM history")


def test_an_outbreak_that_a_scout_came_upon_is_added_once(first, say):
    for _ in range(2):
        findings = say("", Action.CONFIRMED, trees=4, lonlat=lonlat(-40, -40)).findings
    found = findings.suspects[0]
    assert (len(findings.suspects), found.origin, len(found.history)) == (4, Origin.SCOUT, 1)
    assert metres(found.outline).contains(shapely.Point(-40, -40))
    assert found.area_m2 == pytest.approx(4 * 9, rel=0.02)


def test_correcting_a_count_resizes_the_circle_and_frees_the_suspects_under_it(first, say):
    for trees, suspects in ((4, 4), (400, 3), (4, 4)):
        findings = say("", Action.CONFIRMED, trees=trees, lonlat=lonlat(-25, 0)).findings
        assert findings.suspects[0].area_m2 == pytest.approx(trees * 9, rel=0.02)
        assert len(findings.suspects) == suspects
    assert at(findings, -25, 20).id == first.id


def test_a_note_added_later_keeps_the_count(first, say):
    say(first.id, Action.CONFIRMED, trees=40)
    assert say(first.id, Action.CONFIRMED, note="by the well").findings.suspects[0].trees == 40


def test_an_outline_drawn_by_mistake_hides_no_suspect_once_it_is_corrected(tmp_path, first, say):
    ids = {suspect.id for suspect in publish(tmp_path, EVIDENCE).suspects}
    assert len(say(first.id, Action.REDRAWN, degrees(shapely.box(-40, 10, 40, 40))).findings.suspects) == 2
    findings = say(first.id, Action.REDRAWN, degrees(shapely.box(-26, 19, -22, 22))).findings
    assert {suspect.id for suspect in findings.suspects} == ids
    added = say("", Action.ADDED, degrees(shapely.box(10, -30, 30, -10))).recorded[0].id
    findings = say(added, Action.DISMISSED).findings
    assert {suspect.id for suspect in findings.suspects if suspect.status == Status.SUSPECTED} == ids


@pytest.mark.parametrize("correction", [Action.REJECTED, Action.REOPENED])
def test_a_row_left_in_a_growing_sheet_does_not_undo_a_correction(tmp_path, say, correction):
    monday, tuesday = (Verdict(s.id, Action.CONFIRMED) for s in publish(tmp_path, EVIDENCE).suspects[:2])
    record(tmp_path, EVIDENCE, [monday])
    say(monday.id, correction)
    with pytest.raises(UserError, match="recorded before, and then changed"):
        record(tmp_path, EVIDENCE, [monday, tuesday])
    revisited = Verdict(monday.id, Action.CONFIRMED, note="second visit")
    assert record(tmp_path, EVIDENCE, [revisited, tuesday]).findings.count(Status.CONFIRMED) == 2


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (lambda name: Verdict("BCDF1234", Action.CONFIRMED), "another farm"),
        (lambda name: Verdict(name, Action.REJECTED), "both confirmed and rejected"),
        (lambda name: Verdict(name, Action.CONFIRMED, lonlat=lonlat(40, 20)), "60 m from"),
        (lambda name: Verdict(name, Action.CONFIRMED, lonlat=lonlat(-25, 20)[::-1]), "swapped"),
        (lambda name: Verdict(name, Action.CONFIRMED, lonlat=(196000, 772000)), "not in degrees"),
        (lambda name: Verdict(name, Action.CONFIRMED, trees=0), "0 sick trees"),
        (lambda name: Verdict("", Action.CONFIRMED), "latitude and a longitude"),
        (lambda name: Verdict("", Action.CONFIRMED, lonlat=lonlat(900, 0)), "outside this survey"),
        (lambda name: Verdict("", Action.ADDED, degrees(shapely.box(0, 0, 900, 900))), "Draw it again"),
        (lambda name: Verdict("", Action.ADDED, degrees(shapely.LineString([(0, 0), (5, 0)] * 2))), "Draw it again"),
    ],
)
def test_one_refused_verdict_keeps_out_the_whole_batch(tmp_path, first, wrong, cause):
    with pytest.raises(UserError, match=cause):
        record(tmp_path, EVIDENCE, [Verdict(first.id, Action.CONFIRMED), wrong(first.id)])
    assert read_field(tmp_path).history == []
    assert (tmp_path / "summary.json").exists()


def test_a_scouts_photo_is_kept_upright_with_its_advice(tmp_path, first):
    tags, file = Image.Exif(), io.BytesIO()
    tags[274] = 6  # on its side
    Image.new("RGB", (400, 300)).save(file, "JPEG", exif=tags)
    for _ in range(2):
        add_photo(tmp_path, first.id, file.getvalue(), Message("judged"))
    (photo,) = photos_of(tmp_path, first.id)
    assert (Image.open(io.BytesIO(photo.jpeg)).size, photo.advice) == ((300, 400), Message("judged"))
    with pytest.raises(UserError, match="not a whole"):
        add_photo(tmp_path, first.id, file.getvalue()[:700])
    with pytest.raises(UserError, match="no id"):
        add_photo(tmp_path, "BCDF1234", file.getvalue())
