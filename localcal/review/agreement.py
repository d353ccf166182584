"""How well reviewers agreed before anyone changed their mind or adjudicated."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import get_args

from sqlite_utils import Database

from localcal.core.records import Label
from localcal.store import labels, reviewers
from localcal.store.exports import snapshot
from localcal.tasks.figures import figures


@dataclass(frozen=True)
class Pair:
    """Two reviewers, on the `n` records that both labelled. `table[a][b]` counts the first's a with the second's b.

    For `agreed` and Cohen's `kappa`, unsure counts as kept. Kappa is None if both kept all, or excluded all.
    """

    first: str
    second: str
    n: int
    agreed: int
    kappa: float | None
    interval: tuple[float, float] | None
    table: dict[str, dict[str, int]]


@dataclass(frozen=True)
class Agreement:
    """`reviewers` has each one's count of records. Of the `screened` records, `twice` had two or more."""

    reviewers: dict[str, int]
    screened: int
    twice: int
    pairs: list[Pair]
    conflicts: int
    settled: int


def pairs(labelled: Mapping[str, Mapping[int, Label]]) -> list[Pair]:
    """Each pair of reviewers who share a record."""
    found = []
    for first, second in combinations(sorted(labelled), 2):
        ours, theirs = labelled[first], labelled[second]
        if both := [(label, theirs[one]) for one, label in ours.items() if one in theirs]:
            # The interval is drawn at random, so it must not depend on whose name comes first.
            lenient, strict = sorted(zip(*both, strict=True), key=lambda side: side.count("exclude"))
            result = figures([label != "exclude" for label in lenient], strict, [None] * len(both), 0)
            cells = Counter(both)
            table = {a: {b: cells[a, b] for b in get_args(Label)} for a in get_args(Label)}
            interval = result.intervals.get("kappa")
            found.append(Pair(first, second, result.n, result.tp + result.tn, result.kappa, interval, table))
    return found


def measure(db: Database) -> Agreement:
    with snapshot(db):
        labelled, conflicts, settled = reviewers.independent(db), labels.conflicts(db), reviewers.settled(db)
    readers = Counter(one for own in labelled.values() for one in own)
    return Agreement(
        {name: len(labelled[name]) for name in sorted(labelled)},
        len(readers),
        sum(count > 1 for count in readers.values()),
        pairs(labelled),
        len(conflicts),
        settled,
    )
