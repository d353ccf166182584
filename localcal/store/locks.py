"""Keeping apart the commands that SQLite's own locks do not."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from localcal.core import files
from localcal.core.errors import StoreError


class Busy(StoreError):
    """Another process is doing this work on the project."""


@contextmanager
def alone(folder: Path, work: str, doing: str) -> Iterator[None]:
    """Be the only process at this `work` in the folder. Blocks may nest, and a killed process frees its lock."""
    import filelock

    lock = filelock.FileLock(
        folder.resolve() / f".{work}.lock", mode=0o600, thread_local=False, is_singleton=True
    )
    with ExitStack() as held:
        try:
            with files.writing(folder):
                held.enter_context(lock.acquire(blocking=False))
        except filelock.Timeout:
            raise Busy(
                f"Another localcal command is {doing} in {folder}.", "Run this again when that one ends."
            ) from None
        try:
            yield
        finally:
            # Deleting it while it is held is safe: filelock checks that what it has locked still has a name.
            if lock.lock_counter == 1:
                with suppress(OSError):
                    Path(lock.lock_file).unlink()


@contextmanager
def model(folder: Path) -> Iterator[None]:
    """Two commands with the model would share one run, and one would write back a record that was just erased."""
    with alone(folder, "model", "using the model or erasing records"):
        yield
