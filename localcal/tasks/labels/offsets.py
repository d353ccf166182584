"""The decision layer for labels.

A small student says yes to some questions far more readily than to others, and to some records more than to
others. A logistic regression over all of a variable's options takes out both leanings. Where the back end gives
the student's hidden state, the regression also weighs how like each option's examples a record is.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from localcal.tasks.labels.variables import Variable

FEWEST = 4
LEAST_SPREAD = 0.05  # in log-odds; less than this is rounding
SHARPNESS = 2.0

Floats = NDArray[np.float64]


def _scale(odds: Floats) -> tuple[Floats, Floats]:
    return odds.mean(axis=0), np.maximum(odds.std(axis=0), LEAST_SPREAD)


def _directions(states: Sequence[bytes], origin: ArrayLike | None = None) -> tuple[Floats, Floats]:
    """Unit vectors from the origin, which is the states' mean unless given, and that origin."""
    table = np.array([np.frombuffer(state, "<f4") for state in states], float)
    centre = table.mean(axis=0) if origin is None else np.asarray(origin, float)
    return (table - centre) / np.maximum(np.linalg.norm(table - centre, axis=1, keepdims=True), 1e-12), centre


def _regression(columns: Sequence[Floats], wanted: Floats) -> tuple[list[float], list[float]]:
    """A weight for each column, which all options share, and an offset for each option."""
    from sklearn.linear_model import LogisticRegression

    cases, size = wanted.shape
    features = np.column_stack([*(column.ravel() for column in columns), np.tile(np.eye(size), (cases, 1))])
    model = LogisticRegression(max_iter=1000).fit(features, wanted.ravel())
    weights = model.coef_[0]
    return weights[: len(columns)].tolist(), (weights[len(columns) :] + model.intercept_[0]).tolist()


def fit(
    variable: Variable,
    odds: Sequence[Sequence[float]],
    truths: Sequence[Sequence[str]],
    states: Sequence[bytes | None] = (),
) -> dict[str, Any] | None:
    """`odds` has a row for each case, and a column for each option."""
    if len(truths) < FEWEST or len(set(map(tuple, truths))) < 2:
        return None
    wanted = np.array([[option in truth for option in variable.options] for truth in truths], float)
    centre, spread = _scale(table := np.array(odds, float))
    standard, sizes = (table - centre) / spread, wanted.sum(axis=0)
    columns = [standard, np.broadcast_to(standard.mean(axis=1, keepdims=True), standard.shape)]
    (slope, shared), offsets = _regression(columns, wanted)
    likeness = {}
    if states and all(states):
        directions, origin = _directions([state for state in states if state])
        totals = directions.T @ wanted
        # Each case is left out of its own options' examples.
        alike = (directions @ totals - wanted) / np.maximum(sizes - wanted, 1)
        unit = max(float(alike.std()), 1e-6)
        weights, others = _regression([*columns, alike / unit], wanted)
        if weights[2] > 0:
            (slope, shared, weight), offsets = weights, others
            examples = weight / unit * totals / np.maximum(sizes, 1)
            likeness = {"origin": origin.tolist(), "examples": examples.T.tolist()}
    return {
        "centre": centre.tolist(),
        "spread": spread.tolist(),
        "slope": slope,
        "shared": shared,
        "offsets": offsets,
        "shares": ((sizes + 1) / (len(truths) + len(sizes))).tolist(),
        **likeness,
    }


def choose(
    variable: Variable,
    odds: Sequence[float],
    fitted: Mapping[str, Any] | None,
    balanced: bool,
    state: bytes | None = None,
) -> tuple[list[str], float]:
    """The labels, and the probability of the least likely of them.

    With no layer they are the student's own. With one, a single label is the one with the least expected cost,
    where `balanced` makes every class weigh the same.
    """
    logits, options = np.array(odds, float), variable.options
    if fitted:
        standard = (logits - fitted["centre"]) / fitted["spread"]
        logits = fitted["slope"] * standard + fitted["shared"] * standard.mean() + fitted["offsets"]
        if state and "examples" in fitted:
            logits += np.array(fitted["examples"]) @ _directions([state], fitted["origin"])[0][0]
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
