"""The embedding model's vectors of a project's records. They are stored, so each is made once."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from sqlite_utils import Database

from localcal.core.progress import Notice, Progress
from localcal.models import catalogue
from localcal.models.embedding import Embedder, open_embedder
from localcal.store import ranking, records

BATCH = 64  # records in one commit


def embedder(progress: Progress) -> Embedder | None:
    if (model := open_embedder()) is None:
        progress(
            Notice(
                f"The ranking is better with an embedding model: `localcal models pull {catalogue.EMBEDDER}`."
            )
        )
    return model


def make(db: Database, model: Embedder, ids: Sequence[int]) -> None:
    batch = records.load(db, ids)
    vectors = model([record.text for record in batch]).astype("<f2")
    ranking.save_embeddings(db, model.identity, zip(batch, (row.tobytes() for row in vectors), strict=True))


class Stored:
    """The vectors that fit the records' present texts, whose `lengths` are given."""

    def __init__(self, model: Embedder, lengths: Mapping[int, int]) -> None:
        self.model, self._lengths = model, lengths
        self.vectors: dict[int, bytes] = {}
        self._last = 0

    def refresh(self, db: Database) -> bool:
        before = self._last
        for number, record_id, characters, vector in ranking.embeddings(db, self.model.identity, before):
            self._last = number
            if self._lengths.get(record_id) == characters:
                self.vectors[record_id] = vector
        return self._last > before and bool(self.vectors)

    @property
    def matrix(self) -> NDArray[np.float16]:
        return np.frombuffer(b"".join(self.vectors.values()), "<f2").reshape(len(self.vectors), -1)
