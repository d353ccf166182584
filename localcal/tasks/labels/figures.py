"""Figures for labels. A mark's facts give each variable's true labels and the model's."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from localcal.tasks.estimates import Figure, Marked, share, tallied

Pair = tuple[str, Sequence[str], Sequence[str]]
Counts = Mapping[Any, float]


def pairs(row: Marked) -> Iterator[Pair]:
    return ((name, truth, given) for name, (truth, given) in sorted(row.facts["labels"].items()))


def rate(rows: Sequence[Marked], hit: Callable[[str, Sequence[str], Sequence[str]], float | None]) -> Figure:
    """The mean of `hit` over the judgements for which it is not None."""

    def count(row: Marked) -> tuple[float, int]:
        hits = [value for pair in pairs(row) if (value := hit(*pair)) is not None]
        return sum(hits), len(hits)

    return share(rows, count)


def agreement(rows: Sequence[Marked], only: str | None = None) -> Figure:
    return rate(rows, lambda name, truth, given: truth == given if only in (None, name) else None)


def flagged(rows: Sequence[Marked]) -> Figure:
    return share(rows, lambda row: (row.facts["flagged"], len(row.facts["labels"])))


def _outcomes(row: Marked) -> Counter[tuple[str, str, str]]:
    return Counter(
        (
            name,
            option,
            "hit" if option in truth and option in given else "missed" if option in truth else "added",
        )
        for name, truth, given in pairs(row)
        for option in {*truth, *given}
    )


def _over_classes(counts: Counts, measure: Callable[[float, float, float], float | None]) -> float | None:
    """The mean over each variable's classes, and then over the variables."""
    found: dict[str, list[float]] = {}
    for name, option in sorted({key[:2] for key in counts}):
        value = measure(*(counts.get((name, option, outcome), 0) for outcome in ("hit", "missed", "added")))
        if value is not None:
            found.setdefault(name, []).append(value)
    return fmean(map(fmean, found.values())) if found else None


def macro_f1(rows: Sequence[Marked]) -> Figure:
    def f1(hit: float, missed: float, added: float) -> float | None:
        return 2 * hit / (2 * hit + missed + added) if hit + missed + added else None

    return tallied(rows, _outcomes, lambda counts: _over_classes(counts, f1))


def balanced(rows: Sequence[Marked]) -> Figure:
    """Each true class's mean score, averaged. With equal costs and one label, it is balanced accuracy."""

    def tally(row: Marked) -> Counts:
        found: dict[tuple[str, str, str], float] = {}
        for name, truth, _ in pairs(row):
            for option in truth:
                score = row.facts["scores"][name]
                found |= {(name, option, "hit"): score, (name, option, "missed"): 1 - score}
        return found

    def mean(hit: float, missed: float, added: float) -> float | None:
        return hit / (hit + missed) if hit + missed else None

    return tallied(rows, tally, lambda counts: _over_classes(counts, mean))


def kappa(rows: Sequence[Marked], distance: Callable[[str, str], float]) -> Figure:
    """Cohen's, weighted by `distance`, over all the judgements that the model made."""

    def statistic(counts: Counts) -> float | None:
        observed = sum(count * distance(*pair) for pair, count in counts.items())
        by_chance = sum(
            one * other * distance(truth, given)
            for (truth, _), one in counts.items()
            for (_, given), other in counts.items()
        )
        return 1 - observed * sum(counts.values()) / by_chance if by_chance else None

    judged = [row for row in rows if any(given for _, _, given in pairs(row))]
    return tallied(judged, lambda row: Counter((t[0], g[0]) for _, t, g in pairs(row) if g), statistic)
