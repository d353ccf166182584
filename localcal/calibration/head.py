"""The decision layer's head: the model of `learning`, fitted on labelled readings and turned into log-odds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from localcal.calibration import learning, signals
from localcal.calibration.learning import Linear, Mix, Signals
from localcal.calibration.ridge import Truth
from localcal.calibration.signals import Array, Scale, Vocabulary
from localcal.core.records import Record
from localcal.tasks.harness import Output

FOLDS = 10


@dataclass(frozen=True)
class Features:
    """Turns readings into signals. There is no embedding among them, since an artefact depends on one model only."""

    criteria: str
    vocabulary: Vocabulary
    answers: Scale
    state: Scale | None

    def __call__(
        self, records: Sequence[Record], outputs: Sequence[Output], *, own: bool = False
    ) -> dict[str, Any]:
        return self.text(records, own=own) | signals.of_student(outputs, self.answers, self.state)

    def text(self, records: Sequence[Record], *, own: bool = False) -> dict[str, Any]:
        words = self.vocabulary([signals.wording(record) for record in records], own=own)
        return {"words": words, "criteria_words": signals.likeness(words, self._criteria)}

    @cached_property
    def _criteria(self) -> Any:
        return self.vocabulary([self.criteria])


@dataclass(frozen=True)
class Head:
    """Log-odds of include: `intercept`, plus each signal times its coefficients."""

    features: Features
    coefficients: Mapping[str, Array]
    intercept: float

    def __call__(self, records: Sequence[Record], outputs: Sequence[Output]) -> Array:
        return Linear(self.coefficients, self.intercept)(self.features(records, outputs))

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
    mix: Mix
    likeness: Array  # of each labelled record to the criteria
    text: Linear  # gives the `words` score of a new record


def fit(criteria: str, records: Sequence[Record], outputs: Sequence[Output]) -> Fit:
    """Needs at least two records of each class."""
    truth = np.array([record.label == "include" for record in records])
    vocabulary = Vocabulary.fit([signals.wording(record) for record in records], criteria)
    features = Features(criteria, vocabulary, *signals.scales(outputs))
    found = features(records, outputs, own=True)
    held_out = np.zeros(len(truth))
    folds = StratifiedKFold(min(FOLDS, truth.sum(), (~truth).sum()), shuffle=True, random_state=0)
    for inner, outer in folds.split(truth, truth):
        held_out[outer] = _mix(learning.rows(found, inner), truth[inner])[0].linear(
            learning.rows(found, outer)
        )
    mix, text = _mix(found, truth)
    slope, intercept = _platt(held_out, truth)
    head = Head(features, mix.linear.times(slope), slope * mix.linear.offset + intercept)
    return Fit(head, slope * held_out + intercept, mix, found["criteria_words"][:, 0], text)


def _mix(found: Signals, truth: Truth) -> tuple[Mix, Linear]:
    spread = max(float(found["criteria_words"].std()), 0.01)
    text = learning.Text({**found, "criteria_words": found["criteria_words"] / spread}, truth)
    weights = text.linear.coefficients
    unscaled = Linear({**weights, "criteria_words": weights["criteria_words"] / spread})
    return learning.mix(unscaled, text.left_out, found, truth), unscaled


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
