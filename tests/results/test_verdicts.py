"""What one verdict, or one decision at the desk, does."""

import io
import math

import pytest
import shapely
from PIL import Image

from cocoascout.core.errors import UserError
from cocoascout.core.geo import LocalFrame
from cocoascout.core.i18n import Message
from cocoascout.field.kit import KitOptions
from cocoascout.field.log.events import Action, Origin
from cocoascout.field.log.verdicts import Verdict
from cocoascout.field.suspects import Status
from cocoascout.field.zones import Kind
from cocoascout.readers.scout_photos import read_scout_photo
from cocoascout.results.folder import ResultsFolder
from tests.mapping.farms import FRAME, at, degrees, make_evidence, make_site, metres
from tests.results.folders import lonlat, ordered, say, summary, surveyed


def box(*edges_m):
    return degrees(shapely.box(*edges_m))


def jpeg(colour="green"):
    tags, file = Image.Exif(), io.BytesIO()
    tags[274] = 6  # on its side
    Image.new("RGB", (400, 300), colour).save(file, "JPEG", exif=tags)
    return file.getvalue()


@pytest.mark.parametrize("action", [Action.REJECTED, Action.DISMISSED])
def test_rejecting_a_suspect_removes_its_hectares_until_it_is_reopened(folder, first, action):
    before = folder.findings.hectares(Kind.REMOVAL)
    say(folder, first.id, action)
    assert before - folder.findings.hectares(Kind.REMOVAL) == pytest.approx(math.pi * 15**2 / 1e4, rel=0.05)
    assert [suspect.status for suspect in folder.findings.suspects] == [Status.SUSPECTED] * 2 + [Status.REJECTED]
    say(folder, first.id, Action.REOPENED)
    assert folder.findings.hectares(Kind.REMOVAL) == before


def test_a_confirmed_outline_is_frozen_and_growth_is_a_new_suspect(folder, first):
    say(folder, first.id, Action.CONFIRMED)
    for patches, others in (([], 0), ([(-25, 20, 6.3)], 0), ([(-25, 20, 10)], 1)):
        confirmed, *new = surveyed(folder.path, make_evidence(make_site(patches), model="other")).findings.suspects
        assert (confirmed.id, confirmed.status, confirmed.outline) == (first.id, Status.CONFIRMED, first.outline)
        assert len(new) == others
    assert new[0].status == Status.SUSPECTED
    assert not new[0].outline.intersects(first.outline)


def test_a_verdict_is_about_the_ground_that_the_scout_was_sent_to(folder, first):
    folder.make_kit(KitOptions(spots=0))
    assert surveyed(folder.path, make_evidence(make_site([(-25, 20, 15)]))).findings.suspects[0].id == first.id
    say(folder, first.id, Action.CONFIRMED)
    confirmed, extra = folder.findings.suspects
    assert (confirmed.outline, extra.status) == (first.outline, Status.SUSPECTED)


def test_nothing_done_at_the_desk_confirms(folder, first):
    say(folder, first.id, Action.SENT)
    say(folder, first.id, Action.REDRAWN, box(-26, 19, -22, 22))
    say(folder, "", Action.ADDED, box(0, 0, 5, 4))
    findings = folder.findings
    assert [suspect.status for suspect in findings.suspects] == [Status.SUSPECTED] * 4
    redrawn, added = at(findings, -25, 20), at(findings, 0, 0)
    assert (redrawn.id, redrawn.area_m2, redrawn.decision) == (first.id, 12, Action.SENT)
    assert (added.origin, added.area_m2) == (Origin.DESK, 20)
    say(folder, first.id, Action.CONFIRMED)
    assert folder.findings.hectares(Kind.OUTBREAK, Status.CONFIRMED) == 0.0012


@pytest.mark.parametrize("action", [Action.DISMISSED, Action.UNDONE])
def test_the_desk_cannot_overrule_a_scout_by_accident(folder, first, action):
    say(folder, first.id, Action.CONFIRMED)
    with pytest.raises(UserError, match="Reopen it"):
        say(folder, first.id, action)


