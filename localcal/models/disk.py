"""Writing to the model store safely."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from localcal.core.errors import ModelError
from localcal.core.progress import Notice, Progress
from localcal.models.catalogue import home

_ELSEWHERE = "or set LOCALCAL_HOME to another folder, then run the same command again."


def write(path: Path, text: str) -> None:
    """A reader sees the old text or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}")
    try:
        draft.write_bytes(text.encode())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def require_room(folder: Path, size: float) -> None:
    free = shutil.disk_usage(folder).free
    if size > free:
        raise ModelError(
            f"This model needs {size / 1e9:.2f} GB more in {home()}, and {free / 1e9:.2f} GB is free.",
            f"Free some space, {_ELSEWHERE}",
        )


@contextmanager
def changing(name: str, progress: Progress) -> Iterator[None]:
    """Be the only process that changes `name`. The system frees the lock if this one is killed."""
    try:
        (home() / "locks").mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(home() / "locks" / f"{name}.lock")
        try:
            held = lock.acquire(blocking=False)
        except filelock.Timeout:
            progress(Notice(f"Waiting for another localcal that is working on {name}."))
            held = lock.acquire()
        with held:
            yield
    except OSError as error:
        raise ModelError(
            f"Cannot change the model store {home()}: {error}.",
            f"Check its space and permissions, {_ELSEWHERE}",
        ) from error
