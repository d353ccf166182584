"""`doctor`: whether this machine, and the project if there is one, are fit to use."""

from dataclasses import dataclass, replace
from pathlib import Path

from localcal.calibration import founding
from localcal.core.errors import LocalcalError
from localcal.core.progress import Progress, silent
from localcal.doctor import folder, machine, model
from localcal.doctor.check import Check
from localcal.project import DATABASE, Project
from localcal.records.text import read_text
from localcal.store import predictions
from localcal.store.connection import Locked
from localcal.tasks import review_toml


@dataclass(frozen=True)
class Findings:
    """`ok` means that no check failed. There may still be warnings."""

    ok: bool
    model: str
    seconds_per_record: float | None
    checks: list[Check]


def examine(
    path: str | Path = ".",
    passphrase: str | None = None,
    *,
    model_name: str | None = None,
    timed: bool = True,
    progress: Progress = silent,
) -> Findings:
    """Works in any folder. The model reads only made-up records, and nothing about them is stored."""
    path = Path(path).absolute()
    settings, waiting, about_project = model.usual_settings(), 0, []
    if (path / DATABASE).exists():
        try:
            with Project.open(path, passphrase) as project:
                about_project = [folder.database(project.db), folder.encryption(project.db)]
                waiting = len(predictions.waiting(project.db))
            settings = review_toml.read(read_text(path / review_toml.FILE_NAME))
        except Locked:
            raise
        except LocalcalError as error:
            about_project.append(Check("project", "fail", error.cause, error.remedy))
        about_project.append(folder.modes(path))
    if model_name:
        settings = replace(settings, model=founding.model_name(model_name))
    checks = [machine.install(), *machine.llama(), model.memory(settings, path), model.embedder()]
    checks += [model.ollama_cloud(settings), *about_project, folder.syncing(path)]
    seconds = None
    if timed:
        seconds, speed = model.speed(settings, path, waiting, progress)
        checks.append(speed)
    return Findings(all(check.status != "fail" for check in checks), settings.model, seconds, checks)