def test_an_action_names_the_state_that_it_saw(folder, first):
    say(folder, first.id, Action.SENT, seen=first.record.state)
    seen = folder.findings.places[first.id].record.state
    folder.add_photo(first.id, read_scout_photo(jpeg()))
    say(folder, first.id, Action.CONFIRMED, seen=seen)
    with pytest.raises(UserError, match="has changed since this page was opened"):
        say(folder, first.id, Action.REOPENED, seen=seen)
    assert ordered(folder) == {first.id}


def test_history_only_grows_and_repeats_add_nothing(folder, first):
    assert say(folder, first.id.lower(), Action.CONFIRMED, trees=7).repeated == 0
    assert say(folder, first.id, Action.CONFIRMED, trees=7).repeated == 1
    assert say(folder, first.id, Action.REJECTED).overturned == [first.id]
    say(folder, first.id, Action.CONFIRMED, trees=7)
    assert folder.findings.suspects[0].trees == 7
    assert [event.action for event in folder.record.places[first.id].events] == ["confirmed", "rejected", "confirmed"]


def test_an_outbreak_that_a_scout_came_upon_is_added_once_and_named(folder):
    receipts = [say(folder, "", Action.CONFIRMED, trees=4, lonlat=lonlat(-40, -40)) for _ in range(2)]
    found = folder.findings.suspects[0]
    assert [receipt.new_ids for receipt in receipts] == [[found.id], []]
    assert (len(folder.findings.suspects), found.origin, len(found.record.events)) == (4, Origin.SCOUT, 1)
    assert metres(found.outline).contains(shapely.Point(-40, -40))
    assert found.area_m2 == pytest.approx(4 * 9, rel=0.02)


def test_correcting_a_count_resizes_the_circle_and_frees_the_suspects_under_it(folder, first):
    for trees, suspects in ((4, 4), (400, 3), (4, 4)):
        say(folder, "", Action.CONFIRMED, trees=trees, lonlat=lonlat(-25, 0))
        assert folder.findings.suspects[0].area_m2 == pytest.approx(trees * 9, rel=0.02)
        assert len(folder.findings.suspects) == suspects
    assert at(folder.findings, -25, 20).id == first.id


def test_a_note_added_later_keeps_the_count(folder, first):
    say(folder, first.id, Action.CONFIRMED, trees=6)
    say(folder, first.id, Action.CONFIRMED, note="by the well")
    assert (folder.findings.suspects[0].trees, folder.findings.suspects[0].note) == (6, "by the well")


def test_an_outline_drawn_by_mistake_hides_no_suspect_once_it_is_corrected(folder, first, ids):
    say(folder, first.id, Action.REDRAWN, box(-40, 10, 40, 40))
    assert len(folder.findings.suspects) == 2
    say(folder, first.id, Action.REDRAWN, box(-26, 19, -22, 22))
    assert folder.findings.places.keys() == set(ids)
    (added,) = say(folder, "", Action.ADDED, box(10, -30, 30, -10)).new_ids
    say(folder, added, Action.DISMISSED)
    assert {suspect.id for suspect in folder.findings.suspects if suspect.status == Status.SUSPECTED} == set(ids)


