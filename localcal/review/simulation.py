"""`simulate`: a fully labelled review, read again in the order that `review` would have served it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from math import ceil

import numpy as np
from sqlite_utils import Database

from localcal.calibration.runner import Cost, Runner
from localcal.calibration.student import Student
from localcal.core.errors import InputError
from localcal.core.hashing import digest
from localcal.core.progress import Progress, Step
from localcal.models import environment
from localcal.records.entries import name_of
from localcal.review import ahead, stopping
from localcal.review.ranker import Ranker
from localcal.review.ranking import Pool
from localcal.store import ranking, records, reviewers, runs
from localcal.tasks.contract import Contract
from localcal.tasks.kinds import SCREENING
from localcal.tasks.ranking import auc

# To save time, a long simulation ranks again only after an include, or when the excludes have grown by this share.
GROWTH = 0.01
MOST_ROUNDS_OF_READING = 5  # before one decision; each reading can bring an unread record into the lead


@dataclass(frozen=True)
class Simulation:
    """`order` has the ids as read, to the end. `stopped_at` of them had been read when the stopping test passed.

    `loss` is 0 for a perfect order and 0.5 for a random one. `wss_95` is the share of the records that was unread at
    95% recall, less the 5% that chance would leave. `student` is the cost of its `read` records, stored ones included.
    """

    order: list[str]
    stopped_at: int
    records: int
    includes: int
    loss: float
    wss_95: float
    work_at_stop: float
    recall_at_stop: float
    found_at: list[int]
    seed: int
    embedding: bool
    read: int
    student: Cost | None


def replay(
    ranker: Ranker, label_of: Callable[[int], bool], read: Callable[[Sequence[int]], None] | None = None
) -> Iterator[tuple[int, bool]]:
    """Each record and its label. `label_of` is asked only when a record's turn has come."""
    labels: dict[int, bool] = {}
    unread = set(ranker.ids.tolist())
    while len(order := ranker.order(labels)):
        found = list(labels.values())
        for _ in range(MOST_ROUNDS_OF_READING):
            if not (read and (due := ahead.due(order, found, unread))):
                break
            read(due)
            unread.difference_update(due)
            order = ranker.order(labels)
        step = 1 if read and not ahead.rests(found) else max(int(GROWTH * found.count(False)), 1)
        for one in order[:step].tolist():
            labels[one] = label_of(one)
            yield one, labels[one]
            if labels[one]:
                break


def stopped_at(found: Sequence[bool], recall: float) -> int:
    """How many of these records had been read when the test first passed."""
    hits, read = np.asarray(found, bool), 0
    while not (stop := stopping.of_sequence(hits[:read], len(hits) - read, recall=recall)).passes:
        # It cannot pass before `more` excludes have come, unless an include changes the sums.
        coming = np.flatnonzero(hits[read : read + stop.more])
        read += int(coming[0]) + 1 if len(coming) else max(stop.more, 1)
    return read


def simulate(
    db: Database, contract: Contract, student: Student | None, seed: int, progress: Progress
) -> Simulation:
    """The student has its starting harness, since a calibrated one has seen labels."""
    truth = answers(db, contract)
    pool = Pool.load(db, contract, progress, readings=False, seed=seed)
    list(pool.embed(db, list(truth), progress))
    pool.refresh(db)
    names = {record.id: name_of(record.source_id, record.id) for record in ranking.records(db)}
    if not list(names) == sorted(truth) == pool.ranker.ids.tolist():
        raise InputError("The records changed during the simulation.", "Run it again.")
    settings = {"seed": seed, "labels": digest("labels", list(truth.items())), "student": bool(student)}
    runner = student.begin("simulate", settings) if student else None
    ranker, labels = pool.ranker, dict[int, bool]()
    reads: list[int] = []

    def read(ids: Sequence[int]) -> None:
        assert student and runner
        batch = records.in_order(db, ids)
        outputs = runner.read(student.style, [student.style.start()], batch)
        new = {record.id: output for record, (output,) in zip(batch, outputs, strict=True) if output.odds}
        ranker.readings = {**ranker.readings, **new}
        reads.extend(ids)

    for one, label in replay(ranker, truth.__getitem__, read if student else None):
        labels[one] = label
        progress(Step("Simulating", len(labels), len(truth)))
    found = list(labels.values())
    stop, found_at = stopped_at(found, contract.policy.recall), (np.flatnonzero(found) + 1).tolist()
    result = Simulation(
        [names[one] for one in labels],
        stop,
        len(found),
        len(found_at),
        1 - auc(found, -np.arange(len(found))),
        0.95 - found_at[ceil(0.95 * len(found_at) - 1e-9) - 1] / len(found),
        stop / len(found),
        sum(found[:stop]) / len(found_at),
        found_at,
        seed,
        pool.embeds,
        len(reads),
        runner.cost if runner else None,
    )
    _store(db, contract, runner, settings, result)
    return result


def answers(db: Database, contract: Contract) -> dict[int, bool]:
    """A record counts as relevant unless everyone excluded it."""
    if contract.task != SCREENING:
        raise InputError(f"Only screening can be simulated, and this project's task is {contract.task}.")
    truth = {one: label != "exclude" for one, label in reviewers.seen(db).items()}
    if missing := len(ranking.ids(db)) - len(truth):
        raise InputError(
            f"A simulation needs a label on every record, and {missing:,} have none.",
            "Import a finished review, with a `label` column.",
        )
    if len(set(truth.values())) < 2:
        raise InputError(
            "A simulation needs at least one include and one exclude.", "Import a finished review."
        )
    return truth


def _store(
    db: Database, contract: Contract, runner: Runner | None, settings: dict[str, object], result: Simulation
) -> None:
    """All but the order, whose ids are the sources' own."""
    run_id = (
        runner.run_id
        if runner
        else runs.begin(
            db,
            "simulate",
            key=digest("run", ["simulate", contract.hash, settings]),
            contract=contract.hash,
            environment=environment.describe(None),
            split_id=None,
            settings=settings,
        )
    )
    runs.finish(db, run_id, {name: value for name, value in asdict(result).items() if name != "order"})
