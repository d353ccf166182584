"""The symptoms of the paper's Table 7 that the figures show, and the labels most likely to be slips."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from localcal.core.records import Record
from localcal.models.backend import TOO_LONG
from localcal.tasks.contract import Policy
from localcal.tasks.figures import Figures
from localcal.tasks.harness import Output
from localcal.tasks.metrics import METRICS, checks_well_formed
from localcal.tasks.styles import Style

COMMON = 0.2  # the share of replies from which a flaw is a symptom
FEW_EXCLUDED = 0.25  # of the irrelevant records
SLIPS = 5
SLIP_PLACEMENT = 0.5


@dataclass(frozen=True)
class Symptom:
    name: str
    evidence: str
    remedy: str


@dataclass(frozen=True)
class Slip:
    """A label that the score contradicts. The title is left out, since results are stored and shared."""

    record_id: int
    label: str
    score: float


def of_outputs(style: Style[Any], outputs: Sequence[Output]) -> list[Symptom]:
    found = []
    if unread := sum(not output.odds for output in outputs):
        evidence = f"{unread} of {len(outputs)} records got no answer, being too long."
        found.append(Symptom("Invalid outputs", evidence, "Raise `context` in review.toml."))
    read = [output for output in outputs if output.odds]
    flawed = sum(not checks_well_formed(output.checks) for output in read)
    if style.contract.style == "paper" and flawed > COMMON * len(read):
        evidence = f"{flawed} of {len(read)} replies lack 2 to 5 short checks."
        remedy = (
            "Calibrate with `--metric paper-expanded` and a lower `checks_cap`, or use the checklist style."
        )
        found.append(Symptom("Trace missing or malformed", evidence, remedy))
    return found


def of_values(outputs: Sequence[Output]) -> list[Symptom]:
    found = []
    for problem, count in Counter(output.problem for output in outputs if output.problem).items():
        evidence = f"{count} of {len(outputs)} cases got no answer ({problem})."
        remedy = "Raise `context` in review.toml." if problem == TOO_LONG else "They go to a person."
        found.append(Symptom("Invalid outputs", evidence, remedy))
    values = [value for output in outputs for value in output.values.values()]
    flags = Counter(value.flag for value in values if value.flag)
    if flags.total() > COMMON * len(values):
        evidence = (
            f"{flags.total()} of {len(values)} values are flagged, most as: {flags.most_common(1)[0][0]}."
        )
        found.append(Symptom("Unsupported values", evidence, "Check them in `localcal review`."))
    return found


def of_figures(policy: Policy, figures: Figures) -> list[Symptom]:
    found = []
    if figures.recall is not None and figures.intervals["recall"][1] < policy.recall:
        evidence = (
            f"{figures.fn} of {figures.tp + figures.fn} includes were lost; the target is {policy.recall:g}."
        )
        remedy = "Use the recall policy and the default metric, and label more includes of the kind that were missed."
        found.append(Symptom("Over-selective decisions", evidence, remedy))
    if figures.tn < FEW_EXCLUDED * (figures.tn + figures.fp):
        evidence = f"{figures.fp} of {figures.tn + figures.fp} irrelevant records were kept."
        remedy = (
            "Label more records at random, and sharpen the criteria. Under the paper's metrics, lower "
            "`false_positive_score`."
        )
        found.append(Symptom("Over-permissive decisions", evidence, remedy))
    return found


def of_transfer(
    style: Style[Any],
    calibration: Mapping[str, Any] | None,
    test: Sequence[Record],
    outputs: Sequence[Sequence[Output]],
) -> list[Symptom]:
    """`outputs` has each test record's under the calibrated harness, then under the starting one."""
    if not calibration or calibration["score"] <= calibration["start_score"]:
        return []
    metric = METRICS[calibration["metric"]]
    after, before = (
        np.mean([mark.score for mark in metric(style.contract, test, side)])
        for side in zip(*outputs, strict=True)
    )
    return of_drop(calibration, float(before), float(after))


def of_drop(calibration: Mapping[str, Any], before: float, after: float) -> list[Symptom]:
    """`before` and `after` are the metric on the test set."""
    if after >= before or calibration["score"] <= calibration["start_score"]:
        return []
    evidence = (
        f"The new harness took the metric from {calibration['start_score']:.3f} to {calibration['score']:.3f} in "
        f"validation, but from {before:.3f} to {after:.3f} on the test set."
    )
    return [
        Symptom("Validation rises, test drops", evidence, "Lower `--budget`, or validate on more records.")
    ]


def slips(records: Sequence[Record], scores: Sequence[float | None]) -> list[Slip]:
    """Records that score beyond the middle of the other class, the furthest first. Scores must be held out."""
    scored = [(record, score) for record, score in zip(records, scores, strict=True) if score is not None]
    found = []
    for label, sign in (("include", -1), ("exclude", 1)):
        others = sorted(sign * score for record, score in scored if record.label != label)
        for record, score in scored if others else ():
            beyond = bisect_left(others, sign * score) / len(others)
            if record.label == label and beyond > SLIP_PLACEMENT:
                found.append((beyond, sign * score, Slip(record.id, label, score)))
    return [slip for *_, slip in sorted(found, key=lambda item: item[:2], reverse=True)[:SLIPS]]
