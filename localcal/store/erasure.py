"""Erasing records, with all that was made from their words.

Rows of the history stay, with their text columns blank. Pages, prompts, replies and features are deleted.
"""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlite_utils import Database

from localcal.core.errors import InputError, StoreError
from localcal.core.hashing import canonical
from localcal.store import documents, groups
from localcal.store.connection import WAIT_SECONDS, explained, now, transaction
from localcal.store.erasure_reach import IN, QUERIES, Reach, column, trace
from localcal.store.rows import Row, select
from localcal.store.shareable import TABLES, Aliases

ERASED = "[erased]"
READER_SECONDS = 5


@dataclass(frozen=True)
class Erased:
    """`records` are the numbers that went, duplicates included. `lookalikes` resemble them, and stay.

    `recalibrate` says that the calibration in use was made from one of them, and went too.
    """

    records: list[int]
    lookalikes: list[int]
    calls: int
    harnesses: int
    payloads: int
    recalibrate: bool


def by_name(db: Database, name: str, doi: str) -> list[int]:
    """The unique records that have a member with this source's id, or this DOI."""
    rows = db.execute(
        """SELECT DISTINCT coalesce(duplicate_of, id) FROM records WHERE NOT erased
        AND ((source_id = ? AND source_id != '') OR (doi = ? COLLATE NOCASE AND doi != '')) ORDER BY 1""",
        [name, doi],
    )
    return [row[0] for row in rows]


def members(db: Database, numbers: Sequence[int]) -> set[int]:
    """These records and their duplicates."""
    unique_ids = [groups.unique_id(db, max(number, 0)) for number in numbers]
    if None in unique_ids:
        number = numbers[unique_ids.index(None)]
        raise InputError(f"There is no record {number}, or it is already erased.", "Nothing was changed.")
    return column(db, f"SELECT id FROM members WHERE unique_id {IN}", unique_ids)


def erase(db: Database, numbers: Sequence[int]) -> Erased:
    with transaction(db):
        ids = members(db, numbers)
        reach = trace(db, ids)
        alike = column(
            db,
            f"SELECT first_id FROM lookalikes WHERE second_id {IN} UNION "
            f"SELECT second_id FROM lookalikes WHERE first_id {IN}",
            ids,
            ids,
        )
        _blank_records(db, ids)
        _blank_attachments(db, ids, reach)
        _drop_calls(db, reach)
        spoiled = _spoil_artefacts(db, reach)
        db.conn.executemany("INSERT INTO erasures VALUES (?, ?, 0)", [(one, now()) for one in ids])
        recalibrate = bool(column(db, f"SELECT id FROM current_artefact WHERE id {IN}", spoiled))
    purge(db)
    counts = len(reach.calls), len(reach.harnesses), len(reach.ledger)
    return Erased(sorted(ids), sorted(alike - ids), *counts, recalibrate)


def _write(db: Database, sql: str, *sets: Collection[Any]) -> None:
    column(db, sql, *sets)


def _blank_records(db: Database, ids: set[int]) -> None:
    _write(
        db,
        f"""UPDATE records SET erased = 1, fingerprint = x'', source_id = '', doi = '', title = '',
        abstract = '', details = '{{}}', fields = '{{}}' WHERE id {IN}""",
        ids,
    )
    _write(db, f"UPDATE labels SET reason = '', note = '' WHERE record_id {IN}", ids)


def _blank_rows(db: Database, name: str, blanks: str, where: str, *sets: Collection[Any]) -> None:
    """Blank a chained table's words. Each row keeps its digest, and loses the salt behind it."""
    aliases, values = Aliases(db), [json.dumps(list(one)) for one in sets]
    rows = db.conn.execute(f"SELECT id, {', '.join(TABLES[name].worded)} FROM {name} WHERE {where}", values)
    db.conn.executemany(
        "UPDATE digests SET kept = ?, salt = x'' WHERE name = ? AND row_id = ?",
        [(aliases.words(name, one, texts), name, one) for one, *texts in rows.fetchall()],
    )
    db.conn.execute(f"UPDATE {name} SET {blanks} WHERE {where}", values)


def _blank_attachments(db: Database, ids: set[int], reach: Reach) -> None:
    own = f"record_id {IN}"
    _write(db, f"DELETE FROM embeddings WHERE {own}", reach.records | reach.partners)
    _write(db, f"DELETE FROM pages WHERE document_id IN (SELECT id FROM documents WHERE {own})", ids)
    # A full text that became a record of its own has an import to itself, named after it.
    _write(
        db,
        f"""UPDATE imports SET file_name = '', sha256 = '' WHERE format = '{documents.FORMAT}'
        AND id IN (SELECT import_id FROM records WHERE id {IN})""",
        ids,
    )
    _blank_rows(db, "documents", "file_name = '', sha256 = ''", own, ids)
    _blank_rows(db, "cases", "inputs = '{}'", own, ids)
    _blank_rows(db, "reference_values", "inputs = '{}', value = ''", own, ids)
    _write(db, f"UPDATE metrics SET source = '' WHERE hash {IN}", reach.metrics)


