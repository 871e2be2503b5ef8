import random

import openpyxl
import pytest

from cocoascout.core.errors import UserError
from cocoascout.core.tables import as_cell, read_table


def read(path):
    return [(row["name"], row.number("lon")) for row in read_table(path, {"name": ["nom"]}, {"lon": []})]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("name,lon\nBouaflé,-5.5\n", "utf-8"),
        ("NOM;Lon\r\nBouaflé;-5,5\r\n", "cp1252"),
        ("name\tlon\nBouaflé\t−5.5\n", "utf-16"),
        ('Survey of May\n\n lon , name\n\n"-5,5",Bouaflé\n,\n', "utf-8-sig"),
        ("sep=;\nplot/name;plot/lon;other\nBouaflé;-5.5\n", "utf-8"),
    ],
)
def test_tables_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert read(tmp_path / "t.csv") == [("Bouaflé", -5.5)]


def test_every_tab_of_a_workbook_that_has_the_header_is_read(tmp_path):
    book = openpyxl.Workbook()
    for name in ("Bouaflé", "Sinfra"):
        sheet = book.create_sheet()
        for row in (["Title"], [], ["Name", "Lon"], [name, -5.5]):
            sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx") == [("Bouaflé", -5.5), ("Sinfra", -5.5)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n", "needs a header row"),
        ("name,lon\nx,west\n", 'line 2: lon is "west"'),
        ("name,lon\nx,-5,5\n", "line 2 has more cells"),
        ("name,nom\nx,y\n", "two columns give name"),
    ],
)
def test_faults_are_named(tmp_path, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(UserError, match=cause):
        read(tmp_path / "t.csv")


def test_garbled_tables_give_rows_or_a_clear_error(tmp_path):
    rng, outcomes = random.Random(1), set()
    for _ in range(200):
        data = bytearray(b'name;lon\n"a;b";1,5\nc;2\n')
        for _ in range(rng.randrange(4)):
            data[rng.randrange(len(data))] = rng.randrange(256)
        (tmp_path / "t.csv").write_bytes(data[: rng.randrange(len(data)) + 9])
        try:
            outcomes.add(type(read(tmp_path / "t.csv")))
        except UserError:
            outcomes.add(UserError)
    assert outcomes == {list, UserError}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('name,lon\na,"1,100"\nb,600.5\n', 1100),
        ("name;lon\na;1,100\nb;600.5\n", 1100),
        ('name,lon\na,"1,100"\nb,"600,5"\n', 1.1),
        ("name;lon\na;1,125\nb;600\n", 1.125),
        ("name,lon\na,1.100\nb,600\n", 1.1),
        ('name,lon\na,"0,125"\nb,600\n', 0.125),
        ('name,lon\na,"1,100"\nb,600\n', None),
        ("name;lon\na;1.100\nb;600,5\n", None),
        ("name;lon\na;1.100\nb;600\n", None),
    ],
)
def test_a_mark_before_three_digits_is_read_as_the_rest_of_the_table_shows_or_refused(tmp_path, text, value):
    (tmp_path / "a.csv").write_text(text)
    if value is None:
        with pytest.raises(UserError, match=r"line 2.*two ways\. Write 1100 or"):
            read(tmp_path / "a.csv")
    else:
        assert read(tmp_path / "a.csv")[0] == ("a", value)


def test_formulas_stay_text_and_numbers_stay_numbers():
    assert [as_cell(text) for text in ("=1+1", " @x", "-2+3", "-2.5", "N'Guessan")] == [
        "'=1+1",
        "' @x",
        "'-2+3",
        "-2.5",
        "N'Guessan",
    ]
