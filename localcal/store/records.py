"""Unique records, with people's decisions."""

import json
from collections.abc import Iterable, Sequence

from sqlite_utils import Database

from localcal.core.records import Record
from localcal.store.rows import in_groups

_SELECT = """
SELECT r.id, r.source_id, r.title, r.abstract, r.public, d.label, d.picked, coalesce(d.reason, '')
FROM unique_records r LEFT JOIN {} d ON d.record_id = r.id WHERE {} ORDER BY r.id
"""
# `decisions`, for the chosen records alone. SQLite would work out the whole view first.
_THEIR_DECISIONS = """(
    SELECT unique_id AS record_id, label, picked,
           min(iif(picked = 'random' AND id IN (SELECT label_id FROM label_origins), 0, id)),
           group_concat(DISTINCT nullif(reason, '')) AS reason
    FROM votes WHERE id IN (SELECT id FROM labels WHERE {}) GROUP BY unique_id HAVING count(DISTINCT label) = 1
)"""


def _records(db: Database, decisions: str, where: str, *values: str) -> list[Record]:
    rows = db.execute(_SELECT.format(decisions, where), values)
    return [Record(row[0], row[1], row[2], row[3], bool(row[4]), *row[5:]) for row in rows]


def load(db: Database, ids: Iterable[int] | None = None) -> list[Record]:
    """The unique records, or those of them with these ids, in id order."""
    if ids is None:
        return _records(db, "decisions", "1")
    chosen = [int(one) for one in ids]
    decisions = _THEIR_DECISIONS.format(in_groups("record_id", chosen))
    return _records(db, decisions, "r.id IN (SELECT value FROM json_each(?))", json.dumps(chosen))


def in_order(db: Database, ids: Sequence[int]) -> list[Record]:
    found = {record.id: record for record in load(db, ids)}
    return [found[one] for one in ids if one in found]


def labelled(db: Database) -> list[Record]:
    """The unique records that people have included or excluded."""
    return _records(db, "decisions", "d.label IN ('include', 'exclude')")


def counts(db: Database) -> dict[str, int]:
    """`imported` is `records` plus `duplicates`. `doubtful` counts pairs."""
    imported, duplicates = db.execute(
        "SELECT count(*), count(duplicate_of) FROM records WHERE counted AND NOT erased"
    ).fetchone()
    decided = dict(
        db.execute(
            """SELECT label, count(*) FROM (
                SELECT iif(min(label) = max(label), label, 'conflict') AS label FROM votes GROUP BY unique_id
            ) GROUP BY label"""
        ).fetchall()
    )
    without_abstract, doubtful = db.execute(
        """SELECT count(*), (SELECT count(*) FROM lookalikes) FROM records INDEXED BY records_without_abstract
        WHERE abstract = '' AND duplicate_of IS NULL AND abstract_from IS NULL AND NOT erased"""
    ).fetchone()
    return {
        "imported": imported,
        "duplicates": duplicates,
        "records": imported - duplicates,
        "included": decided.get("include", 0),
        "excluded": decided.get("exclude", 0),
        "unsure": decided.get("unsure", 0),
        "conflicts": decided.get("conflict", 0),
        "without_abstract": without_abstract,
        "doubtful": doubtful,
    }
