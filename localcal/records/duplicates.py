"""A person's word on which records are one."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlite_utils import Database

from localcal.core.errors import InputError
from localcal.store import groups
from localcal.store.connection import transaction
from localcal.store.groups import Brief


@dataclass(frozen=True)
class Pair:
    first: Brief
    second: Brief
    why: str


def _pairs(db: Database, rows: list[tuple[int, int, str]]) -> list[Pair]:
    return [Pair(groups.brief(db, first), groups.brief(db, second), why) for first, second, why in rows]


def doubtful(db: Database) -> list[Pair]:
    """The pairs that were left apart for a person to judge."""
    return _pairs(db, groups.lookalikes(db))


def merged(db: Database) -> list[Pair]:
    """Each duplicate, second, with the record that stands for it."""
    return _pairs(db, groups.merges(db))


def unique_id(db: Database, record_id: int) -> int:
    found = groups.unique_id(db, record_id)
    if found is None:
        raise InputError(f"There is no record {record_id}.", "Use the numbers that localcal lists.")
    return found


def accept(db: Database, pairs: Sequence[tuple[int, int]] | None = None) -> int:
    """Merge these pairs, or all the doubtful ones, and return how many records became duplicates."""
    count = 0
    with transaction(db):
        for pair in [row[:2] for row in groups.lookalikes(db)] if pairs is None else pairs:
            first, second = sorted(unique_id(db, one) for one in pair)
            if first != second:
                groups.join(db, first, second)
                count += 1
    return count


def reject(db: Database, pairs: Sequence[tuple[int, int]] | None = None) -> int:
    """Keep these pairs, or all the doubtful ones, apart, and return how many that was."""
    with transaction(db):
        pairs = [row[:2] for row in groups.lookalikes(db)] if pairs is None else pairs
        for pair in pairs:
            first, second = sorted(unique_id(db, one) for one in pair)
            if first == second:
                raise InputError(
                    f"Records {pair[0]} and {pair[1]} are merged.",
                    f"Run: localcal duplicates undo {max(pair)}",
                )
            groups.note(db, first, second, "rejected", groups.BY_HAND)
    return len(pairs)


def undo(db: Database, record_ids: Sequence[int]) -> int:
    """Make each of these duplicates a record of its own again, with its own fields and labels."""
    with transaction(db):
        for record_id in record_ids:
            first = unique_id(db, record_id)
            if first == record_id:
                raise InputError(
                    f"Record {record_id} is not a duplicate.",
                    "Give the second number of a pair from: localcal duplicates list --merged",
                )
            groups.part(db, first, record_id)
    return len(record_ids)
