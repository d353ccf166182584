"""A review's protocol, cut into statements that know which section they are in."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from localcal.core.documents import Document
from localcal.core.text import one_line
from localcal.tasks.criteria import BULLET, LEAD, SENTENCE_END, Draft, add_sentence, side_of, without_lead

FULL_LINE = 60  # characters; a shorter line was ended on purpose, and not wrapped
PAGE_EDGE = 2  # lines at the top and the foot of a page that may be its running head

_NUMBER = re.compile(r"^[#*_\s]*(?:(?:\d+|[A-Z]|[IVX]+)(?:\.\d+)*[.)]\s+|\d+(?:\.\d+)*\s+)?[*_]*")
_SIDES = r"(?:in|ex)clusions?|(?:in)?eligibility"
_OPENS = re.compile(
    rf"(?:(?:study|key|main) )?(?:{_SIDES})(?:(?: criteria)?(?: and | ?[/&] ?)(?:{_SIDES}))?(?: criteria)?"
    r"|selection criteria|criteria for (?:considering|including|excluding|selecting|study|inclusion|exclusion)\b.*"
    r"|types? of (?:stud|participant|intervention|outcome|evidence|source)[\w ()]*"
    r"|participants ?/ ?population|intervention\(s\),? (?:or )?exposure\(s\)|comparator\(s\).*",
    re.I,
)
_CLOSES = re.compile(
    r"(?:(?:literature|electronic|statistical|study|main|additional) )?(?:search\w*|information sources|selection"
    r"|screening|data (?:extraction|collection|management|items|synthesis|analysis)|study records|risk of bias"
    r"|quality (?:assessment|appraisal)|assessment of|analysis|synthesis|context|references|background|methods"
    r"|introduction|objectives?|results|discussion|funding|ethics|dissemination|keywords|appendix)\b[^.]{0,60}",
    re.I,
)
_OF_STUDIES = re.compile(r"\b(?:studies|trials|papers|articles|criteria)\b", re.I)
_UNFINISHED = re.compile(r"(?:,|\b(?:the|an?|of|in|with|by|to|for|as|and|or))$")
_PROCEDURE = re.compile(r"\b(?:reviewers?|review authors?|sensitivity analys[ie]s|disagreements?)\b", re.I)
_ORDER = re.compile(
    r"\bwe (?:will |shall )?(?:also |only )?(?:in|ex)cluded?\b|^(?:in|ex)clusion criteria\b[^:]*:."
    r"|\b(?:studies|trials|papers|articles|groups) (?:were|are|will be) (?:(?:in|ex)cluded|(?:in)?eligible)\b",
    re.I,
)
_TITLE = re.compile(r"# +(.+)|[#*\s]*(?:review )?title[*\s]*:[*\s]*(.+)", re.I)


@dataclass(frozen=True)
class Statement:
    """A sentence, or an `item` of a list, with the page on which its paragraph begins.

    `in_section` is whether its heading is about eligibility. `side` is the list that the protocol put it under.
    """

    text: str
    page: int
    item: bool = False
    in_section: bool = False
    side: str | None = None

    @property
    def names_a_list(self) -> bool:
        return side_of(self.text) is not None

    @property
    def stated(self) -> str | None:
        """Its list, if the protocol leaves no doubt that it is a criterion."""
        if self.item:
            return self.side
        return side_of(self.text) if _ORDER.search(self.text) else None

    @property
    def about_procedure(self) -> bool:
        return not self.item and bool(_PROCEDURE.search(self.text))

    def filed(self, guess: str) -> Draft:
        """Its words, under the list that it or its heading names. Where neither is clear, under the `guess`."""
        draft, cues = Draft(), {side_of(part) for part in re.split(r"[,;(]|\b(?:but|and)\b", self.text)}
        if self.item and LEAD.match(self.text) and not self.side:
            draft.add(side_of(self.text), without_lead(self.text))
        elif (
            re.search(r"[ (]excluding ", self.text) and side_of(self.text.split("excluding")[0]) != "exclude"
        ):
            draft.add(self.side or "include", self.text)
        elif self.item or {"include", "exclude"} <= cues:
            draft.add(self.side or guess, self.text)
        else:
            add_sentence(draft, self.text, self.side or guess)
        return draft


def title(document: Document) -> str:
    lines = map(one_line, "".join(document.pages[:1]).splitlines()[:20])
    found = next(filter(None, map(_TITLE.fullmatch, lines)), None)
    return one_line((found[1] or found[2]).replace("**", "")) if found else ""


def statements(document: Document) -> list[Statement]:
    return [one for one in _placed(document) if any(map(str.isalnum, one.text))]


def _placed(document: Document) -> Iterator[Statement]:
    depth: int | None = None  # of the Markdown heading that opened the section, or 0 for a plain one
    side: str | None = None
    announced: str | None = None
    columns: list[str | None] = []
    for block in _blocks(document):
        name, level = _name(block.text), len(block.text) - len(block.text.lstrip("#"))
        if _OPENS.fullmatch(name):
            depth = min(filter(None, (depth, level)), default=0)
            side, announced = _one_side(name), None
        elif level or (not block.item and _closes(name)):
            if not depth or level <= depth:
                depth = None
            side, announced = side if depth else None, None
        elif block.text.startswith("|"):
            cells = [cell.strip() for cell in block.text.strip("|").split("|")]
            if any(sides := [_one_side(cell) if len(cell.split()) < 3 else None for cell in cells]):
                columns = sides
            elif not columns:
                yield replace(
                    block, text=": ".join(cells), item=True, in_section=depth is not None, side=side
                )
            for cell, own in zip(cells, [] if any(sides) else columns, strict=False):
                if own:
                    yield replace(block, text=cell, item=True, in_section=True, side=own)
        elif block.item:
            text = BULLET.sub("", block.text, count=1)
            yield replace(block, text=text, in_section=depth is not None, side=announced or side)
        else:
            columns, announced = [], None
            run_in = bool(_OPENS.fullmatch(_name(block.text.partition(":")[0])))
            for sentence in SENTENCE_END.split(block.text):
                yield replace(block, text=sentence, in_section=run_in or depth is not None, side=side)
            if block.text.endswith(":") and (depth is not None or _OF_STUDIES.search(sentence)):
                announced = _one_side(sentence)


def _name(line: str) -> str:
    return _NUMBER.sub("", line).strip(" *_:.")


def _closes(name: str) -> bool:
    return bool(_CLOSES.fullmatch(name)) and len(name.split()) <= 7 and name[0].isupper()


def _one_side(text: str) -> str | None:
    """The list that a heading names, if it names just one."""
    sides = {side_of(word) for word in re.split(r"\band\b|[/&]", text)} - {None}
    neutral = _name(text).lower() in ("eligibility", "eligibility criteria")
    return sides.pop() if len(sides) == 1 and not neutral else None


def _blocks(document: Document) -> Iterator[Statement]:
    """Headings, list items and paragraphs, with their wrapped lines joined."""
    block, last = None, ""
    for page, line in _lines(document):
        text = one_line(line.replace("**", ""))
        name = _name(text)
        # "2. Search strategy" is a heading, where "2. Search engines for patients, if..." or a bullet is an item.
        named = (_OPENS.fullmatch(name) or _closes(name)) and not re.match(r"[-*+•▪◦·●–]", text)
        heading = text.startswith(("#", "|")) or bool(named and not name[:1].islower())
        item = bool(BULLET.match(text)) and not heading
        runs_on = len(last) >= FULL_LINE or line[:1].isspace() or bool(_UNFINISHED.search(last))
        wrapped = text[:1].islower() or (runs_on and not last.endswith((".", ":", ";")))
        if block and text and not heading and not item and wrapped:
            joint = "" if re.search(r"\w-$", last) else " "
            block = replace(block, text=block.text + joint + text)
        else:
            if block:
                yield block
            block = Statement(text, page, item) if text else None
            if block and heading:
                yield block
                block = None
        last = text
    if block:
        yield block


def _lines(document: Document) -> Iterator[tuple[int, str]]:
    """Every line but the running heads and page numbers."""

    def shape(line: str) -> str:
        return re.sub(r"\d+", "", line).strip()

    pages = [page.strip().splitlines() for page in document.pages]
    edges = [[*lines[:PAGE_EDGE], *lines[-PAGE_EDGE:]] for lines in pages]
    counts = Counter(text for lines in edges for text in set(map(shape, lines)))
    for number, (lines, edge) in enumerate(zip(pages, edges, strict=True), 1):
        for line in lines:
            if line not in edge or counts[shape(line)] <= max(len(pages) // 2, 1):
                yield number, line
