"""The model's values, which are kept apart from people's, and how evaluations scored them."""

from collections.abc import Mapping
from typing import Any

from sqlite_utils import Database

from localcal.core.cases import Case, Value
from localcal.store.cases import Key
from localcal.store.rows import Row, add, select


def save(
    db: Database, run_id: int, artefact_id: int, case: Case, values: Mapping[str, Value], **columns: Any
) -> int:
    return add(
        db,
        "outputs",
        run_id=run_id,
        artefact_id=artefact_id,
        record_id=case.id,
        characters=case.characters,
        inputs=case.inputs,
        found=values,
        flags={name: value.flag for name, value in values.items() if value.flag},
        **columns,
    )


def latest(db: Database) -> dict[Key, Row]:
    """Each case's last output under the artefact in use."""
    rows = select(
        db,
        "SELECT * FROM outputs WHERE artefact_id = (SELECT id FROM current_artefact) ORDER BY id",
        decode=["passages", "found"],
    )
    return {(row["record_id"], row["inputs"]): row for row in rows}


def add_mark(db: Database, run_id: int, artefact_id: int, **columns: Any) -> None:
    add(db, "marks", run_id=run_id, artefact_id=artefact_id, **columns)


def marks(db: Database, run_id: int, artefact_id: int) -> list[Row]:
    sql = "SELECT * FROM marks WHERE run_id = ? AND artefact_id = ? ORDER BY id"
    return select(db, sql, run_id, artefact_id, decode=["facts"])


def keep_metric(db: Database, metric_hash: str, source: str) -> None:
    if source:
        add(db, "metrics", once=True, hash=metric_hash, source=source)


def metrics(db: Database) -> list[Row]:
    return select(db, "SELECT * FROM metrics ORDER BY rowid")
