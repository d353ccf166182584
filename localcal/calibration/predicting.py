"""`run`: applying the artefact in use to the records that need it."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from localcal.calibration import artefacts
from localcal.calibration.artefacts import Artefact
from localcal.calibration.runner import CHUNK, Runner
from localcal.calibration.student import Student
from localcal.core.progress import Step
from localcal.core.records import Label, Record
from localcal.models.backend import TOO_LONG
from localcal.store import predictions, records, runs
from localcal.tasks.harness import Output

# Gives the waiting records in batches, each chosen only when the one before has been read.
Queue = Callable[[Sequence[int]], Iterable[Sequence[int]]]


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


def store(runner: Runner, artefact: Artefact, record: Record, output: Output) -> Label:
    label, score = artefact.decision(record, output)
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


def in_id_order(waiting: Sequence[int]) -> Iterable[Sequence[int]]:
    return (waiting[start : start + CHUNK] for start in range(0, len(waiting), CHUNK))


def run(student: Student, limit: int | None, seconds: float | None, queue: Queue = in_id_order) -> Predicted:
    began, db = time.monotonic(), student.db
    artefact = artefacts.in_use(db, student.style, student.model)
    context = student.backend.details.get("context")
    # A record that was too long gets another try once the context has changed.
    earlier = [
        one["settings"]["context"]
        for one in runs.listed(db, "run")
        if one["result"] and not one["result"]["remaining"]
    ]
    waiting = predictions.waiting(db, retry=TOO_LONG if earlier and earlier[-1] != context else "")
    total = len(waiting[:limit])
    runner = student.begin("run", {"artefact": artefact.id, "context": context})
    labels: Counter[str] = Counter()
    problems: Counter[str] = Counter()
    student.progress(Step("Screening", 0, total))
    batches = (records.in_order(db, batch) for batch in queue(waiting))
    readings = (
        pair
        for batch in batches
        for pair in zip(batch, runner.read(student.style, [artefact.harness], batch), strict=True)
    )
    for record, (output,) in islice(readings, total):
        labels[store(runner, artefact, record, output)] += 1
        problems.update([output.problem] if output.problem else [])
        student.progress(Step("Screening", labels.total(), total))
        if seconds is not None and time.monotonic() - began >= seconds:
            break
    result = Predicted(
        labels.total(),
        labels["include"],
        labels["unsure"],
        labels["exclude"],
        dict(problems),
        len(waiting) - labels.total(),
        runner.new.tokens_read,
        time.monotonic() - began,
        artefact.decision.explanation,
    )
    runs.finish(db, runner.run_id, {**vars(result), "cost": {"student": runner.cost}})
    return result
