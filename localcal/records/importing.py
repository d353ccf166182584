"""Reading files into the project. All of one call's files go in, or none does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

from sqlite_utils import Database

from localcal.core.errors import InputError
from localcal.core.hashing import file_sha256
from localcal.core.progress import Progress, Step, silent
from localcal.core.records import Picked
from localcal.records.citations import OPENING, cite
from localcal.records.entries import Entry, EntryReader
from localcal.records.index import Index, Placing
from localcal.records.known import Known
from localcal.records.labels import Vote
from localcal.records.readers.formats import open_rows
from localcal.records.readers.roles import COLUMNS
from localcal.records.text import check_file
from localcal.store import groups, imports, labels
from localcal.store.connection import transaction


@dataclass(frozen=True)
class ImportReport:
    """What one file brought. `read` is `new` plus `duplicates`; `doubtful` counts pairs."""

    file: str
    format: str
    source: str
    sha256: str
    read: int
    new: int
    duplicates: int
    labelled: int
    without_abstract: int
    doubtful: int
    conflicts: int
    warnings: tuple[str, ...]


@dataclass
class _Intake:
    """One file's records on their way in."""

    db: Database
    index: Index
    import_id: int
    public: bool
    copies: dict[bytes, int]
    read: int = 0
    new: int = 0
    without_abstract: int = 0
    doubtful: int = 0
    joined: set[int] = field(default_factory=set)
    votes: list[tuple[int, tuple[Vote, ...]]] = field(default_factory=list)
    strays: list[str] = field(default_factory=list)
    _numbers: dict[int, int] = field(default_factory=dict)

    def take(self, entry: Entry, known: Known, again: bool) -> None:
        self.read += 1
        self.without_abstract += not entry.abstract
        row = imports.NewRecord.of(
            entry.source_id, entry.doi, entry.title, entry.abstract, entry.details, entry.fields
        )
        record_id = self.copies.get(row.fingerprint)
        if record_id and again:
            if self.public:
                imports.make_public(self.db, record_id)
                self.joined.add(self.index.unique[record_id])
        else:
            record_id = self._add(entry, row, known, record_id)
        if entry.votes:
            self.votes.append((record_id, entry.votes))

    def _add(self, entry: Entry, row: imports.NewRecord, known: Known, copy: int | None) -> int:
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
        if copy:
            placing = Placing((copy, "same in every field"))
        elif entry.number in self._numbers:
            placing = Placing((self._numbers[entry.number], "exported as one"))
        else:
            placing = known.place(entry, citation) or self.index.place(citation)
        unique_id = self.index.unique[placing.same[0]] if placing.same else None
        record_id = imports.add_record(self.db, self.import_id, row, unique_id, self.public)
        self.index.add(replace(citation, id=record_id), unique_id or record_id)
        self.copies.setdefault(row.fingerprint, record_id)
        if entry.number:
            self._numbers.setdefault(entry.number, record_id)
        if placing.same and unique_id:
            groups.note(self.db, placing.same[0], record_id, "merged", placing.same[1])
            self.joined.add(unique_id)
        else:
            self.new += 1
            if not entry.title and not entry.abstract:
                self.strays.append(entry.place)
        for other, why in placing.doubts:
            groups.note(self.db, other, record_id, "doubtful", why)
        return record_id

    def cast(self, picked: Picked) -> None:
        for record_id, votes in self.votes:
            for vote in votes:
                labels.take(
                    self.db,
                    record_id,
                    vote.label,
                    import_id=self.import_id,
                    picked=picked if vote.picked == "unstated" else vote.picked,
                    reviewer=vote.reviewer,
                    reason=vote.reason,
                    note=vote.note,
                )


@dataclass
class _Importer:
    db: Database
    source: str | None
    columns: Mapping[str, str]
    picked: Picked | None
    public: bool
    progress: Progress
    index: Index = field(default_factory=Index)
    copies: dict[bytes, int] = field(default_factory=dict)

    def recall(self) -> None:
        for unique_id, fingerprint, record in imports.stored(self.db, OPENING):
            citation = cite(*record)
            self.index.add(citation, unique_id)
            self.copies.setdefault(fingerprint, citation.id)

    def read(self, path: Path) -> ImportReport:
        db, reader, known = self.db, EntryReader(self.columns), Known(self.index)
        source, sha256, before = self.source or path.stem, file_sha256(path), imports.open_questions(db)
        again, size = imports.seen(db, sha256), path.stat().st_size
        with open_rows(path, self.columns) as (name, rows, position):
            import_id = imports.add_import(db, path.name, sha256, name, source)
            intake = _Intake(db, self.index, import_id, self.public, self.copies)
            for entry in reader.entries(rows):
                intake.take(entry, known, again)
                if intake.read % 1000 == 0:
                    self.progress(Step(f"Reading {path.name}", min(position(), size - 1), size, "bytes"))
        if intake.strays and not reader.has_titles and intake.without_abstract == intake.read:
            raise InputError(
                f"{intake.strays[0]} has no title and names no record of this project ({len(intake.strays)} such).",
                "Import the records before their labels, or name the title column with --column title=NAME.",
            )
        if not intake.new and (again or reader.has_labels or not reader.has_titles):
            imports.uncount(db, import_id)
        groups.choose_text(db, intake.joined)
        labelled = len(intake.votes)
        intake.cast(
            self.picked or ("ranked" if reader.from_asreview and labelled < intake.read else "unstated")
        )
        if intake.read >= 1000:
            self.progress(Step(f"Reading {path.name}", size, size, "bytes"))
        warnings = reader.warnings + ["This file was imported before."] * again
        if intake.strays:
            warnings.append(
                f"{len(intake.strays)} with neither title nor abstract, first at {intake.strays[0]}."
            )
        doubtful, conflicts = (
            max(0, now - was) for now, was in zip(imports.open_questions(db), before, strict=True)
        )
        return ImportReport(
            file=path.name,
            format=name,
            source=source,
            sha256=sha256,
            read=intake.read,
            new=intake.new,
            duplicates=intake.read - intake.new,
            labelled=labelled,
            without_abstract=intake.without_abstract,
            doubtful=doubtful,
            conflicts=conflicts,
            warnings=tuple(warnings),
        )


def import_files(
    db: Database,
    paths: Sequence[Path],
    *,
    source: str | None = None,
    columns: Mapping[str, str] | None = None,
    picked: Picked | None = None,
    public: bool = False,
    progress: Progress = silent,
) -> list[ImportReport]:
    """Add the files' records and labels, and merge those that surely repeat others.

    `source` is the database's name, by default the file's. `columns` gives the column or tag for a role, such
    as {"title": "Name"}; an empty name leaves the role unread. `picked` says how the labelled records were
    chosen, where the file does not. `public` marks text that may be sent to a remote reflector.
    """
    for role in columns or ():
        if role not in COLUMNS:
            raise InputError(f"A column cannot be read as {role!r}.", f"Choose from {', '.join(COLUMNS)}.")
    if picked not in (None, *get_args(Picked)):
        raise InputError(
            f"Labels cannot be picked as {picked!r}.", f"Choose from {', '.join(get_args(Picked))}."
        )
    for path in paths:
        check_file(path)
    importer, reports = _Importer(db, source, columns or {}, picked, public, progress), []
    with transaction(db):
        importer.recall()
        for path in paths:
            try:
                reports.append(importer.read(path))
            except InputError as error:
                cause = error.cause if error.cause.startswith(path.name) else f"{path.name}: {error.cause}"
                raise InputError(f"{cause} Nothing was imported.", error.remedy) from None
    return reports
