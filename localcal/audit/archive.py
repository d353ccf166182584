"""Reading a bundle in place. Nothing is unpacked, so no name in it can reach the disk."""

import hashlib
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import IO, cast

from localcal.audit import layout
from localcal.core.errors import InputError

MOST_FILES = 20_000
MOST_BYTES = 2 * 10**9
MOST_PRIVATE_BYTES = 100 * 10**9
LONGEST = 50 * 10**6  # bytes in a line, or in a file that is read whole
MOST_SHRINKING = 200  # times, for a file longer than that

_TAGS = ("bagit.txt", "bag-info.txt", layout.MANIFEST)
_AGAIN = "Ask for a fresh copy."


class Archive:
    """`names` are relative to the bag, which may lie in one folder of the zip."""

    def __init__(self, file: zipfile.ZipFile, label: str) -> None:
        members = [
            one for one in file.infolist() if not one.is_dir() and not one.filename.startswith("__MACOSX/")
        ]
        tops = [one.filename for one in members if one.filename.rpartition("/")[2] == _TAGS[0]]
        if not tops:
            raise InputError(
                f"{label} is not a bundle: it has no {_TAGS[0]}.", "`localcal bundle` makes one."
            )
        top = min(tops, key=len).removesuffix(_TAGS[0])
        self._file, self._members = file, {one.filename.removeprefix(top): one for one in members}
        self.names = self._members.keys()
        if len(self.names) < len(members):
            raise InputError(f"{label} is damaged: it has two files of one name.", _AGAIN)
        if reason := self._refusal():
            raise InputError(f"{label} is refused: {reason}.")

    def _refusal(self) -> str | None:
        if len(self.names) > MOST_FILES:
            return f"it has more than {MOST_FILES:,} files"
        sizes = [0, 0]
        for name, member in self._members.items():
            sizes[name.startswith(f"data/{layout.PRIVATE}")] += member.file_size
            if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                return f"{name} has a zip password, or is not compressed with deflate"
            if member.file_size > max(LONGEST, member.compress_size * MOST_SHRINKING):
                return f"{name} is too large, at over {MOST_SHRINKING} times its packed size"
        for size, most in zip(sizes, (MOST_BYTES, MOST_PRIVATE_BYTES), strict=True):
            if size > most:
                return f"it is too large, at over {most // 10**9} GB unpacked"
        return None

    def open(self, name: str) -> IO[bytes]:
        if name not in self.names:
            raise ValueError(f"{name} is missing")
        if self._members[name].header_offset < 0:
            raise zipfile.BadZipFile("its list of files is wrong")
        return self._file.open(self._members[name])

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            if self._members[name].file_size > LONGEST:
                raise ValueError(f"{name} is longer than the limit of {LONGEST:,} bytes")
            return file.read(LONGEST)

    def text(self, name: str) -> str:
        """Of a file under `data/`."""
        return self.read(f"data/{name}").decode()

    def lines(self, name: str) -> Iterator[str]:
        """Of a file under `data/`."""
        with self.open(f"data/{name}") as file:
            rest = b""
            while block := file.read(1 << 20):
                *whole, rest = (rest + block).split(b"\n")
                if len(rest) > LONGEST:
                    raise ValueError(f"{name} has a line longer than the limit of {LONGEST:,} bytes")
                yield from (line.decode() for line in whole)
            if rest:
                yield rest.decode()

    def mismatches(self) -> list[str]:
        """Where the files and the bag's two manifests disagree."""
        faults = []
        payload = self.names - {*_TAGS, layout.TAG_MANIFEST, layout.SIGNATURE}
        for manifest, wanted in ((layout.TAG_MANIFEST, set(_TAGS)), (layout.MANIFEST, payload)):
            rows = [line.split(None, 1) for line in self.read(manifest).decode(errors="replace").splitlines()]
            listed = {row[1]: row[0] for row in rows if len(row) == 2}
            if len(listed) < len(rows):
                faults.append(f"{manifest} has a line that is malformed or repeated.")
            for name in sorted(wanted | listed.keys()):
                if name not in self.names:
                    faults.append(f"{name} is missing.")
                elif name not in listed:
                    faults.append(f"{name} is not listed in {manifest}.")
                elif self._sha256(name) != listed[name]:
                    faults.append(f"{name} does not have the checksum that {manifest} gives it.")
        return faults

    def _sha256(self, name: str) -> str:
        with self.open(name) as file:
            return hashlib.file_digest(cast(BufferedIOBase, file), "sha256").hexdigest()


@contextmanager
def opened(path: Path) -> Iterator[Archive]:
    if not path.is_file():
        raise InputError(f"{path} is not a file.", "Name the .zip that `localcal bundle` made.")
    damaged = InputError(f"{path.name} is damaged, or is not a zip file.", _AGAIN)
    faults = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)
    with path.open("rb") as raw:
        try:
            file = zipfile.ZipFile(raw)
        except (*faults, ValueError, OSError):
            raise damaged from None
        try:
            with file:
                yield Archive(file, path.name)
        except faults as error:
            raise InputError(
                f"{path.name} is damaged: {str(error).rstrip('.') or 'it ends early'}.", _AGAIN
            ) from None
