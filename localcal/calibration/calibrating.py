"""`calibrate`: search for a harness, fit the decision on it, and store the two as an artefact."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from localcal.calibration import artefacts, guards, layers, pace, predicting, reflection, routes
from localcal.calibration.artefacts import Artefact
from localcal.calibration.diagnosis import Slip, Symptom
from localcal.calibration.reflection import Reflector
from localcal.calibration.runner import Cost, Runner
from localcal.calibration.search import MINIBATCH, Candidate, Search
from localcal.calibration.splits import Split
from localcal.calibration.student import Student
from localcal.core.cases import Case
from localcal.core.errors import InputError, ModelError, PrivacyError
from localcal.core.hashing import digest
from localcal.store import artefacts as stored_artefacts
from localcal.store import outputs as stored_outputs
from localcal.store import runs
from localcal.store.calls import Origin
from localcal.store.connection import transaction
from localcal.tasks import scoring
from localcal.tasks.harness import Harness
from localcal.tasks.scoring import SEPARATION, OwnMetric, Scorer
from localcal.tasks.styles import Style
from localcal.tasks.task import Task


@dataclass(frozen=True)
class Plan:
    """`budget` is the paper's `max_full_evals`. `harness` replaces the starting one."""

    budget: int
    seed: int
    metric: str | OwnMetric | None = SEPARATION
    harness: Harness | None = None
    few_shot: int = 0

    def __post_init__(self) -> None:
        if min(self.budget, self.few_shot) < 0:
            raise InputError("The budget and the number of demonstrations cannot be negative.")


@dataclass(frozen=True)
class Calibration:
    """`start_score` and `score` are the metric on the validation set, for the starting and the chosen harness."""

    run_id: int
    artefact_id: int
    route: str
    metric: str
    split: dict[str, int]
    metric_calls: int
    candidates: dict[str, int]
    winner: int
    start_score: float
    score: float
    verdict: str
    decision: dict[str, Any]
    cost: dict[str, Cost]
    symptoms: list[Symptom]
    slips: list[Slip]


def calibrate(
    student: Student, reflector: Reflector, split: Split, plan: Plan, *, adopt: bool = True
) -> tuple[Artefact, Calibration]:
    db, style = student.db, student.style
    labelled, scorer = [*split.train, *split.val], scoring.scorer(style, plan.metric)
    if plan.few_shot and isinstance(style, Task):
        raise InputError("Demonstrations are for screening alone.", "Leave out `--few-shot`.")
    runner = student.begin(
        "calibrate" if adopt else "study-calibrate", _settings(reflector, split, plan, scorer), split.id
    )
    stored_outputs.keep_metric(db, scorer.name, scorer.source)
    runs.expose(db, runner.run_id, (record.id for record in labelled), "student")
    start = _start(student, runner, reflector, split, plan)
    shown = {demo.record_id for demo in start.harness.demos}
    split = replace(split, train=[record for record in split.train if record.id not in shown])
    labelled = [record for record in labelled if record.id not in shown]

    obstacle = guards.obstacle(style, split, scorer) if plan.budget else "No search was asked for."
    budget = 0 if obstacle else plan.budget * len(labelled)
    first = labelled if scorer.guarded else split.val
    pace.announce(student, runner, start.harness, first, budget)
    outputs = [
        output
        for (output,) in student.read(runner, "Labelled records", [start.harness], first, keep=budget > 0)
    ]
    if not any(output.answered for output in outputs):
        if problem := style.unreadable(first[0]):
            raise InputError(f"No labelled record can be read: {problem}.", "Import the records' text.")
        raise ModelError("No labelled record fits the model's context.", "Raise `context` in review.toml.")
    search = Search(student, runner, reflector, split, start, scorer=scorer, seed=plan.seed)
    search.run(budget)
    winner, verdict = (start, obstacle) if obstacle else _choose(style, search.candidates, split, scorer)

    outputs = [output for (output,) in runner.read(style, [winner.harness], first)]
    if isinstance(style, Task):
        style.setting = replace(style.setting, ask=lambda asks, ids: runner.ask(asks, list(map(Origin, ids))))
    layer = layers.fit(db, style, scorer, first, outputs, len(split.train))

    with transaction(db):
        route = "few-shot" if plan.few_shot else "manual" if plan.harness else "gepa"
        parent = artefacts.baseline(db, style, student.model)
        artefact = artefacts.save(
            db,
            route,
            parent.contract,
            parent.model,
            winner.harness,
            layer.decision,
            layer=layer.fitted,
            private=winner.private,
            parent=parent,
            run_id=runner.run_id,
        )
        result = Calibration(
            runner.run_id,
            artefact.id,
            route,
            scorer.name,
            split.summary,
            search.spent,
            dict(Counter(one.status for one in search.candidates[1:])),
            winner.number,
            start.score,
            winner.score,
            verdict,
            layer.decision.body,
            {"student": runner.cost, "reflector": reflector.cost(runner)},
            layer.symptoms,
            layer.slips,
        )
        # An output that is for the project as a whole can then be exported at once.
        if isinstance(style, Task) and not style.confirmable:
            for case, output in zip(first, outputs, strict=True):
                predicting.store_values(runner, style, artefact, cast(Case, case), output)
        runs.finish(db, runner.run_id, result)
        if adopt:
            stored_artefacts.adopt(db, artefact.id)
    return artefact, result


def _settings(reflector: Reflector, split: Split, plan: Plan, scorer: Scorer) -> dict[str, Any]:
    return {
        **vars(plan),
        "metric": scorer.name,
        "harness": plan.harness and plan.harness.hash,
        "minibatch": MINIBATCH,
        "reflector": reflector.details,
        "reflector_temperature": reflection.TEMPERATURE,
        "labels": digest("labels", [*split.train, *split.val]),
    }


def _start(student: Student, runner: Runner, reflector: Reflector, split: Split, plan: Plan) -> Candidate:
    harness = plan.harness or student.style.start()
    # A hand-edited harness may be a copy of a private one.
    private = plan.harness is not None and stored_artefacts.any_private_harness(student.db)
    if private and reflector.remote and plan.budget:
        raise PrivacyError(
            "This harness may hold wording that a local reflector drew from private records.",
            "Use a local reflector, or leave out `--harness`.",
        )
    if plan.few_shot:
        outputs = [output for (output,) in student.read(runner, "Training records", [harness], split.train)]
        harness, private = (
            routes.with_demonstrations(student.style, harness, split.train, outputs, plan.few_shot),
            True,
        )
    return Candidate(0, None, "", harness, private)


def _choose(
    style: Style[Any], candidates: Sequence[Candidate], split: Split, scorer: Scorer
) -> tuple[Candidate, str]:
    start = candidates[0]
    best = max((one for one in candidates if one.scores), key=lambda one: one.score)
    gain = best.score - start.score
    if best is start:
        return (
            start,
            f"The starting harness stays: none of {len(candidates) - 1} proposals beat it in validation.",
        )
    if not scorer.guarded:
        return (
            best,
            f"Candidate {best.number} has the best validation score, {gain:.3f} above the starting harness.",
        )
    tried = sum(bool(one.scores) or one.status == guards.DROPPED_EARLY for one in candidates[1:])
    needed = guards.gain_needed(style, split.val, start.scores, best.scores, tried)
    measure = "score" if isinstance(style, Task) else "AUC"
    figures = f"gained {gain:.3f} in validation {measure}, where picking the best of {tried} could explain {needed:.3f}"
    if gain > needed:
        return best, f"Candidate {best.number} replaces the starting harness: it {figures}."
    return start, f"The starting harness stays: candidate {best.number} {figures}."
