"""Whether a text quotes a record."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

RUN = 6  # words in a row that count as a quotation
SHORTEST_TITLE = 3
PHRASE = 3  # words in a row that an allowed text must have, to account for them

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W{_UNSPACED}]+|[{_UNSPACED}]")
_ASCII_WORDS = bytes(ord(c.lower() if c.isalnum() or c == "_" else " ") for c in map(chr, range(128))) * 2
# A word with a digit or an inner capital, or a capitalised word within a sentence.
_NAME = re.compile(r"\b(?:\w*\d\w*|\w+[A-Z]\w*)\b|(?<=[a-z,] )[A-Z]\w+")

Run = tuple[str, ...]


def _words(text: str) -> list[str]:
    if text.isascii():  # the same words, several times faster
        return text.encode().translate(_ASCII_WORDS).decode().split()
    return _WORD.findall(text.casefold())


def _runs(words: list[str], length: int) -> Iterator[Run]:
    return zip(*(words[start:] for start in range(length)), strict=False)


def _accounted(words: list[str], allowed: str) -> list[bool]:
    """For each word, whether it is part of a phrase or of a whole short line of `allowed`."""
    known = set(_runs(_words(allowed), PHRASE))
    known.update(tuple(line) for line in map(_words, allowed.splitlines()) if len(line) < PHRASE)
    marks = [False] * len(words)
    for length in range(1, PHRASE + 1):
        for start, run in enumerate(_runs(words, length)):
            if run in known:
                marks[start : start + length] = [True] * length
    return marks


@dataclass(frozen=True)
class Doubts:
    """What an allowed text, such as the criteria, leaves unexplained in another text.

    Texts with equal doubts quote the same records.
    """

    runs: frozenset[Run]
    words: frozenset[str]
    joined: str = ""  # the stretches within reach of an unexplained word
    explained: str = ""

    @classmethod
    def about(cls, text: str, allowed: str = "") -> "Doubts":
        words = _words(text)
        marks = _accounted(words, allowed)
        runs = (run for start, run in enumerate(_runs(words, RUN)) if not all(marks[start : start + RUN]))
        own = (word for word in set(words) - set(_words(allowed)) if len(word) > 2)
        # A title of RUN words or more is found by its runs, so a shorter one is all that is left to find.
        near = [not all(marks[max(at - RUN, 0) : at + RUN]) for at in range(len(words))]
        both = [mark and close for mark, close in zip(marks, near, strict=True)]
        return cls(frozenset(runs), frozenset(own), _stretches(words, near), _stretches(words, both))

    def source(self, records: Iterable[tuple[int, str]]) -> int | None:
        """The number of a record that shares a run of words, its whole title, or a name that only it has.

        Each record is its title, a newline and the rest. One number may come with several texts.
        """
        if not self.joined:
            return None
        holders: defaultdict[str, set[int]] = defaultdict(set)
        names: set[str] = set()
        rare, starts = set(self.words), {run[0] for run in self.runs}
        for number, record in records:
            title, _, rest = record.partition("\n")
            heading = _words(title)
            phrase = f" {' '.join(heading)} "
            if len(heading) >= SHORTEST_TITLE and phrase in self.joined and phrase not in self.explained:
                return number
            theirs = heading + _words(rest)
            if not starts.isdisjoint(theirs) and not self.runs.isdisjoint(_runs(theirs, RUN)):
                return number
            if shared := rare.intersection(theirs):
                names |= shared.intersection(name.casefold() for name in _NAME.findall(record))
                for word in shared:
                    holders[word].add(number)
                rare -= {word for word in shared if len(holders[word]) > 1}
        return min((min(holders[name]) for name in names & rare), default=None)


def _stretches(words: list[str], chosen: list[bool]) -> str:
    groups = groupby(zip(words, chosen, strict=True), key=lambda pair: pair[1])
    return "|".join(f" {' '.join(word for word, _ in group)} " for kept, group in groups if kept)


def quotes(text: str, records: Iterable[str], allowed: str = "") -> bool:
    """True if `text` quotes one of the records. What `allowed` says is no quotation."""
    return Doubts.about(text, allowed).source(enumerate(records)) is not None
