"""Opening `review.db`, and writing to it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from sqlite_utils import Database

from localcal.core.errors import StoreError
from localcal.store import history
from localcal.store.migrations import migrate

WAIT_SECONDS = 60

_REMEDIES = {
    "SQLITE_FULL": "Free some disk space, then run the same command.",
    "SQLITE_IOERR": "Check the disk and its free space, then run the same command.",
    "SQLITE_BUSY": "Another program is writing to it. Run the command again when that one ends.",
    "SQLITE_READONLY": "Make the project folder writable.",
    "SQLITE_CANTOPEN": "Make the project folder writable.",
    "SQLITE_CORRUPT": "The file is damaged. Restore it from a backup.",
    "SQLITE_NOTADB": "The file is damaged. Restore it from a backup.",
}


@contextmanager
def explained() -> Iterator[None]:
    """Turn a fault of the disk or the file into a `StoreError`. Faults in a query pass unchanged."""
    try:
        yield
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "")
        remedy = next((text for code, text in _REMEDIES.items() if name.startswith(code)), None)
        if remedy is None:
            raise
        raise StoreError(f"The project's database cannot be used: {error}.", remedy) from None


def connect(path: Path) -> Database:
    """Open the database, making it if need be, for its owner alone."""
    if not path.exists():
        path.touch(mode=0o600)
    with explained():
        db = Database(sqlite3.connect(path, timeout=WAIT_SECONDS), execute_plugins=False)
        for pragma in ("journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON", "temp_store=MEMORY"):
            db.execute(f"PRAGMA {pragma}")
        migrate(db)
    return db


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    """Commit all of the block's writes or none. Every write goes through here, and blocks may nest."""
    if db.conn.in_transaction:
        yield
        return
    with explained():
        # Taking the write lock first makes a second writer wait, where a later upgrade would fail at once.
        db.conn.execute("BEGIN IMMEDIATE")
        try:
            yield
            history.seal(db)
            db.conn.commit()
        except BaseException:
            db.conn.rollback()
            raise


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
