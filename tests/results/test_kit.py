import json
import re

import numpy as np
import openpyxl
import pytest
import shapely

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Cover
from cocoascout.core.i18n import speaking
from cocoascout.field.findings import read_findings
from cocoascout.field.record import Action
from cocoascout.field.route import walking_order
from cocoascout.field.zones import Kind
from cocoascout.results.kit import write_kit
from cocoascout.results.publish import publish
from cocoascout.results.sheets import read_verdicts
from cocoascout.results.verdicts import Verdict, record
from tests.mapping.farms import AWKWARD_NAME, make_evidence, make_plot, make_site, metres

EVIDENCE = make_evidence(make_site(gaps=[((-60, -60, 0, 0), Cover.BLURRED)]))


def listed(path):
    return list(dict.fromkeys(re.findall(r">([A-Z]{4}\d{4})<", path.read_text(encoding="utf-8"))))


def test_stops_around_a_circle_are_walked_in_turn():
    turns = np.random.default_rng(0).uniform(0.1, 6.2, 30)
    order = walking_order(np.array([50, 0]), 50 * np.column_stack([np.cos(turns), np.sin(turns)]))
    assert order in (list(np.argsort(turns)), list(np.argsort(-turns)))


def test_spots_are_repeatable_and_on_judged_unflagged_farmland(tmp_path):
    for folder in (tmp_path / "a", tmp_path / "b", tmp_path / "b"):
        publish(folder, EVIDENCE, [make_plot()])
        write_kit(folder, EVIDENCE, spots=8)
    findings = read_findings(folder, EVIDENCE)
    assert findings.spots == read_findings(tmp_path / "a", EVIDENCE).spots
    assert (len(findings.spots), len(findings.suspects)) == (8, 3)
    spots = shapely.union_all([spot.outline for spot in findings.spots])
    allowed = make_plot().shape - findings.ground(Kind.REMOVAL) - findings.ground(Kind.UNSEEN)
    assert metres(spots - allowed).area < 2
    assert len(spots.geoms) == 8


@pytest.mark.parametrize("language", ["en", "fr"])
def test_the_blank_sheet_comes_back_filled_in_and_measures_misses(tmp_path, language):
    publish(tmp_path, EVIDENCE, [make_plot()])
    with speaking(language):
        page, gpx, kml, sheet = write_kit(tmp_path, EVIDENCE, spots=2)
    missed = read_findings(tmp_path, EVIDENCE).spots[0].id
    book = openpyxl.load_workbook(sheet)
    yes, no = book.active.data_validations.dataValidation[0].formula1.strip('"').split(",")
    rows = list(book.active.iter_rows(min_row=2))
    assert listed(page) == listed(gpx) == listed(kml) == [row[1].value for row in rows]
    for row in rows:
        for cell, value in zip(row[2:], (yes, 2, None, None, "vu", "Awa") if row[1].value == missed else (no,)):
            cell.value = value
    book.save(sheet)
    found = record(tmp_path, EVIDENCE, read_verdicts(sheet)).findings.suspects[0]
    assert (found.id, found.status, found.trees, found.last.note, found.last.scout) == (
        missed,
        "confirmed",
        2,
        "vu",
        "Awa",
    )
    assert json.loads((tmp_path / "summary.json").read_bytes())["spot_checks"] == {"visited": 2, "diseased": 1}
    assert record(tmp_path, EVIDENCE, read_verdicts(sheet)).repeated == 5
    with pytest.raises(UserError, match="nothing for scouts"):
        write_kit(tmp_path, EVIDENCE, spots=2)
    assert write_kit(tmp_path, EVIDENCE, spots=3)[-1].name == "verdicts-2.xlsx"
    assert len(read_verdicts(sheet)) == 5


def test_the_printed_list_can_hold_only_what_the_desk_sent(tmp_path, open_page):
    sent = publish(tmp_path, EVIDENCE, [make_plot(AWKWARD_NAME)]).suspects[1]
    record(tmp_path, EVIDENCE, [Verdict(sent.id, Action.SENT)])
    path = write_kit(tmp_path, EVIDENCE, spots=0, only_sent=True)[0]
    assert listed(path) == [sent.id]
    assert AWKWARD_NAME in open_page(path.as_uri()).inner_text("table")
