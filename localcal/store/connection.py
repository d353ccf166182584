"""Opening `review.db`, and writing to it."""

import sqlite3
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from sqlite_utils import Database

from localcal.core.errors import InputError, StoreError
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


class Locked(StoreError):
    """The database is encrypted, and the passphrase is missing or wrong."""


def _code(error: Exception) -> str:
    """SQLite's name for a fault. The two drivers share this attribute, and no exception class."""
    return getattr(error, "sqlite_errorname", None) or ""


@contextmanager
def explained() -> Iterator[None]:
    """Turn a fault of the disk or the file into a `StoreError`. Faults in a query pass unchanged."""
    try:
        yield
    except Exception as error:
        remedy = next((text for code, text in _REMEDIES.items() if _code(error).startswith(code)), None)
        if remedy is None:
            raise
        raise StoreError(f"The project's database cannot be used: {error}.", remedy) from None


def _unlock(path: Path, passphrase: str | None) -> sqlite3.Connection | None:
    """A connection, unless the file cannot be read with this passphrase, or without one."""
    if passphrase is None:
        connection = sqlite3.connect(path, timeout=WAIT_SECONDS)
    else:
        import sqlcipher3

        connection = sqlcipher3.connect(str(path), timeout=WAIT_SECONDS)
        connection.execute("PRAGMA cipher_log_level = NONE")
        # Keyboards differ in how they spell an accented letter.
        connection.set_key(unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape"))
    try:
        connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
    except Exception as error:
        connection.close()
        if _code(error) != "SQLITE_NOTADB":
            raise
        return None
    return connection


def bare(path: Path, passphrase: str | None = None) -> Database:
    """Open a database as it is, or make an empty one for its owner alone.

    A new one is encrypted if there is a passphrase. One that is not encrypted opens with any or none.
    """
    if passphrase == "":
        raise InputError("The passphrase is empty.", "Choose several words.")
    if not path.exists():
        path.touch(mode=0o600)
    with explained():
        # SQLite is asked, not the file's header: closing the file would drop this process's locks on it.
        connection = _unlock(path, passphrase) or (_unlock(path, None) if passphrase else None)
        if connection is None and passphrase:
            raise Locked(f"The passphrase is wrong, or {path.name} is damaged.", "Nothing was changed.")
        if connection is None:
            raise Locked(
                f"{path.name} is encrypted, or damaged.",
                "Give its passphrase at a terminal, or in LOCALCAL_PASSPHRASE.",
            )
        db = Database(connection, execute_plugins=False)
        for pragma in ("secure_delete=ON", "temp_store=MEMORY"):
            db.execute(f"PRAGMA {pragma}")
    return db


def is_encrypted(db: Database) -> bool:
    return not isinstance(db.conn, sqlite3.Connection)


def connect(path: Path, passphrase: str | None = None) -> Database:
    """Open a project's database, making it or bringing it up to date if need be."""
    db = bare(path, passphrase)
    with ExitStack() as failed, explained():
        failed.callback(db.close)
        for pragma in ("journal_mode=WAL", "foreign_keys=ON"):
            db.execute(f"PRAGMA {pragma}")
        migrate(db)
        failed.pop_all()
    return db


def damage(db: Database) -> bool:
    """Whether any page, index or reference is unsound. This reads the whole file."""
    with explained():
        pages = db.conn.execute("PRAGMA integrity_check(1)").fetchall()
        return pages != [("ok",)] or bool(db.conn.execute("PRAGMA foreign_key_check").fetchall())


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
            history.begin(db)
            yield
            history.seal(db)
            db.conn.commit()
        except BaseException:
            db.conn.rollback()
            raise


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
