"""`calibrate`: search for a harness, fit the decision on it, and store the two as an artefact."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from localcal.calibration import artefacts, decision, diagnosis, guards, reflection, routes
from localcal.calibration.artefacts import Artefact
from localcal.calibration.diagnosis import Slip, Symptom
from localcal.calibration.reflection import Reflector
from localcal.calibration.runner import Cost, Runner
from localcal.calibration.search import MINIBATCH, Candidate, Search
from localcal.calibration.splits import Split
from localcal.calibration.student import Student
from localcal.core.errors import InputError, ModelError, PrivacyError
from localcal.core.hashing import digest
from localcal.core.progress import Notice
from localcal.core.records import Record
from localcal.store import artefacts as stored_artefacts
from localcal.store import predictions, records, runs
from localcal.store.connection import transaction
from localcal.tasks.figures import figures
from localcal.tasks.harness import Harness
from localcal.tasks.metrics import METRICS, SEPARATION

TIMED_RECORDS = 3
UNLABELLED_SAMPLE = 2000
# For the estimate of time: the usual size of things, in tokens read, and the cost of writing one.
QUESTION_TOKENS, REFLECTION_TOKENS, WRITING_COST, CALLS_PER_REFLECTION = 25, 600, 4, 36


@dataclass(frozen=True)
class Plan:
    """`budget` is the paper's `max_full_evals`. `harness` replaces the starting one."""

    budget: int
    seed: int
    metric: str = SEPARATION
    harness: Harness | None = None
    few_shot: int = 0

    def __post_init__(self) -> None:
        if self.metric not in METRICS:
            raise InputError(
                f"There is no metric named {self.metric!r}.", f"The metrics are {', '.join(METRICS)}."
            )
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
    labelled = [*split.train, *split.val]
    runner = student.begin(
        "calibrate" if adopt else "study-calibrate", _settings(reflector, split, plan), split.id
    )
    runs.expose(db, runner.run_id, (record.id for record in labelled), "student")
    start = _start(student, runner, reflector, split, plan)
    shown = {demo.record_id for demo in start.harness.demos}
    split = replace(split, train=[record for record in split.train if record.id not in shown])
    labelled = [record for record in labelled if record.id not in shown]

    obstacle = _obstacle(split, plan)
    budget = 0 if obstacle else plan.budget * len(labelled)
    first = labelled if plan.metric == SEPARATION else split.val
    _estimate(student, runner, start.harness, first, budget)
    outputs = [
        output
        for (output,) in student.read(runner, "Labelled records", [start.harness], first, keep=budget > 0)
    ]
    if not any(output.odds for output in outputs):
        raise ModelError("No labelled record fits the model's context.", "Raise `context` in review.toml.")
    search = Search(student, runner, reflector, split, start, metric=plan.metric, seed=plan.seed)
    search.run(budget)
    winner, verdict = (start, obstacle) if obstacle else _choose(search.candidates, split, plan)

    # The paper's recipe ends with the student's own labels. The default one fits the decision layer.
    outputs = [output for (output,) in runner.read(style, [winner.harness], first)]
    chosen, held_out = decision.Decision(), dict[int, float]()
    if plan.metric == SEPARATION:
        unlabelled = records.load(db, predictions.undecided_sample(db, UNLABELLED_SAMPLE))
        chosen, held_out = decision.fit(style.contract, first, outputs, unlabelled)
    scores = [held_out.get(record.id) for record in first]
    labels = [chosen.label(output, score or 0.0) for output, score in zip(outputs, scores, strict=True)]
    seen = figures(
        [record.label == "include" for record in first],
        labels,
        scores,
        style.contract.policy.false_positive_score,
    )

    with transaction(db):
        route = "few-shot" if plan.few_shot else "manual" if plan.harness else "gepa"
        parent = artefacts.baseline(db, style, student.model)
        artefact = artefacts.save(
            db,
            route,
            parent.contract,
            parent.model,
            winner.harness,
            chosen,
            private=winner.private,
            parent=parent,
            run_id=runner.run_id,
        )
        result = Calibration(
            runner.run_id,
            artefact.id,
            route,
            plan.metric,
            split.summary,
            search.spent,
            dict(Counter(one.status for one in search.candidates[1:])),
            winner.number,
            start.score,
            winner.score,
            verdict,
            chosen.body,
            {"student": runner.cost, "reflector": reflector.cost(runner)},
            [*diagnosis.of_outputs(style, outputs), *diagnosis.of_figures(style.contract.policy, seen)],
            diagnosis.slips(first, scores),
        )
        runs.finish(db, runner.run_id, result)
        if adopt:
            stored_artefacts.adopt(db, artefact.id)
    return artefact, result


