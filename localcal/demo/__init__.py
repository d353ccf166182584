"""A small review of each kind to try localcal on.

Its records are synthetic: model-written and model-labelled. None describes a real study.
"""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from localcal.calibration.founding import model_name, rules_text
from localcal.core.errors import InputError
from localcal.core.progress import Progress, silent
from localcal.models import catalogue, library
from localcal.project import DATABASE, Project
from localcal.store import records
from localcal.tasks.contract import STYLES, TASKS
from localcal.tasks.kinds import SCREENING

MODEL = "smollm2-360m"
NOTICE = "The demo's records are synthetic: model-written and model-labelled. None describes a real study."
SOURCE_IDS = "synthetic-"
_EXAMPLES = Path(__file__).parent


@dataclass(frozen=True)
class Plan:
    """As a kind's `demo.toml` gives it."""

    train: int | None = None
    val: int | None = None
    budget: int = 1
    exports: Sequence[str] = ()


def plan(task: str) -> Plan:
    kinds = [name for name in TASKS if (_EXAMPLES / name).is_dir()]
    if task not in kinds:
        raise InputError(f"There is no demo for {task!r}.", f"Choose from {', '.join(kinds)}.")
    path = _EXAMPLES / task / "demo.toml"
    given = tomllib.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    table = "decisions.csv" if task == SCREENING else "values.csv"
    return Plan(**{**given, "exports": [*given.get("exports", ()), table]})


def start(folder: Path, *, task: str, model: str, progress: Progress = silent) -> Project:
    """Fetch the model if need be, and make the demo's project or take up an earlier one."""
    plan(task)
    if model in catalogue.load():
        library.pull(model, progress)
    example = _EXAMPLES / task
    rules = example / ("criteria.txt" if task == SCREENING else "rules.toml")
    if (folder / DATABASE).exists():
        project = Project.open(folder)
        settings = project.settings()
        if found := records.load(project.db):
            ours = all(record.source_id.startswith(SOURCE_IDS) for record in found)
        else:
            ours = settings.source == rules_text(rules, task=task, style=STYLES[0], model=model)
        if not ours or (settings.model, settings.contract.task) != (model_name(model), task):
            project.close()
            held = "the demo for another model or task" if ours else "a review that is not the demo"
            raise InputError(f"{folder} holds {held}.", "Name another folder.")
    else:
        project = Project.init(folder, criteria=rules, task=task, model=model)
    sources = [*sorted(example.glob("*.csv")), *example.glob("texts")]
    project.import_files(sources, source="Synthetic records", picked="random")
    return project
