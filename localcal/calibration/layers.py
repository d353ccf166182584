"""Fitting the decision layer, once the harness is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlite_utils import Database

from localcal.calibration import decision, diagnosis
from localcal.calibration.artefacts import FITTED, plain_decision
from localcal.calibration.decision import Decision
from localcal.calibration.diagnosis import Slip, Symptom
from localcal.core.cases import Case
from localcal.core.records import Record
from localcal.store import predictions, records
from localcal.tasks.figures import figures
from localcal.tasks.harness import Output
from localcal.tasks.scoring import Scorer
from localcal.tasks.styles import Style
from localcal.tasks.task import Fitted, Task

UNLABELLED_SAMPLE = 2000


@dataclass(frozen=True)
class Layer:
    """A decision, a task's own `fitted` part of it, and what fitting brought to light."""

    decision: Decision
    fitted: Fitted | None = None
    symptoms: list[Symptom] = field(default_factory=list)
    slips: list[Slip] = field(default_factory=list)


def fit(
    db: Database,
    style: Style[Any],
    scorer: Scorer,
    units: Sequence[Any],
    outputs: Sequence[Output],
    train: int,
) -> Layer:
    """The first `train` of the labelled `units` are for training, and the rest for validation."""
    if isinstance(style, Task):
        return _for_task(style, scorer, units, outputs, train)
    return _for_screening(db, style, scorer, units, outputs)


def _for_screening(
    db: Database, style: Style[Record], scorer: Scorer, read: Sequence[Record], outputs: Sequence[Output]
) -> Layer:
    # The paper's recipe ends with the student's own labels. The default one fits the decision layer.
    chosen, held_out, policy = Decision(), dict[int, float](), style.contract.policy
    if scorer.guarded:
        unlabelled = records.load(db, predictions.undecided_sample(db, UNLABELLED_SAMPLE))
        chosen, held_out = decision.fit(style.contract, read, outputs, unlabelled)
    scores = [held_out.get(record.id) for record in read]
    labels = [chosen.label(output, score or 0.0) for output, score in zip(outputs, scores, strict=True)]
    seen = figures(
        [record.label == "include" for record in read], labels, scores, policy.false_positive_score
    )
    symptoms = [*diagnosis.of_outputs(style, outputs), *diagnosis.of_figures(policy, seen)]
    return Layer(chosen, None, symptoms, diagnosis.slips(read, scores))


def _for_task(
    task: Task, scorer: Scorer, cases: Sequence[Case], outputs: Sequence[Output], train: int
) -> Layer:
    symptoms = diagnosis.of_values(outputs)
    if (fitted := task.fit(cases[:train], outputs[:train])) is None:
        return Layer(plain_decision(), None, symptoms)
    val, own = cases[train:], outputs[train:]
    decided = [task.decided(fitted, case, output) for case, output in zip(val, own, strict=True)]
    before, after = (
        sum(mark.score for mark in marks) / len(marks) if scorer.source else task.overall(marks)
        for marks in (scorer.marks(val, own), scorer.marks(val, decided))
    )
    change = f"fitted on the training cases took the validation score from {before:.3f} to {after:.3f}"
    useless = after < before or (after == before and task.layer_must_gain)
    if useless or (fitted := task.fit(cases, outputs)) is None:
        return Layer(plain_decision(f" A decision layer {change}, and was dropped."), None, symptoms)
    explanation = f"A decision layer {change}. It was fitted again on both sets, and is in use."
    return Layer(Decision(FITTED, FITTED, explanation=explanation), fitted, symptoms)
