"""What a search raises and an evaluation reports, for screening, any other task, or a user's own function."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

from localcal.core.cases import Case
from localcal.core.errors import InputError
from localcal.core.hashing import digest
from localcal.tasks.estimates import Figure, Marked, by_record, share
from localcal.tasks.harness import Mark, Output
from localcal.tasks.styles import Style
from localcal.tasks.task import Task

SEPARATION = "separation"

# From people's values and the model's to a score from 0 to 1, with or without feedback.
OwnMetric = Callable[[Mapping[str, str], Mapping[str, str]], float | tuple[float, str]]
Marker = Callable[[Sequence[Any], Sequence[Output]], list[Mark]]


@dataclass(frozen=True)
class Scorer:
    """`trial` is for the search, and `marks` for outputs as they are handed over.

    The paper's recipe is not `guarded`. A user's own metric has a `source`, and its hash is in its name.
    """

    name: str
    trial: Marker
    marks: Marker
    guarded: bool = True
    source: str = ""


def scorer(style: Style[Any], metric: str | OwnMetric | None) -> Scorer:
    if not isinstance(style, Task):
        from localcal.tasks.metrics import METRICS

        if not isinstance(name := metric or SEPARATION, str) or name not in METRICS:
            raise InputError(f"There is no metric named {name!r}.", f"The metrics are {', '.join(METRICS)}.")
        marker = partial(METRICS[name], style.contract)
        return Scorer(name, marker, marker, guarded=name == SEPARATION)
    if callable(metric):
        source, marker = _source(metric), partial(_own_marks, style, metric)
        return Scorer(f"python:{digest('metric', source)}", marker, marker, source=source)
    if metric not in (None, SEPARATION, style.contract.task):
        raise InputError(
            f"There is no metric named {metric!r} for this task.", "Leave it out, and the task's own is used."
        )
    return Scorer(style.contract.task, style.trial, style.marks)


def _source(metric: OwnMetric) -> str:
    try:
        return inspect.getsource(metric)
    except (OSError, TypeError):
        raise InputError(
            "The metric's source cannot be found, so it cannot be stored.",
            "Define it as a function, in a file or a notebook.",
        ) from None


def _own_marks(task: Task, metric: OwnMetric, cases: Sequence[Case], outputs: Sequence[Output]) -> list[Mark]:
    """The user's feedback may quote a case, so it counts as detail."""
    marks: list[Mark] = []
    for case, output, mark in zip(cases, outputs, task.marks(cases, outputs), strict=True):
        values = {name: value.text for name, value in output.values.items()}
        given = metric(dict(case.reference), values) if values else 0.0
        score, detail = given if isinstance(given, tuple) and len(given) == 2 else (given, "")
        if not isinstance(score, Real) or not 0 <= float(score) <= 1:
            raise InputError(
                f"The metric gave no score from 0 to 1 for record {case.id}.",
                "Return a number, or a number and a line of feedback.",
            )
        marks.append(replace(mark, score=float(score), detail=str(detail) or mark.detail))
    return marks


def figures(task: Task, rows: Sequence[Marked]) -> dict[str, Figure]:
    return {"score": share(rows, lambda row: (row.score, 1)), **task.figures(rows)}


def paired(before: Sequence[Marked], after: Sequence[Marked]) -> tuple[float, float, int]:
    """The change in mean score, its standard error, and the number of records, which vary as wholes."""
    changes = [replace(new, score=new.score - old.score) for old, new in zip(before, after, strict=True)]
    mean, records = sum(row.score for row in changes) / len(changes), by_record(changes)
    if len(records) < 2:
        return mean, math.inf, len(records)
    squares = sum(sum(row.score - mean for row in own) ** 2 for own in records)
    return mean, math.sqrt(squares * len(records) / (len(records) - 1)) / len(changes), len(records)


def gain(before: Sequence[Marked], after: Sequence[Marked]) -> Figure:
    from scipy import special

    mean, error, records = paired(before, after)
    if not 1e-12 < error < math.inf:
        return Figure(mean, len(after))
    reach = float(special.stdtrit(records - 1, 0.975)) * error
    return Figure(mean, len(after), (max(mean - reach, -1.0), min(mean + reach, 1.0)))
