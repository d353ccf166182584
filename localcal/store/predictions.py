"""The model's predictions, which are kept apart from people's decisions."""

from typing import Any

from sqlite_utils import Database

from localcal.core.records import Record
from localcal.store.rows import Row, add, first, select


def save(db: Database, run_id: int, artefact_id: int, record: Record, **columns: Any) -> None:
    # SQLite measures the text, since it is SQLite that later compares the lengths.
    characters = db.execute("SELECT length(?) + length(?)", [record.title, record.abstract]).fetchone()[0]
    add(
        db,
        "predictions",
        run_id=run_id,
        artefact_id=artefact_id,
        record_id=record.id,
        characters=characters,
        **columns,
    )


def of_run(db: Database, run_id: int, artefact_id: int) -> dict[int, Row]:
    rows = select(
        db, "SELECT * FROM predictions WHERE run_id = ? AND artefact_id = ? ORDER BY id", run_id, artefact_id
    )
    return {row["record_id"]: row for row in rows}


def current(db: Database, record_id: int) -> Row | None:
    return first(db, "SELECT * FROM current_predictions WHERE record_id = ?", record_id, decode=["answers"])


def waiting(db: Database, *, retry: str = "") -> list[int]:
    """The records with no decision, and no current prediction but one with problem `retry`."""
    rows = db.execute(
        """SELECT id FROM unique_lengths
        WHERE id NOT IN (SELECT record_id FROM decisions)
          AND id NOT IN (SELECT record_id FROM current_predictions WHERE problem IS NOT ?) ORDER BY id""",
        [retry],
    )
    return [row[0] for row in rows]


def undecided_sample(db: Database, size: int) -> list[int]:
    """Records that no one has labelled, spread evenly and repeatably over the project."""
    rows = db.execute(
        """SELECT id FROM unique_lengths WHERE id NOT IN (SELECT unique_id FROM votes)
        ORDER BY id * 2654435761 % 4294967296 LIMIT ?""",
        [size],
    )
    return [row[0] for row in rows]


def counts(db: Database) -> dict[str, int]:
    """As `current_predictions` would give them, but from indexes alone, and with no sorting."""
    (found,) = db.execute(
        """SELECT coalesce(group_concat((
            SELECT label FROM predictions
            WHERE artefact_id = (SELECT id FROM current_artefact) AND record_id = r.id AND characters = r.characters
            ORDER BY id DESC LIMIT 1
        )), '') FROM unique_lengths r"""
    ).fetchone()
    return {label: found.count(label) for label in ("include", "unsure", "exclude")}


def read_first(db: Database, size: int) -> list[int]:
    """Some unique records, those with a current prediction before the rest."""
    rows = db.execute(
        "SELECT id FROM unique_lengths ORDER BY id NOT IN (SELECT record_id FROM current_predictions), id LIMIT ?",
        [size],
    )
    return [row[0] for row in rows]
