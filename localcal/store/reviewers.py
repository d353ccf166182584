"""Labels as one reviewer may see them.

A named reviewer is blind: they see their own labels, adjudications, and imported labels that have no name.
With no name, every label is seen.
"""

import unicodedata
from dataclasses import dataclass

from sqlite_utils import Database

from localcal.core.errors import InputError
from localcal.core.records import Label, Picked
from localcal.store import labels
from localcal.store.connection import transaction

LONGEST_NAME = 100
UNNAMED = "(unnamed)"
UNNAMED_COLLEAGUE = "(unnamed, merged in)"

# A label of format 1 has no origin. One that was made by hand over other labels settled a conflict.
SETTLES = "l.import_id IS NULL AND l.overrules IS NOT NULL"
_SETTLES = f"coalesce((SELECT settles FROM label_origins WHERE label_id = l.id), {SETTLES})"
_SEEN = (
    f"""(:name = '' OR l.reviewer = :name OR (l.reviewer = '' AND l.import_id IS NOT NULL) OR {_SETTLES})"""
)
_KEPT = "l.id NOT IN (SELECT label_id FROM withdrawals)"


@dataclass(frozen=True)
class Decided:
    """One decision. `id` is the label's, and `record_id` its unique record's."""

    id: int
    record_id: int
    label: Label
    picked: Picked
    reason: str
    note: str
    at: str


def names(db: Database) -> list[str]:
    return [
        row[0] for row in db.execute("SELECT DISTINCT reviewer FROM labels WHERE reviewer != '' ORDER BY 1")
    ]


def named(db: Database, name: str) -> str:
    """A typed name as the project already spells it, so that a capital letter makes no second reviewer."""
    tidy = " ".join(unicodedata.normalize("NFC", name).split())
    if len(tidy) > LONGEST_NAME or not tidy.isprintable() or (name and not tidy):
        raise InputError(
            f"{name[:LONGEST_NAME]!r} cannot be a reviewer's name.",
            f"Use 1 to {LONGEST_NAME} printable characters.",
        )
    known = names(db) if tidy else []
    return tidy if tidy in known else next((one for one in known if one.casefold() == tidy.casefold()), tidy)


def seen(db: Database, reviewer: str = "") -> dict[int, Label]:
    """The label that this reviewer sees on each unique record. Labels that disagree read as unsure."""
    sql = f"""SELECT unique_id, iif(min(label) = max(label), label, 'unsure') FROM votes l
        WHERE {_SEEN} GROUP BY unique_id"""
    return dict(db.conn.execute(sql, {"name": reviewer}))


def waiting(db: Database, reviewer: str = "") -> list[int]:
    """The unique records that this reviewer has yet to screen."""
    sql = f"""SELECT id FROM members WHERE id = unique_id
        AND id NOT IN (SELECT unique_id FROM votes l WHERE {_SEEN}) ORDER BY id"""
    return [row[0] for row in db.conn.execute(sql, {"name": reviewer})]


def picked_as(db: Database, picked: Picked, reviewer: str = "") -> set[int]:
    """The unique records on which this reviewer sees a label that was picked in this way."""
    sql = f"SELECT unique_id FROM votes l WHERE picked = :picked AND {_SEEN}"
    return {row[0] for row in db.conn.execute(sql, {"name": reviewer, "picked": picked})}


def history(db: Database, reviewer: str = "", limit: int = -1) -> list[Decided]:
    """The decisions made here under this name and not undone, newest first. A changed one is listed twice."""
    rows = db.conn.execute(
        f"""SELECT l.id, unique_id, label, picked, reason, note, at
        FROM label_origins CROSS JOIN labels l ON l.id = label_id CROSS JOIN members m ON m.id = record_id
        WHERE merge_id IS NULL AND reviewer = ? AND {_KEPT} ORDER BY label_id DESC LIMIT ?""",
        (reviewer, limit),
    )
    return [Decided(*row) for row in rows]


def undo(db: Database, reviewer: str = "") -> Decided | None:
    """Withdraw the newest decision in the reviewer's `history`, and give it."""
    with transaction(db):
        for last in history(db, reviewer, 1):
            labels.withdraw(db, last.id)
            return last
    return None


def first_readings(db: Database, reviewer: str = "") -> list[tuple[int, int, int]]:
    """The labelled unique records in the order first labelled, each with its import.

    The third number is the first label's horizon, if that was decided in ranked order, and otherwise 0. An
    adjudication keeps its record's `picked`, but for a reviewer who sees no earlier label it is no ranked decision.
    """
    rows = db.conn.execute(
        f"""SELECT unique_id, iif(picked = 'ranked' AND l.import_id IS NULL AND NOT settles, horizon, 0),
            (SELECT import_id FROM records INDEXED BY records_with_import WHERE id = unique_id)
        FROM labels l CROSS JOIN members m ON m.id = record_id LEFT JOIN label_origins ON label_id = l.id
        WHERE {_KEPT} AND {_SEEN} ORDER BY l.id""",
        {"name": reviewer},
    )
    first: dict[int, tuple[int, int, int]] = {}
    for record_id, horizon, import_id in rows:
        first.setdefault(record_id, (record_id, import_id, horizon))
    return list(first.values())


def records_by_import(db: Database) -> dict[int, int]:
    """How many unique records each import was the first to bring."""
    sql = """SELECT import_id, count(*) FROM records INDEXED BY records_by_import
        WHERE duplicate_of IS NULL AND NOT erased GROUP BY import_id"""
    return dict(db.conn.execute(sql))


def independent(db: Database) -> dict[str, dict[int, Label]]:
    """Each reviewer's first label on each unique record, without adjudications and nameless imports."""
    rows = db.conn.execute(
        f"""SELECT iif(reviewer != '', reviewer, iif(merge_id IS NULL, ?, ?)), unique_id, label
        FROM labels l CROSS JOIN members m ON m.id = record_id LEFT JOIN label_origins ON label_id = l.id
        WHERE {_KEPT} AND NOT {_SETTLES} AND (reviewer != '' OR import_id IS NULL) ORDER BY l.id""",
        (UNNAMED, UNNAMED_COLLEAGUE),
    )
    found: dict[str, dict[int, Label]] = {}
    for name, record_id, label in rows:
        found.setdefault(name, {}).setdefault(record_id, label)
    return found


def settled(db: Database) -> int:
    """How many records have an adjudication that stands."""
    sql = f"SELECT count(DISTINCT unique_id) FROM votes l WHERE {_SETTLES}"
    return int(db.execute(sql).fetchone()[0])


def known(db: Database, name: str) -> str:
    """As `named`, for a reviewer who must already have labels."""
    if (found := named(db, name)) and found not in (listed := names(db)):
        remedy = f"The reviewers are: {', '.join(listed)}." if listed else "No label here has a name."
        raise InputError(f"No label here is by {found}.", remedy)
    return found
