"""RIS, MEDLINE and Web of Science: a tag at the start of each line."""

import re
from collections.abc import Iterable, Iterator

from localcal.records.readers.roles import MEDLINE, RIS, WEB_OF_SCIENCE, Fields, Row, Rows

_RIS = re.compile(r"([A-Z][A-Z0-9]|DOI|PMID)([ \xa0\t]{0,3})[-–](?:\s+|$)")
_RIS_START = re.compile(r"(?:ER +- *\ufeff?)?\s*TY[ \xa0\t]*[-–]\s*(.*)")
_RIS_TYPE = re.compile(r"[A-Z]{3,8}|(?i:jour(?:nal)?(?: article)?|book(?: section)?|conf.*|gen(?:eric)?)")
_RIS_END = re.compile(r"\s*ER[ \xa0\t]*[-–]")
_RIS_KNOWN = {tag for tags in RIS.values() for tag in tags}
_BETWEEN = re.compile(
    r"\d+\.?$|<\d+>$|Record #\d+|Link to the Ovid|Provider: |Content: |Database: |https?://\S+$"
)
_MEDLINE = re.compile(r"([A-Z][A-Z0-9]{1,3}) {0,2}-(?:\s+|$)")
_WEB_OF_SCIENCE = re.compile(r"([A-Z][A-Z0-9])(?: |$)")


class _Draft:
    """A record while its lines are read."""

    def __init__(self, line: int) -> None:
        self.line = line
        self.parts: dict[str, list[list[str]]] = {}
        self.last: list[str] = []

    def add(self, tag: str, text: str) -> None:
        self.last = [text]
        self.parts.setdefault(tag, []).append(self.last)

    def has(self, tags: Iterable[str]) -> bool:
        return not self.parts.keys().isdisjoint(tags)

    def fields(self, joint: str = "\n") -> Fields:
        return {tag: [joint.join(lines) for lines in values] for tag, values in self.parts.items()}


def _lines(file: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Files that were joined end to end have a byte-order mark at each seam."""
    return enumerate((line.rstrip().lstrip("\ufeff") for line in file), 1)


def read_ris(file: Iterable[str]) -> Rows:
    """A record runs from TY to ER or the next TY. Loose tags count only if they hold its title."""
    draft, loose = _Draft(1), _Draft(1)
    gap, blank = "  ", False
    text = RIS["title"] + RIS["abstract"]

    def finished(ended: bool) -> Rows:
        if "TY" in draft.parts or (ended and draft.has(text)):
            early = loose.fields() if loose.has(RIS["title"]) and not draft.has(RIS["title"]) else {}
            yield Row(f"line {draft.line}", early | draft.fields(), RIS, wrapped=True)

    for number, line in _lines(file):
        tag = _RIS.match(line)
        name = tag[1] if tag else ""
        if tag and name not in ("TY", "ER") and (tag[2] == gap or len(tag[2]) == 2 or name in _RIS_KNOWN):
            draft.add(name, line[tag.end() :])
        elif (start := _RIS_START.fullmatch(line)) and (
            "TY" not in draft.parts or blank or _RIS_TYPE.fullmatch(start[1])
        ):
            yield from finished(ended=False)
            loose, draft = _Draft(number) if "TY" in draft.parts else draft, _Draft(number)
            draft.add("TY", start[1])
            gap = tag[2] if tag else "  "
        elif _RIS_END.fullmatch(line):
            yield from finished(ended=True)
            draft, loose = _Draft(number + 1), _Draft(number + 1)
        elif line and not (blank and _BETWEEN.match(line)):
            draft.last.append(line.strip())
        elif line:
            continue
        blank = not line
    yield from finished(ended=False)


def read_medline(file: Iterable[str]) -> Rows:
    """A record ends where its first tag, or PMID, comes again."""
    draft, first = _Draft(1), ""
    for number, line in _lines(file):
        if tag := _MEDLINE.match(line):
            first = first or tag[1]
            if tag[1] in (first, "PMID") and tag[1] in draft.parts:
                yield Row(f"line {draft.line}", draft.fields(" "), MEDLINE, wrapped=True)
                draft = _Draft(number)
            draft.add(tag[1], line[tag.end() :])
        elif line:
            draft.last.append(line.strip())
    if draft.parts:
        yield Row(f"line {draft.line}", draft.fields(" "), MEDLINE, wrapped=True)


def read_web_of_science(file: Iterable[str]) -> Rows:
    draft = _Draft(1)
    for number, line in _lines(file):
        tag = _WEB_OF_SCIENCE.match(line)
        if line in ("ER", "EF") or (line.startswith("PT ") and len(line) == 4):
            if draft.has(("PT", "TI")):
                yield Row(f"line {draft.line}", draft.fields(), WEB_OF_SCIENCE, wrapped=True)
            draft = _Draft(number)
        if tag and tag[1] not in ("ER", "EF"):
            draft.add(tag[1], line[tag.end() :])
        elif line:
            draft.last.append(line.strip())
    if draft.has(("PT", "TI")):
        yield Row(f"line {draft.line}", draft.fields(), WEB_OF_SCIENCE, wrapped=True)
