"""What a report or a bundle reads, beyond the chained tables."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from sqlite_utils import Database

from localcal.core.errors import InputError
from localcal.store.migrations import migrate
from localcal.store.rows import Row, select
from localcal.store.shareable import Aliases


class Entry(NamedTuple):
    """One imported row as it stands, under its keyed hash. `label` is people's decision, or `conflict`.

    `place` counts the earlier rows of its group of duplicates. Format 1 has neither that nor `import_id`.
    """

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
    import_id: int = 0
    place: int = 0


def source_names(db: Database) -> list[str]:
    """An entry's `source` counts from 1 in this list."""
    return [row[0] for row in db.execute("SELECT source FROM imports GROUP BY source ORDER BY min(id)")]


def decisions(db: Database) -> dict[int, tuple[str, str]]:
    sql = "SELECT record_id, label, picked FROM decisions UNION ALL SELECT record_id, 'conflict', '' FROM conflicts"
    return {row[0]: row[1:] for row in db.execute(sql)}


def entries(db: Database) -> list[Entry]:
    alias, decided = Aliases(db).record, decisions(db)
    numbers = {name: number for number, name in enumerate(source_names(db), 1)}
    sources = {one: numbers[name] for one, name in db.execute("SELECT id, source FROM imports")}
    predicted = {
        row[0]: row[1:] for row in db.execute("SELECT record_id, id, label, score FROM current_predictions")
    }
    found, sizes = [], Counter[int]()
    for one, first, import_id, counted, erased in db.execute(
        "SELECT id, duplicate_of, import_id, counted, erased FROM records ORDER BY id"
    ):
        label, picked = decided.get(one, ("", ""))
        prediction_id, prediction, score = predicted.get(one, (None, "", None))
        origin = alias(one), alias(first) if first else "", sources[import_id], counted, erased
        found.append(
            Entry(*origin, label, picked, prediction_id, prediction, score, import_id, sizes[first or one])
        )
        sizes[first or one] += 1
    return sorted(found)


def blank() -> Database:
    """An empty project in memory, with no foreign keys enforced."""
    db = Database(memory=True, execute_plugins=False)
    db.execute("PRAGMA temp_store=MEMORY")
    migrate(db)
    return db


@contextmanager
def rebuilt(
    tables: Mapping[str, Sequence[Row]], rows: Sequence[Entry]
) -> Iterator[tuple[Database, list[str]]]:
    """A project with no text, from a bundle's rows, and the keyed hash of each of its record ids.

    The views and tests that serve a real project can then be run on it.
    """
    rows = sorted(rows, key=lambda entry: entry.place)
    ids = {entry.record: number for number, entry in enumerate(rows)}
    words = dict.fromkeys(("source_id", "doi", "title", "abstract", "fields"), "''")
    with closing(blank()) as db:

        def fill(name: str, columns: str, values: Iterable[Sequence[Any]], **fixed: str) -> None:
            names, marks = [*columns.split(), *fixed], [*"?" * len(columns.split()), *fixed.values()]
            db.conn.executemany(
                f"INSERT INTO {name} ({', '.join(names)}) VALUES ({', '.join(marks)})", values
            )

        def copy(name: str, columns: str, **fixed: str) -> None:
            fill(
                name, columns, ([cell(row, one) for one in columns.split()] for row in tables[name]), **fixed
            )

        def cell(row: Row, column: str) -> Any:
            if column == "record_id":
                return ids[row["record"]]
            value = [ids[name] for name in row[column]] if column == "frame" else row[column]
            return json.dumps(value) if isinstance(value, list) else value

        for trigger in db.triggers:
            db.execute(f"DROP TRIGGER {trigger.name}")
        db.execute("DROP VIEW current_predictions")
        db.execute("CREATE TABLE current_predictions (record_id INTEGER, label TEXT)")
        try:
            listed = ((at, ids.get(e.duplicate_of), e.erased, e.import_id) for at, e in enumerate(rows))
            fill("records", "id duplicate_of erased import_id", listed, **words)
            predicted = ((at, entry.prediction) for at, entry in enumerate(rows) if entry.prediction)
            fill("current_predictions", "record_id label", predicted)
            copy("labels", "id at record_id label picked reviewer import_id overrules")
            copy("label_origins", "label_id horizon settles merge_id", uid="''")
            copy("withdrawals", "label_id at")
            copy("samples", "id at pool seed frame", uid="hex(randomblob(16))")
            copy("sample_sizes", "id at sample_id size")
            yield db, [entry.record for entry in rows]
        except sqlite3.Error as error:
            raise ValueError(error) from None


def confirmed(db: Database) -> set[tuple[int, str]]:
    """The cases with a value that a person gave here, and not in a file."""
    sql = """SELECT unique_id, inputs FROM reference_values v CROSS JOIN members m ON m.id = v.record_id
        WHERE import_id IS NULL"""
    return set(db.execute(sql))


def embedded(db: Database) -> list[Row]:
    """How many records have a vector from each embedding model, which is known by the hash of its weights."""
    return select(db, "SELECT model AS weights, count(*) AS records FROM embeddings GROUP BY 1 ORDER BY 1")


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
    """Each member of these records' groups, or of all: its group's id, then its title and all else about it.

    What is attached to a member comes in further texts, with no title.
    """
    chosen = """coalesce(duplicate_of, id) IN (
        SELECT coalesce(duplicate_of, id) FROM records WHERE id IN (SELECT value FROM json_each(:ids)))"""
    where, values = "true" if ids is None else chosen, {"ids": json.dumps(list(ids or ()))}
    rows = db.conn.execute(
        f"""SELECT coalesce(duplicate_of, id), title, abstract, source_id, doi, details, coalesce((
            SELECT group_concat(reason || ', ' || note || ', ' || reviewer, ', ') FROM labels
            WHERE record_id = records.id
        ), '') FROM records WHERE {where}""",
        values,
    )
    for group, *parts in rows:
        yield group, "\n".join(parts)
    yield from db.conn.execute(
        f"""SELECT coalesce(duplicate_of, id), char(10) || text FROM (
            SELECT * FROM attachments UNION ALL SELECT DISTINCT record_id, ', ' || reviewer FROM reference_values
        ) CROSS JOIN records ON id = record_id WHERE {where}""",
        values,
    )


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
    people = (
        "SELECT reviewer FROM labels UNION SELECT reviewer FROM reference_values EXCEPT SELECT '' ORDER BY 1"
    )
    found += [
        {"hash": name, "number": None, "id": "", "name": reviewer}
        for (reviewer,) in db.execute(people)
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
