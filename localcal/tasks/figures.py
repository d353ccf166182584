"""Held-out figures with 95% intervals, worked out from labels and predictions alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, stats

from localcal.tasks import ranking

DRAWS = 4000
Z = 1.959964


@dataclass(frozen=True)
class Figures:
    """`unsure` counts as kept. A figure with no defined value is None. `n_scored` records have a score."""

    n: int
    tp: int
    fp: int
    tn: int
    fn: int
    unsure: int
    n_scored: int
    accuracy: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    mcc: float | None
    kappa: float | None
    include_rate: float | None
    utility: float | None
    auc: float | None
    intervals: dict[str, tuple[float, float]]


def figures(
    truth: Sequence[bool], labels: Sequence[str], scores: Sequence[float | None], false_positive_score: float
) -> Figures:
    relevant, kept = np.array(truth, bool), np.array([label != "exclude" for label in labels], bool)
    tp, fp, tn, fn = (
        int(cell.sum()) for cell in (relevant & kept, ~relevant & kept, ~relevant & ~kept, relevant & ~kept)
    )
    n = len(relevant)
    points = _from_cells(np.array([tp, fp, tn, fn], float), false_positive_score)
    values = {name: float(value) if np.isfinite(value) else None for name, value in points.items()}
    # Proportions get exact intervals. The rest get the percentiles of a Jeffreys posterior over the four cells.
    shares = {
        "accuracy": (tp + tn, n),
        "precision": (tp, tp + fp),
        "recall": (tp, tp + fn),
        "include_rate": (tp + fp, n),
    }
    draws = np.random.RandomState(0).dirichlet(np.array([tp, fp, tn, fn]) + 0.5, DRAWS)
    intervals = {}
    for name, drawn in _from_cells(draws.T, false_positive_score).items():
        if (value := values[name]) is not None:
            low, high = (
                stats.binomtest(*shares[name]).proportion_ci()
                if name in shares
                else np.quantile(drawn, [0.025, 0.975])
            )
            intervals[name] = min(float(low), value), max(float(high), value)
    scored = np.array([score is not None for score in scores], bool)
    includes, excludes = int((relevant & scored).sum()), int((~relevant & scored).sum())
    values["auc"] = None
    if includes and excludes:
        values["auc"] = area = ranking.auc(relevant[scored], np.array(scores, float)[scored])
        intervals["auc"] = _auc_interval(area, includes, excludes)
    unsure = sum(label == "unsure" for label in labels)
    return Figures(n, tp, fp, tn, fn, unsure, int(scored.sum()), **values, intervals=intervals)


def auc_gain(
    truth: Sequence[bool], before: Sequence[float | None], after: Sequence[float | None]
) -> tuple[float, float, float] | None:
    """The paired change in AUC, and its interval, on the records that have both scores."""
    old, new = np.array(before, float), np.array(after, float)
    both = ~np.isnan(old + new)
    relevant = np.array(truth, bool)[both]
    if (fewest := min(relevant.sum(), (~relevant).sum())) < 2:
        return None
    change, error = ranking.gain(
        relevant, *(ranking.placements(relevant, scores[both]) for scores in (old, new))
    )
    reach = float(stats.t.ppf(0.975, fewest - 1)) * error
    return change, max(change - reach, -1.0), min(change + reach, 1.0)


def _from_cells(cells: Any, false_positive_score: float) -> dict[str, Any]:
    tp, fp, tn, fn = cells
    n, determinant = tp + fp + tn + fn, tp * tn - fp * fn
    with np.errstate(invalid="ignore", divide="ignore"):
        return {
            "accuracy": (tp + tn) / n,
            "precision": tp / (tp + fp),
            "recall": tp / (tp + fn),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "mcc": determinant / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
            "kappa": 2 * determinant / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)),
            "include_rate": (tp + fp) / n,
            "utility": (tp + tn + false_positive_score * fp) / n,
        }


def _auc_interval(area: float, includes: int, excludes: int) -> tuple[float, float]:
    """Newcombe's score interval, which stays wide when a few includes happen to be ranked perfectly."""

    def outside(value: float) -> float:
        spread = 1 + ((includes + excludes) / 2 - 1) * ((1 - value) / (2 - value) + value / (1 + value))
        return (area - value) ** 2 - Z**2 * value * (1 - value) * spread / (includes * excludes)

    inside = min(max(area, 1e-9), 1 - 1e-9)
    low = optimize.brentq(outside, 0, inside) if area > 0 else 0.0
    high = optimize.brentq(outside, inside, 1) if area < 1 else 1.0
    return float(low), float(high)
