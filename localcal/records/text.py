"""Files as text, within the stated limits."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from localcal.core.errors import InputError

MAX_FILE_BYTES = 1_000_000_000
MAX_FIELD_CHARACTERS = 5_000_000

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE_BYTES = 32_000_000


def check_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{path.name} holds more than the limit of {MAX_FILE_BYTES // 10**6:,} MB.",
            "Export it in several parts.",
        )


def check_file(path: Path) -> None:
    if not path.is_file():
        cause = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}.", "Check the name and the folder.")
    check_size(path, path.stat().st_size)


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """The file's text, in the first of our encodings that fits, with any line ending read as a newline."""
    check_file(path)
    with path.open("rb") as raw:
        sample = raw.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:
        sample = sample[: 2 * sample[::2].rfind(b" ")]  # no character spans a space at an even offset
    # The high threshold keeps odd characters, which abstracts are full of, from ruling an encoding out.
    fits = from_bytes(sample, cp_isolation=_ENCODINGS, preemptive_behaviour=False, threshold=99)
    encoding = min((fit.encoding for fit in fits), key=_ENCODINGS.index, default="utf_8")
    try:
        with path.open(encoding=encoding.replace("utf_8", "utf_8_sig")) as file:
            yield file
    except UnicodeError:
        raise InputError(
            f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252.", "Save it as UTF-8."
        ) from None


def read_text(path: Path) -> str:
    with open_text(path) as file:
        return file.read()
