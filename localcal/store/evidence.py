"""What a report or a bundle reads, beyond the chained tables."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlite_utils import Database

from localcal.core.errors import InputError
from localcal.store.migrations import migrate
from localcal.store.rows import Row, select
from localcal.store.shareable import Aliases


class Entry(NamedTuple):
    """One imported row as it stands, under its keyed hash. `label` is people's decision, or `conflict`."""

    record: str
    duplicate_of: str
    source: int
    counted: int
    erased: int
    label: str
    picked: str
    prediction_id: int | None
    prediction: str
    score: float | None


def source_names(db: Database) -> list[str]:
    """An entry's `source` counts from 1 in this list."""
    return [row[0] for row in db.execute("SELECT source FROM imports GROUP BY source ORDER BY min(id)")]


def _decisions(db: Database) -> dict[int, tuple[str, str]]:
    sql = "SELECT record_id, label, picked FROM decisions UNION ALL SELECT record_id, 'conflict', '' FROM conflicts"
    return {row[0]: row[1:] for row in db.execute(sql)}


def entries(db: Database) -> list[Entry]:
    alias, decided = Aliases(db).record, _decisions(db)
    numbers = {name: number for number, name in enumerate(source_names(db), 1)}
    sources = {one: numbers[name] for one, name in db.execute("SELECT id, source FROM imports")}
    predicted = {
        row[0]: row[1:] for row in db.execute("SELECT record_id, id, label, score FROM current_predictions")
    }
    return sorted(
        Entry(
            alias(one),
            alias(first) if first else "",
            sources[import_id],
            counted,
            erased,
            *decided.get(one, ("", "")),
            *predicted.get(one, (None, "", None)),
        )
        for one, first, import_id, counted, erased in db.execute(
            "SELECT id, duplicate_of, import_id, counted, erased FROM records"
        )
    )


def blank() -> Database:
    """An empty project in memory, with no foreign keys enforced."""
    db = Database(memory=True, execute_plugins=False)
    db.execute("PRAGMA temp_store=MEMORY")
    migrate(db)
    return db


def decided_by(labels: Sequence[Row], rows: Sequence[Entry]) -> dict[str, tuple[str, str]]:
    """The decisions that a bundle's labels come to, by the same views that a project uses."""
    numbers = {entry.record: number for number, entry in enumerate(rows)}
    labelled = {label["record"] for label in labels}
    with blank() as db:
        db.execute("DROP TRIGGER chain_labels")
        db.conn.executemany(
            """INSERT INTO records (id, duplicate_of, erased, import_id, source_id, doi, title, abstract, fields)
            VALUES (?, ?, ?, 0, '', '', '', '', '')""",
            (
                (numbers[e.record], numbers.get(e.duplicate_of), e.erased)
                for e in rows
                if e.record in labelled
            ),
        )
        db.conn.executemany(
            "INSERT INTO labels (id, record_id, label, picked, reviewer, overrules, at) VALUES (?, ?, ?, ?, ?, ?, '')",
            (
                (
                    one["id"],
                    numbers[one["record"]],
                    one["label"],
                    one["picked"],
                    one["reviewer"],
                    json.dumps(one["overrules"]) if one["overrules"] else None,
                )
                for one in labels
            ),
        )
        return {rows[number].record: decision for number, decision in _decisions(db).items()}


def costs(db: Database) -> list[Row]:
    """The stored model calls, by the kind of run that made them."""
    return select(
        db,
        """SELECT kind, role, sum(calls) AS calls, sum(read) AS tokens_read, sum(written) AS tokens_written,
            round(sum(seconds), 3) AS seconds
        FROM (SELECT run_id, role, count(*) AS calls, sum(tokens_read) AS read, sum(tokens_written) AS written,
                sum(seconds) AS seconds FROM calls GROUP BY run_id, role)
        JOIN runs ON runs.id = run_id GROUP BY kind, role ORDER BY min(run_id), role DESC""",
    )


def harnesses(db: Database) -> list[Row]:
    """Each harness, with the run that first had it."""
    return select(
        db,
        """SELECT hash, body, run_id FROM harnesses
        LEFT JOIN (SELECT harness, min(run_id) AS run_id FROM candidates GROUP BY harness) ON harness = hash
        ORDER BY run_id, hash""",
        decode=["body"],
    )


def wording(db: Database, ids: Iterable[int] | None = None) -> Iterator[tuple[int, str]]:
    """Each member of these records' groups, or of all: its group's id, then its title and all else about it."""
    chosen = """coalesce(duplicate_of, id) IN (
        SELECT coalesce(duplicate_of, id) FROM records WHERE id IN (SELECT value FROM json_each(:ids)))"""
    rows = db.conn.execute(
        f"""SELECT coalesce(duplicate_of, id), title, abstract, source_id, doi, details, coalesce((
            SELECT group_concat(reason || ', ' || note || ', ' || reviewer, ', ') FROM labels
            WHERE record_id = records.id
        ), '') FROM records WHERE {"true" if ids is None else chosen}""",
        {"ids": json.dumps(list(ids or ()))},
    )
    for group, *parts in rows:
        yield group, "\n".join(parts)


def record_ids(db: Database, wanted: Iterable[str]) -> dict[str, int]:
    """The ids behind those of these keyed hashes that are this project's."""
    alias, names = Aliases(db).record, set(wanted)
    pairs = ((alias(row[0]), row[0]) for row in db.execute("SELECT id FROM records"))
    return {name: one for name, one in pairs if name in names}


def identify(db: Database, wanted: Sequence[str] = ()) -> list[dict[str, Any]]:
    """The records and reviewers that keyed hashes stand for; with none given, all of them."""
    aliases, names = Aliases(db), {name.strip().lower() for name in wanted}
    found = [
        {"hash": name, "number": one, "id": source_id, "name": "(erased)" if erased else title}
        for one, source_id, title, erased in db.execute(
            "SELECT id, source_id, title, erased FROM records ORDER BY id"
        )
        if (name := aliases.record(one)) in names or not names
    ]
    found += [
        {"hash": name, "number": None, "id": "", "name": reviewer}
        for (reviewer,) in db.execute("SELECT DISTINCT reviewer FROM labels WHERE reviewer != '' ORDER BY 1")
        if (name := aliases("person", reviewer)) in names or not names
    ]
    if unknown := sorted(names - {one["hash"] for one in found}):
        raise InputError(
            f"No record or reviewer of this project has the hash {unknown[0]!r}.",
            "Give the whole hash, in the project that made the bundle.",
        )
    return found


def traces(db: Database, table: str) -> Iterator[Row]:
    """Every row of `calls` or `texts`."""
    yield from db.query(f"SELECT * FROM {table} ORDER BY id")
