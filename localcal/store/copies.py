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


def draft(database: Path) -> Path:
    return database.resolve().with_name(f"{database.name}.new")


@contextmanager
def bundling(folder: Path) -> Iterator[None]:
    """Be the only process that puts a bundle together here, and delete any that a killed one left."""
    with locks.alone(folder, "bundle", "writing a bundle"), files.writing(folder):
        for left in list(folder.glob(".bundle-*/")):
            shutil.rmtree(left)
        yield


def sweep(database: Path) -> None:
    """Delete the backups, and whatever a killed command left beside the database."""
    with bundling(database.parent):
        folders = {database.parent, database.resolve().parent}
        drafts = [left for folder in folders for left in folder.glob(f"{files.DRAFT}*") if left.is_file()]
        for path in (draft(database), *drafts, *backups(database)):
            path.unlink(missing_ok=True)
