"""Imports and the rows that they bring. Callers hold the transaction."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sqlite_utils import Database

from localcal.store.connection import now

_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class NewRecord(NamedTuple):
    source_id: str
    doi: str
    title: str
    abstract: str
    details: str
    fields: str
    fingerprint: bytes

    @classmethod
    def of(
        cls, source_id: str, doi: str, title: str, abstract: str, details: Mapping[str, str], fields: object
    ) -> "NewRecord":
        parts = (source_id, doi, title, abstract, _JSON(details), _JSON(fields))
        return cls(*parts, hashlib.sha256("\0".join(parts).encode()).digest()[:16])


def seen(db: Database, sha256: str) -> bool:
    return db.execute("SELECT 1 FROM imports WHERE sha256 = ?", [sha256]).fetchone() is not None


def add_import(db: Database, file_name: str, sha256: str, format: str, source: str) -> int:
    # A name that is not valid Unicode cannot be stored as it is.
    file_name, source = (text.encode(errors="replace").decode() for text in (file_name, source))
    sql = "INSERT INTO imports (at, file_name, sha256, format, source) VALUES (?, ?, ?, ?, ?)"
    return db.conn.execute(sql, (now(), file_name, sha256, format, source)).lastrowid or 0


def add_record(
    db: Database, import_id: int, record: NewRecord, duplicate_of: int | None, counted: bool, public: bool
) -> int:
    sql = """INSERT INTO records (import_id, duplicate_of, counted, public, source_id, doi, title, abstract,
        details, fields, fingerprint) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
    return db.conn.execute(sql, (import_id, duplicate_of, counted, public, *record)).lastrowid or 0


def make_public(db: Database, record_id: int) -> None:
    db.conn.execute("UPDATE records SET public = 1 WHERE id = ?", [record_id])


def uncount(db: Database, import_id: int) -> None:
    """Keep a file that was no search out of the flow counts."""
    db.conn.execute("UPDATE records SET counted = 0 WHERE import_id = ?", [import_id])


def stored(
    db: Database, opening: int
) -> Iterator[tuple[int, bytes, tuple[int, int, str, str, str, str, dict[str, str]]]]:
    """Each record's unique id and fingerprint, then what it is matched by. The abstract is cut short."""
    rows = db.conn.execute(
        """SELECT coalesce(duplicate_of, id), fingerprint, id, import_id, source_id, doi, title,
        substr(abstract, 1, ?), details FROM records WHERE NOT erased ORDER BY id""",
        [opening],
    )
    for row in rows:
        yield row[0], row[1], (*row[2:-1], json.loads(row[-1]))


def open_questions(db: Database) -> tuple[int, int]:
    """How many doubtful pairs and label conflicts there are."""
    pairs, conflicts = db.execute(
        "SELECT (SELECT count(*) FROM lookalikes), count(*) FROM conflicts"
    ).fetchone()
    return pairs, conflicts


def sources(db: Database) -> dict[str, int]:
    """How many records each source brought, for the flow diagram."""
    sql = """SELECT source, count(*) FROM imports JOIN records ON import_id = imports.id
        WHERE counted AND NOT erased GROUP BY source ORDER BY min(imports.id)"""
    return dict(db.execute(sql).fetchall())
