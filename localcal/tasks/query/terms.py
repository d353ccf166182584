"""Search terms, which are words and nothing else, and the endings that they may take."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

SHORTEST_TRUNCATED = 4  # PubMed's rule
SHORTEST_STEM = 5  # letters that are left when any ending but a plural's is cut

_ENDING = re.compile(r"(?:i[sz](?:ations?|ing|e[ds]?)|ies|ions?|ing|ives?|ed|es|e|y)$")
_PLURAL = re.compile(r"(?<![sui])s$")
# Words that find nothing in particular by themselves.
_EMPTY = re.compile(
    "an|the|and|or|not|no|non|of|in|on|at|to|for|from|by|with|without|as|is|are|was|were|be|that|this|who|their"
    r"|its?|versus|vs|between|among|after|over|other|based|related|using|use|stud(?:y|ies)|effects?|\d+|[a-z]"
)


def words(text: str) -> list[str]:
    """Runs of letters and digits, in lower case. All else, and so all search syntax, only parts them."""
    kept = (c if unicodedata.category(c)[0] in "LNM" else " " for c in unicodedata.normalize("NFKC", text))
    return [word for word in "".join(kept).lower().split() if any(map(str.isalnum, word))]


@dataclass(frozen=True, order=True)
class Term:
    """Words in a row. If `truncated`, the last may have any ending.

    Whatever text it is made from, `phrase` keeps the words alone, so it is safe between quotation marks.
    """

    phrase: str
    truncated: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "phrase", " ".join(words(self.phrase)))

    @property
    def fts5(self) -> str:
        return f'"{self.phrase}"{"*" * self.truncated}'

    @property
    def pubmed(self) -> str:
        return f'"{self.phrase}{"*" * self.truncated}"[tiab]'

    def covers(self, other: "Term") -> bool:
        """Whether it finds every record that `other` does."""
        inner, outer = (f" {term.phrase}{'' if term.truncated else ' '}" for term in (self, other))
        return inner in outer


def spellings(text: str) -> list[Term]:
    """The terms that find a phrase with its usual endings. A word too short to truncate gets its plural."""
    if not (parts := words(text)):
        return []
    *start, last = parts
    stem = _ENDING.sub("", last)
    if stem == last or len(stem) < SHORTEST_STEM:
        stem = _PLURAL.sub("", last) if len(last) > 3 else last
    if len(stem) >= SHORTEST_TRUNCATED and stem.isalpha():
        return [Term(" ".join([*start, stem]), truncated=True)]
    plural = [f"{stem}s"] if re.fullmatch("[a-z]+[a-rt-z]", stem) else []
    return [Term(" ".join([*start, form])) for form in dict.fromkeys([stem, last, *plural])]


def spelled(texts: Iterable[str]) -> list[Term]:
    """The spellings of those texts that have a word of substance."""
    telling = (text for text in texts if not all(map(_EMPTY.fullmatch, words(text))))
    return list(dict.fromkeys(term for text in telling for term in spellings(text)))


def single_words(texts: Iterable[str]) -> list[Term]:
    return spelled(word for text in texts for word in words(text))


def distinct(terms: Iterable[Term]) -> tuple[Term, ...]:
    """Without the terms that cannot add a record to what another finds."""
    unique = list(dict.fromkeys(terms))
    return tuple(term for term in unique if not any(one != term and one.covers(term) for one in unique))
