"""Tables as people and spreadsheets save them: CSV with any separator, or XLSX."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice, starmap
from pathlib import Path

from cocoascout.core.errors import UserError, why_unreadable
from cocoascout.core.files import MAX_TEXT_MB, read_text
from cocoascout.core.numbers import AMBIGUOUS, decimal_mark, parse_number

HEADER_WITHIN_ROWS = 30
MAX_SHEET_COLUMNS = 500
Columns = Mapping[str, Sequence[str]]
"""Each column's name, with the other headings that it may have."""
Sheet = Iterable[list[str]]
HeaderFinder = Callable[[Sequence[list[str]]], int | None]
"""Given a sheet's first rows, the index of its header."""


@dataclass(frozen=True)
class Row:
    file: str
    line: int
    cells: Mapping[str, str]
    """Trimmed text by column name; empty for an optional column that the table lacks."""
    written: Sequence[tuple[str, str]]
    """Every heading with its cell, unknown columns included."""
    decimal_marks: frozenset[str] = frozenset()
    """The one that the table's other numbers use, or else the one that goes with its separator."""

    def __getitem__(self, column: str) -> str:
        return self.cells[column]

    def number(self, column: str) -> float | None:
        """The cell with a decimal point or comma; None if it is empty."""
        text = self[column].strip("' ")
        if not text:
            return None
        if (value := parse_number(self._without_grouping(column, text))) is None:
            raise UserError(
                '{file}, line {line}: {column} is "{value}", which is not a number.',
                file=self.file,
                line=self.line,
                column=column,
                value=self[column],
            )
        return value

    def _without_grouping(self, column: str, text: str) -> str:
        found = AMBIGUOUS.fullmatch(text)
        if not found or found[1] in (self.decimal_marks or {"."}):
            return text
        if self.decimal_marks == {"."}:
            return text.replace(",", "")
        raise UserError(
            '{file}, line {line}: {column} is "{value}", which can be read in two ways. Write {whole} or {fraction}.',
            file=self.file,
            line=self.line,
            column=column,
            value=text,
            whole=text.replace(found[1], ""),
            fraction=text + "0",
        )


@lru_cache(maxsize=4096)  # every row of a table has the same headings
def fold(text: str) -> str:
    """Text without case, accents, spaces or punctuation, for comparing what people type."""
    return "".join(c for c in unicodedata.normalize("NFKD", text).casefold() if c.isalnum())


def as_cell(text: str) -> str:
    """Text that a spreadsheet will show, not run as a formula."""
    is_number = re.fullmatch(r"[+-]?\d+([.,]\d+)?", text)
    return f"'{text}" if re.match(r"\s*[=+\-@]|[\t\r]", text) and not is_number else text


def read_table(
    path: Path,
    required: Columns,
    optional: Columns | None = None,
    *,
    max_rows: int | None = None,
    find_header: HeaderFinder | None = None,
) -> list[Row]:
    """The rows under a header that has the required columns, from every tab that has one.

    Titles and empty rows are passed over. A table over its limit is refused before the rest of it is parsed.
    """
    columns = {**required, **(optional or {})}

    def by_required(opening: Sequence[list[str]]) -> int | None:
        return next((n for n, row in enumerate(opening) if set(required) <= set(columns_in(row, columns))), None)

    def table(title: str, sheet: Sheet, usual_mark: str) -> list[Row] | None:
        lines = iter(sheet)
        opening = list(islice(lines, HEADER_WITHIN_ROWS))
        index = (find_header or by_required)([row[:MAX_SHEET_COLUMNS] for row in opening])
        if index is None:
            return None
        header, below = opening[index][:MAX_SHEET_COLUMNS], chain(opening[index + 1 :], lines)
        rows = _rows(title, enumerate(below, index + 2), header, columns_in(header, columns), columns)
        return _with_decimal_marks(list(islice(rows, max_rows and max_rows + 1)), usual_mark)

    def tables_in(sheets: Iterable[tuple[str, Sheet, str]]) -> Iterator[list[Row]]:
        return (rows for rows in starmap(table, sheets) if rows is not None)

    try:
        if zipfile.is_zipfile(path):
            tables = list(tables_in(_workbook(path)))
        else:  # the first separator that gives the header is the file's
            tables = list(islice(tables_in(_separated(path)), 1))
    except (csv.Error, zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise UserError(
            "{file} cannot be read as a table ({detail}). Save it as CSV or XLSX.",
            file=path.name,
            detail=why_unreadable(error),
        ) from error
    if not tables:
        raise UserError(
            "{file} needs a header row with these columns: {names}.", file=path.name, names=", ".join(required)
        )
    rows = [row for rows in tables for row in rows]
    if max_rows and len(rows) > max_rows:
        raise UserError("{file} has over {limit} rows. Is it the right file?", file=path.name, limit=max_rows)
    return rows


def columns_in(header: Sequence[str], columns: Columns) -> list[str | None]:
    """The name of each heading's column, or None."""
    names = {fold(heading): name for name, others in columns.items() for heading in (name, *others)}
    return [_column(heading, names) for heading in header]


def _column(heading: str, names: Mapping[str, str]) -> str | None:
    """ODK and Kobo put a question's group before its name, and start their own columns, such as `_id`, with `_`."""
    if heading.strip().startswith("_"):
        return None
    return names.get(fold(heading)) or names.get(fold(re.split("[/:-]", heading)[-1]))


def _rows(
    file: str, lines: Iterable[tuple[int, list[str]]], header: list[str], found: list[str | None], columns: Columns
) -> Iterator[Row]:
    for line, raw in lines:
        if not any(map(str.strip, raw)) or raw == header:
            continue
        texts = [text.strip() for text in raw] + [""] * (len(header) - len(raw))
        if any(texts[len(header) :]):
            raise UserError(
                "{file}, line {line} has more cells than the header. Put quotes around a cell that holds a separator.",
                file=file,
                line=line,
            )
        cells = dict.fromkeys(columns, "")
        for name, text in zip(found, texts):
            if name and text:
                if cells[name] not in ("", text):
                    raise UserError(
                        "{file}, line {line}: two columns give {name}. Remove one.", file=file, line=line, name=name
                    )
                cells[name] = text
        yield Row(file, line, cells, list(zip((h.strip() for h in header), texts)))


def _with_decimal_marks(rows: list[Row], usual_mark: str) -> list[Row]:
    marks = {mark for row in rows for text in row.cells.values() if (mark := decimal_mark(text))}
    decimal_marks = frozenset(marks if len(marks) == 1 else usual_mark)
    return [replace(row, decimal_marks=decimal_marks) for row in rows]


def _separated(path: Path) -> Iterator[tuple[str, Sheet, str]]:
    """With each separator, and the decimal mark that it stands for, if any."""
    text = read_text(path)
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        yield path.name, reader, "," if separator == ";" else ""


def _workbook(path: Path) -> Iterator[tuple[str, Sheet, str]]:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_TEXT_MB * 1e6:
            raise UserError("{file} is over {limit} MB. Is it the right file?", file=path.name, limit=MAX_TEXT_MB)
    sheets = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True).worksheets
    for sheet in sheets:
        sheet.reset_dimensions()
        rows = (row[:MAX_SHEET_COLUMNS] for row in sheet.iter_rows(values_only=True))
        title = f"{path.name} [{sheet.title}]" if len(sheets) > 1 else path.name
        yield title, (["" if cell is None else str(cell) for cell in row] for row in rows), ""
