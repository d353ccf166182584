"""Groups of duplicates, and the matches behind them. Callers hold the transaction."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from sqlite_utils import Database

BY_HAND = "by hand"
EXPORTED_HERE = "exported from here"
# A title, then an abstract, gives way only to one this many times as long: a copyright line is no reason for
# the model to read a record again.
_FULLER = (2, 1.3)


@dataclass(frozen=True)
class Brief:
    """Enough of a record to tell it from another."""

    number: int
    source_id: str
    source: str
    title: str
    doi: str
    details: dict[str, str]


def brief(db: Database, record_id: int) -> Brief:
    sql = """SELECT source_id, source, title, doi, details FROM records JOIN imports ON imports.id = import_id
        WHERE records.id = ?"""
    source_id, source, title, doi, details = db.execute(sql, [record_id]).fetchone()
    shown = {
        role: text for role, text in json.loads(details or "{}").items() if role not in ("notes", "keywords")
    }
    return Brief(record_id, source_id, source, title, doi, shown)


def unique_id(db: Database, record_id: int) -> int | None:
    row = db.execute("SELECT unique_id FROM members WHERE id = ?", [str(record_id)]).fetchone()
    return int(row[0]) if row else None


def lookalikes(db: Database) -> list[tuple[int, int, str]]:
    return list(db.execute("SELECT first_id, second_id, why FROM lookalikes ORDER BY 1, 2"))


def merges(db: Database) -> list[tuple[int, int, str]]:
    sql = """SELECT duplicate_of, id, coalesce(max(why), '') FROM records
        LEFT JOIN matches ON second_id = id AND state IN ('merged', 'accepted')
        WHERE duplicate_of IS NOT NULL AND NOT erased AND (counted OR (title != '' AND why != ?))
        GROUP BY id ORDER BY 1, 2"""
    return list(db.execute(sql, [EXPORTED_HERE]))


def note(db: Database, first: int, second: int, state: str, why: str) -> None:
    db.conn.execute("INSERT OR REPLACE INTO matches VALUES (?, ?, ?, ?)", (first, second, state, why))


def choose_text(db: Database, unique_ids: Iterable[int]) -> None:
    """Point each group at its best title and abstract. Of equal texts, a public one is read."""
    for one in unique_ids:
        rows = db.conn.execute(
            """SELECT id, public, title, abstract FROM records
            WHERE coalesce(duplicate_of, id) = ? AND NOT erased ORDER BY id""",
            [one],
        ).fetchall()
        chosen = []
        for column, fuller in enumerate(_FULLER, 2):
            text = ""
            for row in rows:
                if len(row[column]) > len(text) * fuller:
                    text = row[column]
            best = max((row for row in rows if row[column] == text), key=lambda row: row[1])[0]
            chosen.append(best if best != one and text else None)
        db.conn.execute("UPDATE records SET title_from = ?, abstract_from = ? WHERE id = ?", (*chosen, one))


def join(db: Database, first: int, second: int) -> None:
    """Merge the later group into the earlier."""
    sql = """UPDATE records SET duplicate_of = ?, title_from = NULL, abstract_from = NULL
        WHERE coalesce(duplicate_of, id) = ?"""
    db.conn.execute(sql, (first, second))
    note(db, first, second, "accepted", BY_HAND)
    choose_text(db, [first])


def part(db: Database, first: int, record_id: int) -> None:
    """Take a duplicate out of its group, with the later records that came in by matching it."""
    db.conn.execute(
        """WITH RECURSIVE leaving (id) AS (
            SELECT :record UNION
            SELECT second_id FROM matches JOIN leaving ON first_id = id WHERE state IN ('merged', 'accepted')
        )
        UPDATE records SET duplicate_of = nullif(:record, id), counted = counted OR id = :record
        WHERE id IN leaving AND duplicate_of = :first""",
        {"record": record_id, "first": first},
    )
    db.conn.execute(
        "UPDATE matches SET state = 'rejected' WHERE second_id = ? AND state IN ('merged', 'accepted')",
        [record_id],
    )
    note(db, first, record_id, "rejected", BY_HAND)
    choose_text(db, [first, record_id])
