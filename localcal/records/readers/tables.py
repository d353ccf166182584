"""Tables as people save them: CSV, TSV and spreadsheets."""

import csv
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from python_calamine import CalamineError, CalamineWorkbook, CellError

from localcal.core.errors import InputError
from localcal.core.text import key
from localcal.records.cells import CONTINUED, unguard
from localcal.records.readers.roles import Columns, Fields, Row, Rows, layout_of, names_records
from localcal.records.text import MAX_FIELD_CHARACTERS, check_size

Cells = Sequence[str]

HEADER_ROWS = 100
LONGEST_NAME = 30
MAX_CELLS = 200_000_000

_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')
_ONE_COLUMN = "\x1f"


def _header(rows: Iterable[Cells], columns: Columns) -> tuple[int, int]:
    """How many roles the likeliest header names (0 if there is none), and its position."""
    best = (0, 0)
    for position, cells in enumerate(rows):
        layout = layout_of((cell for cell in cells if len(cell) < 200), columns)
        if names_records(layout) and len(layout) > best[0]:
            best = (len(layout), position)
    return best


def has_header(text: str, columns: Columns) -> bool:
    lines = text.split("\n")[:HEADER_ROWS]
    score, position = _header((re.split(r"[,;\t|]", line) for line in lines), columns)
    return score > 1 or (score == 1 and position == 0)


def _no_header(rows: Iterable[Cells]) -> InputError:
    widest = max(rows, key=lambda cells: sum(map(bool, cells)), default=())
    # A row with a long cell is a record, not a header, and an error may end up in a log.
    named = all(len(cell) <= LONGEST_NAME for cell in widest)
    names = ", ".join(map(repr, widest[:12])) if named else "its first rows"
    return InputError(
        f"no title column was found among {names or 'its empty rows'}, and it is in no other known format.",
        "Name the column with --column title=NAME, or export the records as RIS.",
    )


def _rows(table: Iterable[Cells], position: int, columns: Columns, sheet: str = "") -> Rows:
    numbered = islice(enumerate(table, 1), position, None)
    header = next(numbered)[1]
    names = [" ".join(cell.split()) or f"column {index}" for index, cell in enumerate(header, 1)]
    layout = layout_of(names, columns)
    ours = "number" in layout
    longer = {name: found[1] for name in names if ours and (found := CONTINUED.fullmatch(name))}
    for number, cells in numbered:
        place = f"{sheet}row {number}"
        if cells and [cells[0].lstrip("\ufeff"), *cells[1:]] == header:
            continue
        if any(cell.strip() for cell in cells[len(names) :]):
            raise InputError(
                f"{place} has {len(cells)} cells, and the header has {len(names)}.",
                "Put quotation marks around any cell that holds the separator.",
            )
        if len(layout) == 1 and len(cells) > 1 and key(cells[0]) in ("abstract", "authornames"):
            raise InputError(
                f"{place}: each field is on a row of its own.", "Export one record to a row, or RIS."
            )
        fields: Fields = {}
        for name, cell in zip(names, cells, strict=False):
            if cell and name in longer:
                fields.setdefault(longer[name], [""])[-1] += cell
            elif cell:
                fields.setdefault(name, []).append(unguard(cell) if ours and not sheet else cell)
        yield Row(place, fields, layout)


def _parsed(file: TextIO, separator: str, strict: bool = True) -> Iterator[Cells]:
    file.seek(0)
    number = 0
    try:
        for cells in csv.reader(file, delimiter=separator, strict=strict, skipinitialspace=True):
            number += 1
            yield cells
    except csv.Error as error:
        if "field limit" in str(error):
            cause = f"a field is longer than the limit of {MAX_FIELD_CHARACTERS:,} characters"
            raise InputError(
                f"row {number + 1}: {cause}.", "Shorten it, or close its quotation marks."
            ) from None
        raise InputError(
            f"row {number + 1}: a quotation mark is not closed, or has text after it.",
            'Inside a quoted cell, write " as "".',
        ) from None


def _split(file: TextIO) -> Iterator[Cells]:
    """Web of Science and RefWorks write one record to a line, and leave quotation marks bare."""
    file.seek(0)
    for line in file:
        cells = line.rstrip("\n").split("\t")
        yield [found[1].replace('""', '"') if (found := _QUOTED.fullmatch(cell)) else cell for cell in cells]


def _one_record_to_a_line(file: TextIO, position: int) -> bool:
    rows = islice(_split(file), position, None)
    header = next(rows)
    width = max(index for index, cell in enumerate(header, 1) if cell or index == 1)
    return all(len(cells) >= width and not any(cells[width:]) for cells in rows if any(cells))


def read_delimited(file: TextIO, columns: Columns) -> Rows:
    csv.field_size_limit(MAX_FIELD_CHARACTERS)
    tops: dict[str, list[Cells]] = {separator: [] for separator in ",;\t|"}
    for separator, top in tops.items():
        with suppress(InputError):
            top.extend(islice(_parsed(file, separator, strict=False), HEADER_ROWS))
    found = {separator: _header(top, columns) for separator, top in tops.items()}
    separator = max(found, key=lambda one: (found[one][0], found[one][0] and len(tops[one][found[one][1]])))
    score, position = found[separator]
    if not score:
        raise _no_header(top[0] for top in tops.values() if top)
    if len(tops[separator][position]) == 1:
        separator = _ONE_COLUMN
    by_line = separator == "\t" and _one_record_to_a_line(file, position)
    return _rows(_split(file) if by_line else _parsed(file, separator), position, columns)


def _check_workbook(path: Path) -> None:
    """A small archive can unpack to a huge sheet."""
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()))
        for name in (name for name in archive.namelist() if "worksheets/" in name):
            with archive.open(name) as member:
                extent = _EXTENT.search(member.read(4096))
            if extent and 26 ** (len(extent[1]) - 1) * int(extent[2]) > MAX_CELLS:
                raise InputError(
                    f"a sheet spans more than the limit of {MAX_CELLS:,} cells.", "Save it as CSV."
                )


def _cell(value: object) -> str:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).replace("\r\n", "\n")


def read_workbook(path: Path, columns: Columns) -> Rows:
    """The records of every sheet that has any."""
    tops: list[Cells] = []
    found = False
    try:
        if zipfile.is_zipfile(path):
            _check_workbook(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            for name in book.sheet_names:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False, preserve_errors=True
                )
                rest = ([_cell(value) for value in values] for values in sheet)
                top = list(islice(rest, HEADER_ROWS))
                tops += top
                score, position = _header(top, columns)
                # A cover sheet may well have a cell that says "Title".
                if score > 1 or (score and (position == 0 or len(book.sheet_names) == 1)):
                    found = True
                    yield from _rows(chain(top, rest), position, columns, f"sheet {name!r}, ")
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"it cannot be read as a spreadsheet: {error}.", "Save it as xlsx or CSV.") from None
    if not found:
        raise _no_header(tops)
