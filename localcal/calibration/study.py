"""`study`: the paper's validation experiment, seeds by budgets, on this project's labels."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from localcal.calibration import artefacts, evaluating, splits
from localcal.calibration.calibrating import Plan, calibrate
from localcal.calibration.reflection import Reflector
from localcal.calibration.runner import Cost
from localcal.calibration.student import Student
from localcal.core.errors import InputError
from localcal.core.progress import Notice
from localcal.store import runs
from localcal.tasks import scoring
from localcal.tasks.columns import COLUMNS
from localcal.tasks.figures import Figures, figures
from localcal.tasks.styles import style_of
from localcal.tasks.task import Task

FALSE_POSITIVE_SCORES = (0.2, 0.4, 0.6)
BASELINE = "baseline"


@dataclass(frozen=True)
class Spread:
    """The mean and sample standard deviation over the `n` seeds on which a figure is defined."""

    mean: float
    sd: float | None
    n: int


@dataclass(frozen=True)
class Trial:
    """One condition under one seed. Its figures are those of `artefact_id` in the evaluation `run_id`."""

    condition: str
    seed: int
    run_id: int
    artefact_id: int | None
    figures: Figures
    cost: Cost | None = None
    metric_calls: int = 0
    harness_changed: bool = False


@dataclass(frozen=True)
class Row:
    """`figures` is a row of Table 12, `differences` of Table 13 and `utility` of Table 10."""

    condition: str
    figures: dict[str, Spread | None]
    differences: dict[str, Spread | None]
    utility: dict[str, Spread | None]
    cost: dict[str, Spread | None]


@dataclass(frozen=True)
class Study:
    model: str
    metric: str
    reflector: dict[str, object]
    rows: list[Row]
    trials: list[Trial]


@dataclass(frozen=True)
class Design:
    seeds: Sequence[int]
    budgets: Sequence[int]
    metric: str
    train: int | None = None
    val: int | None = None
    label_style: bool = True

    def __post_init__(self) -> None:
        if not self.seeds or not self.budgets:
            raise InputError("A study needs at least one seed and one budget.")


def study(student: Student, reflector: Reflector, design: Design) -> Study:
    if isinstance(student.style, Task):
        raise InputError(
            "A study repeats the paper's screening experiment, and this project has another task.",
            "Use `localcal split --seed N`, `calibrate` and `evaluate`.",
        )
    scoring.scorer(student.style, design.metric)
    run = student.begin("study", {**asdict(design), "reflector": reflector.details})
    trials = [
        trial for seed in dict.fromkeys(design.seeds) for trial in _trials(student, reflector, design, seed)
    ]
    result = Study(
        str(student.backend.details["name"]), design.metric, reflector.details, summarise(trials), trials
    )
    runs.finish(student.db, run.run_id, result)
    return result


def _trials(student: Student, reflector: Reflector, design: Design, seed: int) -> Iterator[Trial]:
    split = splits.make(student.db, seed, design.train, design.val, "study")
    evaluating.require(split.test)
    for budget in sorted(set(design.budgets)):
        student.progress(Notice(f"Seed {seed}, budget {budget}"))
        artefact, made = calibrate(student, reflector, split, Plan(budget, seed, design.metric), adopt=False)
        seen = evaluating.of_screening(student, artefact, keep=True)
        if budget == min(design.budgets):
            yield Trial(BASELINE, seed, seen.run_id, seen.baseline_id, seen.baseline)
        cost = Cost(*map(sum, zip(*(vars(part).values() for part in made.cost.values()), strict=True)))
        yield Trial(
            f"budget {budget}",
            seed,
            seen.run_id,
            artefact.id,
            seen.figures,
            cost,
            made.metric_calls,
            made.winner > 0,
        )
    contract = student.style.contract
    if design.label_style and contract.style != "label":
        direct = replace(student, style=style_of(replace(contract, style="label")))
        plain = evaluating.of_screening(
            direct, artefacts.baseline(student.db, direct.style, direct.model), split_id=split.id
        )
        yield Trial("label style", seed, plain.run_id, plain.artefact_id, plain.figures)
    truth = [record.label == "include" for record in split.test]
    for label in ("include", "exclude"):
        constant = figures(
            truth, [label] * len(truth), [0.5] * len(truth), contract.policy.false_positive_score
        )
        yield Trial(f"{label} all", seed, seen.run_id, None, constant)


def summarise(trials: Sequence[Trial]) -> list[Row]:
    baselines = {trial.seed: trial.figures for trial in trials if trial.condition == BASELINE}
    rows = []
    for condition in dict.fromkeys(trial.condition for trial in trials):
        own = [trial for trial in trials if trial.condition == condition]
        pairs = {
            name: [(getattr(t.figures, name), getattr(baselines[t.seed], name)) for t in own]
            for name in COLUMNS
        }
        costs = [{**vars(trial.cost), "metric_calls": trial.metric_calls} for trial in own if trial.cost]
        rows.append(
            Row(
                condition,
                {
                    name: _spread([value for value, _ in pair if value is not None])
                    for name, pair in pairs.items()
                },
                {
                    name: _spread([a - b for a, b in pair if a is not None and b is not None])
                    for name, pair in pairs.items()
                },
                {
                    str(credit): _spread([_utility(t.figures, credit) for t in own])
                    for credit in FALSE_POSITIVE_SCORES
                },
                {name: _spread([cost[name] for cost in costs]) for name in (costs[0] if costs else ())},
            )
        )
    return rows


def _utility(counts: Figures, false_positive_score: float) -> float:
    return (counts.tp + counts.tn + false_positive_score * counts.fp) / counts.n


def _spread(values: Sequence[float]) -> Spread | None:
    if not values:
        return None
    return Spread(
        statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else None, len(values)
    )
