"""Checks that every stored figure follows from the predictions, marks and labels. Each yields its faults."""

import json
import math
import statistics
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from localcal.audit import layout
from localcal.audit.archive import Archive
from localcal.audit.evidence import Evidence
from localcal.calibration.decision import Decision
from localcal.core.hashing import canonical
from localcal.store.rows import Row
from localcal.tasks import scoring
from localcal.tasks.figures import Figures, auc_gain, figures
from localcal.tasks.harness import Output
from localcal.tasks.kinds import SCREENING, kind
from localcal.tasks.ranking import auc

TOLERANCE = 1e-6  # libraries and processors differ in the last digits


def check(archive: Archive, data: Evidence) -> Iterator[str]:
    yield from _labels(data)
    made: dict[tuple[int, int], Figures] = {}
    for run in data.finished("evaluate"):
        screening = data.contracts[run["contract"]].task == SCREENING
        worked = _evaluation(data, run, made) if screening else _task_evaluation(data, run)
        yield from _differences(f"Evaluation {run['id']}", run["result"], worked)
    for run in data.finished("calibrate", "study-calibrate"):
        yield from _calibration(data, run)
    for run in data.finished("study"):
        yield from _differences(f"Study {run['id']}", run["result"], _study(data, run["result"], made))
    for run in data.finished("simulate"):
        yield from _differences(f"Simulation {run['id']}", run["result"], _simulation(data, run))
    if data.about["format"] > 1 and data.contract.task == SCREENING:
        stated, due = json.loads(archive.text(layout.REVIEW)), json.loads(canonical(data.review.figures))
        yield from _differences(layout.REVIEW, stated, due)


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


def _task_evaluation(data: Evidence, run: Row) -> Row:
    """From the stored marks alone, so a user's own metric is not run."""
    contract, settings = data.contracts[run["contract"]], run["settings"]
    task = kind(contract.task)(contract)
    own, base = (data.marks[run["id"], settings[side]] for side in ("artefact", "baseline"))
    worked = {
        "n": len(own),
        "records": len({mark.record for mark in own}),
        "figures": scoring.figures(task, own),
        "baseline": scoring.figures(task, base),
        "gain": scoring.gain(base, own),
        "run_id": run["id"],
        "artefact_id": settings["artefact"],
        "baseline_id": settings["baseline"],
    }
    return dict(json.loads(canonical(worked)))


def _simulation(data: Evidence, run: Row) -> Row:
    """From the places at which the includes were found."""
    from localcal.review.simulation import stopped_at

    size, places = run["result"]["records"], set(run["result"]["found_at"])
    if not 0 < size <= len(data.records):
        raise ValueError(f"simulation {run['id']} read {size} records, of {len(data.records)}")
    found = [place in places for place in range(1, size + 1)]
    found_at = [place for place, hit in enumerate(found, 1) if hit]
    stop = stopped_at(found, data.contracts[run["contract"]].policy.recall)
    return {
        "found_at": found_at,
        "includes": len(found_at),
        "loss": 1 - auc(found, range(0, -size, -1)),
        "wss_95": 0.95 - found_at[math.ceil(len(found_at) * 19 / 20) - 1] / size,
        "stopped_at": stop,
        "work_at_stop": stop / size,
        "recall_at_stop": sum(found[:stop]) / len(found_at),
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
