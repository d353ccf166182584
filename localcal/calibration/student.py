"""The student: one model under one contract, and the runs that it makes."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from localcal.calibration.runner import Runner, model_hash
from localcal.core.hashing import digest
from localcal.core.progress import Progress, Step
from localcal.core.records import Record
from localcal.models import environment
from localcal.models.backend import Backend
from localcal.models.select import open_backend
from localcal.records import cases
from localcal.store import runs
from localcal.tasks.harness import Harness, Output
from localcal.tasks.review_toml import Settings
from localcal.tasks.styles import Style
from localcal.tasks.task import Task


@dataclass(frozen=True)
class Student:
    db: Database
    backend: Backend
    style: Style[Any]
    progress: Progress

    @cached_property
    def model(self) -> str:
        return model_hash(self.backend)

    def begin(self, kind: str, settings: dict[str, Any], split_id: int | None = None) -> Runner:
        """Start a run, or go on with the one that the same command left unfinished."""
        contract = self.style.contract.hash
        run_id = runs.begin(
            self.db,
            kind,
            key=digest("run", [kind, contract, self.model, split_id, settings]),
            contract=contract,
            environment=environment.describe(self.backend),
            split_id=split_id,
            settings=settings,
        )
        return Runner(self.db, self.backend, run_id)

    def read(
        self,
        runner: Runner,
        stage: str,
        harnesses: Sequence[Harness],
        records: Sequence[Record],
        *,
        keep: bool = False,
        fresh: bool = False,
    ) -> Iterator[tuple[Output, ...]]:
        """`Runner.read`, with progress."""
        self.progress(Step(stage, 0, len(records)))
        for done, outputs in enumerate(
            runner.read(self.style, harnesses, records, keep=keep, fresh=fresh), 1
        ):
            self.progress(Step(stage, done, len(records)))
            yield outputs


def open_model(settings: Settings, folder: Path, model: str) -> Backend:
    """A relative path in review.toml starts at the project's folder. The server serves any model but a file."""
    if model.lower().endswith(".gguf") and not settings.server:
        model = str(folder / Path(model).expanduser())
    return open_backend(model, context=settings.context, server=settings.server)


@contextmanager
def opened(
    db: Database, settings: Settings, folder: Path, progress: Progress, model: str | None = None
) -> Iterator[Student]:
    style = cases.at_work(db, settings.contract, settings.context)
    with closing(open_model(settings, folder, model or settings.model)) as backend:
        # The model may have a shorter context than was asked for.
        context = backend.details.get("context")
        if isinstance(style, Task) and isinstance(context, int) and context < settings.context:
            style.setting = replace(style.setting, context=context)
        yield Student(db, backend, style, progress)
