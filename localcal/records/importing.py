"""Reading files into the project. All of one call's files go in, or none does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from sqlite_utils import Database

from localcal.core.errors import InputError
from localcal.core.hashing import file_sha256
from localcal.core.progress import Progress, Step, silent
from localcal.core.records import Picked
from localcal.records import cases, references
from localcal.records.documents import DocumentsReport, import_documents, sort_files
from localcal.records.entries import EntryReader
from localcal.records.intake import Holdings, Intake
from localcal.records.readers.formats import open_rows
from localcal.store import cases as stored_cases
from localcal.store import imports
from localcal.store.connection import transaction
from localcal.tasks.task import Task

_STEP = 1000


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


@dataclass(frozen=True)
class _Importer:
    db: Database
    holdings: Holdings
    source: str | None
    columns: Mapping[str, str]
    picked: Picked | None
    public: bool
    progress: Progress
    task: Task | None
    with_texts: bool

    def _finish(self, reader: EntryReader, intake: Intake, first: bool) -> list[str]:
        """Do what must wait for the end of the file, and return the warnings."""
        # A table may name new studies by id alone if their full texts come with it, or if it is the first.
        by_id = (first or self.with_texts) and reader.cells_read and self.task and self.task.reads_full_text
        strays = [] if by_id and not reader.has_titles else intake.strays
        if strays and not reader.has_titles and intake.without_abstract == intake.read:
            raise InputError(
                f"{strays[0]} has no title and names no record of this project ({len(strays)} in all).",
                "Import the records before their labels, or name the title column with --column title=NAME.",
            )
        screened = reader.from_asreview or reader.from_rayyan or (reader.has_labels and not intake.new_ids)
        if screened and not intake.new:
            imports.uncount(self.db, intake.import_id)
        best_first = reader.from_asreview and len(intake.votes) < intake.read
        intake.finish(self.picked, "ranked" if best_first else "unstated")
        warnings = list(reader.warnings)
        if intake.again:
            warnings.append("This file was imported before.")
        if intake.new and not reader.has_titles and not reader.cells_read:
            warnings.append("No record has a title. If a column holds them, give --column title=NAME.")
        if strays:
            warnings.append(
                f"Records with neither title nor abstract: {len(strays)}, the first at {strays[0]}."
            )
        if self.task and reader.cells_read:
            missing = [name for name in self.task.fields if name not in reader.cells_read]
            if missing and len(missing) < len(self.task.fields) and self.task.expects_every_column:
                warnings.append(
                    f"No column was found for {', '.join(missing)}. Name one with --column FIELD=NAME."
                )
        if reader.cells_read and (disputed := stored_cases.disputed(stored_cases.standing(self.db))):
            warnings.append(
                f"Cases on which people's values disagree: {disputed}. A disputed field has no reference until you "
                "import a correction, or settle it with `localcal run` and `localcal review`."
            )
        return warnings

    def read(self, path: Path) -> ImportReport:
        db, task, first = self.db, self.task, not self.holdings.copies
        reader = EntryReader(self.columns, takes_labels=not task or task.from_labels)
        source, sha256, before = self.source or path.stem, file_sha256(path), imports.open_questions(db)
        again, size, stage = imports.seen(db, sha256), path.stat().st_size, f"Reading {path.name}"
        with open_rows(path, {**references.usual(task), **self.columns}) as (name, rows, position):
            import_id = imports.add_import(db, path.name, sha256, name, source)
            intake = Intake(db, self.holdings, import_id, self.public, again)
            taker = task and references.Taker(db, task, import_id, again)
            for entry in reader.entries(rows):
                record_id = intake.take(entry)
                if taker and entry.cells:
                    taker.take(entry, record_id)
                if intake.read % _STEP == 0:
                    self.progress(Step(stage, min(position(), size - 1), size, "bytes"))
        warnings = self._finish(reader, intake, first)
        if intake.read >= _STEP:
            self.progress(Step(stage, size, size, "bytes"))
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
            labelled=len(intake.votes) + (taker.given if taker else 0),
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
) -> list[ImportReport | DocumentsReport]:
    """Add the files' records and labels, and merge those that surely repeat others.

    `source` is the database's name, by default the file's. `columns` gives the column or tag for a role, such
    as {"title": "Name"}; an empty name leaves the role unread. `picked` says how the labelled records were
    chosen, where the file does not. `public` marks text that may be sent to a remote reflector.
    Full texts, and folders of them, are read last, and have one report for them all.
    """
    task = cases.task(db)
    chosen = references.chosen(task, columns or {})
    if picked not in (None, *get_args(Picked)):
        raise InputError(
            f"Labels cannot be picked as {picked!r}.", f"Choose from {', '.join(get_args(Picked))}."
        )
    files = sort_files(paths, {**references.usual(task), **chosen})
    reports: list[ImportReport | DocumentsReport] = []
    with transaction(db):
        importer = _Importer(
            db, Holdings(db), source, chosen, picked, public, progress, task, bool(files.texts)
        )
        for path in files.exports:
            try:
                reports.append(importer.read(path))
            except InputError as error:
                cause = error.cause if error.cause.startswith(path.name) else f"{path.name}: {error.cause}"
                raise InputError(f"{cause} Nothing was imported.", error.remedy) from None
        if files.texts:
            create = bool(task and task.reads_full_text)
            reports.append(import_documents(db, files, create=create, public=public, progress=progress))
    return reports
