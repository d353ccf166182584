"""Where `exclude` ends and `include` begins, under each policy."""

from collections.abc import Sequence
from itertools import count

import numpy as np
from scipy import stats

from localcal.tasks.contract import Policy


def _rank(policy: Policy, includes: int) -> int:
    """The rank, from the lowest, of the labelled include whose score is a safe threshold; 0 if none is.

    A new include is as likely to fall in any gap between the labelled ones, so the chance that it falls below
    the k-th is k / (n + 1). With `confidence`, the share that does so must be within the target that often.
    """
    if not policy.confidence:
        return int((1 - policy.recall) * (includes + 1) + 1e-9)
    ranks = np.arange(1, includes + 1)
    return int((stats.binom.sf(ranks - 1, includes, 1 - policy.recall) >= policy.confidence).sum())


def includes_needed(policy: Policy) -> int:
    return next(includes for includes in count(1) if _rank(policy, includes))


def for_recall(policy: Policy, include_scores: Sequence[float]) -> float | None:
    """The highest safe threshold, from the out-of-fold scores of a random sample of includes."""
    rank = _rank(policy, len(include_scores))
    return sorted(include_scores)[rank - 1] if rank else None


def for_utility(policy: Policy) -> tuple[float, float]:
    """Including scores 1 or the false-positive score; excluding scores 0 or 1."""
    turn = (1 - policy.false_positive_score) / (2 - policy.false_positive_score)
    return turn, turn


def for_costs(policy: Policy) -> tuple[float, float]:
    """The probabilities below which `exclude`, and from which `include`, costs least on average."""
    costs = policy.costs

    def crossing(if_excluded: float, if_included: float) -> float:
        """Where a label that costs this much more on an exclude, and saves this much on an include, breaks even."""
        if if_excluded <= 0 <= if_included:
            return 0.0
        return if_excluded / (if_excluded + if_included) if if_included > 0 else 1.0

    direct = crossing(costs.wrong_include, costs.missed_include)
    low = crossing(costs.unsure_exclude, costs.missed_include - costs.unsure_include)
    high = crossing(costs.wrong_include - costs.unsure_exclude, costs.unsure_include)
    return (low, high) if low < high else (direct, direct)
