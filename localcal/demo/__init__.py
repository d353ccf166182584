"""A small review to try localcal on.

Its records are synthetic: model-written and model-labelled. None describes a real study.
"""

from importlib.resources import as_file, files
from pathlib import Path

from localcal.calibration.founding import model_name
from localcal.core.errors import InputError
from localcal.core.progress import Progress, silent
from localcal.models import catalogue, library
from localcal.project import DATABASE, Project
from localcal.store import records

MODEL = "smollm2-360m"
NOTICE = "The demo's records are synthetic: model-written and model-labelled. None describes a real study."
SOURCE_IDS = "synthetic-"
TRAIN = VAL = 21  # enough for the 19 includes that excluding takes
BUDGET = 2


def start(folder: Path, *, task: str, model: str, progress: Progress = silent) -> Project:
    """Fetch the model if need be, and make the demo's project or take up an earlier one."""
    if model in catalogue.load():
        library.pull(model, progress)
    with (
        as_file(files(__name__) / "criteria.txt") as criteria,
        as_file(files(__name__) / "records.csv") as table,
    ):
        if (folder / DATABASE).exists():
            project = Project.open(folder)
            ours = all(record.source_id.startswith(SOURCE_IDS) for record in records.load(project.db))
            if not ours or project.settings().model != model_name(model):
                project.close()
                held = "the demo for another model" if ours else "a review that is not the demo"
                raise InputError(f"{folder} holds {held}.", "Name another folder.")
        else:
            project = Project.init(folder, criteria=criteria, task=task, model=model)
        project.import_files([table], source="Synthetic records", picked="random")
    return project
