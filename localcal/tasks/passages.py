"""What the model reads of a full text: all of it if it fits, or else the passages that its questions match best."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, pairwise, zip_longest

from localcal.core.documents import Document
from localcal.core.text import defuse
from localcal.tasks.relevance import Index
from localcal.tasks.segments import Passage, cells, split, unbroken

GAP = "\n...\n"

_TOKEN = re.compile(r"[A-Z]?[a-z]{1,6}|[A-Z]{1,2}| (?=[0-9])|[^ ]")
_MARKUP = re.compile(
    r"\[[^][]{1,8}\]\(#\)|\(#\)|\*\*+|(?<!\w)\*(?=\w\*)|(?<=\*\w)\*|</?(?:fig\w+|p|img|em|strong)\b[^<>]*>"
)


def estimate(text: str) -> int:
    """A count of tokens that errs high, since a server has no tokenizer to ask. Each digit is one."""
    return len(_TOKEN.findall(text)) + (len(text.encode()) - len(text))


def shown(passage: Passage) -> str:
    """A passage as the model reads it, without the padding and the markup that only cost tokens."""
    text = " | ".join(cells(passage.text)) if passage.row else unbroken(passage.text)
    return " ".join(defuse(re.sub(r"\^[, ]*\^", "", _MARKUP.sub("", text))).split())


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
        parts: list[str] = []
        for run in self.runs:
            parts.append(("\n" if run[0].row else GAP) * bool(parts) + shown(run[0]))
            for before, passage in pairwise(run):
                apart = before.row or passage.row or passage.start - before.end != 1
                parts.append(("\n" if apart else " ") + shown(passage))
        return "".join(parts)

    @cached_property
    def index(self) -> Index:
        return Index(self.passages)

    def narrowed(self, wanted: Iterable[Passage], tokens: int) -> "Excerpt":
        """As many of the wanted passages as fit, taken in their order. A row brings its header."""
        pairs = list(zip(self.places, self.passages, strict=True))
        at, places = dict(pairs), {(one.page, one.start): place for place, one in pairs}
        costs = {place: estimate(shown(one)) + (1 if one.row else estimate(GAP)) for place, one in pairs}
        chosen: set[int] = set()
        for passage in wanted:
            new = {places[one.page, one.start] for one in (*passage.above, passage)} - chosen
            if (cost := sum(costs[place] for place in new)) <= tokens:
                chosen |= new
                tokens -= cost
        order = tuple(sorted(chosen))
        return Excerpt(self.document, tuple(at[place] for place in order), order, whole=False)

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

    Room that is left goes to the text's opening.
    """
    return _select(document, tuple(questions), tokens, figures)


@lru_cache(256)
def _select(document: Document, questions: tuple[str, ...], tokens: int, figures: bool) -> Excerpt:
    passages = split(document)
    everything = Excerpt(document, passages, tuple(range(len(passages))), whole=True)
    if sum(estimate(shown(passage)) + 1 for passage in passages) <= tokens:
        return everything
    rankings = [everything.index.ranked(question, figures) for question in questions]
    return everything.narrowed(chain(_in_turn(rankings), passages), tokens)
