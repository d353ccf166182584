"""One file's records on their way into the project."""

from dataclasses import dataclass, field, replace

from sqlite_utils import Database

from localcal.core.errors import InputError
from localcal.core.records import Picked
from localcal.records.citations import OPENING, Citation, cite
from localcal.records.entries import STAND_IN, Entry
from localcal.records.index import Index, Placing
from localcal.records.known import Known
from localcal.records.labels import Vote
from localcal.store import groups, imports, labels


class Holdings:
    """What the project holds, ready for matching. `copies` has each fingerprint's first record."""

    def __init__(self, db: Database) -> None:
        self.index = Index()
        self.copies: dict[bytes, int] = {}
        for unique_id, fingerprint, record in imports.stored(db, OPENING):
            citation = cite(*record)
            self.index.add(citation, unique_id)
            self.copies.setdefault(fingerprint, citation.id)


def _name(entry: Entry) -> str:
    """What tells a row's study from another of the same title, where no DOI does."""
    if entry.source_id or entry.number:
        return entry.source_id or f"{STAND_IN}{entry.number}"
    return "" if entry.doi else "".join(entry.details.get(role, "") for role in ("authors", "year"))


@dataclass
class Intake:
    """`again` says that this very file was imported before."""

    db: Database
    holdings: Holdings
    import_id: int
    public: bool
    again: bool
    read: int = 0
    new: int = 0
    without_abstract: int = 0
    # Whether any duplicate came with an id that its record does not have, as another database's would.
    new_ids: bool = False
    # The places of new records that have neither title nor abstract.
    strays: list[str] = field(default_factory=list)
    votes: list[tuple[int, tuple[Vote, ...]]] = field(default_factory=list)
    _studies: dict[tuple[str, ...], int] = field(default_factory=dict)
    _touched: set[int] = field(default_factory=set)
    _numbers: dict[int, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._index = self.holdings.index
        self._known = Known(self._index)

    def take(self, entry: Entry) -> int:
        """The id of the row's record. Rows of a task's values that name one study are one record."""
        if not entry.cells:
            return self._take(entry)
        study = (_name(entry), entry.doi, entry.title, entry.abstract)
        if not any(study) and any(entry.cells.values()):
            raise InputError(
                f"{entry.place} does not say which study it is about.",
                "Give every row its id, DOI or title. A merged cell fills its first row only.",
            )
        if study not in self._studies:
            self._studies[study] = self._take(entry)
            # Later rows may leave out the text.
            for short in ((*study[:3], ""), (*study[:2], "", ""), (study[0], "", "", "")):
                if any(short):
                    self._studies.setdefault(short, self._studies[study])
        return self._studies[study]

    def _take(self, entry: Entry) -> int:
        self.read += 1
        self.without_abstract += not entry.abstract
        row = imports.NewRecord.of(
            entry.source_id, entry.doi, entry.title, entry.abstract, entry.details, entry.fields
        )
        record_id = self.holdings.copies.get(row.fingerprint)
        if not (record_id and self.again):
            record_id = self._add(entry, row, record_id)
        elif self.public:
            imports.make_public(self.db, record_id)
            self._touched.add(self._index.unique[record_id])
        if entry.votes:
            self.votes.append((record_id, entry.votes))
        return record_id

    def _place(self, entry: Entry, citation: Citation, copy: int | None) -> tuple[Placing, bool]:
        """Where a row belongs, and whether it counts as a record that a search found."""
        if pointed := self._known.place(entry, citation):
            return pointed, False
        if entry.number in self._numbers:
            return Placing((self._numbers[entry.number], "exported as one")), True
        placing = Placing((copy, "same in every field")) if copy else self._index.place(citation)
        return placing, not (self.again and placing.same)

    def _add(self, entry: Entry, row: imports.NewRecord, copy: int | None) -> int:
        citation = cite(
            0,
            self.import_id,
            entry.source_id,
            entry.doi,
            entry.title,
            entry.abstract,
            entry.details,
            entry.number,
        )
        placing, counted = self._place(entry, citation, copy)
        unique_id = self._index.unique[placing.same[0]] if placing.same else None
        record_id = imports.add_record(self.db, self.import_id, row, unique_id, counted, self.public)
        if placing.same and unique_id:
            groups.note(self.db, placing.same[0], record_id, "merged", placing.same[1])
            self._touched.add(unique_id)
            if counted and entry.source_id and not self.new_ids:
                self.new_ids = all(one.source_id != entry.source_id for one in self._index.members(unique_id))
        else:
            self.new += 1
            if not entry.title and not entry.abstract:
                self.strays.append(entry.place)
        for other, why in placing.doubts:
            groups.note(self.db, other, record_id, "doubtful", why)
        self._index.add(replace(citation, id=record_id), unique_id or record_id)
        self.holdings.copies.setdefault(row.fingerprint, record_id)
        if entry.number:
            self._numbers.setdefault(entry.number, record_id)
        return record_id

    def finish(self, stated: Picked | None, inferred: Picked) -> None:
        """Choose the text of the groups that grew, and add the labels.

        How they were picked is what the file says, else what the user `stated`, else what was `inferred`.
        """
        groups.choose_text(self.db, self._touched)
        for record_id, votes in self.votes:
            for vote in votes:
                labels.take(
                    self.db,
                    record_id,
                    vote.label,
                    import_id=self.import_id,
                    picked=(stated if vote.picked in (None, "unstated") else None) or vote.picked or inferred,
                    reviewer=vote.reviewer,
                    reason=vote.reason,
                    note=vote.note,
                    settles=vote.settles,
                )
