"""The one model behind both the decision layer and the ranking.

A ridge regression learns from the text, and starts from likeness to the criteria. Where the student has read, its
signals are mixed with that score by how well each does on records left out.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, optimize, sparse

from localcal.calibration.ridge import Ridge, Truth, variances
from localcal.calibration.signals import Array

# By name, a matrix with one row for each record. Rows have about unit length, and single columns unit spread.
Signals = Mapping[str, Any]

TEXT = "words"
TEXT_PENALTY = 2.0
EMBEDDING_VARIANCE = 0.1  # against 1 for the words
START = {"criteria_words": 0.009, "criteria_embedding": 0.028}  # the weights before any label
PENALTIES = {"answers": 10.0, "state": 1.0}

# The gap between the classes, in standard deviations, that each signal is expected to show, and the number
# of includes that this expectation is worth. It decides the mix when includes are very few, and then fades.
EXPECTED_GAP = {"questions": 1.0, "answers": 0.8, "state": 1.5, TEXT: 1.5}
EXPECTATION_WEIGHT = 3.0
SHRINKAGE = 30.0  # records' worth of belief that the signals' errors are unrelated


@dataclass(frozen=True)
class Linear:
    """A score: `offset`, plus each signal times its coefficients."""

    coefficients: Mapping[str, Array]
    offset: float = 0.0

    def __call__(self, signals: Signals) -> Array:
        terms = (
            signals[name] @ values.astype(signals[name].dtype, copy=False)
            for name, values in self.coefficients.items()
        )
        return np.asarray(self.offset + sum(terms))

    def times(self, factor: float) -> dict[str, Array]:
        return {name: factor * values for name, values in self.coefficients.items()}


@dataclass(frozen=True)
class Mix:
    """`scores` are each part's on the labelled records, left out in turn. `shares` add up to 1."""

    linear: Linear
    scores: dict[str, Array]
    shares: dict[str, float]
    left_out: Array


def rows(signals: Signals, chosen: Any) -> dict[str, Any]:
    return {name: values[chosen] for name, values in signals.items()}


def start(signals: Signals) -> Linear:
    """The score from the criteria alone."""
    return Linear({name: np.array([weight]) for name, weight in START.items() if name in signals})


class Text:
    """The fit to the text. The two classes weigh the same, however rare the includes."""

    def __init__(self, signals: Signals, truth: Truth) -> None:
        words, prior = signals[TEXT], start(signals)
        used, columns = np.unique(words.indices, return_inverse=True)
        narrow = sparse.csr_array((words.data, columns, words.indptr), (len(truth), len(used)))
        freed = narrow @ sparse.diags_array(variances(narrow, truth))
        kernel = (freed @ narrow.T).toarray()
        if (embedding := signals.get("embedding")) is not None:
            kernel += EMBEDDING_VARIANCE * embedding @ embedding.T
        share = (truth.sum() + 1) / ((~truth).sum() + 1)
        self._prior = prior(signals)
        self._ridge = Ridge(kernel, truth - self._prior, TEXT_PENALTY * np.where(truth, share, 1))
        learned = {TEXT: np.zeros(words.shape[1])}
        learned[TEXT][used] = freed.T @ self._ridge.duals
        if embedding is not None:
            learned["embedding"] = EMBEDDING_VARIANCE * embedding.T @ self._ridge.duals
        self.linear = Linear({**prior.coefficients, **learned})

    @property
    def left_out(self) -> Array:
        return self._ridge.left_out + self._prior


def mix(text: Linear, text_scores: Array, student: Signals, truth: Truth) -> Mix:
    """Needs both classes. `text_scores` must come from fits that did not see each record's own label."""
    parts = {TEXT: text, "questions": Linear({"questions": np.ones(1)})}
    scores = {TEXT: text_scores, "questions": student["questions"][:, 0]}
    for name, penalty in PENALTIES.items():
        if (values := student.get(name)) is not None:
            ridge = Ridge(values @ values.T, truth.astype(float), np.full(len(truth), penalty))
            parts[name], scores[name] = Linear({name: values.T @ ridge.duals}), ridge.left_out
    weights, offset = _weigh(scores, truth)
    coefficients = {
        signal: values for name, part in parts.items() for signal, values in part.times(weights[name]).items()
    }
    sizes = {name: weight * float(scores[name].std()) for name, weight in weights.items()}
    shares = {name: size / (sum(sizes.values()) or 1) for name, size in sizes.items()}
    left_out = offset + sum(weight * scores[name] for name, weight in weights.items())
    return Mix(Linear(coefficients, offset), scores, shares, np.asarray(left_out))


def _weigh(scores: Mapping[str, Array], truth: Truth) -> tuple[dict[str, float], float]:
    """A linear discriminant with no negative weight, and the offset that puts the mean exclude at 0."""
    table = np.column_stack(list(scores.values()))
    includes, excludes = int(truth.sum()), int((~truth).sum())
    centre = table[~truth].mean(axis=0)
    residuals = table - np.where(truth[:, None], table[truth].mean(axis=0), centre)
    spread = np.maximum(residuals.std(axis=0), 1e-3 * table.std(axis=0) + 1e-9)
    # A learned signal that has seen one include cannot be judged by leaving that include out.
    fewest = np.array([min(includes, excludes) - (name != "questions") for name in scores])
    evidence = fewest * max(includes, excludes) / len(truth)
    expected = np.array([EXPECTED_GAP[name] for name in scores])
    seen = (table[truth].mean(axis=0) - centre) / spread
    gap = (evidence * seen + EXPECTATION_WEIGHT * expected) / (evidence + EXPECTATION_WEIGHT)
    standard = residuals / spread
    correlation = (standard.T @ standard + SHRINKAGE * np.eye(len(scores))) / (len(truth) + SHRINKAGE)
    # The noisier the gaps, the less may be read into small differences between related signals.
    root = linalg.cholesky(
        correlation + np.eye(len(scores)) * EXPECTATION_WEIGHT / (evidence.max() + EXPECTATION_WEIGHT)
    )
    weights = optimize.nnls(root, linalg.solve_triangular(root, gap, trans="T"))[0]
    weights = np.where(table.std(axis=0) > 1e-9, weights / spread, 0.0)
    weights /= float((residuals @ weights).std()) or 1.0
    return dict(zip(scores, weights.tolist(), strict=True)), -float(centre @ weights)
