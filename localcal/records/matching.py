"""Whether two citations are one publication. A false merge hides a study, so any doubt goes to a person."""

import re
from dataclasses import dataclass
from enum import IntEnum

from rapidfuzz import fuzz
from rapidfuzz.distance import DamerauLevenshtein, Indel

from localcal.records.citations import Citation, words

# Words that make a title another publication's: its next part, a notice about it, a reply to it.
_MARKS = re.compile(
    r"\d+|\b(?:i{1,3}|iv|vi{0,3}|ix|x|one|two|three|first|second|third|(?<=part )[a-e])\b"
    r"|\b(?:errat|corrigend|correction|retract|withdrawn|reply|response|comment|protocol|update|letter|re\b)"
)
_FILLERS = {"a", "an", "the", "of", "and", "in", "for", "on", "s"}
_OPPOSITES = re.compile(
    r"(?:hyp(?:er|o)|int(?:er|ra)|m[ai]cro|e[xn]d?o|a[bd]|[ae]ff|in|un|im|non|dis|de|ex|a|fe|wo)?"
)


class Titles(IntEnum):
    DIFFERENT = 0
    SIMILAR = 1  # some words differ
    SHORTENED = 2  # one lacks a subtitle, or is cut off
    SAME = 3  # but for punctuation, spelling or a slip


@dataclass(frozen=True, slots=True)
class Match:
    """Of two sure matches, the one of higher `rank` has the better evidence."""

    sure: bool
    why: str
    rank: int = 0


def _slip(one: str, other: str) -> bool:
    """Whether two runs of letters are one word, misspelt or spelt two ways."""
    if one == other:
        return True
    if min(len(one), len(other)) < 5 or DamerauLevenshtein.distance(one, other, score_cutoff=1) > 1:
        return False
    return one[:2] == other[:2] and not one.startswith(("micro", "macro", "addu", "abdu"))


def _only_slips(a: list[str], b: list[str]) -> bool:
    a, b = ([word for word in title if word not in _FILLERS or word == title[-1]] for title in (a, b))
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


def compare_titles(a: Citation, b: Citation) -> Titles:
    if not a.letters or not b.letters:
        return Titles.DIFFERENT
    if a.letters == b.letters:
        return Titles.SAME
    short, long = sorted((a.letters, b.letters), key=len)
    within = len(short) >= 15 and short in long
    if not within and not fuzz.ratio(short, long, score_cutoff=80):
        return Titles.DIFFERENT
    if _MARKS.findall(a.title) != _MARKS.findall(b.title):
        return Titles.SIMILAR
    if len(short) >= 20 and _only_slips(a.title.split(), b.title.split()):
        return Titles.SAME
    return Titles.SHORTENED if within else Titles.SIMILAR


def _same(one: object, other: object) -> bool | None:
    return one == other if one and other else None


def _authors(a: Citation, b: Citation) -> bool | None:
    if not a.authors or not b.authors:
        return None
    if not set(a.authors).isdisjoint(b.authors):
        return True
    return bool(fuzz.ratio("".join(a.authors), "".join(b.authors), score_cutoff=80))


def _journals(a: Citation, b: Citation) -> bool | None:
    """Names agree if one abbreviates the other, or adds a place or a subtitle to it."""
    if not a.journal or not b.journal:
        return None
    short, long = sorted((a.journal, b.journal), key=len)
    rest = iter(long.split())
    if all(
        any(re.match(".*?".join(map(re.escape, part[:6])), word) for word in rest) for part in short.split()
    ):
        return True
    return short == "".join(word[0] for word in long.split()) or bool(
        fuzz.ratio(short, long, score_cutoff=90)
    )


def _abstracts(a: Citation, b: Citation) -> bool | None:
    if min(len(a.abstract), len(b.abstract)) < 60:
        return (a.abstract == b.abstract) if a.abstract and b.abstract else None
    one, other = ("".join(words(citation.abstract)) for citation in (a, b))
    return bool(fuzz.partial_ratio(one, other, score_cutoff=85))


def identifiers(a: Citation, b: Citation) -> bool | None:
    """False if the DOIs or the PubMed ids differ, True if either agrees."""
    known = {_same(a.doi, b.doi), _same(a.pmid, b.pmid)} - {None}
    return all(known) if known else None


def compare(a: Citation, b: Citation) -> Match | None:
    titles, identifier = compare_titles(a, b), identifiers(a, b)
    volume, page, year = _same(a.volume, b.volume), _same(a.page, b.page), _same(a.year, b.year)
    if (
        titles is Titles.DIFFERENT
        and not identifier
        and not (volume and page)
        and a.abstract[:60] != b.abstract[:60]
    ):
        return None
    authors = _authors(a, b)
    if identifier:
        # The abstracts of one meeting often share a DOI.
        if titles >= Titles.SHORTENED and (
            authors is not False or (page is not False and len(a.letters) >= 30)
        ):
            return Match(True, "same identifier and title", 3)
        if not a.letters or not b.letters:
            return Match(authors is not False, "same identifier", 3)
        if _same(a.pmid, b.pmid) and titles is Titles.SIMILAR and authors:
            return Match(True, "same identifier and title", 3)
        return None if authors is False and not titles else Match(False, "same identifier, other title")

    journal, issue = _journals(a, b), _same(a.issue, b.issue)
    near = year is not False or abs(a.year - b.year) == 1
    located = bool(volume and page and near)
    if titles is Titles.SAME:
        return _same_title(a, b, identifier, located, near, (authors, year, journal, volume, issue, page))
    if identifier is False:
        return None
    if located and authors and journal is not False:
        if titles is Titles.SHORTENED and issue is not False:
            return Match(True, "same pages, shorter title", 1)
        return Match(False, "same author and pages, other title")
    if titles and near and authors is not False and volume is not False:
        if located or (authors and journal is not False and page is not False):
            return Match(False, "similar title")
        if len(a.abstract) >= 100 and a.abstract == b.abstract and titles is Titles.SHORTENED:
            return Match(False, "same abstract, shorter title")
    return None


def _same_title(
    a: Citation,
    b: Citation,
    identifier: bool | None,
    located: bool,
    near: bool,
    facts: tuple[bool | None, ...],
) -> Match | None:
    authors, year, journal, volume, issue, page = facts
    telling = len(a.letters) >= 30
    if identifier is False:
        return Match(False, "same title, other identifier") if telling and authors is not False else None
    abstract = _abstracts(a, b)
    if (
        False not in facts
        and a.source_id
        and a.source_id == b.source_id
        and (telling or abstract is not False)
    ):
        return Match(True, "same id and title", 4)
    if located and (authors or (telling and journal is not False)) and (telling or journal is not False):
        return Match(True, "same title and pages", 2)
    if False not in facts and abstract is not False:
        if abstract and (telling or len(a.abstract) >= 60 or a.letters == b.letters):
            return Match(True, "same title and abstract", 2)
        if telling and (a.letters == b.letters or (authors and year)):
            return Match(True, "same title, nothing against", 1)
    if abstract and authors and journal and near and telling and volume is not False and page is not False:
        return Match(True, "same title and abstract", 1)
    if (telling and (authors is not False or abstract or journal)) or (
        authors and year and journal is not False
    ):
        return Match(False, "same title, other details")
    return None
