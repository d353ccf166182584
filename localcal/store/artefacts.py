"""Harnesses, artefacts, and which artefact is in use."""

from typing import Any

from sqlite_utils import Database

from localcal.core.hashing import canonical
from localcal.store.connection import now, transaction
from localcal.store.rows import Row, add, first, select

_ARTEFACTS = """
SELECT a.*, h.body AS harness_body, h.private, f.body AS fitted
FROM artefacts a JOIN harnesses h ON h.hash = a.harness LEFT JOIN fitted f ON f.artefact_id = a.id
"""
_JSON = ["decision", "harness_body", "fitted"]


def save_harness(db: Database, harness_hash: str, body: Row, *, private: bool) -> None:
    with transaction(db):
        add(db, "harnesses", once=True, hash=harness_hash, body=body, private=private)
        # A later search may come to the wording of an erased harness without the erased record.
        db.conn.execute(
            "UPDATE harnesses SET body = ? WHERE hash = ? AND json_extract(body, '$.erased')",
            [canonical(body), harness_hash],
        )


def any_private_harness(db: Database) -> bool:
    return first(db, "SELECT 1 FROM harnesses WHERE private") is not None


def save(db: Database, artefact_hash: str, fitted: Row | None, **columns: Any) -> int:
    with transaction(db):
        if known := first(db, "SELECT id FROM artefacts WHERE hash = ?", artefact_hash):
            return int(known["id"])
        artefact_id = add(db, "artefacts", at=now(), hash=artefact_hash, **columns)
        if fitted is not None:
            add(db, "fitted", artefact_id=artefact_id, body=fitted)
        return artefact_id


def get(db: Database, artefact_id: int) -> Row:
    return select(db, f"{_ARTEFACTS} WHERE a.id = ?", artefact_id, decode=_JSON)[0]


def listed(db: Database) -> list[Row]:
    return select(
        db,
        "SELECT *, id IN (SELECT id FROM current_artefact) AS in_use FROM artefacts ORDER BY id",
        decode=["decision"],
    )


def current_id(db: Database) -> int | None:
    row = first(db, "SELECT id FROM current_artefact")
    return row["id"] if row else None


def last_adopted(db: Database, contract: str, model: str) -> int | None:
    row = first(
        db,
        """SELECT artefact_id FROM adoptions JOIN artefacts a ON a.id = artefact_id
        WHERE contract = ? AND model = ? ORDER BY adoptions.id DESC""",
        contract,
        model,
    )
    return row["artefact_id"] if row else None


def adopt(db: Database, artefact_id: int) -> None:
    if artefact_id != current_id(db):
        add(db, "adoptions", at=now(), artefact_id=artefact_id)
