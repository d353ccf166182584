"""The decision layer: the chance that a supported value is right, from the signs around its passage."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

from localcal.core.cases import Value
from localcal.tasks.extraction.schema import Column

DOUBTFUL = "values like it were mostly wrong in calibration"
FEWEST = 5  # right values, and wrong ones
BIAS = "bias"


def _signs(column: Column, value: Value) -> dict[str, float]:
    """A value that may stand anywhere has other signs than one that must stand beside its outcome."""
    kind = f"{'number' if column.field.numeric else 'text'}{' anywhere' * column.anywhere}"
    return {kind: 1.0, f"field: {column.label}": 1.0} | {
        f"{kind}: {name}": sign for name, sign in value.logprobs.items()
    }


def fit(examples: Iterable[tuple[Column, Value, bool]]) -> dict[str, float] | None:
    """Logistic weights from values that would be exported, each with whether it is right."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression

    usable = [(_signs(column, value), right) for column, value, right in examples if open_to_doubt(value)]
    truths = [right for _, right in usable]
    if min(truths.count(True), truths.count(False)) < FEWEST:
        return None
    names = DictVectorizer(sparse=False)
    model = LogisticRegression().fit(names.fit_transform([signs for signs, _ in usable]), truths)
    weights = zip([*names.feature_names_, BIAS], [*model.coef_[0], *model.intercept_], strict=True)
    return {name: round(float(weight), 4) for name, weight in weights}


def open_to_doubt(value: Value) -> bool:
    return bool(value.logprobs) and not value.flag


def weigh(weights: Mapping[str, float], column: Column, value: Value) -> Value:
    """A value is only ever held back here. None is changed, and no flag is lifted."""
    signs = _signs(column, value)
    if not open_to_doubt(value) or next(iter(signs)) not in weights:
        return value
    odds = weights[BIAS] + sum(weights.get(name, 0.0) * sign for name, sign in signs.items())
    return replace(value, probability=1 / (1 + math.exp(-odds)), flag=DOUBTFUL if odds < 0 else "")
