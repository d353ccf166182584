"""What the ranking reads: texts, embeddings, and which records the student has read."""

from collections.abc import Iterable, Iterator

from sqlite_utils import Database

from localcal.core.records import Record
from localcal.store.connection import transaction


def records(db: Database) -> Iterator[Record]:
    """The unique records in id order, with no label."""
    sql = "SELECT id, source_id, title, abstract FROM unique_records ORDER BY id"
    return (Record(*row) for row in db.conn.execute(sql))


def ids(db: Database) -> list[int]:
    return [row[0] for row in db.conn.execute("SELECT id FROM members WHERE id = unique_id ORDER BY id")]


def version(db: Database) -> tuple[int, ...]:
    """It changes with an import, an erasure, and a merge or split of duplicates."""
    sql = """SELECT (SELECT count(*) FROM imports), (SELECT count(*) FROM erasures), count(*),
        count(*) FILTER (WHERE state IN ('merged', 'accepted')) FROM matches"""
    return tuple(db.conn.execute(sql).fetchone())


def save_embeddings(db: Database, model: str, pairs: Iterable[tuple[Record, bytes]]) -> None:
    """A record that was erased meanwhile gets none."""
    with transaction(db):
        db.conn.executemany(
            """INSERT OR REPLACE INTO embeddings (record_id, model, characters, vector)
            SELECT id, ?, ?, ? FROM records WHERE id = ? AND NOT erased""",
            [(model, len(record.text), vector, record.id) for record, vector in pairs],
        )


def embeddings(db: Database, model: str, after: int = 0) -> Iterator[tuple[int, int, int, bytes]]:
    """Each row's number, record, characters and vector, from the one after this number."""
    sql = "SELECT id, record_id, characters, vector FROM embeddings WHERE id > ? AND model = ? ORDER BY id"
    yield from db.conn.execute(sql, [after, model])


def read_by_student(db: Database, after: int) -> tuple[list[int], int]:
    """The records of the calls after this one, in the order first read, and the last call."""
    last = db.conn.execute("SELECT coalesce(max(id), 0) FROM calls").fetchone()[0]
    sql = """SELECT record_id FROM calls WHERE id > ? AND id <= ? AND role = 'student' AND record_id IS NOT NULL
        GROUP BY record_id ORDER BY min(id)"""
    return [row[0] for row in db.conn.execute(sql, [after, last])], last
