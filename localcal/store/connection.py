"""Opening `review.db`, and writing to it."""

import os
import sqlite3
import time
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar, cast
from urllib.parse import quote

from sqlite_utils import Database

from localcal.core import files
from localcal.core.errors import InputError, StoreError
from localcal.core.progress import Notice, Progress, silent
from localcal.store import history, leftovers, locks, migrations

T = TypeVar("T")

WAIT_SECONDS = 2  # at a time, since SQLite does not hear Ctrl-C while it waits
PATIENCE_SECONDS = 60

_RESTORE = "Restore it from a backup, or from a full bundle with `localcal restore`."
_WRITABLE = "Make the project's folder and its files writable, or work on a copy."
_REMEDIES = {
    "SQLITE_FULL": "Free some disk space, then run the same command.",
    "SQLITE_IOERR": "Check the disk and its free space, then run the same command.",
    "SQLITE_BUSY": "Another program is writing to it. Run the command again when that one ends.",
    "SQLITE_READONLY": _WRITABLE,
    "SQLITE_CANTOPEN": _WRITABLE,
    "SQLITE_CORRUPT": f"The file is damaged. {_RESTORE}",
    "SQLITE_NOTADB": f"The file is damaged. {_RESTORE}",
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
        if str(error).startswith(
            "Could not decode to UTF-8"
        ):  # the drivers' own fault, which quotes the text
            raise damaged("some of its text is garbled") from None
        remedy = next((text for code, text in _REMEDIES.items() if _code(error).startswith(code)), None)
        if remedy is None:
            raise
        raise StoreError(f"The project's database cannot be used: {error}.", remedy) from None


def _patiently(attempt: Callable[[], T]) -> T:
    """Try again for as long as another program holds the database, up to a limit."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return attempt()
        except Exception as error:
            if not _code(error).startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
        time.sleep(0.02)


def _logged(path: Path) -> bool:
    """Whether a log beside the file holds part of the database."""
    for kind in ("wal", "journal"):
        with suppress(FileNotFoundError):
            if Path(f"{path.resolve()}-{kind}").stat().st_size:
                return True
    return False


def _address(path: Path) -> str:
    """Where nothing may be written, SQLite can read the file only as one that never changes."""
    path = path.resolve()
    if os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        return str(path)
    if _logged(path):
        raise StoreError(f"{path} is read-only, and its log has to be written into it.", _WRITABLE)
    return uri(path, "immutable=1")


def uri(path: Path, query: str) -> str:
    """An absolute path as SQLite reads it. `Path.as_uri` would give a network share a host, which it refuses."""
    root = "/" if path.drive.endswith(":") else ""
    return f"file://{root}{quote(path.as_posix(), errors='surrogateescape')}?{query}"


def _keyed(address: str, passphrase: str | None) -> sqlite3.Connection:
    # It does not wait with the file open, since `encrypt` may be about to put another in its place.
    if passphrase is None:
        return sqlite3.connect(address, timeout=0, uri=True)
    import sqlcipher3

    connection = sqlcipher3.connect(address, timeout=0, uri=True)
    connection.execute("PRAGMA cipher_log_level = NONE")
    # Keyboards differ in how they spell an accented letter.
    connection.set_key(unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape"))
    return cast(sqlite3.Connection, connection)


def unlock(address: str, passphrase: str | None, *pragmas: str) -> sqlite3.Connection | None:
    """A connection to a path or `uri`, unless the file cannot be read with this passphrase, or without one."""
    connection = _keyed(address, passphrase)
    try:
        # The last needs no schema, which a later format may write in SQL that this SQLite cannot read.
        for pragma in (*pragmas, "user_version"):
            connection.execute(f"PRAGMA {pragma}").fetchall()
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
        connection = _patiently(
            lambda: (
                unlock(_address(path), passphrase) or (unlock(_address(path), None) if passphrase else None)
            )
        )
        if connection is None and passphrase:
            raise Locked(f"The passphrase is wrong, or {path.name} is damaged.", "Nothing was changed.")
        if connection is None:
            raise Locked(
                f"{path.name} is encrypted, or damaged.",
                "Give its passphrase at a terminal, or in LOCALCAL_PASSPHRASE. If it has none, restore a backup.",
            )
        db = Database(connection, execute_plugins=False)
        for pragma in (f"busy_timeout={WAIT_SECONDS * 1000}", "secure_delete=ON", "temp_store=MEMORY"):
            db.execute(f"PRAGMA {pragma}")
    return db


def is_encrypted(db: Database) -> bool:
    return not isinstance(db.conn, sqlite3.Connection)


@contextmanager
def creating(path: Path, passphrase: str | None = None) -> Iterator[Database]:
    """A new database, which appears at `path` whole once the block ends, or not at all."""
    with locks.alone(path.parent, "init", "making a project"):
        if path.exists() or _logged(path):
            raise InputError(f"{path.parent} already holds a project.", "Choose another folder.")
        with files.drafting(path) as draft, explained(), closing(bare(draft, passphrase)) as db:
            for pragma in ("journal_mode=MEMORY", "synchronous=OFF", "foreign_keys=ON"):
                db.execute(f"PRAGMA {pragma}")
            migrations.migrate(db)
            yield db


def connect(path: Path, passphrase: str | None = None, progress: Progress = silent) -> Database:
    """Open a project's database, making it if there is no file, and bringing it up to date after a backup."""
    if not path.exists():
        with creating(path, passphrase):
            pass
    # SQLite takes an empty file for a new database, and deletes the log beside it.
    if path.stat().st_size <= 1:
        raise damaged("it is empty")
    db = bare(path, passphrase)
    with ExitStack() as failed, explained():
        failed.callback(db.close)
        if not (found := migrations.version(db)):
            raise damaged("it holds no project")
        # SQLite reads the missing end of a page as zeros.
        if path.stat().st_size % int(db.execute("PRAGMA page_size").fetchone()[0]) and not _logged(path):
            raise damaged("it is cut short")
        _patiently(lambda: db.execute("PRAGMA journal_mode=WAL").fetchall())
        db.execute("PRAGMA foreign_keys=ON")
        if found < migrations.FORMAT:
            _upgrade(db, path, passphrase if is_encrypted(db) else None, progress)
        failed.pop_all()
    return db


def _upgrade(db: Database, path: Path, passphrase: str | None, progress: Progress) -> None:
    with _write_lock(db):
        if (found := migrations.version(db)) == migrations.FORMAT:  # another program was first
            return
        backup = leftovers.backup(path, found)
        # VACUUM cannot run in a transaction, so a second connection reads what this one holds still.
        with files.drafting(backup) as draft, closing(bare(path, passphrase)) as reader:
            reader.conn.execute("VACUUM INTO ?", [str(draft)])
        progress(
            Notice(
                f"Upgrading the project from format {found} to {migrations.FORMAT}. "
                f"It is backed up as it was in {backup}."
            )
        )
        migrations.migrate(db)


def damaged(how: str) -> StoreError:
    return StoreError(f"The project's database is damaged: {how}.", _RESTORE)


def damage(db: Database) -> bool:
    """Whether any page, index or reference is unsound. This reads the whole file."""
    with explained():
        pages = db.conn.execute("PRAGMA integrity_check(1)").fetchall()
        return pages != [("ok",)] or bool(db.conn.execute("PRAGMA foreign_key_check").fetchall())


def diagnose(db: Database, error: BaseException | None) -> None:
    """Raise a `StoreError` if the disk or the file is behind `error`. A damaged row can fail in any way."""
    if isinstance(error, db.conn.DatabaseError):
        with suppress(db.conn.DatabaseError), explained():
            raise error
    if isinstance(error, (db.conn.DatabaseError, ValueError, LookupError, TypeError)):
        with suppress(db.conn.ProgrammingError):  # it is closed
            if damage(db):
                raise damaged("some of its pages are unsound") from None


@contextmanager
def _write_lock(db: Database) -> Iterator[None]:
    with explained():
        try:
            # Taking the write lock first makes a second writer wait, where a later upgrade would fail at once.
            _patiently(lambda: db.conn.execute("BEGIN IMMEDIATE"))
            yield
            db.conn.commit()
        except BaseException:
            with suppress(db.conn.ProgrammingError):  # after Ctrl-C, it may have been closed already
                db.conn.rollback()
            raise


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    """Commit all of the block's writes or none. Every write goes through here, and blocks may nest."""
    if db.conn.in_transaction:
        yield
        return
    with _write_lock(db):
        history.begin(db)
        yield
        history.seal(db)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
