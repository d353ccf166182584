"""What the student reads ahead of the reviewer, and the thread that has it read."""

import threading
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from sqlite_utils import Database

from localcal.calibration import predicting, student
from localcal.core.errors import ContractError, LocalcalError
from localcal.core.progress import silent
from localcal.review import embeddings
from localcal.store import contracts, locks, predictions, ranking
from localcal.store.connection import explained
from localcal.tasks import review_toml
from localcal.tasks.contract import Contract

AHEAD = 20  # records at the top of the queue
LATELY, FEW = 60, 3  # decisions, and the includes among them
PAUSE_SECONDS = 0.25
BATCHES_PER_READING = 4  # of embeddings, which go first since they cost a hundredth as much
_BUSY = "Another command has the model. Its readings are used."


def rests(found: Sequence[bool]) -> bool:
    """Whether includes have become rare, and add under a tenth to those found. Then the tail is left unread."""
    return len(found) >= LATELY and sum(found[-LATELY:]) < min(FEW, sum(found) / 10)


def due(order: Iterable[int], found: Sequence[bool], unread: Container[int]) -> list[int]:
    """The records to read next. `found` has the ranked decisions so far, true for an include."""
    return [] if rests(found) else [int(one) for one in islice(order, AHEAD) if one in unread]


def _version(db: Database) -> tuple[object, str]:
    """The state of the records, and `review.toml` as it was last taken in."""
    rules = contracts.latest(db)
    return ranking.version(db), rules["source"] if rules else ""


class Ahead:
    """Embeds and reads on a thread and a connection of its own. `state` says what it is doing.

    It hands the model over to any command that asks for it, and a fault only ends its own work.
    """

    def __init__(
        self, connect: Callable[[], Database], folder: Path, contract: Contract, *, reads: bool
    ) -> None:
        self.state = ""
        self._connect, self._folder, self._contract, self._reads = connect, folder, contract, reads
        self._queue: tuple[Sequence[int], Sequence[bool]] = (), ()
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._work, name="ahead")
        self._thread.start()

    def follow(self, order: Sequence[int], found: Sequence[bool]) -> None:
        self._queue = order, found

    def close(self, seconds: float | None = None) -> bool:
        """Wait for the record in hand. False if `seconds` were too few."""
        self._ended.set()
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def _work(self) -> None:
        try:
            with explained(), closing(self._connect()) as db:
                self._embedding = self._embed(db)
                self._watch(db)
        except LocalcalError as error:
            self.state = f"Stopped reading ahead. {error}"
        except Exception as error:  # its message might quote a record
            self.state = f"Stopped reading ahead, on an unexpected {type(error).__name__}."

    def _watch(self, db: Database) -> None:
        unread, seen = set[int](), None
        while self._pause():
            if self._reads and seen != (version := _version(db)):
                unread, seen = set(predictions.waiting(db)), version
            if due(*self._queue, unread):
                try:
                    self._read(db)
                    seen = None
                except locks.Busy:
                    self.state, seen = _BUSY, None
                    self._ended.wait(10 * PAUSE_SECONDS)
                except LocalcalError as error:
                    self.state, self._reads, unread = f"The model is not reading. {error}", False, set()
            elif self.state == _BUSY:
                self.state = ""

    def _pause(self) -> bool:
        """Embed, or wait a moment if that is done. False once closed."""
        if not sum(islice(self._embedding, BATCHES_PER_READING)):
            self._ended.wait(PAUSE_SECONDS)
        return not self._ended.is_set()

    def _embed(self, db: Database) -> Iterator[bool]:
        """True after each batch, the likeliest records first. It never ends, as more may be imported."""
        model, seen, missing = embeddings.embedder(silent), None, set[int]()
        while True:
            if model and seen != (version := ranking.version(db)):
                stored = embeddings.Stored(
                    model, lengths := {one.id: len(one.text) for one in ranking.records(db)}
                )
                stored.refresh(db)
                missing, seen = lengths.keys() - stored.vectors.keys(), version
            if working := bool(model and missing and not self._ended.is_set()):
                assert model
                queued = (int(one) for one in self._queue[0] if one in missing)
                batch = list(islice(queued, embeddings.BATCH)) or list(islice(missing, embeddings.BATCH))
                embeddings.make(db, model, batch)
                missing.difference_update(batch)
                if not self.state or self.state.startswith("Embedding"):
                    self.state = f"Embedding: {len(missing):,} records to go." if missing else ""
            yield working

    def _read(self, db: Database) -> None:
        def queue(waiting: Sequence[int]) -> Iterator[list[int]]:
            unread = set(waiting)
            while not (self._ended.is_set() or wanted() or _version(db) != version):
                batch = due(*self._queue, unread)[:1]
                doing = (
                    "is reading ahead" if batch else "rests" if rests(self._queue[1]) else "is ahead of you"
                )
                self.state = (
                    f"The model {doing}. It has read {len(waiting) - len(unread):,} since it was loaded."
                )
                unread.difference_update(batch)
                if batch:
                    yield batch
                    sum(islice(self._embedding, BATCHES_PER_READING))
                else:
                    self._pause()

        with locks.borrowed(self._folder) as wanted:
            # The latest settings, or an earlier model would put its own artefact in place of a new calibration.
            version = _version(db)
            settings = review_toml.read(version[1])
            if settings.contract.hash != self._contract.hash:
                raise ContractError("The rules have changed.", "Start `review` again.")
            self.state = "Loading the model."
            with student.opened(db, settings, self._folder, silent) as reader:
                predicting.screen(reader, None, None, queue)
        self.state = ""