def test_a_larger_suspect_added_over_a_dismissed_one_has_its_new_outline_and_one_status(folder):
    (added,) = say(folder, "", Action.ADDED, box(-2, -2, 2, 2)).new_ids
    say(folder, added, Action.DISMISSED)
    assert "Rejected: 0. Not cocoa: 1." in str(folder.findings.tally)
    say(folder, "", Action.ADDED, box(-5, -5, 5, 5))
    place = at(folder.findings, 0, 0)
    assert (place.id, place.area_m2, place.status, place.decision) == (added, 100, Status.SUSPECTED, None)
    assert len(folder.findings.suspects) == 4


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (lambda name: Verdict("BCDF1234", Action.CONFIRMED), "another farm"),
        (lambda name: Verdict(name, Action.REJECTED), "both confirmed and rejected"),
        (lambda name: Verdict(name, Action.CONFIRMED, lonlat=lonlat(40, 20)), "60 m from"),
        (lambda name: Verdict(name, Action.CONFIRMED, lonlat=lonlat(-25, 20)[::-1]), "swapped"),
        (lambda name: Verdict(name, Action.CONFIRMED, lonlat=(196000, 772000)), "not in degrees"),
        (lambda name: Verdict(name, Action.CONFIRMED, trees=0), "0 sick trees"),
        (lambda name: Verdict(name, Action.CONFIRMED, box(30, -50, 50, -30)), "outline is far from"),
        (lambda name: Verdict("", Action.CONFIRMED), "latitude and a longitude"),
        (lambda name: Verdict("", Action.CONFIRMED, lonlat=lonlat(900, 0)), "outside this survey"),
        (lambda name: Verdict("", Action.CONFIRMED, is_whole_plot=True, lonlat=lonlat(55, 0)), "no plot's boundary"),
        (lambda name: Verdict("", Action.ADDED, box(0, 0, 900, 900)), "Draw it again"),
        (lambda name: Verdict("", Action.ADDED, degrees(shapely.LineString([(0, 0), (5, 0)] * 2))), "Draw it again"),
    ],
)
def test_one_refused_verdict_keeps_out_the_whole_batch(folder, first, wrong, cause):
    with pytest.raises(UserError, match=cause):
        folder.record_verdicts([Verdict(first.id, Action.CONFIRMED), wrong(first.id)])
    assert not ResultsFolder(folder.path).record.places
    assert summary(folder)["suspects"]["confirmed"] == 0


@pytest.mark.parametrize("origin", [Origin.SPOT, Origin.SCOUT])
def test_a_circle_does_not_follow_a_position_that_is_far_from_its_id(folder, origin):
    folder.make_kit(KitOptions(spots=1))
    say(folder, "", Action.CONFIRMED, lonlat=lonlat(-40, -40))
    place = next(place for place in folder.findings.places.values() if place.origin == origin)
    east_m, north_m = FRAME.to_xy(place.lonlat)
    with pytest.raises(UserError, match=f"m from {place.id}"):
        say(folder, place.id, Action.CONFIRMED, lonlat=lonlat(east_m + 35, north_m + 35))


def test_a_scouts_photo_is_kept_upright_with_its_advice_and_can_be_withdrawn(folder, first):
    for data in (jpeg(), jpeg(), jpeg("brown")):
        folder.add_photo(first.id, read_scout_photo(data), Message("judged"))
    kept, wrong = folder.record.places[first.id].photos
    assert (Image.open(io.BytesIO(folder.log.photo(kept.photo))).size, kept.advice) == ((300, 400), Message("judged"))
    folder.withdraw_photo(first.id, wrong.photo)
    assert folder.record.places[first.id].photos == [kept]
    with pytest.raises(UserError, match="not a whole"):
        read_scout_photo(jpeg()[:700])
    with pytest.raises(UserError, match="no id"):
        folder.add_photo("BCDF1234", read_scout_photo(jpeg()))


def test_a_place_that_anyone_has_touched_stays_when_the_model_no_longer_flags_it(folder, ids):
    folder.add_photo(ids[0], read_scout_photo(jpeg()))
    say(folder, ids[1], Action.NOTED, note="ask the farmer")
    assert surveyed(folder.path, make_evidence(make_site([]))).findings.places.keys() == set(ids[:2])


def test_a_suspect_at_the_edge_of_a_large_site_belongs_to_it_and_not_to_a_nearer_origin(tmp_path):
    large, small = make_site([(140, 0, 4)], half_m=150), make_site([], half_m=30, frame=LocalFrame(*lonlat(200, 0)))
    (suspect,) = surveyed(tmp_path, make_evidence(small, large)).findings.suspects
    assert (suspect.score, suspect.views) == (0.95, 3)
