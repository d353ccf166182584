"""The artefact as DSPy JSON, and the round trip that checks the file."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dspy.utils.saving import get_dependency_versions

from localcal.calibration.artefacts import Artefact
from localcal.calibration.student import Student
from localcal.core import files
from localcal.core.records import Record
from localcal.records import cases
from localcal.store import predictions, records, runs
from localcal.tasks import programs
from localcal.tasks.contract import Contract
from localcal.tasks.harness import Harness, Output
from localcal.tasks.task import Task

TOLERANCE = 0.05  # in probability: logits shift a little with how tokens are batched


@dataclass(frozen=True)
class RoundTrip:
    """`agrees` means that the harness came back unchanged, and every score within the tolerance."""

    records: int
    same_label: int
    largest_difference: float
    agrees: bool


def dspy_json(contract: Contract, harness: Harness, provenance: dict[str, Any]) -> str:
    """What `dspy.Module.save` would write, and under `localcal` what DSPy's format has no place for."""
    state = programs.build(contract, harness).dump_state()
    state["metadata"] = {"dependency_versions": get_dependency_versions()}
    state["localcal"] = {
        **provenance,
        "contract": contract.hash,
        "style": contract.style,
        "criteria": contract.text,
    }
    return json.dumps(state, indent=2, ensure_ascii=False) + "\n"


def save(student: Student, artefact: Artefact, path: Path) -> None:
    provenance = {"artefact": artefact.hash, "model": artefact.model, "decision": artefact.decision.body}
    files.write_text(path, dspy_json(student.style.contract, artefact.harness, provenance))


def _sample(student: Student, count: int) -> Sequence[Record]:
    if not isinstance(student.style, Task):
        return records.load(student.db, predictions.read_first(student.db, count))
    results = sorted(cases.results(student.db, student.style), key=lambda one: not one.values)
    return [one.case for one in results[:count]]


def _outcome(student: Student, artefact: Artefact, unit: Any, output: Output) -> tuple[object, float | None]:
    """A label and its score, or a task's values and the least of the student's own probabilities."""
    if not isinstance(student.style, Task):
        return artefact.decision(unit, output)
    decided = student.style.decided(artefact.fitted, unit, output).values
    names = [name for name in student.style.fields if name in decided]
    chances = [one.probability for name, one in output.values.items() if name in names]
    return [decided[name].text for name in names], min(filter(None, chances), default=None)


def round_trip(student: Student, artefact: Artefact, path: Path, count: int) -> RoundTrip:
    """Load the file into a fresh program, and predict some records again without the stored calls."""
    program = programs.build(student.style.contract, student.style.start())
    program.load_state(json.loads(path.read_bytes()))
    reloaded = programs.harness_of(program)
    sample = _sample(student, count)
    runner = student.begin("round-trip", {"artefact": artefact.id, "records": count})
    before = list(runner.read(student.style, [artefact.harness], sample))
    after = student.read(runner, "Round trip", [reloaded], sample, fresh=True)
    pairs = [
        (_outcome(student, artefact, record, old), _outcome(student, artefact, record, new))
        for record, (old,), (new,) in zip(sample, before, after, strict=True)
    ]
    largest = max((abs((old[1] or 0) - (new[1] or 0)) for old, new in pairs), default=0.0)
    same = sum(old[0] == new[0] for old, new in pairs)
    result = RoundTrip(len(sample), same, largest, reloaded == artefact.harness and largest <= TOLERANCE)
    runs.finish(student.db, runner.run_id, {**vars(result), "cost": {"student": runner.new}})
    return result
