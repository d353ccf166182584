"""What the model reads of a full text: all of it if it fits, or else the passages that its questions match best."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, pairwise, zip_longest

from localcal.core.documents import Document
from localcal.core.text import defuse
from localcal.tasks.segments import Passage, cells, split

STEM = 5  # letters
HEADER_WEIGHT = 0.6
GAP = "\n...\n"

_TOKEN = re.compile(r"[A-Z]?[a-z]{1,6}|[A-Z]{1,2}| (?=[0-9])|[^ ]")
_WORD = re.compile(r"[\u2e80-\ud7ff]|[^\W_]+")
_MARKUP = re.compile(
    r"\[[^][]{1,8}\]\(#\)|\(#\)|\*\*+|(?<!\w)\*(?=\w\*)|(?<=\*\w)\*|</?(?:fig\w+|p|img|em|strong)\b[^<>]*>"
)
_HYPHENATED = re.compile(r"(?<=[a-z])-\n(?=[a-z])")
_SMALL_WORD = re.compile(
    "a|an|and|are|as|at|be|been|by|did|do|does|for|from|had|has|have|how|if|in|is|it|its|no|not|of|on|or|that"
    "|the|their|there|these|this|to|was|were|what|when|which|who|with"
)


def estimate(text: str) -> int:
    """A count of tokens that errs high, since a server has no tokenizer to ask. Each digit is one."""
    return len(_TOKEN.findall(text)) + (len(text.encode()) - len(text))


def terms(text: str) -> set[str]:
    words = _WORD.findall(unicodedata.normalize("NFKC", _HYPHENATED.sub("", text)).casefold())
    return {word.removesuffix("s")[:STEM] or word for word in words if not _SMALL_WORD.fullmatch(word)}


def shown(passage: Passage) -> str:
    """A passage as the model reads it, without the padding and the markup that only cost tokens."""
    text = " | ".join(cells(passage.text)) if passage.row else _HYPHENATED.sub("", passage.text)
    return " ".join(defuse(_MARKUP.sub("", text)).split())


class Index:
    """Scores passages by the rare words that they, or the headers above them, share with a question."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages = passages
        own = {(one.page, one.start): terms(one.text) for one in passages}
        self._terms = [
            (own[one.page, one.start], set().union(*(own[head.page, head.start] for head in one.above)))
            for one in passages
        ]
        counts = Counter(chain.from_iterable(own.values()))
        self._rarity = {term: math.log(1 + len(passages) / count) for term, count in counts.items()}

    def scores(self, question: str) -> list[float]:
        """From 0 to 1: the share of the question's words that a passage has, of those in any passage."""
        wanted = {term: self._rarity[term] for term in sorted(terms(question)) if term in self._rarity}
        total = sum(wanted.values()) or 1.0
        return [
            sum(weight * (term in own or HEADER_WEIGHT * (term in above)) for term, weight in wanted.items())
            / total
            for own, above in self._terms
        ]

    def ranked(self, question: str, figures: bool = False) -> list[Passage]:
        """The passages that match at all, best first. With `figures`, those that hold several count for more."""
        scored = []
        for score, passage in zip(self.scores(question), self.passages, strict=True):
            if figures:
                score *= (1 + min(len(re.findall(r"[0-9][0-9.,]*", passage.text)), 4)) / 5
            if score:
                scored.append((round(score / (1 + len(shown(passage)) / 1000), 9), passage))
        return [passage for _, passage in sorted(scored, key=lambda pair: -pair[0])]


@dataclass(frozen=True, eq=False)
class Excerpt:
    """The passages that are read, in the text's order. `places` has their positions among all of its passages."""

    document: Document
    passages: tuple[Passage, ...]
    places: tuple[int, ...]
    whole: bool

    @cached_property
    def runs(self) -> list[list[Passage]]:
        """Stretches with nothing left out."""
        runs: list[list[Passage]] = []
        for (before, place), passage in zip(pairwise((-2, *self.places)), self.passages, strict=True):
            if place > before + 1:
                runs.append([])
            runs[-1].append(passage)
        return runs

    @cached_property
    def text(self) -> str:
        parts = []
        for run in self.runs:
            parts.append(("\n" if run[0].row else GAP) * bool(parts) + shown(run[0]))
            for before, passage in pairwise(run):
                apart = before.row or passage.row or passage.start - before.end != 1
                parts.append(("\n" if apart else " ") + shown(passage))
        return "".join(parts)

    @cached_property
    def index(self) -> Index:
        return Index(self.passages)

    @property
    def trace(self) -> dict[str, object]:
        """Where the text that was read is, as [page, start, end], with none of its words."""
        read = []
        for run in self.runs:
            for page in dict.fromkeys(passage.page for passage in run):
                on_page = [passage for passage in run if passage.page == page]
                read.append([page, on_page[0].start, on_page[-1].end])
        return {
            "whole": self.whole,
            "read": read,
            "characters": sum(end - start for _, start, end in read),
            "of": sum(map(len, self.document.pages)),
            "blank_pages": list(self.document.blank),
        }


def _in_turn(rankings: Iterable[list[Passage]]) -> Iterator[Passage]:
    return (passage for turn in zip_longest(*rankings) for passage in turn if passage)


def select(document: Document, questions: Sequence[str], tokens: int, *, figures: bool = False) -> Excerpt:
    """The questions take turns to add their next best passage, until `tokens` are used.

    A table's row brings its header. Room that is left goes to the text's opening.
    """
    return _select(document, tuple(questions), tokens, figures)


@lru_cache(256)
def _select(document: Document, questions: tuple[str, ...], tokens: int, figures: bool) -> Excerpt:
    passages = split(document)
    costs = [estimate(shown(passage)) + 1 for passage in passages]
    if sum(costs) <= tokens:
        return Excerpt(document, passages, tuple(range(len(passages))), whole=True)
    places = {(passage.page, passage.start): place for place, passage in enumerate(passages)}
    index = Index(passages)
    chosen: set[int] = set()
    for passage in chain(_in_turn(index.ranked(question, figures) for question in questions), passages):
        new = {places[one.page, one.start] for one in (*passage.above, passage)} - chosen
        cost = sum(costs[place] + (0 if passages[place].row else estimate(GAP)) for place in new)
        if cost <= tokens:
            chosen |= new
            tokens -= cost
    order = tuple(sorted(chosen))
    return Excerpt(document, tuple(passages[place] for place in order), order, whole=False)
