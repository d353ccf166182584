"""Random samples, and the exact bound that each puts on the review's recall."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args
from uuid import uuid4

from sqlite_utils import Database

from localcal.core.errors import InputError
from localcal.core.hashing import digest
from localcal.core.records import Label, Picked
from localcal.review.stopping_urn import CONFIDENCE, draws_to_pass, most_missed, too_many
from localcal.store import reviewers, samples
from localcal.store.connection import now, transaction
from localcal.store.exports import snapshot
from localcal.store.samples import Pool, Sample

LARGEST_SEED = 2**63 - 1
_EMPTY = {
    "all": ("The project has no records.", "Run `localcal import`."),
    "undecided": ("No record is undecided.", "To draw from decided records too, give `--from all`."),
    "excluded": (
        "The model has excluded no undecided record.",
        "Run `localcal calibrate`, then `localcal run`.",
    ),
}


@dataclass(frozen=True)
class Bound:
    """What the first `read` records of a sample show. `kept` of them were not excluded.

    `found` counts the review's includes. `uncovered` records joined the pool after the draw and are unread, so
    each counts as missed. `more` further records, all excluded, would be `enough`; None if no number would.
    """

    sample: int
    pool: Pool
    seed: int
    population: int
    size: int
    read: int
    kept: int
    found: int
    uncovered: int
    missed_at_most: int
    recall_at_least: float
    enough: bool
    more: int | None
    recall: float
    confidence: float

    @property
    def verdict(self) -> str:
        shown = int(self.recall_at_least * 1000) / 10  # rounded down, as a lower bound must be
        bound = f"recall is at least {shown:g}%, with {self.confidence:.0%} confidence"
        if self.read == self.population and not self.uncovered:
            return "Every record of the pool has been read."
        if self.enough:
            proviso = ", provided that people read all that the model kept" * (self.pool == "excluded")
            return f"Enough evidence: {bound}{proviso}."
        step = (
            f"Records that joined the pool after the draw: {self.uncovered}. Read them, or draw a new sample."
            if self.more is None
            else f"It takes {self.more} more from the sample, if none is an include."
        )
        return f"Not enough evidence for {self.recall * 100:g}% recall: so far, {bound}. {step}"


@dataclass(frozen=True)
class Queue:
    """A sample's records that a reviewer has yet to screen, in drawn order. Decide them as `picked`."""

    sample: int
    picked: Picked
    records: list[int]


def of_rows(
    sample: Sample, labels: Sequence[Label | None], found: int, uncovered: int, recall: float
) -> Bound:
    """`labels` are those of the whole frame in drawn order, with None for an unread record.

    Only the start that has no gap counts: a record read out of turn may have been chosen for its looks.
    """
    size, level = min(sample.size, len(labels)), 1 - CONFIDENCE
    read = next((at for at in range(size) if labels[at] is None), size)
    kept, rest = sum(label != "exclude" for label in labels[:read]), len(labels) - read
    missed = min(most_missed(kept, read, rest, level), labels.count(None)) + uncovered
    margin = too_many(found, recall)
    more: int | None = None
    if missed < margin:
        more = 0
    elif uncovered < margin:
        more = draws_to_pass(kept, read, rest, margin - uncovered, level, rest - margin + uncovered + 1)
    return Bound(
        sample=sample.id,
        pool=sample.pool,
        seed=sample.seed,
        population=len(labels),
        size=size,
        read=read,
        kept=kept,
        found=found,
        uncovered=uncovered,
        missed_at_most=missed,
        recall_at_least=found / (found + missed) if missed else 1.0,
        enough=more == 0,
        more=more,
        recall=recall,
        confidence=CONFIDENCE,
    )


