"""The decision layer's model: one ridge regression per signal, mixed by how well each does out of fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.extmath import safe_sparse_dot

from localcal.calibration import signals
from localcal.calibration.signals import Array, Scale, Vocabulary
from localcal.core.records import Record
from localcal.tasks.harness import Output

Truth = NDArray[np.bool_]

FOLDS = 10
RIDGE = {"answers": 10.0, "state": 1.0, "words": 1.0}  # on features of about unit length

# The gap between the classes, in standard deviations, that each signal is expected to show, and the number
# of includes that this expectation is worth. It decides the mix when includes are very few, and then fades.
EXPECTED_GAP = {"questions": 1.0, "criteria_words": 1.0, "answers": 0.8, "state": 1.5, "words": 1.2}
EXPECTATION_WEIGHT = 3.0
SHRINKAGE = 30.0  # records' worth of belief that the signals' errors are unrelated


@dataclass(frozen=True)
class Features:
    """Turns readings into signals: a score each for the two fixed ones, and a matrix for the learned ones."""

    criteria: str
    vocabulary: Vocabulary
    answers: Scale
    state: Scale | None

    def __call__(
        self, records: Sequence[Record], outputs: Sequence[Output], *, own: bool = False
    ) -> dict[str, Any]:
        words = self.vocabulary([signals.wording(record) for record in records], own=own)
        found = {
            "questions": np.array([output.margin for output in outputs]),
            "criteria_words": self.likeness(words),
            "answers": self.answers(signals.answers(outputs)) / np.sqrt(len(self.answers.mean)),
            "words": words,
        }
        if self.state and (states := signals.states(outputs)) is not None:
            found["state"] = signals.unit(self.state(states))
        return found

    def likeness(self, words: Any) -> Array:
        cosines: Array = np.sqrt((words @ self.vocabulary([self.criteria]).T).toarray().ravel())
        return cosines


@dataclass(frozen=True)
class Head:
    """Log-odds of include: `intercept`, plus each signal times its coefficients."""

    features: Features
    coefficients: Mapping[str, Array]
    intercept: float

    def __call__(self, records: Sequence[Record], outputs: Sequence[Output]) -> Array:
        found = self.features(records, outputs)
        terms = [_columns(found[name]) @ weights for name, weights in self.coefficients.items()]
        return np.asarray(self.intercept + np.sum(terms, axis=0))

    @property
    def body(self) -> dict[str, Any]:
        features = self.features
        return {
            "criteria": features.criteria,
            "frequencies": dict(features.vocabulary.frequencies),
            "documents": features.vocabulary.documents,
            "answers": vars(features.answers),
            "state": vars(features.state) if features.state else None,
            "coefficients": {name: values.tolist() for name, values in self.coefficients.items()},
            "intercept": self.intercept,
        }

    @classmethod
    def from_body(cls, body: Mapping[str, Any]) -> "Head":
        vocabulary = Vocabulary(body["frequencies"], body["documents"])
        features = Features(
            body["criteria"], vocabulary, Scale(**body["answers"]), body["state"] and Scale(**body["state"])
        )
        return cls(
            features,
            {name: np.array(values) for name, values in body["coefficients"].items()},
            body["intercept"],
        )


@dataclass(frozen=True)
class Fit:
    """`held_out` is each labelled record's log-odds from a head, mix included, that never saw its label."""

    head: Head
    held_out: Array
    weights: dict[str, float]
    signals: dict[str, Array]  # each signal's own leave-one-out scores
    word_weights: Array  # gives the `words` signal of a new record


@dataclass(frozen=True)
class _Mix:
    """A head in terms of its training records, so that a fold costs no more than a small matrix."""

    duals: dict[str, Array]
    weights: dict[str, float]
    offset: float
    scores: dict[str, Array]


