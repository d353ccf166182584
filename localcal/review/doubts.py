"""The model as second screener: people's exclusions that score like their includes.

A head fitted on a label tends to agree with it. So no record is scored by a head that saw its label.
"""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlite_utils import Database

from localcal.calibration import artefacts, decision, predicting
from localcal.calibration.runner import Runner
from localcal.calibration.student import Student
from localcal.core.errors import InputError
from localcal.core.hashing import digest
from localcal.core.records import Record
from localcal.store import labels, predictions, records, reviewers, runs
from localcal.tasks.contract import Contract
from localcal.tasks.harness import Output

KIND = "doubts"
FITTED = 500  # of each class at most, since fitting takes cubic time
QUANTILE = 0.25
FEWEST_INCLUDES = 4


@dataclass(frozen=True)
class Doubt:
    """`answer` and `checks` are the student's own, from the criteria alone."""

    number: int
    source_id: str
    title: str
    reason: str
    score: float
    answer: str
    checks: str


@dataclass(frozen=True)
class Doubts:
    """Of `excluded` records, `checked` have a score, and `unread` are left for a later call.

    `basis` is "head" or "questions", as for a decision. `includes` scored includes set the `threshold`.
    """

    doubted: list[Doubt]
    excluded: int
    checked: int
    not_judged: dict[str, int]
    unread: int
    includes: int
    threshold: float
    basis: str


def _scores(contract: Contract, read: Sequence[tuple[Record, Output]]) -> tuple[dict[int, float], str]:
    """Out of fold for the records that the head is fitted on."""
    shuffled = sorted(read, key=lambda pair: digest(KIND, pair[0].id))
    fitting = [
        pair
        for label in ("include", "exclude")
        for pair in [p for p in shuffled if p[0].label == label][:FITTED]
    ]
    scorer, scores = decision.fit(
        contract, [record for record, _ in fitting], [output for _, output in fitting]
    )
    for record, output in read:
        if record.id not in scores:
            scores[record.id] = scorer(record, output)[1] or 0.0
    return scores, "head" if scorer.head else "questions"


def _threshold(includes: Sequence[float], basis: str) -> float:
    """Only the head's scores are probabilities, so only there does one half mean anything beside the includes."""
    if len(includes) < FEWEST_INCLUDES:
        return 0.5
    return min(float(np.quantile(includes, QUANTILE)), 0.5 if basis == "head" else 1.0)


def _read(
    student: Student, labelled: Sequence[Record], limit: int | None, seconds: float | None
) -> tuple[Runner, list[tuple[Record, Output]]]:
    """`limit` counts only the records that the model has not read before."""
    began, db = time.monotonic(), student.db
    artefact = artefacts.in_use(db, student.style, student.model)
    fitted_on = runs.exposed(db, artefact.run_id) if artefact.run_id else set()
    runner, read, new = student.begin(KIND, {"artefact": artefact.id}), [], 0
    calls = runner.new.calls
    for record, (output,) in zip(
        labelled, student.read(runner, "Second screening", [artefact.harness], labelled), strict=True
    ):
        read.append((record, output))
        if record.id not in fitted_on and predictions.current(db, record.id) is None:
            predicting.store(runner, artefact, record, output)
        if runner.new.calls > calls:
            calls, new = runner.new.calls, new + 1
            if new == limit or (seconds is not None and time.monotonic() - began >= seconds):
                break
    return runner, read


def find(student: Student, limit: int | None = None, seconds: float | None = None) -> Doubts:
    """Read the decided records, includes first, and list the doubted exclusions, likeliest first."""
    last_label = labels.last_id(student.db)
    labelled = sorted(records.labelled(student.db), key=lambda record: record.label == "exclude")
    excluded = sum(record.label == "exclude" for record in labelled)
    if not excluded:
        raise InputError(
            "People have excluded no record.", "Screen some with `localcal review`, or import labels."
        )
    if limit is not None and limit < 1:
        raise InputError(f"{limit} is not a number of records.", "Give 1 or more.")
    runner, read = _read(student, labelled, limit, seconds)
    judged = [(record, output) for record, output in read if not output.problem]
    scores, basis = _scores(student.style.contract, judged)
    includes = [scores[record.id] for record, _ in judged if record.label == "include"]
    threshold = _threshold(includes, basis)
    doubted = [
        Doubt(
            record.id,
            record.source_id,
            record.title,
            record.reason,
            scores[record.id],
            output.label,
            output.checks,
        )
        for record, output in judged
        if record.label == "exclude" and scores[record.id] >= threshold
    ]
    doubted.sort(key=lambda doubt: -doubt.score)
    problems = Counter(
        output.problem for record, output in read if output.problem and record.label == "exclude"
    )
    checked = len(judged) - len(includes)
    unread = excluded - checked - problems.total()
    result = Doubts(doubted, excluded, checked, dict(problems), unread, len(includes), threshold, basis)
    # A run's result is shared in bundles, so it holds no word of a record.
    listed = [{"record_id": doubt.number, "score": doubt.score} for doubt in doubted]
    runs.finish(
        student.db,
        runner.run_id,
        {**vars(result), "doubted": listed, "last_label": last_label, "cost": {"student": runner.cost}},
    )
    return result


def queue(db: Database, reviewer: str = "") -> list[int]:
    """The last search's doubts that are still excluded, less those that this reviewer has decided since."""
    results = [run["result"] for run in runs.listed(db, KIND) if run["result"]]
    if not results:
        raise InputError("The model has not checked the exclusions.", "Run `localcal doubts`.")
    again = {one.record_id for one in reviewers.history(db, reviewer) if one.id > results[-1]["last_label"]}
    doubted = [one["record_id"] for one in results[-1]["doubted"] if one["record_id"] not in again]
    return [record.id for record in records.in_order(db, doubted) if record.label == "exclude"]
