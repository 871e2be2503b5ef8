from dataclasses import replace

import pytest

from cocoascout.core.errors import UserError
from cocoascout.field.record import Action
from cocoascout.results.sheets import read_verdicts
from cocoascout.results.verdicts import Verdict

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
    "geopoint": "id,verdict,trees,gps,note\nKTRM4821,confirmée,3,6.98 -5.74 210.0 4.0,près du puits\n",
    "hemispheres": "id;verdict;trees;lat;lon;note\nKTRM4821;confirmed;3;N 6,98°;5,74° O;près du puits\n",
    "handheld gps": "id;verdict;trees;lat;lon;note\nKTRM4821;yes;3;N 06°58.800';W 005°44'24'';près du puits\n",
}


def read(folder, text, encoding="utf-8"):
    (folder / "sheet.csv").write_text(text, encoding=encoding)
    return [replace(verdict, source=None) for verdict in read_verdicts(folder / "sheet.csv")]


@pytest.mark.parametrize("text", SHEETS.values(), ids=SHEETS)
def test_every_dialect_gives_the_same_verdict(tmp_path, text):
    expected = Verdict("KTRM4821", Action.CONFIRMED, trees=3, lonlat=(-5.74, 6.98), note="près du puits")
    assert read(tmp_path, text, "cp1252") == [expected]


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
