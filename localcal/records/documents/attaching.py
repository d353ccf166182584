"""Putting full texts into the project. A file that cannot be used is named, and the others go in."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from sqlite_utils import Database

from localcal.core.documents import Document
from localcal.core.errors import InputError
from localcal.core.hashing import file_sha256
from localcal.core.progress import Progress, Step, silent
from localcal.records.citations import cite
from localcal.records.documents.finding import Files
from localcal.records.documents.identity import RENAME, Front, Shelf, front_of
from localcal.records.documents.reading import read_source
from localcal.store import documents, imports
from localcal.store.connection import transaction

NAMED = 20  # files in one message


@dataclass(frozen=True)
class Attached:
    """`matched_by` is "id", "doi" or "title", or "new" where the file became a record of its own."""

    file: str
    record: str
    matched_by: str
    pages: int
    blank_pages: tuple[int, ...]


@dataclass(frozen=True)
class Refused:
    file: str
    cause: str
    remedy: str


@dataclass
class DocumentsReport:
    """`unchanged` has the files that the project already held."""

    attached: list[Attached] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    refused: list[Refused] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _File:
    path: Path
    name: str
    sha256: str
    document: Document
    front: Front


def _ranges(numbers: Iterable[int]) -> str:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _unlike(document: Document, earlier: Document) -> Document:
    """An output holds while its text's length is unchanged, so a correction of one digit gains a blank line."""
    new, old = ("\n".join(one.pages) for one in (document, earlier))
    if len(new) != len(old) and len(new.rstrip()) != len(old.rstrip()):
        return document
    *pages, last = document.pages
    return replace(document, pages=(*pages, last + "\n" * (max(len(old) - len(new), 0) + 1)))


class _Attacher:
    def __init__(self, db: Database, public: bool) -> None:
        self.db, self.public, self.report = db, public, DocumentsReport()
        self.held, self.shelf = documents.held(db), Shelf()
        for unique_id, _, record in imports.stored(db, 0):
            self.shelf.add(cite(*record), unique_id)

    def refuse(self, path: Path, error: InputError) -> None:
        self.report.refused.append(Refused(_storable(str(path)), _storable(error.cause), error.remedy))

    def _store(self, file: _File, record: int, how: str) -> None:
        document = file.document
        if record in self.held:
            document = _unlike(document, documents.load(self.db, [record])[record])
        self.held[record] = documents.Held(file.name, file.sha256, self.public)
        documents.add(self.db, record, document, self.held[record], how)
        blank = file.document.blank
        self.report.attached.append(
            Attached(file.name, self.shelf.names[record], how, len(file.document.pages), blank)
        )
        if blank:
            self.report.warnings.append(
                f"{file.name} has no text on page{'s' * (len(blank) > 1)} {_ranges(blank)}, which the model "
                "will not see. If that is a scan, run the file through OCR and import it again."
            )

    def attach(self, record: int, claims: list[tuple[_File, str]]) -> None:
        """A file that is named for the record wins over others, and only such a file replaces one."""
        name, earlier = self.shelf.names[record], self.held.get(record)
        first = {file.sha256: (file, how) for file, how in sorted(claims, key=lambda one: one[1] == "id")}
        able = [claim for claim in first.values() if claim[1] == "id"] or list(first.values())
        if len(able) == 1 and not (earlier and earlier.sha256 == able[0][0].sha256):
            file, how = able[0]
            if earlier is None or how == "id" or earlier.file_name == file.name:
                self._store(file, record, how)
                claims = [claim for claim in claims if claim[0] is not file]
                if earlier:
                    self.report.warnings.append(
                        f"{file.name} replaces the earlier full text of record {name}."
                    )
        for file, _ in claims:
            now = self.held.get(record)
            if now and now.sha256 == file.sha256:
                self.report.unchanged.append(file.name)
                continue
            rivals = ", ".join(other.name for other, _ in claims[:NAMED] if other is not file)
            cause = f"which has the full text {now.file_name}" if now else f"and so does {rivals}"
            remedy = "A record has one full text. Import the right one alone, named after the record's id."
            self.refuse(file.path, InputError(f"{file.name} fits record {name}, {cause}.", remedy))

    def create(self, file: _File, namesakes: bool) -> None:
        if any(held.sha256 == file.sha256 for held in self.held.values()):
            self.report.unchanged.append(file.name)
            return
        if namesakes:
            raise InputError(f"{file.name} has another file's name.", "Give each file its study's name.")
        if found := self.shelf.match(file.front, file.name):
            raise InputError(
                f"{file.name} has the same {found[1]} as {self.shelf.names[found[0]]}.",
                "A record has one full text. If they are two studies, import a table with an id for each.",
            )
        stem, doi = _storable(file.front.stem), file.front.doi
        row = imports.NewRecord.of(stem, doi, file.front.title or stem, "", {}, {"used": {}, "other": {}})
        import_id = imports.add_import(self.db, file.name, file.sha256, documents.FORMAT, "full texts")
        record = imports.add_record(self.db, import_id, row, None, True, self.public)
        self.shelf.add(cite(record, import_id, stem, doi, row.title, "", {}), record)
        self._store(file, record, "new")


def _read(path: Path) -> _File:
    source = read_source(path)
    return _File(path, _storable(path.name), file_sha256(path), source.document, front_of(path, source))


def import_documents(
    db: Database, files: Files, *, create: bool = True, public: bool = False, progress: Progress = silent
) -> DocumentsReport:
    """Attach each of `files.texts` to its record. If none can be used, raise `InputError`, which says why.

    With `create`, and while no list of records has been imported, a file that fits none becomes a record.
    """
    attacher = _Attacher(db, public)
    report, create = attacher.report, create and not documents.has_citations(db)
    claims: dict[int, list[tuple[_File, str]]] = defaultdict(list)
    new: dict[str, list[_File]] = defaultdict(list)
    for done, path in enumerate(files.texts, 1):
        try:
            file = _read(path)
            if found := attacher.shelf.match(file.front, file.name):
                claims[found[0]].append((file, found[1]))
            elif create:
                new[path.stem.casefold()].append(file)
            else:
                raise InputError(
                    f"{file.name} was read as a full text, and fits no record by id, DOI or title.",
                    RENAME if attacher.shelf.names else "Import the list of records first.",
                )
        except InputError as error:
            attacher.refuse(path, error)
        progress(Step("Reading full texts", done, len(files.texts), "files"))
    with transaction(db):
        for record, claimed in claims.items():
            attacher.attach(record, claimed)
        for namesakes in new.values():
            for file in namesakes:
                try:
                    attacher.create(file, len({one.sha256 for one in namesakes}) > 1)
                except InputError as error:
                    attacher.refuse(file.path, error)
    if files.passed_over:
        names = ", ".join(_storable(path.name) for path in files.passed_over[:NAMED])
        report.warnings.append(f"Files passed over as no full texts: {len(files.passed_over)} ({names}).")
    if report.refused and not (report.attached or report.unchanged or files.exports):
        *causes, last = (f"{one.cause} {one.remedy}" for one in report.refused[:NAMED])
        more = f" Other files refused: {len(report.refused) - NAMED}." * (len(report.refused) > NAMED)
        raise InputError("\n".join([*causes, last + more]), "Nothing was imported.")
    return report
