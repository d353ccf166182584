"""What one reading of a record yields, as features for the decision layer."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from localcal.core.records import Record
from localcal.tasks.harness import Output

Array = NDArray[np.float64]

_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


def _unaccented(text: str) -> str:
    """As scikit-learn's "unicode" option, which goes through every letter in Python for the sake of one "≤"."""
    apart = unicodedata.normalize("NFKD", text)
    return _NOT_ASCII.sub(lambda found: "" if unicodedata.combining(found[0]) else found[0], apart)


READER = CountVectorizer(ngram_range=(1, 2), stop_words="english", strip_accents=_unaccented)
_terms = READER.build_analyzer()


@dataclass(frozen=True)
class Scale:
    """Centres and scales the columns of a dense signal."""

    mean: Sequence[float]
    spread: Sequence[float]

    @classmethod
    def fit(cls, rows: Array) -> "Scale":
        return cls(rows.mean(axis=0).tolist(), np.maximum(rows.std(axis=0), 1e-6).tolist())

    def __call__(self, rows: Array) -> Array:
        scaled: Array = (rows - np.array(self.mean)) / np.array(self.spread)
        return scaled


def _answers(outputs: Sequence[Output]) -> Array:
    return np.array([[output.odds[name] for name in sorted(output.odds)] for output in outputs])


def _states(outputs: Sequence[Output]) -> Array | None:
    """None unless the back end gave a state for every record."""
    vectors = [np.frombuffer(output.state, "<f4") for output in outputs if output.state]
    return np.array(vectors, float) if len(vectors) == len(outputs) else None


def scales(outputs: Sequence[Output]) -> tuple[Scale, Scale | None]:
    """Of the answers, and of the states."""
    states = _states(outputs)
    return Scale.fit(_answers(outputs)), None if states is None else Scale.fit(states)


def of_student(outputs: Sequence[Output], answers: Scale, state: Scale | None) -> dict[str, Array]:
    found = {
        "questions": np.array([[output.margin] for output in outputs]),
        "answers": answers(_answers(outputs)) / np.sqrt(len(answers.mean)),
    }
    if state and (states := _states(outputs)) is not None:
        found["state"] = unit(state(states))
    return found


def likeness(words: Any, criteria: Any) -> Array:
    """A column: how like the criteria each row is worded."""
    return np.asarray(np.sqrt(words @ criteria.toarray().T))


def unit(rows: Array) -> Array:
    scaled: Array = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    return scaled


def wording(record: Record) -> str:
    """The title counts twice."""
    return f"{record.title}\n{record.text}"


class Vocabulary:
    """TF-IDF over words and word pairs.

    A term outside the vocabulary still adds to a text's length, and a labelled text does not count towards
    its own terms' frequencies. So labelled and new records score alike, which the threshold relies on.
    """

    def __init__(self, frequencies: Mapping[str, int], documents: int) -> None:
        self.frequencies, self.documents = frequencies, documents
        self._columns = {term: column for column, term in enumerate(sorted(frequencies))}

    @classmethod
    def fit(cls, texts: Sequence[str], criteria: str) -> "Vocabulary":
        counts = Counter(term for text in texts for term in set(_terms(text)))
        return cls({**dict.fromkeys(_terms(criteria), 0), **counts}, len(texts))

    @property
    def terms(self) -> list[str]:
        return list(self._columns)

    def __call__(self, texts: Sequence[str], *, own: bool = False) -> Any:
        values: list[float] = []
        columns: list[int] = []
        ends = [0]
        for text in texts:
            weights = {
                term: (1 + math.log(count))
                * (1 + math.log((1 + self.documents) / (1 + self.frequencies.get(term, 0) - own)))
                for term, count in Counter(_terms(text)).items()
            }
            length = math.hypot(*weights.values())
            known = [term for term in weights if term in self._columns]
            values += [weights[term] / length for term in known]
            columns += [self._columns[term] for term in known]
            ends.append(len(values))
        return sparse.csr_array((values, columns, ends), shape=(len(texts), len(self._columns)))
