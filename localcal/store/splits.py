"""Which labelled records train, validate and test."""

from collections.abc import Mapping

from sqlite_utils import Database

from localcal.store.connection import now, transaction
from localcal.store.rows import Row, add, first


def save(
    db: Database, parts: Mapping[int, str], *, seed: int, train: int | None, val: int | None, purpose: str
) -> int:
    with transaction(db):
        split_id = add(db, "splits", at=now(), seed=seed, train=train, val=val, purpose=purpose)
        db.conn.executemany(
            "INSERT INTO split_members VALUES (?, ?, ?)", [(split_id, *member) for member in parts.items()]
        )
    return split_id


def latest(db: Database, purpose: str, seed: int | None = None) -> Row | None:
    return first(
        db,
        "SELECT * FROM splits WHERE purpose = ? AND seed = coalesce(?, seed) ORDER BY id DESC",
        purpose,
        seed,
    )


def parts(db: Database, split_id: int) -> dict[int, str]:
    return dict(db.execute("SELECT record_id, part FROM split_members WHERE split_id = ?", [split_id]))


def ties(db: Database) -> list[tuple[int, int]]:
    """Pairs of records that are, or may be, the same study."""
    return list(
        db.execute(
            """SELECT first_id, second_id FROM lookalikes
            UNION ALL SELECT id, duplicate_of FROM records WHERE duplicate_of IS NOT NULL"""
        )
    )
