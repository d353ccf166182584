"""The content of a file decides its format, since `.txt` may be any of several."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from localcal.core.errors import InputError
from localcal.core.text import key
from localcal.records.readers import jsonl, markup, tables, tagged
from localcal.records.readers.roles import Columns, Rows
from localcal.records.text import check_file, open_text

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SIGNS = {
    "XML": r"\A\s*<[?!A-Za-z]",
    "JSONL": r'\A[\s\[]*\{\s*"',
    "RIS": r"^ *TY[ \xa0\t]*[-–] ",
    "MEDLINE": r"^(?:PMID ?- *\d|OWN - )",
    "Web of Science": r"^PT [A-Z] *\n[A-Z][A-Z0-9] ",
    "BibTeX": r"^ *@[A-Za-z ]+[{(]",
}


def _format(head: str, columns: Columns) -> str:
    """The format whose sign comes first. A table's cell can hold any sign, but only below the header."""
    if not head.strip():
        raise InputError("it is empty.", "Check that the export is complete.")
    if head.count("\0") * 10 > len(head):
        raise InputError("it is neither text nor a spreadsheet.", "Save it as UTF-8, or export it as RIS.")
    signs = {found.start(): name for name, sign in _SIGNS.items() if (found := re.search(sign, head, re.M))}
    if not signs or tables.has_header(head[: min(signs)], columns):
        return "table"
    return signs[min(signs)]


def _read_bibtex(file: TextIO) -> Rows:
    from localcal.records.readers.bibtex import read_bibtex  # its libraries are slow to load

    return read_bibtex(file)


def _mapped(rows: Rows, columns: Columns) -> Rows:
    for row in rows:
        chosen = {
            role: tuple(tag for tag in row.fields if key(tag) == key(name))
            for role, name in columns.items()
            if isinstance(name, str)
        }
        yield replace(row, layout={**row.layout, **chosen})


_READERS = {
    "XML": markup.read_xml,
    "RIS": tagged.read_ris,
    "MEDLINE": tagged.read_medline,
    "Web of Science": tagged.read_web_of_science,
    "BibTeX": _read_bibtex,
}


@contextmanager
def open_rows(path: Path, columns: Columns) -> Iterator[tuple[str, Rows, Callable[[], int]]]:
    """The name of the file's format, its rows, and a way to ask how many bytes have been read."""
    check_file(path)
    with path.open("rb") as raw:
        start = raw.read(4)
    if start in _WORKBOOKS:
        yield "spreadsheet", tables.read_workbook(path, columns), lambda: 0
        return
    with open_text(path) as file:
        name = _format(file.read(50_000), columns)
        file.seek(0)
        if name == "table":
            rows = tables.read_delimited(file, columns)
        elif name == "JSONL":
            rows = jsonl.read_jsonl(file, columns)
        else:
            rows = _mapped(_READERS[name](file), columns) if columns else _READERS[name](file)
        yield name + " in Windows-1252" * (file.encoding == "cp1252"), rows, file.buffer.tell
