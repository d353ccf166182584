"""Files as text, within the stated limits."""

from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from localcal.core.errors import InputError

MAX_FILE_BYTES = 1_000_000_000
MAX_FIELD_CHARACTERS = 5_000_000

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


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


def encoding_of(path: Path) -> str:
    """The first of our encodings that fits. Odd characters, common in abstracts, rule none out."""
    check_file(path)
    fits = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, preemptive_behaviour=False, threshold=99)
    if not fits:
        raise InputError(f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252.", "Save it as UTF-8.")
    return min((fit.encoding for fit in fits), key=_ENCODINGS.index).replace("utf_8", "utf_8_sig")


def open_text(path: Path) -> TextIO:
    """The file's text, with any line ending read as a newline."""
    return path.open(encoding=encoding_of(path))


def read_text(path: Path) -> str:
    with open_text(path) as file:
        return file.read()
