"""Writing a report or a bundle whole or not at all."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from localcal.core.errors import InputError


def check(path: Path, suffix: str, protected: Sequence[Path]) -> None:
    if any(path.exists() and own.exists() and path.samefile(own) for own in protected):
        raise InputError(f"{path} is one of the project's own files.", "Choose another name.")
    if path.suffix.lower() != suffix or path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path} cannot be written.", f"Name a {suffix} file in a folder that exists.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file for its owner alone, which takes the place of `path` once it is whole."""
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
