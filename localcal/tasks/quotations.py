"""Quotations are cut from the source, never taken from the model. The model's words only say where to look."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, groupby

from localcal.tasks.numbers import numbers
from localcal.tasks.passages import Excerpt, shown
from localcal.tasks.segments import Passage

FEWEST_WORDS = 3

_WORD = re.compile(r"[\u2e80-\ud7ff<>≤≥]|[^\W_]+")
_SPACING = re.compile(r"[ \t\r\n]+")


@dataclass(frozen=True)
class Quotation:
    """Characters `start` to `end` of a page, with runs of spaces and line breaks as one space."""

    text: str
    page: int | None
    start: int
    end: int


def spaced(text: str) -> str:
    """Thin spaces stay, since they can be part of a number."""
    return _SPACING.sub(" ", text)


def quote(excerpt: Excerpt, first: Passage, last: Passage | None = None) -> Quotation:
    end = (last or first).end
    text = spaced(excerpt.document.pages[first.page - 1][first.start : end])
    return Quotation(text, first.page if excerpt.document.paged else None, first.start, end)


def words_of(text: str) -> list[str]:
    """Words in one spelling. A number is one word, in brackets so that it cannot match part of another."""

    def plain(part: str) -> list[str]:
        return _WORD.findall(unicodedata.normalize("NFKC", part).casefold())

    words, start = [], 0
    for number in numbers(text):
        words += [*plain(text[start : number.start]), f"({number.value.normalize()})"]
        start = number.end
    return words + plain(text[start:])


class _Stretch:
    """Neighbouring passages of one page, as letters with no spaces, so that a word may be broken anywhere."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        words = [(word, passage) for passage in passages for word in words_of(shown(passage))]
        ends = list(accumulate(len(word) for word, _ in words))
        self._letters = "".join(word for word, _ in words)
        self._starts = {start: passage for start, (_, passage) in zip([0, *ends], words, strict=False)}
        self._ends = {end: passage for end, (_, passage) in zip(ends, words, strict=True)}

    def find(self, letters: str) -> Iterator[tuple[Passage, Passage]]:
        for found in re.finditer(f"(?={re.escape(letters)})", self._letters):
            start, end = found.start(), found.start() + len(letters)
            if start in self._starts and end in self._ends:
                yield self._starts[start], self._ends[end]


@lru_cache(16)
def _stretches(excerpt: Excerpt) -> list[_Stretch]:
    return [
        _Stretch(list(on_page)) for run in excerpt.runs for _, on_page in groupby(run, lambda one: one.page)
    ]


def occurrences(excerpt: Excerpt, words: Sequence[str]) -> Iterator[tuple[Passage, Passage]]:
    """The first and the last passage of each place that has these words, whole and in order."""
    if words:
        for stretch in _stretches(excerpt):
            yield from stretch.find("".join(words))


def locate(excerpt: Excerpt, words: str, *, cut: bool = True) -> Quotation | None:
    """The sentence or row, among those that were read, that holds these words.

    With `cut`, the words may have been stopped short, so a last word that fails is left out. Fewer than three
    words are no evidence, unless they are all of a passage.
    """
    wanted = words_of(words)
    finished = not cut or words.rstrip().endswith((".", '"', "”"))
    for attempt in [wanted] if finished else [wanted, wanted[:-1]]:
        for first, last in occurrences(excerpt, attempt):
            if len(attempt) >= FEWEST_WORDS or attempt == words_of(shown(first)):
                return quote(excerpt, first, last)
    return None
