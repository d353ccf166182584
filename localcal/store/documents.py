"""Full texts, by page."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from sqlite_utils import Database

from localcal.core.documents import Document
from localcal.store import rows
from localcal.store.connection import now, transaction

FORMAT = "full text"  # of the import that a file makes when it is its own record


class Held(NamedTuple):
    file_name: str
    sha256: str
    public: bool


def add(db: Database, record_id: int, document: Document, file: Held, matched_by: str) -> None:
    with transaction(db):
        document_id = rows.add(
            db,
            "documents",
            record_id=record_id,
            at=now(),
            matched_by=matched_by,
            paged=document.paged,
            **file._asdict(),
        )
        for number, text in enumerate(document.pages, 1):
            rows.add(
                db, "pages", document_id=document_id, number=number, blank=number in document.blank, text=text
            )


def load(db: Database, record_ids: Iterable[int]) -> dict[int, Document]:
    """The full texts of those of these unique records that have one."""
    found = db.execute(
        f"""SELECT c.unique_id, c.paged, p.number, p.blank, p.text FROM (
            SELECT unique_id, paged, max(d.id) AS id FROM documents d CROSS JOIN members m ON m.id = d.record_id
            WHERE {rows.in_groups("record_id", record_ids)} GROUP BY unique_id
        ) c CROSS JOIN pages p ON p.document_id = c.id ORDER BY c.unique_id, p.number"""
    )
    documents = {}
    for (record_id, paged), group in groupby(found, lambda row: row[:2]):
        pages = [row[2:] for row in group]
        blank = tuple(number for number, unread, _ in pages if unread)
        documents[record_id] = Document(tuple(text for _, _, text in pages), bool(paged), blank)
    return documents


def held(db: Database) -> dict[int, Held]:
    """The file behind each unique record's full text."""
    found = db.execute(
        """SELECT c.record_id, file_name, sha256, public
        FROM current_documents c JOIN documents d ON d.id = c.document_id"""
    )
    return {row[0]: Held(row[1], row[2], bool(row[3])) for row in found}


def having(db: Database) -> set[int]:
    return {row[0] for row in db.execute("SELECT record_id FROM current_documents")}


def has_citations(db: Database) -> bool:
    """Whether any record came from an export or a table, not from a full text."""
    sql = """SELECT 1 FROM imports JOIN records ON import_id = imports.id
        WHERE format != ? AND counted AND NOT erased LIMIT 1"""
    return db.execute(sql, [FORMAT]).fetchone() is not None
