"""Eligibility criteria, as prose or bullets, turned into lists for a reviewer to check."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

BULLET = re.compile(r"\s*(?:[•▪◦·●–]\s*|[-*+]\s+|\(?(?:\d{1,2}|[a-z]|[ivx]{1,4}|[IE]C?\d{1,2})[.):]\s+)")
_NUMBERED = re.compile(r"(?:^|(?<=\s))\(?(?:\d{1,2}|[a-h]|[ivx]{1,4})\)\s+")
SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bal)(?<!\bcf)\.\s+(?=[A-Z])")
_TOPIC = re.compile(r"(?:review|topic|title|(?:review |research )?question|objective)\s*:\s*(.+)", re.I)
_HEADING = re.compile(r"(?:(?:in|ex)clu\w+|(?:in)?eligib\w+)(?: criteria)?|criteria for \w+", re.I)
_CUE = re.compile(
    r"\b(?P<exclude>exclu\w+|ineligible|not (?:be )?(?:eligible|included?))"
    r"|\b(?:includ(?:e|ed)|inclusions?|eligib\w+)\b",
    re.I,
)
_NO_RULE = re.compile(r"\bnot? (?:an? |be )?exclu|\binclusion and exclusion\b|\bdid include\b", re.I)
# Words that only say which list a sentence belongs to.
LEAD = re.compile(
    r"(?:(?:also|finally|however|in general|in addition|during the (?:systematic )?review), )?"
    r"(?:we (?:will |also )?|(?:studies|papers|articles|records|trials) (?:were|are|will be) )?"
    r"(?:in|ex)clude[ds]?\b:?(?: (?:if|when|that)\b:?)?\s*|(?:in|ex)clusion(?: criteria)?\s*:\s*",
    re.I,
)
_JOINER = re.compile(r"(?:[\s,;.]|\b(?:and|or)\b)+$", re.I)
_ANNOUNCES = re.compile(r":$|\bthe following\b.{0,40}\bcriteria\b", re.I)
# A sentence made of these words alone introduces a list, and says nothing else.
_INTRODUCTION = re.compile(
    r"(?:\W*\b(?:(?:in|ex)clu\w+|(?:in)?eligib\w+|criteri\w+|stud\w+|papers?|articles?|records?|documents?|systematic"
    r"|review|following|follows|meet|met|fulfil\w*|hold|appl\w+|used?|we|they|the|this|these|of|for|in|to|as|if|when|and"
    r"|all|any|be|is|are|was|were|will|had|have|must)\b)*\W*",
    re.I,
)


@dataclass
class Draft:
    """`notes` holds the sentences that state no rule of their own. The model sees them too."""

    topic: str = ""
    include: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, side: str | None, text: str) -> None:
        if text := _JOINER.sub("", text.strip()):
            {"include": self.include, "exclude": self.exclude, None: self.notes}[side].append(text)


def parse(text: str) -> Draft:
    draft = Draft()
    section: str | None = None
    for block, bulleted in _blocks(text):
        if topic := None if draft.topic or bulleted else _TOPIC.fullmatch(block):
            draft.topic = topic[1].rstrip(".")
        elif _HEADING.fullmatch(block.rstrip(":.")):
            section = side_of(block)
        elif bulleted:
            # Under either heading, "included only children" describes a study and gives no order.
            ordered = LEAD.match(block) and not block.lower().startswith(("included", "excluded"))
            draft.add(
                (side_of(block) if ordered else section) or "include",
                without_lead(block) if ordered else block,
            )
        else:
            for sentence in SENTENCE_END.split(block):
                section = add_sentence(draft, sentence, section)
    if not draft.include:
        draft.include, draft.notes = draft.notes, []
    return draft


def _blocks(text: str) -> Iterator[tuple[str, bool]]:
    """Bullets and paragraphs, with wrapped lines joined."""
    block, bulleted = "", False
    for raw in [*text.splitlines(), ""]:
        bullet = BULLET.match(raw)
        if bullet and len(_NUMBERED.findall(raw)) > 1:
            bullet = None
        line = " ".join(raw[bullet.end() if bullet else 0 :].replace("**", "").lstrip("# \t").split())
        open_ended = not block.endswith((".", ":", ";")) and not _HEADING.fullmatch(block)
        wraps = line[:1].islower() or line.startswith("(") or (raw[:1].isspace() and bulleted)
        if block and line and not bullet and open_ended and wraps:
            block += f" {line}"
            continue
        if block:
            yield block, bulleted
        block, bulleted = line, bool(bullet)


def add_sentence(draft: Draft, sentence: str, section: str | None) -> str | None:
    """File one sentence of prose, and say which list the lines after it belong to."""
    if _NO_RULE.search(sentence) and not _ANNOUNCES.search(sentence):
        draft.add(None, sentence)
        return section
    intro, *items = _NUMBERED.split(sentence)
    announces = _ANNOUNCES.search(sentence) and side_of(sentence)
    if (len(items) > 1 or announces) and not _INTRODUCTION.fullmatch(intro):
        draft.add(None, intro.rstrip(": "))
    if len(items) > 1:
        for item in items:
            draft.add(side_of(intro) or section or "include", item)
    elif announces:
        draft.add(None, " ".join(items))
        return announces
    else:
        draft.add(side_of(sentence) or section, without_lead(sentence))
    return section


def side_of(text: str) -> str | None:
    """The list that the first cue word names."""
    cue = _CUE.search(text)
    return None if cue is None else "exclude" if cue["exclude"] else "include"


def without_lead(text: str) -> str:
    lead = LEAD.match(text)
    return text[lead.end() :] if lead else text
