"""AUC and its uncertainty, from each record's placement among the other class."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def placements(truth: ArrayLike, scores: ArrayLike) -> NDArray[np.float64]:
    """For each record, the share of the other class that it is on the right side of. Ties count half."""
    relevant, values = np.asarray(truth, bool), np.asarray(scores, float)
    result = np.full(len(values), 0.5)
    for side, sign in ((relevant, 1), (~relevant, -1)):
        own, others = sign * values[side], np.sort(sign * values[~side])
        if len(others):
            result[side] = (
                (np.searchsorted(others, own) + np.searchsorted(others, own, "right")) / 2 / len(others)
            )
    return result


def auc(truth: ArrayLike, scores: ArrayLike) -> float:
    return float(placements(truth, scores).mean())


def gain(truth: ArrayLike, before: ArrayLike, after: ArrayLike) -> tuple[float, float]:
    """The change in AUC between two sets of placements on the same records, and its standard error (DeLong)."""
    relevant, change = np.asarray(truth, bool), np.asarray(after) - np.asarray(before)
    sides = change[relevant], change[~relevant]
    if min(map(len, sides)) < 2:
        return float(change.mean()), float("inf")
    return float(change.mean()), float(np.sqrt(sum(side.var(ddof=1) / len(side) for side in sides)))
