"""What an export holds."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlite_utils import Database


@dataclass(frozen=True, slots=True)
class Outcome:
    """What people and the model made of one group of `size` counted records."""

    unique_id: int
    size: int
    label: str
    picked: str
    reason: str
    note: str
    conflict: str
    prediction: str
    score: float | None
    checks: str
    problem: str


@dataclass(frozen=True, slots=True)
class Member:
    """`others` has the source's fields that play no role here."""

    id: int
    source_id: str
    doi: str
    title: str
    abstract: str
    source: str
    format: str
    counted: bool
    details: dict[str, str]
    others: dict[str, list[str]]


@contextmanager
def snapshot(db: Database) -> Iterator[None]:
    """Read one state of the project, whatever else is writing to it."""
    db.conn.execute("SAVEPOINT export")
    try:
        yield
    finally:
        db.conn.execute("RELEASE export")


def outcomes(db: Database) -> list[Outcome]:
    decided = {
        row[0]: row[1:] for row in db.execute("SELECT record_id, label, picked, reason FROM decisions")
    }
    said = {
        row[0]: row[1:]
        for row in db.execute(
            """SELECT unique_id, coalesce(group_concat(DISTINCT nullif(note, '')), ''),
            iif(min(label) = max(label), '',
                group_concat(iif(reviewer = '', '', reviewer || ': ') || label, '; '))
            FROM votes GROUP BY unique_id"""
        )
    }
    predicted = {
        row[0]: row[1:]
        for row in db.execute(
            "SELECT record_id, label, score, checks, coalesce(problem, '') FROM current_predictions"
        )
    }
    sizes = """SELECT coalesce(duplicate_of, id), count(*) FROM records
        WHERE counted AND NOT erased GROUP BY 1 ORDER BY 1"""
    return [
        Outcome(
            one,
            size,
            *decided.get(one, ("", "", "")),
            *said.get(one, ("", "")),
            *predicted.get(one, ("", None, "", "")),
        )
        for one, size in db.execute(sizes)
    ]


def group(db: Database, unique_id: int) -> tuple[str, str, list[Member]]:
    """A group's title, abstract and members."""
    title, abstract = db.conn.execute(
        "SELECT title, abstract FROM unique_records WHERE id = ?", [unique_id]
    ).fetchone()
    rows = db.conn.execute(
        """SELECT r.id, source_id, doi, title, abstract, source, format, counted, details, fields
        FROM records r JOIN imports ON imports.id = import_id
        WHERE coalesce(duplicate_of, r.id) = ? AND NOT erased ORDER BY r.id""",
        [unique_id],
    )
    parsed = ((*row[:8], json.loads(row[8]), json.loads(row[9]).get("other", {})) for row in rows)
    return title, abstract, [Member(*values) for values in parsed]
