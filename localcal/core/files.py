"""Writing a file whole or not at all."""

import os
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from localcal.core.errors import InputError


def check_target(path: Path, suffixes: Collection[str], protected: Iterable[Path] = ()) -> None:
    """Refuse a name before the work is done, not after."""
    for own in protected:
        if path.resolve() == own.resolve() or (path.exists() and own.exists() and path.samefile(own)):
            raise InputError(f"{path} is one of the project's own files.", "Choose another name.")
    if not path.name.lower().endswith(tuple(suffixes)):
        raise InputError(
            f"{path.name} names no format that can be written.", f"End the name with {' or '.join(suffixes)}."
        )
    if path.is_dir() or not path.parent.is_dir():
        cause = f"{path} is a folder." if path.is_dir() else f"The folder {path.parent} does not exist."
        raise InputError(cause, "Name a file in a folder that exists.")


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


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
