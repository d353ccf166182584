"""A figure with its n and 95% interval, from marks that hold no one's words."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

DRAWS = 1000


@dataclass(frozen=True)
class Marked:
    """One test case as it was scored. `record` only says which cases are of one record."""

    record: int | str
    score: float
    facts: Mapping[str, Any]


@dataclass(frozen=True)
class Figure:
    """`value` is None where the figure is undefined, and `interval` where there is too little to give one."""

    value: float | None
    n: int
    interval: tuple[float, float] | None = None


Row = TypeVar("Row", bound=Marked)


def proportion(hits: float, n: int, effective: float | None = None) -> Figure:
    """Clopper and Pearson's interval, as if from `effective` independent trials where that is given."""
    from scipy import special

    if not n:
        return Figure(None, 0)
    share, size = hits / n, effective or n
    right, wrong = share * size, (1 - share) * size
    low = special.betaincinv(right, wrong + 1, 0.025) if right > 0 else 0.0
    high = special.betaincinv(right + 1, wrong, 0.975) if wrong > 0 else 1.0
    return Figure(share, n, (float(low), float(high)))


def share(rows: Sequence[Marked], count: Callable[[Marked], tuple[float, int]]) -> Figure:
    """Hits over trials, where `count` gives a case's. Trials of one record count for less if they agree.

    This is Korn and Graubard's interval. A hit may be a fraction, so it serves for a mean score too.
    """
    totals = [[sum(side) for side in zip(*map(count, own), strict=True)] for own in by_record(rows)]
    totals = [pair for pair in totals if pair[1]]
    hits, n = sum(pair[0] for pair in totals), int(sum(pair[1] for pair in totals))
    if not n:
        return Figure(None, 0)
    mean = min(max(hits / n, 0.0), 1.0)
    variance = sum((own - mean * size) ** 2 for own, size in totals) / n**2
    effective = min(mean * (1 - mean) / variance, n) if variance > 1e-12 else len(totals)
    return proportion(mean * n, n, effective)


def tallied(
    rows: Sequence[Marked],
    tally: Callable[[Marked], Mapping[Any, float]],
    statistic: Callable[[Mapping[Any, float]], float | None],
) -> Figure:
    """A statistic of counts that add up over the cases, with the percentiles of a seeded bootstrap over records."""
    import numpy as np

    tallies = [[tally(row) for row in own] for own in by_record(rows)]
    keys = sorted({key for own in tallies for one in own for key in one})
    counts = np.array([[sum(one.get(key, 0) for one in own) for key in keys] for own in tallies], float)
    return _bootstrap(
        rows, lambda pick: statistic(dict(zip(keys, counts[pick].sum(axis=0).tolist(), strict=True)))
    )


def _bootstrap(rows: Sequence[Marked], statistic: Callable[[Any], float | None]) -> Figure:
    """`statistic` is given the places of the records that were drawn."""
    import numpy as np

    size, random = len(by_record(rows)), np.random.RandomState(0)
    value = statistic(np.arange(size)) if rows else None
    if value is None or not math.isfinite(value):
        return Figure(None, len(rows))
    drawn = np.array([statistic(random.randint(size, size=size)) for _ in range(DRAWS)], float)
    drawn = drawn[np.isfinite(drawn)]
    # A sample with no spread says nothing of how far the figure could move.
    if not len(drawn) or np.ptp(drawn) < 1e-12:
        return Figure(float(value), len(rows))
    low, high = np.quantile(drawn, [0.025, 0.975])
    return Figure(float(value), len(rows), (float(min(low, value)), float(max(high, value))))


def by_record(rows: Sequence[Row]) -> list[list[Row]]:
    groups: dict[int | str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row.record, []).append(row)
    return list(groups.values())
