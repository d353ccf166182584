"""The modes of `review`, and the records that each of them serves."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from sqlite_utils import Database

from localcal.core.records import Label, Picked
from localcal.review import doubts, sampling
from localcal.store import labels, reviewers

Mode = Literal["ranked", "sample", "conflicts", "unsure", "doubts"]


class Pile(NamedTuple):
    """`picked` is stored with a record's first decision. A later one keeps what the first had."""

    records: list[int]
    picked: Picked = "known"


def waiting(db: Database, mode: Mode, reviewer: str, seen: Mapping[int, Label]) -> Pile:
    """In the order to be served. The ranked mode's records come from the ranking instead."""
    if mode == "ranked":
        return Pile([], "ranked")
    if mode == "sample":
        queue = sampling.queue(db, reviewer)
        return Pile(queue.records, queue.picked)
    if mode == "conflicts":
        return Pile(labels.conflicts(db))
    if mode == "doubts":
        return Pile([one for one in doubts.queue(db, reviewer) if seen.get(one) == "exclude"])
    unsure = (one for one, label in sorted(seen.items()) if label == "unsure")
    return Pile([one for one in unsure if _left_unsure(db, one, reviewer)])


def _left_unsure(db: Database, record_id: int, reviewer: str) -> bool:
    """A conflict reads as unsure too, but has a queue of its own."""
    votes = [vote for vote in labels.standing(db, record_id) if reviewer in ("", vote.reviewer)]
    return {vote.label for vote in votes} == {"unsure"}


def ranked_labels(db: Database, reviewer: str, seen: Mapping[int, Label]) -> list[Label]:
    """The present labels of the records that the ranking served, in that order."""
    return [seen[one] for one, _, ranked in reviewers.first_readings(db, reviewer) if ranked and one in seen]
