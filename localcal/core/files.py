"""Writing a file whole or not at all."""

import errno
import os
import tempfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from localcal.core.errors import InputError, LocalcalError

DRAFT = ".draft-"

_FULL = "Free some disk space, then run the same command."
_REFUSED = "Check its permissions and its folder's, and that no other program has it open."
REMEDIES: dict[int | None, str] = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), _FULL),
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), _REFUSED),
}


class DiskError(LocalcalError, OSError):
    """The disk is full, or may not be written."""


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full or read-only disk into a `DiskError` that names `path`."""
    try:
        yield
    except OSError as error:
        if error.errno not in REMEDIES:
            raise
        raise DiskError(f"{path} cannot be written: {error.strerror}.", REMEDIES[error.errno]) from None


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
    if not os.access(path.parent, os.W_OK):
        raise DiskError(f"The folder {path.parent} is read-only.", "Make it writable, or use another place.")


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """An empty file for its owner alone, which takes the place of `path` once the block has filled and closed it.

    Any draft that a killed writer of `path` left is deleted first.
    """
    prefix = f"{DRAFT}{zlib.crc32(os.fsencode(path.name)):08x}-"
    with writing(path):
        for old in list(path.parent.glob(f"{prefix}*")):
            old.unlink(missing_ok=True)
        handle, name = tempfile.mkstemp(dir=path.parent, prefix=prefix)
        draft = Path(name)
        try:
            os.close(handle)
            yield draft
            _sync(draft, os.O_RDWR)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    with suppress(OSError):  # not every system can sync a folder
        _sync(path.parent, os.O_RDONLY)


def _sync(path: Path, mode: int) -> None:
    handle = os.open(path, mode)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """`drafting`, with the file open."""
    with drafting(path) as draft, draft.open("r+b") as file:
        yield file


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
