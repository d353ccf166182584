"""Drawing without replacement: the arithmetic behind the stopping test and the samples' bounds.

SciPy's hypergeometric distribution gives the same numbers, but too slowly for a thousand windows at each key press.
"""

import math
from bisect import bisect_left
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln

CONFIDENCE = 0.95


def too_many(found: int, recall: float) -> int:
    """The fewest missed includes that put recall below the target."""
    return math.floor(found / Fraction(str(recall))) + 1 - found


def _log_choose(n: Any, k: Any) -> Any:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def chance(hits: ArrayLike, drawn: ArrayLike, rest: ArrayLike, missed: int) -> NDArray[np.float64]:
    """The probability of at most `hits` in `drawn` draws, from an urn with `hits + missed` includes.

    `rest` records of the urn were not drawn. `missed` is at least 1.
    """
    k, n, r = np.broadcast_arrays(*(np.atleast_1d(np.asarray(one, float)) for one in (hits, drawn, rest)))
    result = np.where(r < missed, 0.0, 1.0)
    open_ = (r >= missed) & (k < n)
    if not open_.any():
        return result
    k, n, r = k[open_], n[open_], r[open_]
    # The four cells of the table: includes and excludes, drawn and not. The tail that leads away from the
    # mean is summed, since its terms fall fast. For the upper tail the columns swap, one step further on.
    lower = k * (n + r) <= (k + missed) * n
    a, b = np.where(lower, k, n - k - 1), np.where(lower, n - k, k + 1)
    c, d = np.where(lower, missed, r - missed + 1), np.where(lower, r - missed, missed - 1)
    term = np.exp(_log_choose(a + c, a) + _log_choose(b + d, b) - _log_choose(n + r, n))
    total, live, steps = term.copy(), np.arange(len(k)), np.arange(16.0)[:, None]
    while len(live):
        terms = term * np.cumprod((a - steps) * (d - steps) / ((b + steps + 1) * (c + steps + 1)), axis=0)
        total[live] += terms.sum(axis=0)
        going = terms[-1] > np.where(lower[live], total[live], 1) * 1e-13
        live, term = live[going], terms[-1][going]
        a, b, c, d = a[going] - 16, b[going] + 16, c[going] + 16, d[going] - 16
    result[open_] = np.clip(np.where(lower, total, 1 - total), 0, 1)
    return result


def draws_to_pass(
    hits: ArrayLike, drawn: ArrayLike, rest: ArrayLike, missed: int, level: float, most: int
) -> int:
    """The fewest further draws without a hit that take some window's `chance` below `level`, up to `most`."""
    k, n, r = (np.atleast_1d(one) for one in (hits, drawn, rest))
    while most > 0 and len(k):
        chances = chance(k, n + most - 1, r - most + 1, missed)
        if chances.min() >= level:
            break
        best, low, most = chances.argmin(), 0, most - 1
        while low < most:
            tried = np.unique(np.linspace(low, most, 64).astype(int))
            passes = chance(k[best], n[best] + tried, r[best] - tried, missed) < level
            at = int(passes.argmax())
            low, most = int(tried[at - 1]) + 1 if at else low, int(tried[at])
        k, n, r = (one[chances < level] for one in (k, n, r))
    return most


def most_missed(hits: int, drawn: int, rest: int, level: float) -> int:
    """The exact upper bound on the includes among the `rest`, after one random sample."""
    return bisect_left(
        range(1, rest + 1), True, key=lambda missed: chance(hits, drawn, rest, missed)[0] < level
    )
