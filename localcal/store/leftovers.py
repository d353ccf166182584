"""The copies of records' text that localcal itself leaves in a project's folder: backups, and unfinished files."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from localcal.core import files
from localcal.store import locks


def backup(database: Path, version: int | str) -> Path:
    """Where the database is kept as it was in this format."""
    return database.resolve().with_name(f"review.format-{version}.backup")


def backups(database: Path) -> list[Path]:
    pattern = backup(database, "*")
    return sorted(pattern.parent.glob(pattern.name))


@contextmanager
def bundling(folder: Path) -> Iterator[None]:
    """Be the only process that puts a bundle together here, and delete any that a killed one left."""
    with locks.alone(folder, "bundle", "writing a bundle"), files.writing(folder):
        for left in list(folder.glob(".bundle-*/")):
            shutil.rmtree(left)
        yield


def sweep(database: Path, keep: Path | None = None) -> None:
    """Delete the backups, and whatever a killed command left beside the database."""
    with bundling(database.parent):
        for folder in {database.parent.resolve(), database.resolve().parent}:
            # Format 1's `encrypt` gave its draft the second name.
            for path in (
                *folder.glob(f"{files.DRAFT}*"),
                folder / f"{database.name}.new",
                *backups(database),
            ):
                if path.is_file() and path != keep:
                    path.unlink(missing_ok=True)
