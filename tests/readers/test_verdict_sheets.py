from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cocoascout.core.errors import UserError
from cocoascout.field.log.events import Action
from cocoascout.field.log.verdicts import Verdict
from cocoascout.readers.verdict_sheets import read_verdict_sheet

SHEETS = {
    "plain": "id,verdict,trees,lat,lon,note\nKTRM4821,confirmed,3,6.98,-5.74,près du puits\nKTRM1,,,,,\n",
    "french excel": "Tournée;;\n\nIdentifiant;Verdict;Arbres malades;Lat;Long;Remarque\n"
    "KTRM4821;CONFIRMÉ ;3,0;6,98;-5,74;près du puits\n;;;;;\n",
    "kobo": '"start";"visit/id";"visit/verdict";"trees";"place";"_place_latitude";"_place_longitude";"note";"_id"\n'
    '"2026-05-30";"KTRM4821";"confirmed";"3";"6.98 -5.74 210 4";"6.98";"-5.74";"près du puits";"88412"\n',
    "odk central": "visit-id,visit-verdict,trees,gps-Latitude,gps-Longitude,gps-Accuracy,note,meta-instanceID,KEY\n"
    "KTRM4821,oui,3,6.98,-5.74,4,près du puits,uuid:1,uuid:1\n",
    "suspects.csv": "id,lat,lon,status,area_m2,trees,origin,note,verdict\n"
    "KTRM4821,6.98,-5.74,suspected,27,3,model,près du puits,confirmed\nKTRM1,6.98,-5.74,suspected,9,1,model,,\n",
    "long headings": "id;verdict;Nombre d'arbres malades;lat;lon;note\nKTRM4821;oui;3;6,98;-5,74;près du puits\n",
    "qgis": "WKT,id,verdict,trees,lat,lon,note\n"
    "POINT (-5.7 6.9),KTRM4821,confirmed,3,6.98,-5.74,près du puits\nPOINT (-5.8 6.9),KTRM1,,,,,\n",
    "a team's own columns": "id,visited,start,perimeter,verdict,trees,lat,lon,note\n"
    "KTRM4821,yes,08:30,41.5,confirmed,3,6.98,-5.74,près du puits\n",
    "geopoint": "id,verdict,trees,gps,note\nKTRM4821,confirmée,3,6.98 -5.74 210.0 4.0,près du puits\n",
    "hemispheres": "id;verdict;trees;lat;lon;note\nKTRM4821;confirmed;3;N 6,98°;5,74° O;près du puits\n",
    "handheld gps": "id;verdict;trees;lat;lon;note\nKTRM4821;yes;3;N 06°58.800';W 005°44'24'';près du puits\n",
}


def read(folder, text, encoding="utf-8"):
    (folder / "sheet.csv").write_text(text, encoding=encoding)
    return [replace(verdict, row=None) for verdict in read_verdict_sheet(folder / "sheet.csv").verdicts]


@pytest.mark.parametrize("text", SHEETS.values(), ids=SHEETS)
def test_every_dialect_gives_the_same_verdict(tmp_path, text):
    expected = Verdict("KTRM4821", Action.CONFIRMED, trees=3, lonlat=(-5.74, 6.98), note="près du puits")
    assert [replace(verdict, visited=None) for verdict in read(tmp_path, text, "cp1252")] == [expected]


def test_a_form_with_no_fix_gives_no_position_and_a_new_place_has_no_id(tmp_path):
    rejected, new = read(tmp_path, "id,verdict,lat,lon\nKTRM4821,rejeté,0,0\nNouveau,confirmé,6.98,-5.74\n")
    assert (rejected.action, rejected.lonlat, new.id) == (Action.REJECTED, None, "")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("KTRM4821;non confirmé;;;", "the verdict is"),
        ("KTRM4821;confirmed?;;;", "the verdict is"),
        ("KTRM4821;;4;;", "the verdict is"),
        (";confirmed;;;", "id is missing"),
        ("KTRM4821;confirmed;1,000;;", "unclear"),
        ("KTRM4821;confirmed;2.5;;", "unclear"),
        ("KTRM4821;confirmed;many;;", "not a number"),
        ("KTRM4821;confirmed;;6.98;", "both lat and lon"),
    ],
)
def test_an_unclear_row_is_refused_with_its_line(tmp_path, row, cause):
    with pytest.raises(UserError, match=f"sheet.csv, line 2.*{cause}"):
        read(tmp_path, f"id;verdict;trees;lat;lon\n{row}\n")


@pytest.mark.parametrize(
    "typed",
    ["2026-11-20", "2026-11-20T09:12:00.000Z", "2026-11-20 00:00:00", "20/11/2026", "20.11.26", "11/20/2026 9:12 AM",
     "20 nov. 2026", "20-Nov-26", "November 20, 2026", "46346", "20261120"],
)  # fmt: skip
def test_the_day_of_a_visit_as_people_write_it(tmp_path, typed):
    assert read(tmp_path, f"id;verdict;date\nKTRM4821;oui;{typed}\n")[0].visited == "2026-11-20"


def test_a_date_that_could_be_two_is_read_as_its_column_shows_or_else_day_first_with_a_word(tmp_path):
    for other, expected, says in (
        ("", "2026-02-01", 1),
        ("13/02/2026", "2026-02-01", 0),
        ("02/13/2026", "2026-01-02", 0),
    ):
        assert read(tmp_path, f"id;verdict;date\nA;oui;01/02/2026\nB;oui;{other}\n")[0].visited == expected
        assert len(read_verdict_sheet(tmp_path / "sheet.csv").assumptions) == says


@pytest.mark.parametrize(
    ("column", "text"),
    [("date", "lundi"), ("date", "31/02/2026"), ("outline", "round the well"), ("outline", "6.9 -5.7")],
)
def test_an_unclear_date_or_outline_is_refused(tmp_path, column, text):
    with pytest.raises(UserError, match=f"line 2: the {column}"):
        read(tmp_path, f"id;verdict;{column}\nKTRM4821;oui;{text}\n")


@settings(
    derandomize=True, max_examples=300, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(
    column=st.sampled_from(["date", "outline", "gps", "lat", "trees"]),
    text=st.text("0123456789 .,;-/()°NPOLYGT", max_size=30),
)
def test_any_cell_is_read_or_refused_with_its_line(tmp_path, column, text):
    try:
        assert len(read(tmp_path, f'id,verdict,{column}\nKTRM4821,oui,"{text}"\n')) == 1
    except UserError as error:
        assert "line 2" in str(error)


def test_a_minus_sign_in_valid_utf8_is_a_minus_sign(shared_data):
    assert read_verdict_sheet(shared_data / "faults" / "verdicts-minus-sign.csv").verdicts[0].lonlat[0] == -5.7444523
