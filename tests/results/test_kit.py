import re
from datetime import date

import numpy as np
import openpyxl
import pytest
import shapely

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Cover
from cocoascout.core.i18n import speaking
from cocoascout.field.kit import KitOptions
from cocoascout.field.log.events import Action
from cocoascout.field.log.verdicts import Verdict
from cocoascout.field.route import walking_order
from cocoascout.field.zones import Kind
from cocoascout.readers.verdict_sheets import read_verdict_sheet
from cocoascout.results.folder import ResultsFolder
from tests.mapping.farms import AWKWARD_NAME, make_evidence, make_plot, make_site, metres
from tests.results.folders import say, summary, surveyed, told

EVIDENCE = make_evidence(make_site(gaps=[((-60, -60, 0, 0), Cover.BLURRED)]))


def listed(path):
    return list(dict.fromkeys(re.findall(r">([A-Z]{4}\d{4})<", path.read_text(encoding="utf-8"))))


def test_stops_around_a_circle_are_walked_in_turn():
    turns = np.random.default_rng(0).uniform(0.1, 6.2, 30)
    order = walking_order(np.array([50, 0]), 50 * np.column_stack([np.cos(turns), np.sin(turns)]))
    assert order in (list(np.argsort(turns)), list(np.argsort(-turns)))


def test_spots_are_repeatable_and_on_judged_unflagged_farmland(tmp_path):
    for name in "abb":
        folder = surveyed(tmp_path / name, EVIDENCE, [make_plot()])
        folder.make_kit(KitOptions(spots=8))
    findings, others = folder.findings, ResultsFolder(tmp_path / "a").findings.spots
    assert [(spot.id, spot.outline) for spot in findings.spots] == [(spot.id, spot.outline) for spot in others]
    assert (len(findings.spots), len(findings.suspects)) == (8, 3)
    spots = shapely.union_all([spot.outline for spot in findings.spots])
    allowed = make_plot().shape - findings.ground(Kind.REMOVAL) - findings.ground(Kind.UNSEEN)
    assert metres(spots - allowed).area < 2
    assert len(spots.geoms) == 8


@pytest.mark.parametrize("language", ["en", "fr"])
def test_the_blank_sheet_comes_back_filled_in_and_measures_misses(folder, language):
    with speaking(language):
        _imagery, page, gpx, kml, _form, sheet = folder.make_kit(KitOptions(spots=2))
    missed = folder.findings.spots[0].id
    book = openpyxl.load_workbook(sheet)
    yes, no, *_ = book.active.data_validations.dataValidation[0].formula1.strip('"').split(",")
    rows = list(book.active.iter_rows(min_row=2))
    assert listed(page) == listed(gpx) == listed(kml) == [row[1].value for row in rows]
    for row in rows:
        typed = (yes, 2, None, None, "vu", "Awa", date(2026, 11, 3)) if row[1].value == missed else (no,)
        for cell, value in zip(row[2:], typed):
            cell.value = value
    book.save(sheet)
    folder.record_verdicts(read_verdict_sheet(sheet).verdicts)
    found = folder.findings.suspects[0]
    assert (found.id, found.status, found.trees, found.note) == (missed, "confirmed", 2, "vu")
    assert (found.verdict.scout, found.verdict.visited) == ("Awa", "2026-11-03")
    assert summary(folder)["spot_checks"] == {"visited": 2, "diseased": 1}
    assert folder.record_verdicts(read_verdict_sheet(sheet).verdicts).repeated == 5
    with pytest.raises(UserError, match="nothing for scouts"):
        folder.make_kit(KitOptions(spots=2))
    assert folder.make_kit(KitOptions(spots=3))[-1].name == "verdicts-2.xlsx"
    assert len(read_verdict_sheet(sheet).verdicts) == 5


def test_a_note_alone_in_the_sheet_is_kept_by_a_new_kit_and_by_the_import(run, folder):
    sheet = folder.make_kit(KitOptions())[-1]
    assert folder.make_kit(KitOptions())[-1] == sheet
    book = openpyxl.load_workbook(sheet)
    book.active["G2"], place_id = "River too high, come back", book.active["B2"].value
    book.save(sheet)
    assert folder.make_kit(KitOptions())[-1].name == "verdicts-2.xlsx"
    assert "recorded: 1" in run("verdicts", folder.path, sheet).stderr
    assert "Already on record: 1" in run("verdicts", folder.path, sheet).stderr
    place = ResultsFolder(folder.path).findings.places[place_id]
    assert (place.status, place.note) == ("suspected", "River too high, come back")


def test_the_printed_list_can_hold_only_what_the_desk_sent(tmp_path, open_page):
    folder = surveyed(tmp_path, EVIDENCE, [make_plot(AWKWARD_NAME)])
    undone, sent, _ = (suspect.id for suspect in folder.findings.suspects)
    folder.record_verdicts([Verdict(undone, Action.SENT), Verdict(sent, Action.SENT), Verdict(undone, Action.UNDONE)])
    path = folder.make_kit(KitOptions(spots=0, only_sent=True))[1]
    assert listed(path) == [sent]
    assert AWKWARD_NAME in open_page(path.as_uri()).inner_text("table")


def test_a_kit_holds_as_many_spot_checks_as_were_last_asked_for(folder, ids):
    five, two = (set(listed(folder.make_kit(KitOptions(spots))[1])) - set(ids) for spots in (5, 2))
    assert (len(five), len(two), two < five) == (5, 2, True)


def test_a_kit_says_when_it_is_out_of_date(folder, first):
    warning = folder.path / "scouts" / "OUT-OF-DATE.txt"
    folder.make_kit(KitOptions())
    assert (warning.exists(), folder.notices) == (False, [])
    say(folder, first.id, Action.DISMISSED)
    assert "kit is out of date" in told(folder.notices)
    assert "n'est plus à jour" in warning.read_text(encoding="utf-8")
    say(folder, first.id, Action.UNDONE)
    assert not warning.exists()
    surveyed(folder.path, make_evidence(make_site([(0, 0, 4)])))
    assert warning.exists()
    folder.make_kit(KitOptions())
    assert not warning.exists()
