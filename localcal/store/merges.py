"""What a merge writes. Callers hold the transaction."""

import os
from pathlib import Path

from sqlite_utils import Database

from localcal.store import imports, labels
from localcal.store.colleague import Cast, Import
from localcal.store.connection import now
from localcal.store.rows import Row, add, select


def begin(db: Database, contract: str) -> int:
    return add(db, "merges", at=now(), contract=contract)


def listed(db: Database) -> list[Row]:
    """Each merge, with the number of labels that it brought."""
    return select(
        db, "SELECT *, (SELECT count(*) FROM label_origins WHERE merge_id = merges.id) AS labels FROM merges"
    )


def add_import(db: Database, theirs: Import) -> int:
    return add(db, "imports", once=False, **{**theirs._asdict(), "id": None})


def add_erased(db: Database, import_id: int) -> int:
    """A row that keeps an erased record's place in its file, so that no later merge can bring it."""
    blank = imports.NewRecord("", "", "", "", "{}", "{}", b"")
    record_id = imports.add_record(db, import_id, blank, None, counted=False, public=False)
    db.conn.execute("UPDATE records SET erased = 1 WHERE id = ?", [record_id])
    add(db, "erasures", record_id=record_id, at=now(), purged=1)
    return record_id


def add_label(db: Database, merge_id: int, cast: Cast) -> int:
    """All of the label's numbers but its own id must be this project's."""
    values = (cast.record_id, cast.label, cast.picked, cast.reviewer, cast.reason, cast.note, cast.import_id)
    label_id = labels.append(db, values, cast.over, cast.at)
    db.conn.execute(
        "INSERT INTO label_origins VALUES (?, ?, ?, ?, ?)",
        (label_id, cast.uid, cast.horizon, cast.settles, merge_id),
    )
    return label_id


def judged(db: Database, state: str, first: int, second: int) -> bool:
    """Whether a match in this state ties the groups of these unique records, which may be one."""
    sql = """SELECT 1 FROM records a CROSS JOIN matches ON first_id = a.id CROSS JOIN records b ON b.id = second_id
        WHERE state = ? AND coalesce(a.duplicate_of, a.id) = ? AND coalesce(b.duplicate_of, b.id) = ?"""
    return any(db.conn.execute(sql, (state, *pair)).fetchone() for pair in ((first, second), (second, first)))


def location(db: Database) -> Path:
    """The database's own file."""
    return Path(os.fsdecode(db.execute("SELECT CAST(file AS BLOB) FROM pragma_database_list").fetchone()[0]))
