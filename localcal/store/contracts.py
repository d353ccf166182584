"""The versions of the review's rules."""

from sqlite_utils import Database

from localcal.store.connection import now
from localcal.store.rows import Row, add, first, select


def latest(db: Database) -> Row | None:
    """The last version, and whether it is `frozen`."""
    return first(
        db,
        """SELECT *, EXISTS (SELECT 1 FROM runs WHERE contract = contracts.hash AND kind != 'draft')
            OR EXISTS (SELECT 1 FROM artefacts WHERE contract = contracts.hash) AS frozen
        FROM contracts ORDER BY id DESC""",
        decode=["body"],
    )


def versions(db: Database) -> list[Row]:
    return select(
        db,
        "SELECT min(id) AS id, at, hash, body, source FROM contracts GROUP BY hash ORDER BY 1",
        decode=["body"],
    )


def save(db: Database, contract_hash: str, body: Row, source: str) -> None:
    add(db, "contracts", at=now(), hash=contract_hash, body=body, source=source)
