"""Runs, their environments and results, and the candidates of a search."""

from collections.abc import Iterable, Mapping

from sqlite_utils import Database

from localcal.core.hashing import digest
from localcal.store.connection import now, transaction
from localcal.store.rows import Row, add, first, select

_RUNS = """
SELECT runs.*, r.at AS ended, r.result FROM runs LEFT JOIN run_results r ON r.run_id = runs.id WHERE {} ORDER BY runs.id
"""
_JSON = ["settings", "result"]


def begin(
    db: Database, kind: str, *, key: str, contract: str, environment: Row, split_id: int | None, settings: Row
) -> int:
    """Start a run, or take up the unfinished one with this key."""
    machine = digest("environment", environment)
    with transaction(db):
        if unfinished := first(
            db, _RUNS.format("key = ? AND environment = ? AND r.id IS NULL"), key, machine
        ):
            return int(unfinished["id"])
        add(db, "environments", once=True, hash=machine, body=environment)
        return add(
            db,
            "runs",
            at=now(),
            kind=kind,
            key=key,
            contract=contract,
            environment=machine,
            split_id=split_id,
            settings=settings,
        )


def finish(db: Database, run_id: int, result: object) -> None:
    add(db, "run_results", once=True, at=now(), run_id=run_id, result=result)


def get(db: Database, run_id: int) -> Row:
    return select(db, _RUNS.format("runs.id = ?"), run_id, decode=_JSON)[0]


def listed(db: Database, kind: str | None = None) -> list[Row]:
    return select(db, _RUNS.format("kind = coalesce(?, kind)"), kind, decode=_JSON)


def environments(db: Database) -> list[Row]:
    return select(db, "SELECT * FROM environments ORDER BY rowid", decode=["body"])


def expose(db: Database, run_id: int, record_ids: Iterable[int], role: str) -> None:
    with transaction(db):
        db.conn.executemany(
            "INSERT OR IGNORE INTO exposures VALUES (?, ?, ?)", [(run_id, one, role) for one in record_ids]
        )


def exposed(db: Database, run_id: int) -> set[int]:
    return {row[0] for row in db.execute("SELECT record_id FROM exposures WHERE run_id = ?", [run_id])}


def add_candidate(db: Database, run_id: int, **columns: object) -> None:
    add(db, "candidates", once=True, run_id=run_id, **columns)


def candidates(db: Database, run_id: int) -> list[Row]:
    return select(
        db,
        """SELECT number, parent, component, status, score, spent, scores, harness, body
        FROM candidates LEFT JOIN harnesses ON hash = harness WHERE run_id = ? ORDER BY number""",
        run_id,
        decode=["scores", "body"],
    )


def add_truths(db: Database, run_id: int, labels: Mapping[int, str | None]) -> None:
    with transaction(db):
        db.conn.executemany(
            "INSERT OR IGNORE INTO truths VALUES (?, ?, ?)", [(run_id, *label) for label in labels.items()]
        )


def looks(db: Database) -> int:
    """How many times held-out labels have been compared with predictions."""
    return int(
        db.execute(
            """SELECT count(*) FROM runs WHERE EXISTS (SELECT 1 FROM truths WHERE run_id = runs.id)
            OR EXISTS (SELECT 1 FROM marks WHERE run_id = runs.id)"""
        ).fetchone()[0]
    )
