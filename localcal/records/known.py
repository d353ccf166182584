"""Rows that point at a record already in the project: the same row again, a label for it, or its abstract."""

from collections.abc import Iterable

from localcal.core.errors import InputError
from localcal.records.citations import Citation
from localcal.records.entries import Entry
from localcal.records.index import Index, Placing
from localcal.records.matching import identifiers
from localcal.store.groups import EXPORTED_HERE


def _names(citation: Citation) -> list[tuple[str, str]]:
    names = [("id", citation.source_id), ("DOI", citation.doi), ("PubMed id", citation.pmid)]
    return [name for name in (*names, ("title", citation.letters)) if name[1]]


def _fits(known: Citation, row: Citation) -> bool:
    """Two files may both number their rows from 1, so an id must not be contradicted."""
    shared = min(len(known.abstract), len(row.abstract), 40)
    return identifiers(known, row) is not False and known.abstract[:shared] == row.abstract[:shared]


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

    def _exported(self, entry: Entry, citation: Citation) -> Placing | None:
        """The number may be another project's, so the text must agree with it."""
        for one in self._index.members(entry.number or 0):
            if one.import_id == citation.import_id or identifiers(one, citation) is False:
                continue
            if entry.title or entry.abstract:
                same = one.letters == citation.letters and (one.letters or one.abstract == citation.abstract)
            else:
                same = entry.source_id in ("", one.source_id)
            if same or (not entry.title and one.letters and not one.abstract and not entry.source_id):
                return Placing((one.id, EXPORTED_HERE))
        return None

    def _by_id(self, entry: Entry, citation: Citation) -> Placing | None:
        """A row of values that repeats a record's id and title is no second find of it."""
        for one in self._named(("id", entry.source_id)):
            if one.letters == citation.letters and identifiers(one, citation) is not False:
                return Placing((one.id, "same id"))
        return None

    def place(self, entry: Entry, citation: Citation) -> Placing | None:
        """The record that a row points at. None leaves the row to the usual matching."""
        if placing := self._exported(entry, citation):
            return placing
        names = _names(citation)
        only_a_label = (
            (entry.votes or entry.cells)
            and len(names) == 1
            and not (entry.abstract or entry.details or entry.number)
        )
        if (
            entry.cells and entry.source_id.isdecimal()
        ):  # PubMed Central's ids come with and without their letters
            names.append(("id", f"PMC{entry.source_id}"))
        if "authors" in entry.details or (entry.title and not only_a_label):
            return self._by_id(entry, citation) if entry.cells else None
        several = ""
        for name in names:
            fits = [one for one in self._named(name) if _fits(one, citation)]
            groups = {self._index.unique[one.id] for one in fits}
            if len(groups) == 1:
                return Placing((fits[0].id, f"same {name[0]}"))
            if groups:
                several = f"{len(groups)} records of the project have this {name[0]}"
        if several:
            raise InputError(
                f"{entry.place}: {several}.", "Add a doi or localcal_id column to tell them apart."
            )
        return None
