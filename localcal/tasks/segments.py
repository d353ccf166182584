"""A full text cut into sentences and table rows. A row knows the caption and the header above it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from localcal.core.documents import Document

LONGEST = 600  # characters in a passage
HEADER_LINES = 6
LABEL = 80  # characters in a line that labels the rows below it

_RULE = re.compile(r"[\s|+:]*[-=_]{3}[-=_\s|+:]*")
_GAP = re.compile(r"\t| {3,}| *\| *")
_FIGURE = re.compile(r"[^\w]*[0-9][^A-Za-z]*")
_CAPTION = re.compile(r"\W*(?:caption$|table +[0-9IVXS]+(?:[.:|]|\W*$| +(?-i:[A-Z])))", re.I)
_BREAK = re.compile(
    r"(?<=[.!?])(?<!\bvs\.)(?<!\bal\.)(?<!\bFig\.)(?<!\b[ei]\.[ge]\.)(?<!\bS\.D\.)\s+(?=[A-Z*(\[<])"
    r"|(?<=[。！？])|\s(?=#{1,6} )|\n(?=[ \t]*[-*•] )|:{3,}(?: ?caption|table-wrap)?"
)


@dataclass(frozen=True)
class Passage:
    """`text` is characters `start` to `end` of its page.

    `above` has a row's caption and header, and last, if it is `labelled`, the line that heads its part of the table.
    """

    page: int
    start: int
    end: int
    text: str
    row: bool = False
    above: tuple["Passage", ...] = ()
    labelled: bool = False

    @property
    def header(self) -> str:
        return "\n".join(passage.text for passage in self.above)


class _Line(NamedTuple):
    page: int
    start: int
    end: int
    text: str
    kind: str  # "blank", "rule", "prose", "words" (a row with no figures) or "figures"


def cells(text: str) -> list[str]:
    return [cell for cell in _GAP.split(text.strip()) if cell]


def unbroken(text: str) -> str:
    """Join the words that a hyphen breaks at the end of a line."""
    return re.sub(r"(?<=[a-z])-\n(?=[a-z])", "", text)


def _kind(text: str) -> str:
    if not text.strip():
        return "blank"
    if _RULE.fullmatch(text):
        return "rule"
    parts = cells(text)
    if len(parts) > 1 and (len(text) < 2 * LONGEST or text[0] in " |") and not _CAPTION.match(text):
        return "figures" if any(_FIGURE.fullmatch(cell) for cell in parts[1:]) else "words"
    # A PDF keeps no gaps between cells. There a row is mostly figures, or a label and then only figures.
    words = text.split()
    figures = sum(bool(_FIGURE.fullmatch(word)) for word in words)
    ends_in_words = re.search(r"[A-Za-z]{3}", " ".join(words[-2:]))
    dense = figures >= (max(4, len(words) / 2) if ends_in_words else max(2, len(words) / 4))
    return "figures" if dense and len(text) < LONGEST and words[-1][-1] not in ".,;=" else "prose"


def _lines(document: Document) -> Iterator[_Line]:
    for number, page in enumerate(document.pages, 1):
        # Pandoc ends a table on the line where the next paragraph begins.
        for found in re.finditer(r"(?m)^.*?(?:$|(?=::::))|::::.*", page):
            yield _Line(number, *found.span(), found[0], _kind(found[0]))


def _pieces(document: Document, page: int, start: int, end: int, row: bool = False) -> Iterator[Passage]:
    """One passage, or several if it is too long, or none if it has no words."""
    source = document.pages[page - 1]
    while start < end:
        limit = start + LONGEST * (4 if row else 1)  # a row may be mostly padding
        stop = end if end <= limit else max(source.rfind(gap, start + 1, limit) for gap in " \n")
        stop = stop if stop > start else limit
        text = source[start:stop]
        if any(map(str.isalnum, text)):
            first = start + len(text) - len(text.lstrip())
            yield Passage(page, first, first + len(text.strip()), text.strip(), row)
        start = stop


def _sentences(document: Document, lines: list[_Line]) -> list[Passage]:
    paragraphs: list[list[int]] = []
    ended = True
    for line in lines:
        if line.kind == "prose" and not (
            ended or line.page != paragraphs[-1][0] or _CAPTION.match(line.text)
        ):
            paragraphs[-1][2] = line.end
        elif line.kind == "prose":
            paragraphs.append([line.page, line.start, line.end])
        ended = line.kind != "prose" or (line.text.startswith("#") and len(line.text) < LABEL)
    found: list[Passage] = []
    for page, start, end in paragraphs:
        for gap in _BREAK.finditer(document.pages[page - 1], start, end):
            found += _pieces(document, page, start, gap.start())
            start = gap.end()
        found += _pieces(document, page, start, end)
    return found


def _lead_in(prose: list[_Line], headless: bool) -> int:
    """Where the caption begins in the lines before a table. A PDF's header is among those lines too."""
    filled = [index for index, line in enumerate(prose) if line.kind == "prose"][-2 * HEADER_LINES :]
    for index in reversed(filled):
        if len(prose[index].text) > LONGEST:
            break
        if _CAPTION.match(prose[index].text):
            return index
    short = [index for index in filled[-2 if headless else -1 :] if len(prose[index].text) <= LABEL]
    return short[0] if short and short[-1] == filled[-1] else len(prose)


def _begins_table(line: _Line, ruled: bool, prose: list[_Line]) -> bool:
    """A few short lines between rows are labels, or a page's head and foot. Anything more ends the table."""
    between = [one.text for one in prose if one.kind == "prose"]
    if len(between) > 3 or any(len(text.strip()) > LABEL or _CAPTION.match(text) for text in between):
        return True
    return ruled and bool(prose) and prose[-1].kind != "rule" and line.text[0] in " |"


@lru_cache(16)
def split(document: Document) -> tuple[Passage, ...]:
    """Every word of the text is in exactly one passage, and they come in the text's order."""
    lines = list(_lines(document))
    found: list[Passage] = []
    prose: list[_Line] = []
    head: list[Passage] = []
    label: list[Passage] = []
    begun = heading = False
    for index, line in enumerate(lines):
        if line.kind not in ("words", "figures"):
            prose.append(line)
            continue
        ruled = index + 1 < len(lines) and lines[index + 1].kind == "rule"
        if not begun or _begins_table(line, ruled, prose):
            start = _lead_in(prose, headless=line.kind == "figures" and not ruled)
            found += _sentences(document, prose[:start])
            head, label = _sentences(document, prose[start:]), []
            found += head
            begun, heading, top = True, True, ruled
        else:
            between, top = _sentences(document, prose), False
            found += between
            label = between[-1:] or label
        prose = []
        heading = heading and (top or line.kind == "words")
        for piece in _pieces(document, line.page, line.start, line.end, row=True):
            found.append(replace(piece, above=(*head, *label), labelled=bool(label)))
            if heading and sum(one.row for one in head) < HEADER_LINES:
                head.append(piece)
    return (*found, *_sentences(document, prose))
