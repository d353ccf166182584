"""Random samples, each stored with the whole order in which its pool was drawn."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from sqlite_utils import Database

from localcal.store.connection import now, transaction
from localcal.store.rows import add

Pool = Literal["undecided", "excluded", "all"]

_UNDECIDED = "id NOT IN (SELECT unique_id FROM votes)"
_POOLS = {
    "all": "true",
    "undecided": _UNDECIDED,
    "excluded": f"{_UNDECIDED} AND id IN (SELECT record_id FROM current_predictions WHERE label = 'exclude')",
}


@dataclass(frozen=True)
class Sample:
    """The first `size` records of `frame` are to be read."""

    id: int
    at: str
    uid: str
    pool: Pool
    seed: int
    size: int
    frame: Sequence[int]


def pool(db: Database, name: Pool) -> list[int]:
    return [row[0] for row in db.execute(f"SELECT id FROM members WHERE id = unique_id AND {_POOLS[name]}")]


def listed(db: Database) -> list[Sample]:
    rows = db.execute(
        """SELECT id, at, uid, pool, seed, (SELECT max(size) FROM sample_sizes WHERE sample_id = samples.id), frame
        FROM samples ORDER BY id"""
    )
    return [replace(Sample(*row), frame=json.loads(row[-1])) for row in rows]


def in_order(db: Database, sample: Sample) -> list[int]:
    """The frame's unique records as they now stand.

    Records that were later merged take the place of the lowest-numbered one. The earliest place would give the
    group two chances of being drawn.
    """
    unique = dict(db.execute("SELECT id, unique_id FROM members"))
    lowest = {unique[one]: one for one in sorted(sample.frame, reverse=True) if one in unique}
    return [unique[one] for one in sample.frame if one in unique and lowest[unique[one]] == one]


def save(db: Database, sample: Sample) -> int:
    """Store a sample under a new id, and give that."""
    with transaction(db):
        sample_id = add(
            db,
            "samples",
            at=sample.at,
            uid=sample.uid,
            pool=sample.pool,
            seed=sample.seed,
            frame=sample.frame,
        )
        resize(db, sample_id, sample.size)
    return sample_id


def resize(db: Database, sample_id: int, size: int) -> None:
    add(db, "sample_sizes", at=now(), sample_id=sample_id, size=size)
