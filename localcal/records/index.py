"""Finds each new record's group, comparing it with the few records that share a key with it."""

from dataclasses import dataclass

from localcal.records.citations import Citation
from localcal.records.matching import Match, compare, identifiers

# A key that more records share than this says little, and gains no more. That keeps the work linear.
BLOCK = 25
MAX_DOUBTS = 5


@dataclass(frozen=True, slots=True)
class Placing:
    """The record that a new one surely repeats, if any, and those that it may repeat. Each comes with why."""

    same: tuple[int, str] | None
    doubts: tuple[tuple[int, str], ...] = ()


def _keys(c: Citation) -> list[int]:
    author = max(c.authors, key=len, default="")
    keys: list[tuple[object, ...]] = [
        ("doi", c.doi),
        ("pmid", c.pmid),
        ("title", c.letters),
        ("id", c.source_id, c.letters),
        ("start", c.letters[:24]),
        ("end", c.letters[-24:]),
        ("author", author, c.letters[:10]),
        ("author's end", author, c.letters[-10:]),
        ("pages", c.volume, c.page, c.year),
        ("untitled", not c.letters, c.abstract),
        ("abstract", c.abstract[:100], c.letters[:10]),
    ]
    return [hash(key) for key in keys if all(key)]


class Index:
    """Groups only gain members here. Only a person joins two that exist, so ids stay as they are."""

    def __init__(self) -> None:
        self.citations: dict[int, Citation] = {}
        self.unique: dict[int, int] = {}
        self._members: dict[int, list[Citation]] = {}
        # Most keys belong to one record, and a list for each would double the memory.
        self._first: dict[int, Citation] = {}
        self._later: dict[int, list[Citation]] = {}

    def add(self, citation: Citation, unique_id: int) -> None:
        self.citations[citation.id] = citation
        self.unique[citation.id] = unique_id
        if unique_id != citation.id:
            self._members.setdefault(unique_id, [self.citations[unique_id]]).append(citation)
        for key in _keys(citation):
            if self._first.setdefault(key, citation) is not citation:
                block = self._later.setdefault(key, [])
                if len(block) < BLOCK:
                    block.append(citation)

    def members(self, record_id: int) -> list[Citation]:
        """The group that a record is in, earliest first."""
        if record_id not in self.unique:
            return []
        unique_id = self.unique[record_id]
        return self._members.get(unique_id) or [self.citations[unique_id]]

    def _candidates(self, citation: Citation) -> list[Citation]:
        found: dict[int, Citation] = {}
        for key in _keys(citation):
            if first := self._first.get(key):
                found[first.id] = first
                for other in self._later.get(key, ()):
                    found[other.id] = other
        return list(found.values())

    def _barred(self, citation: Citation, unique_id: int) -> bool:
        """A sparse record must not tie together two that are known to differ."""
        return any(
            identifiers(citation, member) is False
            or (member.import_id == citation.import_id and member.number != citation.number)
            for member in self.members(unique_id)[:BLOCK]
        )

    def place(self, citation: Citation) -> Placing:
        best: dict[int, tuple[Match, int]] = {}
        for other in self._candidates(citation):
            if match := compare(citation, other):
                group = self.unique[other.id]
                known = best.get(group)
                if not known or match.rank > known[0].rank:
                    best[group] = (match, other.id)
        ranked = sorted(best.values(), key=lambda pair: (-pair[0].rank, pair[1]))
        sure = [pair for pair in ranked if pair[0].rank and not self._barred(citation, self.unique[pair[1]])]
        # A bare title that fits two different records equally well is a duplicate of neither for certain.
        chosen = sure[0] if sure and not (len(sure) > 1 and sure[0][0].rank == 1) else None
        doubts = tuple((pair[1], pair[0].why) for pair in ranked if pair is not chosen)
        return Placing((chosen[1], chosen[0].why) if chosen else None, doubts[:MAX_DOUBTS])
