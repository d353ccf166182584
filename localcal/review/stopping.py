"""The stopping test of Callaghan and Müller-Hansen (2020).

Each run of the latest ranked decisions is a window. It is treated as a random sample of the records that were
undecided when it began, which is conservative while the ranking is no worse than chance.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sqlite_utils import Database

from localcal.core.records import Label
from localcal.review.stopping_urn import CONFIDENCE, chance, draws_to_pass, too_many
from localcal.store import reviewers
from localcal.store.exports import snapshot

# A labelled record: its label, the import that brought it, and the last import that the ranking covered when
# it served the record, or 0 if the ranking did not serve it.
Reading = tuple[Label, int, int]


@dataclass(frozen=True)
class Stop:
    """`p` tests "recall is below the target". `more` excludes in a row would make the test pass.

    `ranked` decisions form the sequence. `found` counts all includes, however they were picked.
    """

    p: float
    passes: bool
    more: int
    ranked: int
    found: int
    unread: int
    recall: float
    confidence: float

    @property
    def verdict(self) -> str:
        target = f"{self.recall * 100:g}% recall"
        if not self.unread:
            return "Every record has been read." if self.passes else "The project has no records."
        if self.passes:
            return f"The stopping test passes: {target} with {self.confidence:.0%} confidence (p = {self.p:.2g})."
        return f"Not yet {target} (p = {self.p:.2g}): it takes {self.more:,} more excludes in a row."


def _test(
    hits: NDArray[np.bool_], draws: NDArray[np.bool_], unread: int, missed: int, level: float, ahead: bool
) -> tuple[float, int]:
    """p and the excludes to go. A record labelled in another way stays in the urns of earlier windows."""
    if missed > unread:
        return 0.0, 0
    # A window only gains by reaching back over a ranked exclude, so none need start just after one.
    starts = np.flatnonzero(np.append(True, hits | ~draws) & np.append(draws, True))
    k, n = (np.append(np.cumsum(marks[::-1])[::-1], 0)[starts] for marks in (hits & draws, draws))
    rest = unread + len(draws) - starts - n
    p = float(chance(k, n, rest, missed).min())
    if p < level or not ahead:
        return p, 0
    return p, draws_to_pass(k, n, rest, missed, level, unread - missed + 1)


def of_sequence(
    sequence: ArrayLike,
    unread: int,
    found_before: int = 0,
    *,
    recall: float = 0.95,
    confidence: float = CONFIDENCE,
    ahead: bool = True,
) -> Stop:
    """The test on decisions in ranked order, true for an include. Without `ahead`, `more` is left at 0."""
    hits = np.asarray(sequence, bool)
    found, level = int(hits.sum()) + found_before, 1 - confidence
    p, more = _test(hits, np.ones_like(hits), unread, too_many(found, recall), level, ahead)
    return Stop(p, p < level, more, len(hits), found, unread, recall, confidence)


def of_rows(
    readings: Sequence[Reading],
    records: Mapping[int, int],
    *,
    recall: float = 0.95,
    confidence: float = CONFIDENCE,
) -> Stop:
    """The test on a review. `readings` are in the order first labelled; `records` counts each import's.

    An unsure record counts against its windows and is not counted as found, which is the worse case both ways.
    """
    labels, brought, horizons = zip(*readings, strict=True) if readings else ((), (), ())
    hits = np.array([label != "exclude" for label in labels], bool)
    imports, horizon = np.array(brought, int), np.array(horizons, int)
    left = Counter(records) - Counter(brought)
    found, level = labels.count("include"), 1 - confidence
    results = []
    # Draws say nothing of records imported after them. So the test is tried on the records as they stood at each
    # time, with every later one that is still unread taken to be a missed include.
    for last in {max(records, default=0), *horizons} - {0}:
        unread = sum(count for one, count in left.items() if one <= last)
        missed = too_many(found, recall) - (left.total() - unread)
        if missed > 0:
            among, needed = imports <= last, max((one for one in records if one <= last), default=last)
            results.append(_test(hits[among], horizon[among] >= needed, unread, missed, level, True))
    p, more = (min(column) for column in zip(*results or [(1.0, 0)], strict=True))
    return Stop(p, p < level, int(more), int((horizon > 0).sum()), found, left.total(), recall, confidence)


def current(db: Database, recall: float, reviewer: str = "") -> Stop:
    """The test on everyone's decisions, or on those that one blind reviewer sees."""
    with snapshot(db):
        seen, order = reviewers.seen(db, reviewer), reviewers.first_readings(db, reviewer)
        records = reviewers.records_by_import(db)
    readings = [(seen[one], brought, horizon) for one, brought, horizon in order if one in seen]
    return of_rows(readings, records, recall=recall)
