"""Rows as CSV, xlsx, JSONL and RIS."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

from localcal.records.cells import guard, pieces
from localcal.records.labels import ASREVIEW_NOTES
from localcal.records.readers.roles import EXPORTED, NUMBER, RIS, Fields

_KINDS = {
    "CHAP": r"chap|section|incollection|inbook",
    "CONF": r"conf|proceedings|meeting",
    "THES": r"thesis|dissertation",
    "RPRT": r"^(tech)?report",
    "BOOK": r"^book$",
}
_NOTED = (
    "label",
    "reason",
    "note",
    "picked",
    "conflict",
    "prediction",
    "score",
    "checks",
    "problem",
    "duplicate_of",
)
_RIS_TAG = re.compile(r"[A-Z][A-Z0-9]")
# Tags that would be read in place of, or on top of, the ones written here.
_RIS_TAKEN = {"TY", "ER", "ID", "TI", "AB", "N2", "DO", "AU", "A1", "PY", "T2", "SP", "EP", *RIS["notes"]}


@dataclass(frozen=True, slots=True)
class Line:
    """A value for each of `EXPORTED`, the sources' other fields, and those of them that came from RIS."""

    values: dict[str, Any]
    others: Fields
    ris_tags: Fields


Lines = Callable[[], Iterable[Line]]


def _cells(line: Line) -> dict[str, Any]:
    return line.values | {name: "; ".join(values) for name, values in line.others.items()}


def _further(rows: Iterable[Iterable[str]], own: Sequence[str]) -> list[str]:
    return [name for name in {name: None for row in rows for name in row} if name not in own]


def write_csv(file: BinaryIO, lines: Lines, own: Sequence[str] = EXPORTED) -> None:
    extra = _further((line.others for line in lines()), own)
    header = [*own, *extra]
    # Excel reads a CSV file as UTF-8 only if it starts with a byte-order mark.
    text = io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
    csv.writer(text, lineterminator="").writerow(map(guard, own))
    # Quoting every text keeps it in one cell where Excel expects semicolons, too.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    text.write("," if extra else "")
    writer.writerow(map(guard, extra))
    for cells in map(_cells, lines()):
        writer.writerow(
            guard(value) if isinstance(value := cells.get(name), str) else value for name in header
        )
    text.detach()


def _spread(line: Line) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, value in _cells(line).items():
        cells |= pieces(name, value) if isinstance(value, str) else {name: value}
    return cells


def write_xlsx(file: BinaryIO, lines: Lines, own: Sequence[str] = EXPORTED) -> None:
    from xlsxwriter import Workbook

    columns = {name: index for index, name in enumerate([*own, *_further(map(_spread, lines()), own)])}
    # Otherwise the text would pass through the system's temporary folder.
    with Workbook(file, {"in_memory": True, "use_zip64": True}) as book:
        sheet, bold = book.add_worksheet("records"), book.add_format({"bold": True})
        for name, column in columns.items():
            sheet.write_string(0, column, name, bold)
        sheet.freeze_panes(1, 0)
        for name in ("title", "abstract"):
            sheet.set_column(columns[name], columns[name], 60)
        for row, line in enumerate(lines(), 1):
            for name, value in _spread(line).items():
                if isinstance(value, str) and value.startswith("<r>") and value.endswith("</r>"):
                    # The library would take this for markup of its own.
                    sheet.write_rich_string(row, columns[name], value[:1], value[1:2], value[2:])
                elif value not in (None, ""):
                    write = sheet.write_string if isinstance(value, str) else sheet.write_number
                    write(row, columns[name], value)


def write_jsonl(file: BinaryIO, lines: Lines) -> None:
    for line in lines():
        others = {name: values[0] if len(values) == 1 else values for name, values in line.others.items()}
        file.write(json.dumps(line.values | others).encode() + b"\n")


def _ris_tags(line: Line) -> Iterator[tuple[str, str]]:
    values = line.values
    kind = values["type"]
    guess = next((name for name, pattern in _KINDS.items() if re.search(pattern, kind, re.I)), "JOUR")
    yield "TY", kind if re.fullmatch(r"[A-Z]{3,6}", kind) else guess
    for role in ("id", "title", "abstract", "doi", "year", "journal", "volume", "issue", "url", "pmid"):
        yield RIS[role][0], values[role]
    for role in ("authors", "keywords"):
        yield from ((RIS[role][0], one) for one in values[role].split("; "))
    yield from zip(("SP", "EP"), re.split(r" *[-–]+ *", values["pages"], maxsplit=1), strict=False)
    for tag, texts in line.ris_tags.items():
        if _RIS_TAG.fullmatch(tag) and tag not in _RIS_TAKEN:
            yield from ((tag, one) for text in texts for one in text.split("\n"))
    yield "N1", ASREVIEW_NOTES.get(values["label"], ASREVIEW_NOTES[None])
    yield from (("N1", note) for note in values["notes"].split("\n"))
    for name in _NOTED:
        if values[name] not in (None, ""):
            yield "N1", f"localcal_{name}: {json.dumps(values[name], ensure_ascii=False)}"
    yield "N1", f"{NUMBER}: {values[NUMBER]}"


def write_ris(file: BinaryIO, lines: Lines) -> None:
    """Each value takes one line, so that no text can pass for a tag."""
    for line in lines():
        tags = "".join(
            f"{tag}  - {' '.join(text.split())}\r\n" for tag, text in _ris_tags(line) if text.strip()
        )
        file.write(f"{tags}ER  - \r\n\r\n".encode())


def write_asreview_csv(file: BinaryIO, lines: Lines) -> None:
    """ASReview 3.0 fails on any table that has a `duplicate_of` column."""
    write_csv(file, lines, [name for name in EXPORTED if name != "duplicate_of"])


# By the ending of the file's name. The first that fits is used.
WRITERS: dict[str, Callable[[BinaryIO, Lines], None]] = {
    ".asreview.csv": write_asreview_csv,
    ".csv": write_csv,
    ".xlsx": write_xlsx,
    ".jsonl": write_jsonl,
    ".ris": write_ris,
}
