"""How alike two titles are. One changed word can make another study, so a close score is not enough."""

import re
from enum import IntEnum

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA, Indel

from localcal.records.citations import Citation

# Words that make a title another publication's: its next part, a notice about it, a reply to it.
_MARKS = re.compile(
    r"\d+|\b(?:i{1,3}|iv|vi{0,3}|ix|x|one|two|three|first|second|third|(?<=part )[a-e])\b"
    r"|\b(?:errat|corrigend|correction|retract|withdrawn|reply|response|comment|protocol|update|letter|re\b)"
)
_FILLERS = {"a", "an", "the", "of", "and", "in", "for", "on", "s"}
_ONE_LETTER_OPPOSITES = ("micro", "macro", "addu", "abdu", "ecto", "ento")


class Titles(IntEnum):
    DIFFERENT = 0
    SIMILAR = 1  # some words differ
    SHORTENED = 2  # one lacks a subtitle, or is cut off
    SAME = 3  # but for punctuation, spelling or a slip


def _slip(one: str, other: str) -> bool:
    """Whether two runs of letters are one word, misspelt or spelt two ways."""
    if one == other:
        return True
    if min(len(one), len(other)) < 5 or not (one + other).isascii() or one.startswith(_ONE_LETTER_OPPOSITES):
        return False
    return one[0] == other[0] and OSA.distance(one, other, score_cutoff=1) == 1


def _only_slips(a: list[str], b: list[str]) -> bool:
    a, b = ([word for word in title[:-1] if word not in _FILLERS] + title[-1:] for title in (a, b))
    one = other = ""
    for step in Indel.opcodes(a, b):
        if step.tag != "equal":
            one += "".join(a[step.src_start : step.src_end])
            other += "".join(b[step.dest_start : step.dest_end])
        elif _slip(one, other):
            one = other = ""
        else:
            return False
    return _slip(one, other)


def within(a: Citation, b: Citation) -> bool:
    return min(len(a.letters), len(b.letters)) >= 15 and (a.letters in b.letters or b.letters in a.letters)


def compare_titles(a: Citation, b: Citation) -> Titles:
    if not a.letters or not b.letters:
        return Titles.DIFFERENT
    if a.letters == b.letters:
        return Titles.SAME
    part = within(a, b)
    if not part and not fuzz.ratio(a.letters, b.letters, score_cutoff=80):
        return Titles.DIFFERENT
    if _MARKS.findall(a.title) != _MARKS.findall(b.title):
        return Titles.SIMILAR
    if len(a.letters) >= 20 and _only_slips(a.title.split(), b.title.split()):
        return Titles.SAME
    return Titles.SHORTENED if part else Titles.SIMILAR
