"""The order in which to read a review's records, from whatever is known of them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from localcal.calibration import learning, signals
from localcal.calibration.ridge import Truth
from localcal.calibration.signals import Array
from localcal.core.records import Label
from localcal.review import corpus
from localcal.tasks.contract import Contract
from localcal.tasks.harness import Output

Order = NDArray[np.int64]
Places = NDArray[np.intp]

MOST_LABELS = 800  # of each class in one fit; beyond that, an evenly spaced share
FEWEST_EXCLUDES = 20  # until there are so many, records that are unlike the criteria stand in for them
UNTAUGHT_WEIGHT = 0.5  # of the student's answers against the text, until labels can judge them
LEAST_AGREEMENT = 0.1  # between the text and the mix, so that unread records keep their order


def aim(contract: Contract) -> str:
    """What a relevant record is like. The exclusion criteria describe the others, so they are left out."""
    return ". ".join(filter(None, [contract.topic, *contract.include]))


def lessons(seen: Mapping[int, Label]) -> dict[int, bool]:
    """Decisions as `Ranker.order` takes them. An unsure one teaches nothing."""
    return {one: label == "include" for one, label in seen.items() if label != "unsure"}


class Ranker:
    """`ids` ascend, and `texts` are theirs. The `seed` breaks ties, so that a file's own order counts for nothing."""

    def __init__(self, ids: Sequence[int], texts: Iterable[str], contract: Contract, seed: int = 0) -> None:
        self.ids: Order = np.array(ids, np.int64)
        self.readings: Mapping[int, Output] = {}  # replace it to change it
        self._shuffled = np.random.default_rng(seed).permutation(len(ids))
        words = corpus.words(chain(texts, [aim(contract)]))
        likeness = signals.likeness(words, words[[-1]])[:-1]
        words.resize((len(ids), words.shape[1]))
        self._text: dict[str, Any] = {"words": words, "criteria_words": _standard(likeness)}
        self._student: tuple[object, Places, dict[str, Array]] = None, np.empty(0, np.intp), {}

    def embed(self, ids: ArrayLike, vectors: NDArray[Any], target: NDArray[Any]) -> None:
        """Take all the embeddings that there are, and that of the `aim`. A record without one counts as average."""
        places, vectors = self._places(ids), vectors.astype(np.float32)
        centred, likeness = np.zeros((len(self.ids), len(target)), np.float32), np.zeros((len(self.ids), 1))
        likeness[places, 0] = _standard(vectors @ target)
        vectors -= vectors.mean(axis=0)
        centred[places] = signals.unit(vectors)
        self._text = {**self._text, "embedding": centred, "criteria_embedding": likeness}

    def order(self, labels: Mapping[int, bool]) -> Order:
        """The ids that are not in `labels`, the likeliest first. True is an include."""
        known = np.isin(np.fromiter(labels, np.int64, len(labels)), self.ids)
        places = self._places(list(labels))[known]
        truth = np.fromiter(labels.values(), bool, len(labels))[known]
        left = self._shuffled[np.isin(self._shuffled, places, invert=True)]
        scores = self._scores(places[np.argsort(places)], truth[np.argsort(places)], left)
        return self.ids[left[np.argsort(-scores[left], kind="stable")]]

    def _places(self, ids: ArrayLike) -> Places:
        return np.searchsorted(self.ids, np.asarray(ids, np.int64))

    def _scores(self, places: Places, truth: Truth, left: Places) -> Array:
        scores = learning.start(self._text)(self._text)
        if not (len(places) and len(left)):
            return self._with_student(scores, places, truth, scores[places])
        kept = np.concatenate([_spaced(np.flatnonzero(truth == side)) for side in (True, False)])
        places, truth = places[kept], truth[kept]
        unlike = left[scores[left] <= np.median(scores[left])][
            : max(FEWEST_EXCLUDES - int((~truth).sum()), 0)
        ]
        fit = learning.Text(
            learning.rows(self._text, np.append(places, unlike)),
            np.append(truth, np.zeros(len(unlike), bool)),
        )
        scores = fit.linear(self._text)
        return (
            self._with_student(scores, places, truth, fit.left_out[: len(places)])
            if self.readings
            else scores
        )

    def _with_student(self, text: Array, places: Places, truth: Truth, left_out: Array) -> Array:
        if len(self.readings) < 2:
            return text
        read, student = self._student_signals()
        taught = np.isin(places, read)
        among = np.searchsorted(read, places[taught])
        basis = text[read]
        basis[among] = left_out[taught]
        if min(truth[taught].sum(), (~truth[taught]).sum()) < 2:
            mixed = _standard(basis) + _standard(student["questions"][:, 0]) * UNTAUGHT_WEIGHT
        else:
            own = learning.Linear({"text": np.ones(1)})
            mix = learning.mix(own, basis[among], learning.rows(student, among), truth[taught])
            mixed = mix.linear({**student, "text": basis[:, None]})
            mixed[among] = mix.left_out
        # An unread record gets the score that read ones with the same text score have on average.
        slope = max(np.mean(_standard(basis) * _standard(mixed)), LEAST_AGREEMENT) * mixed.std()
        scores = mixed.mean() + slope * (text - basis.mean()) / max(float(basis.std()), 1e-9)
        scores[read] = mixed
        return np.asarray(scores)

    def _student_signals(self) -> tuple[Places, dict[str, Array]]:
        if self._student[0] is not self.readings:
            ids = sorted(self.readings)
            outputs = [self.readings[one] for one in ids]
            self._student = (
                self.readings,
                self._places(ids),
                signals.of_student(outputs, *signals.scales(outputs)),
            )
        return self._student[1:]


def _standard(values: NDArray[Any]) -> Array:
    return np.asarray((values - values.mean()) / max(float(values.std()), 1e-9), float)


def _spaced(places: Places) -> Places:
    return np.asarray(
        places[np.linspace(0, len(places) - 1, min(len(places), MOST_LABELS)).round().astype(int)]
    )
