"""The hash of a model's file, computed again only when the file has changed."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from localcal.core.errors import ModelError
from localcal.core.hashing import digest, file_sha256
from localcal.models import disk
from localcal.models.catalogue import home, is_gguf
from localcal.models.header import context_length

# A smaller file is hashed each time: that is cheap, and it could be rewritten within one tick of the clock.
REMEMBER_FROM = 1 << 20


@dataclass(frozen=True)
class Fingerprint:
    sha256: str
    size: int
    context: int | None


def fingerprint(path: Path, known: str | None = None) -> Fingerprint:
    """Raises if a .gguf is not whole. `known` is its hash, if the caller has just computed that."""
    try:
        status = path.stat()
        # A copy can keep the size and the modification time, but not the change time or the inode.
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
        note = home() / "hashes" / f"{digest('path', ascii(str(path.resolve())))[:32]}.json"
        with suppress(OSError, ValueError, TypeError):
            then, sha256, context = json.loads(note.read_bytes())
            if then == stamp:
                return Fingerprint(sha256, status.st_size, context)
        context = context_length(path) if is_gguf(path.name) else None
        sha256 = known or file_sha256(path)
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    if status.st_size >= REMEMBER_FROM:
        with suppress(OSError):  # a read-only store works too
            disk.write(note, json.dumps([stamp, sha256, context]))
    return Fingerprint(sha256, status.st_size, context)
