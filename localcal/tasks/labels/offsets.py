"""The decision layer for labels.

A small student says yes to some questions far more readily than to others, and to some records more than to
others. A logistic regression over all of a variable's options takes out both leanings.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from localcal.tasks.labels.variables import Variable

FEWEST = 4
LEAST_SPREAD = 0.05  # in log-odds; less than this is rounding
SHARPNESS = 2.0

Floats = NDArray[np.float64]


def _scale(odds: Floats) -> tuple[Floats, Floats]:
    return odds.mean(axis=0), np.maximum(odds.std(axis=0), LEAST_SPREAD)


def fit(
    variable: Variable, odds: Sequence[Sequence[float]], truths: Sequence[Sequence[str]]
) -> dict[str, Any] | None:
    """`odds` has a row for each case, and a column for each option."""
    from sklearn.linear_model import LogisticRegression

    if len(truths) < FEWEST or len(set(map(tuple, truths))) < 2:
        return None
    wanted = np.array([[option in truth for option in variable.options] for truth in truths])
    centre, spread = _scale(table := np.array(odds, float))
    standard, size = (table - centre) / spread, len(variable.options)
    features = np.column_stack(
        [standard.ravel(), standard.mean(axis=1).repeat(size), np.tile(np.eye(size), (len(truths), 1))]
    )
    model = LogisticRegression(max_iter=1000).fit(features, wanted.ravel())
    slope, shared, *offsets = model.coef_[0].tolist()
    return {
        "centre": centre.tolist(),
        "spread": spread.tolist(),
        "slope": slope,
        "shared": shared,
        "offsets": (np.array(offsets) + model.intercept_[0]).tolist(),
        "shares": ((wanted.sum(axis=0) + 1) / (len(truths) + size)).tolist(),
    }


def choose(
    variable: Variable, odds: Sequence[float], fitted: Mapping[str, Any] | None, balanced: bool
) -> tuple[list[str], float]:
    """The labels, and the probability of the least likely of them.

    With no layer they are the student's own. With one, a single label is the one with the least expected cost,
    where `balanced` makes every class weigh the same.
    """
    logits, options = np.array(odds, float), variable.options
    if fitted:
        standard = (logits - fitted["centre"]) / fitted["spread"]
        logits = fitted["slope"] * standard + fitted["shared"] * standard.mean() + fitted["offsets"]
    if variable.several:
        picked = [at for at, value in enumerate(logits) if value > 0] or [int(logits.argmax())]
        return [options[at] for at in picked], float(special.expit(logits[picked].min()))
    chances = special.softmax(special.log_expit(logits))
    best = int(logits.argmax())
    if fitted:
        costs = np.array([[variable.cost(truth, given) for given in options] for truth in options])
        best = int(((chances / fitted["shares"] if balanced else chances) @ costs).argmin())
    return [options[best]], float(chances[best])


def unbiased(odds: Sequence[Sequence[float]]) -> Floats:
    """Each case's chance of each option, with every question's leaning and range taken out. It uses no label."""
    centre, spread = _scale(table := np.array(odds, float))
    chances: Floats = special.softmax(SHARPNESS * (table - centre) / spread, axis=1)
    return chances
