"""`run`: applying the artefact in use to the records that need it."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, TypeVar

from localcal.calibration import artefacts
from localcal.calibration.artefacts import Artefact
from localcal.calibration.runner import Runner
from localcal.calibration.student import Student
from localcal.core.cases import Case
from localcal.core.progress import Step
from localcal.core.records import Label, Record
from localcal.models.backend import TOO_LONG
from localcal.records import cases
from localcal.store import outputs, predictions, records, runs
from localcal.tasks.harness import Output
from localcal.tasks.task import Task

# Gives the waiting records in batches, each chosen only when the one before has been read.
Queue = Callable[[Sequence[int]], Iterable[Sequence[int]]]
Unit = TypeVar("Unit", bound=Record)


@dataclass(frozen=True)
class Predicted:
    """`not_judged` counts, by cause, the records that go to a person as `unsure`. `seconds` leaves out loading."""

    predicted: int
    include: int
    unsure: int
    exclude: int
    not_judged: dict[str, int]
    remaining: int
    tokens_read: int
    seconds: float
    explanation: str


@dataclass(frozen=True)
class Filled:
    """`Predicted`, for any task but screening. It counts cases, and `flagged` ones have a value that needs a person."""

    predicted: int
    flagged: int
    not_judged: dict[str, int]
    remaining: int
    tokens_read: int
    seconds: float
    explanation: str
    summary: str = ""


def store_values(
    runner: Runner, task: Task, artefact: Artefact, case: Case, output: Output
) -> tuple[int, Output]:
    """The stored row's id, and the output as the decision layer left it."""
    output = task.decided(artefact.fitted, case, output)
    columns = {"problem": output.problem, "passages": dict(output.passages)}
    return outputs.save(runner.db, runner.run_id, artefact.id, case, output.values, **columns), output


def store(
    runner: Runner,
    artefact: Artefact,
    record: Record,
    output: Output,
    decided: tuple[Label, float | None] | None = None,
) -> Label:
    label, score = decided or artefact.decision(record, output)
    predictions.save(
        runner.db,
        runner.run_id,
        artefact.id,
        record,
        label=label,
        score=score,
        answers=dict(output.odds),
        checks=output.checks,
        problem=output.problem,
    )
    return label


def run(student: Student, limit: int | None, seconds: float | None, queue: Queue) -> Predicted | Filled:
    if isinstance(student.style, Task):
        return _fill(student, student.style, limit, seconds)
    return screen(student, limit, seconds, queue)


class _Run:
    """`retry` is the problem, if any, that earns a record another try."""

    def __init__(self, student: Student) -> None:
        self._student, self._began = student, time.monotonic()
        self.artefact = artefacts.in_use(student.db, student.style, student.model)
        context = student.backend.details.get("context")
        # A record that was too long gets another try once the context has changed.
        earlier = [
            one["settings"]["context"]
            for one in runs.listed(student.db, "run")
            if one["result"] and not one["result"]["remaining"]
        ]
        self.retry = TOO_LONG if earlier and earlier[-1] != context else ""
        self.runner = student.begin("run", {"artefact": self.artefact.id, "context": context})
        self._done = 0
        self._problems: Counter[str] = Counter()

    def read(
        self, stage: Step, batches: Iterable[Sequence[Unit]], seconds: float | None
    ) -> Iterator[tuple[Unit, Output]]:
        student, harnesses = self._student, [self.artefact.harness]
        student.progress(stage)
        readings = (
            pair
            for batch in batches
            for pair in zip(batch, self.runner.read(student.style, harnesses, batch), strict=True)
        )
        for unit, (output,) in islice(readings, stage.total):
            yield unit, output
            self._done += 1
            self._problems.update([output.problem] if output.problem else [])
            student.progress(replace(stage, done=self._done))
            if seconds is not None and time.monotonic() - self._began >= seconds:
                break

    def finish(self, waiting: int, **counts: int) -> dict[str, Any]:
        result = {
            "predicted": self._done,
            **counts,
            "not_judged": dict(self._problems),
            "remaining": waiting - self._done,
            "tokens_read": self.runner.new.tokens_read,
            "seconds": time.monotonic() - self._began,
            "explanation": self.artefact.decision.explanation,
        }
        runs.finish(self._student.db, self.runner.run_id, {**result, "cost": {"student": self.runner.cost}})
        return result


def screen(student: Student, limit: int | None, seconds: float | None, queue: Queue) -> Predicted:
    db, work = student.db, _Run(student)
    waiting = predictions.waiting(db, retry=work.retry)
    batches = (records.in_order(db, batch) for batch in queue(waiting))
    labels, read = {"include": 0, "unsure": 0, "exclude": 0}, set[int]()
    for record, output in work.read(Step("Screening", 0, len(waiting[:limit])), batches, seconds):
        labels[store(work.runner, work.artefact, record, output)] += 1
        read.add(record.id)
    # People may have decided some meanwhile.
    return Predicted(**work.finish(len(read.union(predictions.waiting(db, retry=work.retry))), **labels))


def _fill(student: Student, task: Task, limit: int | None, seconds: float | None) -> Filled:
    work = _Run(student)
    waiting = [
        one.case
        for one in cases.results(student.db, task)
        if not task.settled(one.case) and (one.output_id is None or one.problem == work.retry)
    ]
    due = waiting[:limit]
    made = [
        replace(store_values(work.runner, task, work.artefact, case, output)[1], state=None)
        for case, output in work.read(Step("Reading", 0, len(due), "cases"), [due], seconds)
    ]
    flagged = sum(any(value.flag for value in output.values.values()) for output in made)
    return Filled(**work.finish(len(waiting), flagged=flagged), summary=task.summary(made) if made else "")
