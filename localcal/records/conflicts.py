"""Records whose labels disagree. They have no decision until a person settles them."""

from dataclasses import dataclass
from typing import get_args

from sqlite_utils import Database

from localcal.core.errors import InputError
from localcal.core.records import Label
from localcal.records.duplicates import unique_id
from localcal.store import groups, labels
from localcal.store.connection import transaction
from localcal.store.groups import Brief
from localcal.store.labels import Standing


@dataclass(frozen=True)
class Conflict:
    record: Brief
    votes: tuple[Standing, ...]


def listed(db: Database) -> list[Conflict]:
    return [Conflict(groups.brief(db, one), tuple(labels.standing(db, one))) for one in labels.conflicts(db)]


def settle(db: Database, record_id: int, label: Label, *, reviewer: str = "", reason: str = "") -> None:
    """Decide a record, over every label that it has. Those stay in the history."""
    if label not in get_args(Label):
        raise InputError(f"{label!r} is not a label.", f"Choose from {', '.join(get_args(Label))}.")
    with transaction(db):
        record_id = unique_id(db, record_id)
        votes = labels.standing(db, record_id)
        picked = votes[0].picked if votes else "known"
        reason = reason or next((vote.reason for vote in reversed(votes) if vote.label == label), "")
        labels.decide(db, record_id, label, picked=picked, reviewer=reviewer, reason=reason, settles=True)


def settle_by_latest(db: Database, *, reviewer: str = "") -> int:
    """Settle every conflict for its most recent label, and return how many there were."""
    with transaction(db):
        found = labels.conflicts(db)
        for record_id in found:
            settle(db, record_id, labels.standing(db, record_id)[-1].label, reviewer=reviewer)
    return len(found)
