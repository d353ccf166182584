"""How far each passage is about a question, judged by the rare words that they share."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain

from localcal.tasks.segments import Passage, unbroken

STEM = 5  # letters
HEADER_WEIGHT = 0.8
SIZE = "nequals"  # the word that "n = 30" counts as

_WORD = re.compile(r"[\u2e80-\ud7ff]|[^\W_]+")
_SIZE = re.compile(r"\bn\W{0,3}=\s*(?=\d)")
_SMALL_WORD = re.compile(
    "a|an|and|are|as|at|be|been|by|did|do|does|for|from|had|has|have|how|if|in|is|it|its|no|not|of|on|or|that"
    "|the|their|there|these|this|to|was|were|what|when|which|who|with"
)
# A number that could be a result: not a p value, a reference's number or a time of follow-up.
_RESULT = re.compile(
    r"(?<![\w.,\[^<])(?<![pP*] [=<>] )(?<![pP][=>])\d[\d.,·]*+(?![- ]*(?:to |and )?\d*[- ]*(?:month|week|year))"
)


def _words(text: str) -> list[str]:
    words = _WORD.findall(_SIZE.sub(f"{SIZE} ", unicodedata.normalize("NFKC", unbroken(text)).casefold()))
    return [word for word in words if not _SMALL_WORD.fullmatch(word)]


def _stem(word: str) -> str:
    return word.removesuffix("s")[:STEM] or word


def terms(text: str) -> set[str]:
    """Stems in lower case. An abbreviation is there in capitals too."""
    text = re.sub(r"±|\+/-", " SD ", text)
    return {*map(_stem, _words(text)), *re.findall(r"\b[A-Z]{2,5}\b", text)}


def _spellings(question: str) -> dict[str, set[str]]:
    """Each stem of a question, with the abbreviations that would stand for it: BMI for "mass"."""
    words = _words(question)
    found = {_stem(word): {_stem(word)} for word in words}
    for length in (2, 3, 4, 5):
        for start in range(len(words) - length + 1):
            run = words[start : start + length]
            for word in run if length > 2 or len(words) == 2 else ():
                found[_stem(word)].add("".join(one[0] for one in run).upper())
    return found


class Index:
    """A row also has the words of its label, and those of its caption and header for a little less.

    A word of the caption that some rows have themselves belongs to those rows alone.
    """

    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages = passages
        own = {(one.page, one.start): terms(one.text) for one in passages}
        heads = {(one.page, one.start) for passage in passages for one in passage.above}
        self._counts = Counter(chain.from_iterable(own.values()))
        nears, claimed = [], defaultdict[tuple[Passage, ...], set[str]](set)
        for passage in passages:
            labels = passage.above[-1:] * passage.labelled
            nears.append(set().union(*(own[one.page, one.start] for one in (passage, *labels))))
            if passage.above and (passage.page, passage.start) not in heads:
                claimed[passage.above[:1]] |= nears[-1]
        self._terms = [
            (near, set().union(*(own[one.page, one.start] for one in row.above)) - claimed[row.above[:1]])
            for near, row in zip(nears, passages, strict=True)
        ]

    def scores(self, question: str) -> list[float]:
        """For each passage, the share of the question's words that it has, from 0 to 1."""
        wanted = [
            (forms, math.log(1 + len(self.passages) / max(self._counts[stem], 1)))
            for stem, forms in _spellings(question).items()
        ]
        total = sum(rarity for _, rarity in wanted) or 1.0
        return [
            sum(
                rarity * (1 if forms & near else HEADER_WEIGHT if forms & far else 0)
                for forms, rarity in wanted
            )
            / total
            for near, far in self._terms
        ]

    def ranked(
        self, question: str, figures: bool = False, within: float = 0.0, also: str = ""
    ) -> list[Passage]:
        """The passages that match, best first, down to `within` times the best.

        `figures` favours those that hold results, and the words of `also` decide between close matches.
        """
        scored = []
        for score, bonus, passage in zip(
            self.scores(question), self.scores(also), self.passages, strict=True
        ):
            if score and figures:
                score *= (1 + 2 * min(len(_RESULT.findall(passage.text)), 4)) / 9
            if score:
                scored.append(
                    (round(score * (1 + bonus / 4) / (1 + len(passage.text.split()) / 200), 9), passage)
                )
        scored.sort(key=lambda pair: -pair[0])
        return [passage for score, passage in scored if score >= within * scored[0][0]]
