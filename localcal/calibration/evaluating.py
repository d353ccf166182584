"""`evaluate`: an artefact and the baseline, on the labelled records that calibration never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from statistics import fmean
from typing import Any

from sqlite_utils import Database

from localcal.calibration import artefacts, diagnosis, predicting, splits
from localcal.calibration.artefacts import Artefact
from localcal.calibration.diagnosis import Slip, Symptom
from localcal.calibration.runner import Cost, Runner
from localcal.calibration.student import Student
from localcal.core.cases import Case
from localcal.core.errors import InputError
from localcal.core.hashing import digest
from localcal.core.records import Record
from localcal.records import cases
from localcal.store import cases as stored_cases
from localcal.store import outputs as stored_outputs
from localcal.store import predictions, runs
from localcal.store import splits as stored_splits
from localcal.store.connection import transaction
from localcal.store.rows import Row
from localcal.tasks import scoring
from localcal.tasks.estimates import Figure, Marked
from localcal.tasks.figures import Figures, auc_gain, figures
from localcal.tasks.harness import Output
from localcal.tasks.scoring import OwnMetric, Scorer
from localcal.tasks.task import Task


@dataclass(frozen=True)
class Evaluation(Figures):
    """The artefact's figures. `auc_gain` is its AUC less the baseline's, then that difference's interval.

    `random_sample` is false if any test label was picked best-first, so that recall is no fair estimate.
    """

    baseline: Figures
    auc_gain: tuple[float, float, float] | None
    run_id: int
    artefact_id: int
    baseline_id: int
    route: str
    explanation: str
    random_sample: bool
    looks: int
    cost: dict[str, Cost]
    symptoms: list[Symptom]
    slips: list[Slip]

    @property
    def figures(self) -> Figures:
        return Figures(**{item.name: getattr(self, item.name) for item in fields(Figures)})


def require(test: Sequence[Record]) -> None:
    if not test:
        raise InputError(
            "No labelled record is held out for testing.",
            "Import more labels, or leave some over with `localcal split --train N --val N` and calibrate again.",
        )


@dataclass(frozen=True)
class TaskEvaluation:
    """`n` counts cases. `gain` is the mean score less the baseline's, case by case.

    `prompted` cases have references that a person gave after seeing a model's values, which flatters the model.
    """

    task: str
    metric: str
    n: int
    records: int
    figures: dict[str, Figure]
    baseline: dict[str, Figure]
    gain: Figure
    run_id: int
    artefact_id: int
    baseline_id: int
    route: str
    explanation: str
    prompted: int
    looks: int
    cost: dict[str, Cost]
    symptoms: list[Symptom]
    summary: str = ""


def evaluate(
    student: Student, artefact: Artefact, *, metric: OwnMetric | None = None
) -> Evaluation | TaskEvaluation:
    scorer = scoring.scorer(student.style, metric)
    if isinstance(student.style, Task):
        return of_task(student, student.style, artefact, scorer)
    return of_screening(student, artefact)


def _held_out(
    db: Database, artefact: Artefact, split_id: int | None
) -> tuple[Row | None, int | None, list[Any]]:
    """A calibrated artefact is held to the split that it was made on, whatever was drawn since."""
    calibration = runs.get(db, artefact.run_id) if artefact.run_id else None
    if calibration:
        split_id = calibration["split_id"]
    elif split_id is None and (last := stored_splits.latest(db, "project")):
        split_id = last["id"]
    parts = stored_splits.parts(db, split_id) if split_id else {}
    labelled = cases.labelled(db) if cases.task(db) else splits.usable(cases.labelled(db))
    test = splits.apart(db, labelled, (one for one, part in parts.items() if part != "test"))
    require(test)
    return calibration, split_id, test


def of_task(student: Student, task: Task, artefact: Artefact, scorer: Scorer) -> TaskEvaluation:
    db = student.db
    calibration, split_id, test = _held_out(db, artefact, None)
    pair = artefact, artefacts.baseline(db, task, student.model)
    truth = digest("test", [(case.id, case.inputs, case.reference) for case in test])
    settings = {"artefact": pair[0].id, "baseline": pair[1].id, "metric": scorer.name, "test": truth}
    runner = student.begin("evaluate", settings, split_id)
    read = list(student.read(runner, "Test cases", [one.harness for one in pair], test))
    raw = list(zip(*read, strict=True))
    with transaction(db):
        stored_outputs.keep_metric(db, scorer.name, scorer.source)
        (own, rows), (_, base) = (
            _marked(runner, task, scorer, one, test, side) for one, side in zip(pair, raw, strict=True)
        )
        symptoms = diagnosis.of_values(own)
        if calibration and calibration["result"]["metric"] == scorer.name:
            after, before = (fmean(mark.score for mark in scorer.trial(test, side)) for side in raw)
            symptoms += diagnosis.of_drop(calibration["result"], before, after)
        result = TaskEvaluation(
            task=task.contract.task,
            metric=scorer.name,
            n=len(test),
            records=len({case.id for case in test}),
            figures=scoring.figures(task, rows),
            baseline=scoring.figures(task, base),
            gain=scoring.gain(base, rows),
            run_id=runner.run_id,
            artefact_id=artefact.id,
            baseline_id=pair[1].id,
            route=artefact.route,
            explanation=artefact.decision.explanation,
            prompted=stored_cases.prompted(db, map(cases.key, test)),
            looks=runs.looks(db),
            cost={"student": runner.cost},
            symptoms=symptoms,
        )
        runs.finish(db, runner.run_id, result)
    return replace(result, summary=task.summary(own))


def _marked(
    runner: Runner,
    task: Task,
    scorer: Scorer,
    artefact: Artefact,
    test: Sequence[Case],
    raw: Sequence[Output],
) -> tuple[list[Output], list[Marked]]:
    """Store the outputs and their marks, and give the marks as they were stored."""
    db, run_id = runner.db, runner.run_id
    stored = [predicting.store_values(runner, task, artefact, *pair) for pair in zip(test, raw, strict=True)]
    outputs = [output for _, output in stored]
    for case, (output_id, _), mark in zip(test, stored, scorer.marks(test, outputs), strict=True):
        stored_outputs.add_mark(
            db,
            run_id,
            artefact.id,
            record_id=case.id,
            output_id=output_id,
            score=mark.score,
            facts=dict(mark.facts),
        )
    rows = stored_outputs.marks(db, run_id, artefact.id)
    return outputs, [Marked(row["record_id"], row["score"], row["facts"]) for row in rows]


def of_screening(
    student: Student, artefact: Artefact, *, split_id: int | None = None, keep: bool = False
) -> Evaluation:
    db, policy = student.db, student.style.contract.policy
    calibration, split_id, test = _held_out(db, artefact, split_id)
    pair = artefact, artefacts.baseline(db, student.style, student.model)
    labels = {record.id: record.label for record in test}
    settings = {
        "artefact": pair[0].id,
        "baseline": pair[1].id,
        "false_positive_score": policy.false_positive_score,
    }
    runner = student.begin("evaluate", {**settings, "test": digest("test", labels)}, split_id)
    read = student.read(runner, "Test records", [one.harness for one in pair], test, keep=keep)
    outputs, decided = [], []
    for record, both in zip(test, read, strict=True):
        decided.append([one.decision(record, output) for one, output in zip(pair, both, strict=True)])
        outputs.append([replace(output, state=None) for output in both])  # states would fill the memory
    # The readings are committed as they come. The look at the test set is counted when it happens, all at once.
    with transaction(db):
        runs.add_truths(db, runner.run_id, labels)
        for record, readings, verdicts in zip(test, outputs, decided, strict=True):
            predicting.store(runner, artefact, record, readings[0], verdicts[0])
            if pair[1].id != artefact.id:
                predicting.store(runner, pair[1], record, readings[1], verdicts[1])
        truth = [record.label == "include" for record in test]
        (own, scores), (base, base_scores) = (_scored(student, runner.run_id, one, test) for one in pair)
        result = Evaluation(
            **vars(own),
            baseline=base,
            auc_gain=auc_gain(truth, base_scores, scores),
            run_id=runner.run_id,
            artefact_id=artefact.id,
            baseline_id=pair[1].id,
            route=artefact.route,
            explanation=artefact.decision.explanation,
            random_sample=all(record.picked in ("random", "unstated") for record in test),
            looks=runs.looks(db),
            cost={"student": runner.cost},
            symptoms=[
                *diagnosis.of_outputs(student.style, [readings[0] for readings in outputs]),
                *diagnosis.of_figures(policy, own),
                *diagnosis.of_transfer(student.style, calibration and calibration["result"], test, outputs),
            ],
            slips=diagnosis.slips(test, scores) if artefact.decision.head else [],
        )
        runs.finish(db, runner.run_id, result)
    return result


def _scored(
    student: Student, run_id: int, artefact: Artefact, test: Sequence[Record]
) -> tuple[Figures, list[float | None]]:
    """Figures from the predictions as they were stored."""
    stored = predictions.of_run(student.db, run_id, artefact.id)
    labels, scores = ([stored[record.id][column] for record in test] for column in ("label", "score"))
    truth = [record.label == "include" for record in test]
    return figures(truth, labels, scores, student.style.contract.policy.false_positive_score), scores
