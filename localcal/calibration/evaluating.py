"""`evaluate`: an artefact and the baseline, on the labelled records that calibration never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

from localcal.calibration import artefacts, diagnosis, predicting, splits
from localcal.calibration.artefacts import Artefact
from localcal.calibration.diagnosis import Slip, Symptom
from localcal.calibration.runner import Cost
from localcal.calibration.student import Student
from localcal.core.errors import InputError
from localcal.core.hashing import digest
from localcal.core.records import Record
from localcal.store import predictions, records, runs
from localcal.store import splits as stored_splits
from localcal.store.connection import transaction
from localcal.tasks.figures import Figures, auc_gain, figures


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


def evaluate(
    student: Student, artefact: Artefact, *, split_id: int | None = None, keep: bool = False
) -> Evaluation:
    """A calibrated artefact is held to the split that it was made on, whatever was drawn since."""
    db, policy = student.db, student.style.contract.policy
    calibration = runs.get(db, artefact.run_id) if artefact.run_id else None
    if calibration:
        split_id = calibration["split_id"]
    elif split_id is None and (last := stored_splits.latest(db, "project")):
        split_id = last["id"]
    parts = stored_splits.parts(db, split_id) if split_id else {}
    test = splits.apart(db, records.labelled(db), (one for one, part in parts.items() if part != "test"))
    require(test)
    pair = artefact, artefacts.baseline(db, student.style, student.model)
    labels = {record.id: record.label for record in test}
    settings = {
        "artefact": pair[0].id,
        "baseline": pair[1].id,
        "false_positive_score": policy.false_positive_score,
    }
    runner = student.begin("evaluate", {**settings, "test": digest("test", labels)}, split_id)
    outputs = list(student.read(runner, "Test records", [one.harness for one in pair], test, keep=keep))
    # The readings are committed as they come. The look at the test set is counted when it happens, all at once.
    with transaction(db):
        runs.add_truths(db, runner.run_id, labels)
        for record, readings in zip(test, outputs, strict=True):
            predicting.store(runner, artefact, record, readings[0])
            if pair[1].id != artefact.id:
                predicting.store(runner, pair[1], record, readings[1])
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
