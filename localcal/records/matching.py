"""Whether two citations are one publication. A false merge hides a study, so any doubt goes to a person."""

from dataclasses import dataclass
from typing import NamedTuple

from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq

from localcal.records.citations import OPENING, Citation, words
from localcal.records.titles import Titles, compare_titles, within

# A title of fewer letters, such as "Editorial", is one that many publications have.
TELLING = 30


@dataclass(frozen=True, slots=True)
class Match:
    """A match of `rank` 0 is doubtful. Of two sure matches, the higher has the better evidence."""

    rank: int
    why: str


class _Facts(NamedTuple):
    """True where two citations agree, False where they differ, None where either is silent."""

    authors: bool | None
    year: bool | None
    journal: bool | None
    volume: bool | None
    issue: bool | None
    page: bool | None


def _same(one: object, other: object) -> bool | None:
    return one == other if one and other else None


def _authors(a: Citation, b: Citation) -> bool | None:
    if not a.authors or not b.authors:
        return None
    shared = not set(a.authors).isdisjoint(b.authors)
    return shared or bool(fuzz.ratio("".join(a.authors), "".join(b.authors), score_cutoff=80))


def _journals(a: Citation, b: Citation) -> bool | None:
    """Names agree if one abbreviates the other, or adds a place or a subtitle to it."""
    if not a.journal or not b.journal:
        return None
    short, long = sorted((a.journal, b.journal), key=len)
    rest = iter(long.split())
    if all(
        any(word[0] == part[0] and LCSseq.similarity(part, word) == len(part) for word in rest)
        for part in short.split()
    ):
        return True
    initials = "".join(word[0] for word in long.split())
    return short == initials or bool(fuzz.ratio(short, long, score_cutoff=90))


def _volumes(a: Citation, b: Citation) -> bool | None:
    """Some databases give the year where they know no volume."""
    same = _same(a.volume, b.volume)
    return None if not same and (a.volume == str(a.year)) != (b.volume == str(b.year)) else same


def _abstracts(a: Citation, b: Citation) -> bool | None:
    one, other = ("".join(words(citation.abstract)) for citation in (a, b))
    if one == other or min(len(one), len(other)) < 50:
        return _same(one, other)
    # Either may start with a heading or a copyright line.
    return any(fuzz.partial_ratio(x[:150], y, score_cutoff=92) for x, y in ((one, other), (other, one)))


def identifiers(a: Citation, b: Citation) -> bool | None:
    """False if the DOIs or the PubMed ids differ, True if either agrees."""
    known = {_same(a.doi, b.doi), _same(a.pmid, b.pmid)} - {None}
    return all(known) if known else None


def _near(a: Citation, b: Citation) -> bool:
    """Online and in print, a publication's years may be one apart."""
    return not a.year or not b.year or abs(a.year - b.year) <= 1


def _same_identifier(a: Citation, b: Citation, titles: Titles, facts: _Facts) -> Match | None:
    """The abstracts of one meeting often share a DOI, so it is not enough alone."""
    telling = len(a.letters) >= TELLING
    if titles >= Titles.SHORTENED and (facts.authors is not False or (telling and facts.page is not False)):
        return Match(3, "same identifier and title")
    if not (a.letters and b.letters) and facts.authors is not False:
        return Match(3, "same identifier")
    if _same(a.pmid, b.pmid) and titles and facts.authors:
        return Match(3, "same PubMed id, similar title")
    return Match(0, "same identifier, other title") if titles or facts.authors is not False else None


def _bare(c: Citation) -> bool:
    return not (c.abstract or c.authors or c.year or c.journal or c.doi)


def _same_title(a: Citation, b: Citation, facts: _Facts) -> Match | None:
    telling, exact, abstract = len(a.letters) >= TELLING, a.letters == b.letters, _abstracts(a, b)
    fits, same_id = False not in facts, _same(a.source_id, b.source_id)
    located = facts.volume and facts.page and _near(a, b) and facts.authors is not False
    if fits and same_id and exact and (telling or abstract is not False):
        return Match(4, "same id and title")
    if located and telling + bool(facts.authors) + (facts.journal is not False) >= 2:
        return Match(2, "same title and pages")
    if fits and abstract and (exact or facts.authors or a.abstract == b.abstract):
        return Match(2, "same title and abstract")
    if fits and telling and abstract is None and (exact or (facts.authors and facts.year)):
        return Match(1, "same title, nothing against")
    if fits and exact and same_id is None and _bare(a) and _bare(b):
        return Match(1, "same title, nothing else")
    one_issue = facts.journal and _near(a, b) and False not in (facts.volume, facts.page)
    if telling and abstract and facts.authors and one_issue:
        return Match(1, "same title and abstract")
    if telling:
        doubt = facts.authors is not False or facts.year or facts.journal or abstract
    else:
        doubt = facts.authors and facts.year and facts.journal is not False
    return Match(0, "same title, other details") if doubt else None


def _other_title(a: Citation, b: Citation, titles: Titles, facts: _Facts) -> Match | None:
    if not _near(a, b) or facts.volume is False or facts.authors is False:
        return None
    if facts.page and facts.authors and facts.journal is not False and (facts.volume or facts.journal):
        # Only where every issue starts at page 1 does the issue add anything to the page.
        if titles is Titles.SHORTENED and (facts.issue is not False or a.page != "1"):
            return Match(2, "same pages, shorter title")
        return Match(0, "same author and pages, other title") if titles or facts.volume else None
    if not titles:
        return None
    if (facts.volume and facts.page) or (
        facts.authors and facts.journal is not False and facts.page is not False
    ):
        return Match(0, "similar title")
    if titles is Titles.SHORTENED and len(a.abstract) >= 100 and a.abstract == b.abstract:
        return Match(0, "same abstract, shorter title")
    return None


def compare(a: Citation, b: Citation) -> Match | None:
    titles, identifier = compare_titles(a, b), identifiers(a, b)
    volume, page = _volumes(a, b), _same(a.page, b.page)
    if not (a.letters or b.letters) and identifier is None and _same(a.abstract, b.abstract):
        return Match(int(len(a.abstract) < OPENING), "same text")
    if not (titles or identifier or (volume and page)):
        return None
    facts = _Facts(
        _authors(a, b), _same(a.year, b.year), _journals(a, b), volume, _same(a.issue, b.issue), page
    )
    if identifier:
        return _same_identifier(a, b, titles, facts)
    if identifier is None:
        return _same_title(a, b, facts) if titles is Titles.SAME else _other_title(a, b, titles, facts)
    # A preprint, a reprint or an erratum has an identifier of its own.
    alike = (titles is Titles.SAME and facts.authors is not False) or (within(a, b) and facts.authors)
    return Match(0, "same title, other identifier") if alike and len(a.letters) >= TELLING else None
