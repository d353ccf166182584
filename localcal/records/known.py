"""Rows that point at a record already in the project: the same row again, a label for it, or its abstract."""

from collections.abc import Iterable

from localcal.core.errors import InputError
from localcal.records.citations import Citation
from localcal.records.entries import Entry
from localcal.records.index import Index, Placing


def _names(citation: Citation) -> list[tuple[str, str]]:
    names = [("id", citation.source_id), ("DOI", citation.doi), ("PubMed id", citation.pmid)]
    return [name for name in names if name[1]]


class Known:
    """The records that were there before one file was read."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._before = list(index.citations.values())
        self._by_name: dict[tuple[str, str], list[Citation]] = {}

    def _named(self, name: tuple[str, str]) -> Iterable[Citation]:
        if not self._by_name:
            for citation in self._before:
                for one in _names(citation):
                    self._by_name.setdefault(one, []).append(citation)
        return self._by_name.get(name, ())

    def place(self, entry: Entry, citation: Citation) -> Placing | None:
        """Where a row of our own export, or one with no title, belongs. None leaves it to the usual matching."""
        if entry.number and entry.number <= (self._before[-1].id if self._before else 0):
            members = self._index.members(entry.number)
            # The number may be another project's, so something else must agree with it.
            if any(
                (one.letters == citation.letters and (one.letters or one.abstract == citation.abstract))
                or (not entry.title and not entry.abstract and entry.source_id in ("", one.source_id))
                for one in members
            ):
                return Placing((members[0].id, "exported from here"))
        if entry.title or "authors" in entry.details:
            return None
        several = ""
        for name in _names(citation):
            fits = [
                one for one in self._named(name) if one.letters or citation.abstract in ("", one.abstract)
            ]
            groups = {self._index.unique[one.id] for one in fits}
            if len(groups) == 1:
                return Placing((fits[0].id, f"same {name[0]}"))
            if groups:
                several = f"{len(groups)} records have the {name[0]} {name[1]!r}"
        if several:
            raise InputError(
                f"{entry.place}: {several}.", "Add a title, doi or localcal_id column to tell them apart."
            )
        return None
