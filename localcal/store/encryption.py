"""Copying the database, with or without encryption, and encrypting it in place."""

import os
from contextlib import closing, suppress
from pathlib import Path

from sqlite_utils import Database

from localcal.core import files
from localcal.core.errors import InputError, StoreError
from localcal.store import leftovers
from localcal.store.connection import bare, connect, explained


def copy(db: Database, target: Path, passphrase: str | None) -> None:
    """Write one moment's contents to a new file, encrypted if there is a passphrase.

    Rows go straight from one connection to the other, so no plain copy touches the disk on the way, and
    nothing that was deleted comes along.
    """
    if target.exists() and target.stat().st_size:
        raise InputError(f"{target} already exists.", "Choose another name.")
    db.conn.execute("SAVEPOINT copying")
    try:
        with explained(), closing(bare(target, passphrase).conn) as new:
            new.execute("PRAGMA journal_mode=OFF")
            new.execute("BEGIN")
            for kind, name, sql in db.conn.execute(
                """SELECT type, name, sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*'
                ORDER BY type != 'table', rowid"""
            ).fetchall():
                new.execute(sql)
                if kind == "table":
                    rows = db.conn.execute(f'SELECT * FROM "{name}" NOT INDEXED')
                    new.executemany(
                        f'INSERT INTO "{name}" VALUES ({",".join("?" * len(rows.description))})', rows
                    )
            new.execute(f"PRAGMA user_version = {db.execute('PRAGMA user_version').fetchone()[0]}")
            new.commit()
    except BaseException:
        target.unlink(missing_ok=True)
        raise
    finally:
        if db.conn.in_transaction:
            db.conn.execute("RELEASE copying")


def rewrite(db: Database, path: Path, passphrase: str) -> Database:
    """Replace the file in one step with a copy under this passphrase. `db` is closed; use the result."""
    if not passphrase:
        raise InputError("The passphrase is empty.", "Choose several words.")
    try:
        with explained():
            # This empties and deletes the write-ahead log, and fails if anyone else has the project open.
            db.execute("PRAGMA journal_mode=DELETE")
            db.conn.execute("BEGIN EXCLUSIVE")
    except StoreError as error:
        raise StoreError(error.cause, "Close every other program that has it open, and try again.") from None
    try:
        with files.drafting(path.resolve()) as draft:
            copy(db, draft, passphrase)
            leftovers.sweep(path, keep=draft)
            if os.name == "nt":  # Windows cannot replace an open file, and so needs no lock while it does
                db.close()
    except BaseException:
        with suppress(db.conn.ProgrammingError):
            db.conn.rollback()
        raise
    db.close()
    return connect(path, passphrase)
