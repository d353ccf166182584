"""Numbered migrations. The database's format is the number of the last one applied."""

import sqlite3
from collections.abc import Iterator
from importlib.resources import files

from sqlite_utils import Database, Migrations

from localcal.core.errors import StoreError

migrations = Migrations("localcal")


def _statements(script: str) -> Iterator[str]:
    """One statement at a time, since `executescript` would commit the migration half done."""
    pending = ""
    for line in script.splitlines(keepends=True):
        pending += line
        if sqlite3.complete_statement(pending):
            yield pending
            pending = ""


def _apply(db: Database, number: int) -> None:
    scripts = (files("localcal.store") / "schema" / str(number)).iterdir()
    for script in sorted(scripts, key=lambda file: file.name):
        for statement in _statements(script.read_text(encoding="utf-8")):
            db.execute(statement)
    db.execute(f"PRAGMA user_version = {number}")


@migrations()
def format_1(db: Database) -> None:
    _apply(db, 1)


@migrations()
def format_2(db: Database) -> None:
    _apply(db, 2)


FORMAT = 2


def version(db: Database) -> int:
    """The database's format. One that is too new is refused."""
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    if found > FORMAT:
        raise StoreError(
            f"This project has format {found}, and this localcal reads up to format {FORMAT}.",
            "Upgrade localcal. Nothing was changed.",
        )
    return found


def migrate(db: Database) -> None:
    """Apply every migration that is due, or none."""
    with db.atomic():
        migrations.apply(db)
