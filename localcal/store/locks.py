"""Keeping apart the commands that SQLite's own locks do not. A killed process frees its locks."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from localcal.core import files
from localcal.core.errors import StoreError

HANDOVER_SECONDS = 90
_USING = "using the model or erasing records"


class Busy(StoreError):
    """Another process is doing this work on the project."""


def _file(folder: Path, work: str) -> Path:
    return folder.resolve() / f".{work}.lock"


@contextmanager
def alone(folder: Path, work: str, doing: str = _USING, seconds: float = 0) -> Iterator[None]:
    """Be the only thread of any process at this `work` in the folder, waiting up to `seconds`. Blocks may nest."""
    import filelock

    lock = filelock.FileLock(_file(folder, work), mode=0o600, is_singleton=True)
    with ExitStack() as held:
        try:
            with files.writing(folder):
                held.enter_context(lock.acquire(timeout=seconds))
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
                    _file(folder, work).unlink()


def _taken(folder: Path, work: str) -> bool:
    """Whether another thread or process holds this lock."""
    if not _file(folder, work).exists():
        return False
    with suppress(Busy), alone(folder, work):
        return False
    return True


@contextmanager
def model(folder: Path) -> Iterator[None]:
    """Two commands with the model would share one run, and one would write back a record that was just erased.

    One that has only `borrowed` the model is asked for it. Any other makes this `Busy` at once.
    """
    with ExitStack() as held:
        try:
            held.enter_context(alone(folder, "model"))
        except Busy:
            seconds = HANDOVER_SECONDS if _taken(folder, "borrowed") else 0
            with alone(folder, "wanted", seconds=1):  # the borrower holds this for an instant when it looks
                held.enter_context(alone(folder, "model", seconds=seconds))
        yield


@contextmanager
def borrowed(folder: Path) -> Iterator[Callable[[], bool]]:
    """`model`, for work that can give way. End the block soon after the function that it gives says true."""
    if _taken(folder, "wanted"):
        raise Busy(f"Another localcal command is waiting for the model in {folder}.")
    with alone(folder, "borrowed"), alone(folder, "model"):
        yield lambda: _taken(folder, "wanted")
