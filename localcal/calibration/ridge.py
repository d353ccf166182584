"""Kernel ridge regression of include against exclude, and the kernel of a record's words."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, special

from localcal.calibration.signals import Array

Truth = NDArray[np.bool_]

DECISIVE_FROM = 5.0  # a term's G statistic
DECISIVE_VARIANCE = 0.003  # of its effect, for each further DECISIVE_FROM
DECISIVE_TOTAL = 0.06  # over all terms


@dataclass(frozen=True)
class Ridge:
    """`penalties` has one for each record. The intercept is free, and is left out of every score."""

    kernel: Array
    targets: Array
    penalties: Array

    @cached_property
    def _factor(self) -> Any:
        matrix = np.array(self.kernel, float, order="F")
        matrix[np.diag_indices_from(matrix)] += self.penalties
        return linalg.cholesky(matrix, overwrite_a=True, check_finite=False), False

    @cached_property
    def _sums(self) -> Array:
        return np.asarray(linalg.cho_solve(self._factor, np.ones(len(self.targets)), check_finite=False))

    @cached_property
    def _intercept(self) -> float:
        return float(self._sums @ self.targets / self._sums.sum())

    @cached_property
    def duals(self) -> Array:
        return np.asarray(linalg.cho_solve(self._factor, self.targets - self._intercept, check_finite=False))

    @property
    def left_out(self) -> Array:
        """Each record's exact score from a fit without it."""
        # The diagonal of the matrix's inverse, from the inverse of its root, takes a sixth of the time.
        root = linalg.lapack.dtrtri(self._factor[0])[0]
        leverage = np.einsum("ij,ij->i", root, root) - self._sums**2 / self._sums.sum()
        # Each fit's own intercept is taken off. It leans away from the label that was left out, which would make a
        # weak signal look harmful.
        errors = self.duals / leverage
        return np.asarray(self.targets - errors - (self._intercept - errors * self._sums / self._sums.sum()))


def variances(words: Any, truth: Truth) -> Array:
    """How freely each term's weight may move: 1, and more for a term that the labels show to be decisive.

    Many reviews turn on a few phrases, such as the name of a test, which a plain ridge learns slowly.
    """
    includes, total = int(truth.sum()), len(truth)
    result = np.ones(words.shape[1])
    if min(includes, total - includes) < 2:
        return result
    having, relevant = (np.bincount(rows.indices, minlength=len(result)) for rows in (words, words[truth]))
    terms = np.flatnonzero(having > 1)
    having, relevant = having[terms], relevant[terms]
    statistic = 2 * (
        _likelihood(relevant, includes)
        + _likelihood(having - relevant, total - includes)
        - _likelihood(having, total)
    )
    extra = DECISIVE_VARIANCE * (statistic / DECISIVE_FROM - 1).clip(0)
    usual_value = words.sum(axis=0)[terms] / having
    result[terms] += extra / max(extra.sum() / DECISIVE_TOTAL, 1) / usual_value**2
    return result


def _likelihood(hits: NDArray[np.int64], trials: int) -> Array:
    return np.asarray(special.xlogy(hits, hits / trials) + special.xlogy(trials - hits, 1 - hits / trials))