def _drop_calls(db: Database, reach: Reach) -> None:
    """A call that the ledger points to keeps its row, with no text, and no key to be found by."""
    keys = column(db, f"SELECT key FROM calls WHERE id {IN}", reach.calls)
    _write(db, f"UPDATE calls SET key = '', output = '{{}}', logprobs = '{{}}' WHERE id {IN}", reach.calls)
    _write(
        db, f"DELETE FROM calls WHERE id {IN} AND id NOT IN (SELECT call_id FROM ledger_replies)", reach.calls
    )
    _write(db, f"DELETE FROM states WHERE key {IN} AND key NOT IN (SELECT key FROM calls)", keys)
    _write(db, f"DELETE FROM text_records WHERE text_id {IN}", reach.texts)
    _write(db, f"UPDATE texts SET text = '', hash = 'erased ' || id WHERE id {IN}", reach.texts)
    _write(db, f"UPDATE ledger SET payload = '' WHERE id {IN}", reach.ledger)
    _write(db, f"UPDATE ledger SET key = '' WHERE id {IN} OR key {IN}", reach.ledger, keys)


def _spoil_artefacts(db: Database, reach: Reach) -> set[int]:
    """Gives the artefacts that can no longer be used."""
    for row in select(
        db, f"SELECT * FROM harnesses WHERE hash {IN}", canonical([*reach.harnesses]), decode=["body"]
    ):
        parts = {
            name: ERASED if text in reach.wordings else text for name, text in row["body"]["parts"].items()
        }
        body = {"parts": parts, "demos": [], "erased": True}
        db.conn.execute("UPDATE harnesses SET body = ? WHERE hash = ?", [json.dumps(body), row["hash"]])
    worded = column(db, f"SELECT id FROM artefacts WHERE harness {IN}", reach.harnesses)
    trained = column(
        db,
        f"""SELECT artefact_id FROM fitted JOIN artefacts ON id = artefact_id
        WHERE run_id IN (SELECT run_id FROM exposures WHERE record_id {IN})""",
        reach.records,
    )
    _write(db, f"DELETE FROM fitted WHERE artefact_id {IN}", trained | worded)
    # Only the paper's style has the model write its checks, where it may echo its harness.
    _write(
        db,
        f"""UPDATE predictions SET checks = '' WHERE record_id {IN} OR artefact_id IN (
            SELECT id FROM artefacts WHERE id {IN}
            AND contract IN (SELECT hash FROM contracts WHERE json_extract(body, '$.style') = 'paper')
        )""",
        reach.records,
        worded,
    )
    # Any value may echo its harness, and a query holds the terms that were fitted. With no length, none is current.
    _blank_rows(
        db,
        "outputs",
        "inputs = '{}', found = '{}', characters = -1",
        f"""record_id {IN} OR artefact_id {IN}
        OR artefact_id IN (SELECT id FROM artefacts WHERE id {IN} AND contract IN ({QUERIES}))""",
        reach.records,
        worded,
        trained,
    )
    return trained | worded


def purge(db: Database) -> None:
    """Finish any erasure: rebuild the file without its unused space, and empty the write-ahead log."""
    with explained():
        pending = column(db, "SELECT record_id FROM erasures WHERE NOT purged")
    if not pending:
        return
    db.execute(f"PRAGMA busy_timeout = {READER_SECONDS * 1000}")
    try:
        with explained():
            # The first checkpoint finds out whether the log can be emptied, before the file is copied into it.
            for step in ("PRAGMA wal_checkpoint(TRUNCATE)", "VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"):
                if any(busy for busy, *_ in db.conn.execute(step)):
                    raise StoreError("Another program is using the project.", "Close it.")
    except StoreError as error:
        raise StoreError(
            f"An erasure is unfinished: its text is still in the project's files. {error.cause}",
            f"{error.remedy} The next localcal command will finish it.",
        ) from None
    finally:
        db.execute(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000}")
    with transaction(db):
        _write(db, f"UPDATE erasures SET purged = 1 WHERE record_id {IN}", pending)


def notes(db: Database) -> list[Row]:
    return select(db, "SELECT record_id, at FROM erasures ORDER BY at, record_id")
