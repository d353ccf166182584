"""Files as text, within the stated limits."""

from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from localcal.core.errors import InputError

MAX_FILE_BYTES = 1_000_000_000
MAX_FIELD_CHARACTERS = 1_000_000


def check_file(path: Path) -> None:
    if not path.is_file():
        cause = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}.", "Check the name and the folder.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(
            f"{path.name} is larger than the limit of {MAX_FILE_BYTES // 10**6:,} MB.",
            "Export it in several parts.",
        )


def open_text(path: Path) -> TextIO:
    """The file's text, line by line, with any line ending read as a newline."""
    check_file(path)
    match = from_bytes(
        path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False, threshold=9
    ).best()
    if match is None:
        raise InputError(f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252.", "Save it as UTF-8.")
    return path.open(encoding=match.encoding.replace("utf_8", "utf_8_sig"))


def read_text(path: Path) -> str:
    with open_text(path) as file:
        return file.read()