def _settings(reflector: Reflector, split: Split, plan: Plan) -> dict[str, Any]:
    return {
        **vars(plan),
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


def _obstacle(split: Split, plan: Plan) -> str:
    """Why no search is made, if none is."""
    if not plan.budget:
        return "No search was asked for."
    train, val = (
        min(sum(record.label == label for record in part) for label in ("include", "exclude"))
        for part in (split.train, split.val)
    )
    if plan.metric == SEPARATION and (train < 1 or val < guards.FEWEST):
        return (
            f"The starting harness stays, with no search: a gain cannot be told from luck without {guards.FEWEST} "
            "records of each class in validation and 1 in training."
        )
    return ""


def _choose(candidates: Sequence[Candidate], split: Split, plan: Plan) -> tuple[Candidate, str]:
    start = candidates[0]
    best = max((one for one in candidates if one.scores), key=lambda one: one.score)
    gain = best.score - start.score
    if best is start:
        return (
            start,
            f"The starting harness stays: none of {len(candidates) - 1} proposals beat it in validation.",
        )
    if plan.metric != SEPARATION:
        return (
            best,
            f"Candidate {best.number} has the best validation score, {gain:.3f} above the starting harness.",
        )
    tried = sum(bool(one.scores) or one.status == guards.DROPPED_EARLY for one in candidates[1:])
    needed = guards.gain_needed(split.val, start.scores, best.scores, tried)
    figures = (
        f"gained {gain:.3f} in validation AUC, where picking the best of {tried} could explain {needed:.3f}"
    )
    if gain > needed:
        return best, f"Candidate {best.number} replaces the starting harness: it {figures}."
    return start, f"The starting harness stays: candidate {best.number} {figures}."


def _estimate(
    student: Student, runner: Runner, harness: Harness, first: Sequence[Record], budget: int
) -> None:
    """Time a few records, which have to be read anyway, and say how long the whole will take."""
    style = student.style
    timed = [output for (output,) in runner.read(style, [harness], first[:TIMED_RECORDS], keep=budget > 0)]
    cost = runner.cost
    if not (tokens := cost.tokens_read + WRITING_COST * cost.tokens_written):
        return
    # The prefix was among the tokens timed, and is not read again.
    prompts = [style.prompt(harness, record) for record in first]
    prefix = sum(len(message.text) for message in prompts[0].messages)
    sizes = [len(prompt.body) + sum(len(ask.text) for ask in prompt.asks) for prompt in prompts]
    per_record = cost.seconds * sum(sizes) / len(sizes) / (prefix + sum(sizes[:TIMED_RECORDS]))
    per_token = cost.seconds / tokens
    per_call = (
        QUESTION_TOKENS * per_token
        if style.shares_reading and any(output.state for output in timed)
        else per_record
    )
    seconds = per_record * len(first) + budget * (
        per_call + REFLECTION_TOKENS * per_token / CALLS_PER_REFLECTION
    )
    student.progress(
        Notice(f"This will take about {max(round(seconds / 60), 1)} min, less whatever is already stored.")
    )