def _bound(db: Database, sample: Sample, recall: float, reviewer: str = "") -> Bound:
    with snapshot(db):
        order, seen = samples.in_order(db, sample), reviewers.seen(db, reviewer)
        outside = set(samples.pool(db, sample.pool)).difference(order, seen)
    found = sum(label == "include" for label in seen.values())
    return of_rows(sample, [seen.get(one) for one in order], found, len(outside), recall)


def _numbered(db: Database, number: int | None) -> Sample:
    found = [one for one in samples.listed(db) if number in (None, one.id)]
    if not found:
        raise InputError(
            "No sample has been drawn." if number is None else f"There is no sample {number}.",
            "Run `localcal sample draw`." if number is None else "`localcal sample` lists them.",
        )
    return found[-1]


def bound(db: Database, recall: float, number: int | None = None, reviewer: str = "") -> Bound:
    """For one sample, by default the latest."""
    return _bound(db, _numbered(db, number), recall, reviewer)


def bounds(db: Database, recall: float) -> list[Bound]:
    return [_bound(db, sample, recall) for sample in samples.listed(db)]


def _size(asked: int | None, so_far: Bound) -> int:
    if asked is not None and asked < 1:
        raise InputError(f"{asked} is not a number of records.", "Give 1 or more.")
    if asked is None and not so_far.found:
        raise InputError(
            "No include has been found, so no size can be worked out.", "Give a number of records."
        )
    wanted = so_far.size + asked if asked else max(so_far.read + (so_far.more or 0), so_far.size, 1)
    return min(wanted, so_far.population)


def draw(
    db: Database, pool: Pool = "undecided", size: int | None = None, *, seed: int, recall: float
) -> Bound:
    """Store a new sample. Its usual size is the least that can show the recall target."""
    if pool not in get_args(Pool):
        raise InputError(f"A sample cannot come from {pool!r}.", f"Choose from {', '.join(get_args(Pool))}.")
    if not 0 <= seed <= LARGEST_SEED:
        raise InputError(f"{seed} cannot be a seed.", f"Give a number from 0 to {LARGEST_SEED}.")
    with transaction(db):
        # A hash gives one order on every platform. The count keeps a later sample from repeating an earlier.
        salt = [seed, len(samples.listed(db))]
        frame = sorted(samples.pool(db, pool), key=lambda one: digest("sample", [*salt, one]))
        if not frame:
            raise InputError(*_EMPTY[pool])
        size = _size(size, _bound(db, Sample(0, "", "", pool, seed, 0, frame), recall))
        return bound(db, recall, samples.save(db, Sample(0, now(), uuid4().hex, pool, seed, size, frame)))


def extend(db: Database, more: int | None = None, *, recall: float, number: int | None = None) -> Bound:
    """Add the next records of the drawn order: `more`, or as many as it takes to show the recall target."""
    with transaction(db):
        before = bound(db, recall, number)
        if (size := _size(more, before)) > before.size:
            samples.resize(db, before.sample, size)
        return bound(db, recall, before.sample)


def _represents(db: Database, sample: Sample, order: Sequence[int], reviewer: str) -> bool:
    """Whether the records to be served are a random sample of the review, and not of what a score left over."""
    if sample.pool != "undecided":
        return sample.pool == "all"
    audited = any(one.pool == "excluded" and one.id < sample.id for one in samples.listed(db))
    before = reviewers.picked_as(db, "ranked").difference(order)
    return not (audited or before or reviewers.picked_as(db, "ranked", reviewer))


def queue(db: Database, reviewer: str = "", number: int | None = None) -> Queue:
    """A sample of all records serves those decided in another way again, so that each has a random label."""
    with snapshot(db):
        sample = _numbered(db, number)
        order = samples.in_order(db, sample)
        done = (
            reviewers.picked_as(db, "random", reviewer)
            if sample.pool == "all"
            else reviewers.seen(db, reviewer)
        )
        picked: Picked = "random" if _represents(db, sample, order, reviewer) else "known"
    return Queue(sample.id, picked, [one for one in order[: sample.size] if one not in done])
