"""Checks that every stored figure follows from the predictions. Each yields its faults."""

import math
import statistics
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from localcal.audit.evidence import Evidence
from localcal.calibration.decision import Decision
from localcal.store.rows import Row
from localcal.tasks.figures import Figures, auc_gain, figures
from localcal.tasks.harness import Output

TOLERANCE = 1e-6  # libraries and processors differ in the last digits


def check(data: Evidence) -> Iterator[str]:
    yield from _labels(data)
    made: dict[tuple[int, int], Figures] = {}
    for run in data.finished("evaluate"):
        yield from _differences(f"Evaluation {run['id']}", run["result"], _evaluation(data, run, made))
    for run in data.finished("calibrate", "study-calibrate"):
        yield from _calibration(data, run)
    for run in data.finished("study"):
        yield from _differences(f"Study {run['id']}", run["result"], _study(data, run["result"], made))


def _differences(place: str, stored: Any, worked: Any, path: str = "") -> Iterator[str]:
    """Everything in `worked` must be in `stored`."""
    if isinstance(worked, Mapping) and isinstance(stored, Mapping):
        for name, value in worked.items():
            yield from _differences(place, stored.get(name), value, f"{path} {name}")
    elif isinstance(worked, list | tuple) and isinstance(stored, list) and len(stored) == len(worked):
        for old, new in zip(stored, worked, strict=True):
            yield from _differences(place, old, new, path)
    elif stored != worked and not (
        isinstance(stored, float)
        and isinstance(worked, float)
        and math.isclose(stored, worked, abs_tol=TOLERANCE)
    ):
        yield f"{place} reports{path} as {stored}, and the data give {worked}."


def _labels(data: Evidence) -> Iterator[str]:
    """Each label is the one that its artefact gives to its score."""
    rules = {number: Decision(**row["decision"]) for number, row in data.artefacts.items()}
    for one in data.predictions:
        own = Output(label="include" if one.label == "include" else "exclude", problem=one.problem)
        due = "unsure" if one.score is None else rules[one.artefact_id].label(own, one.score)
        if one.label != due:
            yield f"Prediction {one.id}, of record {one.record}, says {one.label} where its score means {due}."


def _evaluation(data: Evidence, run: Row, made: dict[tuple[int, int], Figures]) -> Row:
    truth, settings = list(data.truths[run["id"]].values()), run["settings"]
    credit = data.contracts[run["contract"]].policy.false_positive_score
    pair, scores = (settings["artefact"], settings["baseline"]), []
    for artefact_id in pair:
        tested = data.tested(run["id"], artefact_id)
        scores.append([one.score for one in tested])
        made[run["id"], artefact_id] = figures(truth, [one.label for one in tested], scores[-1], credit)
    return {
        **asdict(made[run["id"], pair[0]]),
        "baseline": asdict(made[run["id"], pair[1]]),
        "auc_gain": auc_gain(truth, scores[1], scores[0]),
        "run_id": run["id"],
        "artefact_id": pair[0],
        "baseline_id": pair[1],
    }


def _calibration(data: Evidence, run: Row) -> Iterator[str]:
    result, place = run["result"], f"Calibration {run['id']}"
    candidates = {row["number"]: row for row in data.tables["candidates"] if row["run_id"] == run["id"]}
    for number, row in candidates.items():
        scores = row["scores"]["validation"]
        mean = statistics.fmean(scores) if scores else None
        yield from _differences(f"{place}, candidate {number},", row, {"score": mean})
    winner = candidates[result["winner"]]
    yield from _differences(place, result, {"start_score": candidates[0]["score"], "score": winner["score"]})
    if winner["harness"] != data.artefacts[result["artefact_id"]]["harness"]:
        yield f"{place} saved another harness than its winner's."


def _study(data: Evidence, result: Row, made: Mapping[tuple[int, int], Figures]) -> Row:
    from localcal.calibration.runner import Cost
    from localcal.calibration.study import Trial, summarise

    trials = []
    for stored in result["trials"]:
        run_id, artefact_id = stored["run_id"], stored["artefact_id"]
        if artefact_id is None:
            truth, label = list(data.truths[run_id].values()), stored["condition"].split()[0]
            credit = data.contracts[data.runs[run_id]["contract"]].policy.false_positive_score
            worked = figures(truth, [label] * len(truth), [0.5] * len(truth), credit)
        else:
            worked = made[run_id, artefact_id]
        trials.append(
            Trial(**{**stored, "figures": worked, "cost": stored["cost"] and Cost(**stored["cost"])})
        )
    return {"trials": list(map(asdict, trials)), "rows": list(map(asdict, summarise(trials)))}
