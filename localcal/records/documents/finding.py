"""Which of the files named to `import` are full texts, and which are lists of records."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from localcal.core.errors import InputError
from localcal.records.documents.reading import is_pdf
from localcal.records.readers.formats import open_rows
from localcal.records.readers.roles import Columns
from localcal.records.readers.tables import has_header
from localcal.records.text import check_file, open_text

SUFFIXES = (".pdf", ".md", ".markdown", ".txt")

_SECTION = re.compile(
    r"^[\W\d]*(introduction|background|methods?|results|discussion|conclusions?)[^\w\n]*$", re.I | re.M
)
# Exports that cannot be read. As exports they get an error; as full texts they would pass for one paper.
_OTHER_EXPORT = re.compile(r"^(?:PMID: \d+|%0 \w|RT Journal|Reference Type: |Record #\d+ of|<\d+>$)", re.M)


@dataclass
class Files:
    """`passed_over` has the files in a folder that are no full texts."""

    exports: list[Path] = field(default_factory=list)
    texts: list[Path] = field(default_factory=list)
    passed_over: list[Path] = field(default_factory=list)


def _is_table(head: str) -> bool:
    """A table whose columns have unknown names: a short header, and as many cells in the lines below it."""
    header, *rows = head.strip().split("\n")[:4]
    return any(
        gap in header and all(len(cell) <= 30 for cell in header.split(gap)) and rows
        and all(row.count(gap) >= header.count(gap) for row in rows)
        for gap in "\t;,"
    )  # fmt: skip


def _is_export(path: Path, columns: Columns) -> bool:
    with open_text(path) as file:
        head = file.read(50_000)
    with suppress(InputError), open_rows(path, columns) as (name, _, _):
        if not name.startswith("table"):
            return True
    if has_header(f"\n{head}", columns) or len(_OTHER_EXPORT.findall(head)) > 1:
        return True
    # A paper can begin with the word "Abstract", and so can a table of one column.
    return not _SECTION.search(head) and (has_header(head, columns) or _is_table(head))


def _is_full_text(path: Path, columns: Columns, named: bool) -> bool:
    """A file that cannot be looked into goes to the reader that will say why."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".txt" and not is_pdf(path):
            return not (named and path.stat().st_size == 0) and not _is_export(path, columns)
        return suffix in SUFFIXES or (named and is_pdf(path))
    except (InputError, OSError):
        return not named or suffix in SUFFIXES[:-1]


def sort_files(paths: Sequence[Path], columns: Columns | None = None) -> Files:
    """A folder gives the full texts in it and below it. A `.txt` file is an export if its content is one."""
    files = Files()
    for path in paths:
        if not path.is_dir():
            check_file(path)
            (files.texts if _is_full_text(path, columns or {}, True) else files.exports).append(path)
            continue
        count = len(files.texts)
        for one in sorted(path.rglob("*")):
            hidden = any(part.startswith((".", "__MACOSX")) for part in one.relative_to(path).parts)
            if not hidden and not one.is_dir():
                wanted = one.stem.lower() != "readme" and _is_full_text(one, {}, False)
                (files.texts if wanted else files.passed_over).append(one)
        if len(files.texts) == count:
            raise InputError(
                f"The folder {path} holds no full text in PDF, text or Markdown.",
                "To import lists of records, name their files.",
            )
    files.texts = list({path.resolve(): path for path in files.texts}.values())
    return files