def fit(criteria: str, records: Sequence[Record], outputs: Sequence[Output]) -> Fit:
    """Needs at least two records of each class."""
    truth = np.array([record.label == "include" for record in records])
    states = signals.states(outputs)
    vocabulary = Vocabulary.fit([signals.wording(record) for record in records], criteria)
    features = Features(
        criteria,
        vocabulary,
        Scale.fit(signals.answers(outputs)),
        None if states is None else Scale.fit(states),
    )
    found = features(records, outputs, own=True)
    fixed = {name: values for name, values in found.items() if name not in RIDGE}
    kernels = {
        name: safe_sparse_dot(found[name], found[name].T, dense_output=True)
        for name in RIDGE
        if name in found
    }

    held_out = np.zeros(len(truth))
    folds = StratifiedKFold(min(FOLDS, truth.sum(), (~truth).sum()), shuffle=True, random_state=0)
    for inner, outer in folds.split(truth, truth):
        mix = _mix(
            {n: v[inner] for n, v in fixed.items()},
            {n: k[np.ix_(inner, inner)] for n, k in kernels.items()},
            truth[inner],
        )
        scores = {n: v[outer] for n, v in fixed.items()} | {
            n: k[np.ix_(outer, inner)] @ mix.duals[n] for n, k in kernels.items()
        }
        held_out[outer] = mix.offset + sum(weight * scores[name] for name, weight in mix.weights.items())

    mix = _mix(fixed, kernels, truth)
    slope, intercept = _platt(held_out, truth)
    coefficients = {
        name: slope * weight * (found[name].T @ mix.duals[name] if name in kernels else np.ones(1))
        for name, weight in mix.weights.items()
    }
    shares = {name: weight * float(mix.scores[name].std()) for name, weight in mix.weights.items()}
    weights = {name: share / (sum(shares.values()) or 1) for name, share in shares.items()}
    head = Head(features, coefficients, slope * mix.offset + intercept)
    return Fit(head, slope * held_out + intercept, weights, mix.scores, found["words"].T @ mix.duals["words"])


def _columns(values: Any) -> Any:
    return values[:, None] if values.ndim == 1 else values


def _mix(fixed: Mapping[str, Array], kernels: Mapping[str, Array], truth: Truth) -> _Mix:
    """Fit each ridge, then weigh all signals by a linear discriminant with no negative weight."""
    scores, duals = dict(fixed), {}
    for name, kernel in kernels.items():
        duals[name], scores[name] = _ridge(kernel, truth, RIDGE[name])
    table = np.column_stack(list(scores.values()))
    includes, excludes = int(truth.sum()), int((~truth).sum())
    centre = table[~truth].mean(axis=0)
    residuals = table - np.where(truth[:, None], table[truth].mean(axis=0), centre)
    spread = np.maximum(residuals.std(axis=0), 1e-3 * table.std(axis=0) + 1e-9)
    # A learned signal that has seen one include cannot be judged by leaving that include out.
    fewest = np.array([min(includes, excludes) - (name in kernels) for name in scores])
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
    return _Mix(duals, dict(zip(scores, weights.tolist(), strict=True)), -float(centre @ weights), scores)


def _ridge(kernel: Array, truth: Truth, penalty: float) -> tuple[Array, Array]:
    """Dual coefficients, and exact leave-one-out scores. The intercept is free, and left out of both."""
    inverse = linalg.inv(kernel + penalty * np.eye(len(truth)))
    sums = inverse.sum(axis=0)
    projected = inverse - np.outer(sums, sums) / sums.sum()
    duals = projected @ truth
    # Leaving a record out pulls the mean label away from its own, which would make a weak signal look harmful.
    pull = (truth - truth.mean()) / (len(truth) - 1)
    return duals, truth - duals / np.diag(projected) + pull - float(sums @ truth / sums.sum())


def _platt(scores: Array, truth: Truth) -> tuple[float, float]:
    """Platt scaling, with his softened targets. The slope stays positive, so the order never turns round."""
    targets = np.where(truth, 1 - 1 / (truth.sum() + 2), 1 / ((~truth).sum() + 2))
    model = LogisticRegression(C=10).fit(
        np.tile(scores, 2)[:, None],
        np.repeat([1, 0], len(scores)),
        sample_weight=np.concatenate([targets, 1 - targets]),
    )
    if (slope := float(model.coef_[0, 0])) >= 0.05:
        return slope, float(model.intercept_[0])
    return 0.05, float(np.log(targets.mean() / (1 - targets.mean())) - 0.05 * scores.mean())
