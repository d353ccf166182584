"""Choosing the reflector for a calibration."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from localcal.calibration.reflection import LocalReflector, Reflector
from localcal.calibration.student import Student, open_model
from localcal.tasks.review_toml import Settings


@contextmanager
def opened(
    student: Student, settings: Settings, folder: Path, choice: str | Reflector | None
) -> Iterator[Reflector]:
    """A name is a local model. With no choice, the student reflects on itself."""
    if choice is None or choice == settings.model:
        yield LocalReflector(student.backend)
    elif isinstance(choice, str):
        with closing(open_model(settings, folder, choice)) as backend:
            yield LocalReflector(backend)
    else:
        yield choice
