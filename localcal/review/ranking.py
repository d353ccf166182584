"""A project's ranking: the ranker, kept in step with what the database holds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sqlite_utils import Database

from localcal.calibration import signals
from localcal.core.progress import Progress, Step, silent
from localcal.core.records import Record
from localcal.models.embedding import Embedder
from localcal.review import embeddings
from localcal.review.ranker import Order, Ranker, aim
from localcal.store import artefacts, calls, ranking, records
from localcal.store.exports import snapshot
from localcal.tasks.contract import Contract
from localcal.tasks.harness import Harness, Output
from localcal.tasks.styles import Style, style_of

MOST_READINGS = 5000  # the first that the student made, which are of the likeliest records
STEP = 1000  # records between reports of progress


class Pool:
    """It reads no label and no fitted score, so `order` knows only what its caller tells it.

    `order` uses no database, and may run on another thread, but never beside `refresh`.
    """

    def __init__(self, contract: Contract, model: Embedder | None, *, readings: bool, seed: int) -> None:
        self._contract, self._model, self._with_readings, self._seed = contract, model, readings, seed
        self._version: object = None
        self._artefact: int | None = None
        self._last_call = 0
        self._new_vectors = False
        self._target = model([aim(contract)])[0] if model else None

    @classmethod
    def load(
        cls,
        db: Database,
        contract: Contract,
        progress: Progress = silent,
        *,
        readings: bool = True,
        seed: int = 0,
    ) -> "Pool":
        """With `readings`, the student's stored ones count too."""
        pool = cls(contract, embeddings.embedder(progress), readings=readings, seed=seed)
        pool.refresh(db, progress)
        return pool

    @property
    def embeds(self) -> bool:
        return self._model is not None

    def refresh(self, db: Database, progress: Progress = silent) -> bool:
        """Take up new records, embeddings and readings. True if there were any."""
        with snapshot(db):
            if changed := self._version != (version := ranking.version(db)):
                self._read_texts(db, progress)
                self._version, self._artefact = version, None
            embedded = bool(self._stored and self._stored.refresh(db))
            self._new_vectors |= embedded
            return any([changed, embedded, self._with_readings and self._take_readings(db)])

    @property
    def ranker(self) -> Ranker:
        """New embeddings join it here, so that `refresh` stays quick."""
        if self._new_vectors and self._stored and self._target is not None:
            self._ranker.embed(list(self._stored.vectors), self._stored.matrix, self._target)
        self._new_vectors = False
        return self._ranker

    def order(self, labels: Mapping[int, bool]) -> Order:
        return self.ranker.order(labels)

    def unembedded(self, order: Sequence[int]) -> list[int]:
        return [one for one in order if one not in self._stored.vectors] if self._stored else []

    def embed(self, db: Database, ids: Sequence[int], progress: Progress) -> Iterator[None]:
        """Embed those of these records that need it, and pause after each batch."""
        missing = self.unembedded(ids)
        for start in range(0, len(missing), embeddings.BATCH):
            assert self._model
            progress(Step("Embedding", start, len(missing)))
            embeddings.make(db, self._model, missing[start : start + embeddings.BATCH])
            yield
        if missing:
            progress(Step("Embedding", len(missing), len(missing)))

    def _read_texts(self, db: Database, progress: Progress) -> None:
        ids, lengths = ranking.ids(db), dict[int, int]()

        def texts() -> Iterator[str]:
            for done, record in enumerate(ranking.records(db), 1):
                lengths[record.id] = len(record.text)
                if done % STEP == 0 or STEP < done == len(ids):
                    progress(Step("Ranking", done, len(ids)))
                yield signals.wording(record)

        self._ranker = Ranker(ids, texts(), self._contract, self._seed)
        self._stored = embeddings.Stored(self._model, lengths) if self._model else None
        self._new_vectors = False

    def _take_readings(self, db: Database) -> bool:
        """Those under the artefact in use. They come from the stored calls, so labelled records have them too."""
        before = self._ranker.readings
        if (current := artefacts.current_id(db)) != self._artefact:
            self._artefact, self._last_call, self._ranker.readings = current, 0, {}
        ids, self._last_call = ranking.read_by_student(db, self._last_call)
        found = dict(self._ranker.readings)
        row = artefacts.get(db, current) if ids and current is not None else None
        # The rules may have gained a version since the pool was loaded.
        if row and row["contract"] == self._contract.hash and not row["harness_body"].get("erased"):
            style, harness = style_of(self._contract), Harness.from_body(row["harness_body"])
            for record in records.load(db, ids[: MOST_READINGS - len(found)]):
                if (output := _stored_output(db, row["model"], style, harness, record)) and output.odds:
                    found[record.id] = output
        if changed := found != before:
            self._ranker.readings = found
        return changed


def _stored_output(
    db: Database, model: str, style: Style[Record], harness: Harness, record: Record
) -> Output | None:
    prompt = style.prompt(harness, record)
    known = calls.find(db, key := calls.key(model, prompt))
    answers = [known[one].answer for one in map(calls.ask_hash, prompt.asks) if one in known]
    if len(answers) < len(prompt.asks):
        return None
    return replace(style.output(harness, record, answers), state=calls.state(db, key))
