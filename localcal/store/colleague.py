"""Reading a copy of a project, of any format so far, without writing a byte to it or beside it."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sqlite_utils import Database

from localcal.core.errors import InputError
from localcal.core.records import Label, Picked
from localcal.store import samples
from localcal.store.connection import Locked, unlock, uri
from localcal.store.imports import NewRecord
from localcal.store.migrations import FORMAT
from localcal.store.reviewers import SETTLES

_AGAIN = "Nothing was merged. Close it wherever it is open, and copy its whole folder again."
_PRAGMAS = "locking_mode=EXCLUSIVE", "trusted_schema=OFF", "temp_store=MEMORY"


class Import(NamedTuple):
    id: int
    at: str
    file_name: str
    sha256: str
    format: str
    source: str


class Row(NamedTuple):
    """An imported row, without its text."""

    id: int
    import_id: int
    unique_id: int
    counted: bool
    erased: bool


class Match(NamedTuple):
    first: int
    second: int
    state: str
    why: str


@dataclass(frozen=True, slots=True)
class Cast:
    """A label with all that travels with it. `over` lists every label that it replaces."""

    id: int
    record_id: int
    at: str
    label: Label
    picked: Picked
    reviewer: str
    reason: str
    note: str
    import_id: int | None
    uid: str
    horizon: int
    settles: bool
    over: tuple[int, ...]


def _state(path: Path) -> list[tuple[int, int]]:
    found = [one.stat() for one in (path, Path(f"{path}-wal")) if one.exists()]
    return [(one.st_size, one.st_mtime_ns) for one in found if one.st_size]


def _open(path: Path, passphrase: str | None, logged: bool, closer: ExitStack) -> Database:
    # An immutable file's log is ignored. To read one, SQLite needs an index, which it keeps in memory when alone.
    access = f"mode=ro&vfs={'win32' if os.name == 'nt' else 'unix'}-none" if logged else "immutable=1"
    address = uri(path, access)
    connection = unlock(address, None, *_PRAGMAS) or (
        unlock(address, passphrase, *_PRAGMAS) if passphrase else None
    )
    if connection is None:
        raise Locked(
            f"{path} is encrypted under {'another' if passphrase else 'a'} passphrase, or is no database.",
            "Give its passphrase at a terminal, or in LOCALCAL_MERGE_PASSPHRASE.",
        )
    closer.callback(connection.close)
    db = Database(connection, execute_plugins=False)
    if (found := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
        raise InputError(
            f"{path} has format {found}, and this localcal reads up to format {FORMAT}.", "Upgrade localcal."
        )
    if not {"labels", "history", "contracts"} <= set(db.table_names()):
        raise InputError(f"{path} is not a localcal project.", "Give a project's folder or its review.db.")
    cut = not logged and path.stat().st_size % int(db.execute("PRAGMA page_size").fetchone()[0])
    if cut or db.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
        raise InputError(f"{path} is damaged.", _AGAIN)
    return db


@contextmanager
def opened(path: Path, passphrase: str | None) -> Iterator[Database]:
    """No lock is taken, since that would make files beside it. So a copy that changes meanwhile is refused."""
    path = path.resolve()
    before = _state(path)
    with ExitStack() as closer:
        try:
            db = _open(path, passphrase, len(before) > 1, closer)
        except Exception as error:
            if not hasattr(error, "sqlite_errorname"):
                raise
            raise InputError(f"{path} cannot be read: {error}.", _AGAIN) from None
        yield db
    if _state(path) != before:
        raise InputError(f"{path} changed while it was being read.", _AGAIN)


def imports(db: Database) -> list[Import]:
    return [
        Import(*row) for row in db.execute(f"SELECT {', '.join(Import._fields)} FROM imports ORDER BY id")
    ]


def rows(db: Database) -> list[Row]:
    sql = "SELECT id, import_id, coalesce(duplicate_of, id), counted, erased FROM records ORDER BY id"
    return [Row(*row) for row in db.execute(sql)]


def text(db: Database, record_id: int) -> NewRecord:
    sql = f"SELECT {', '.join(NewRecord._fields)} FROM records WHERE id = ?"
    return NewRecord(*db.conn.execute(sql, [record_id]).fetchone())


def matches(db: Database) -> list[Match]:
    return [
        Match(*row) for row in db.execute("SELECT first_id, second_id, state, why FROM matches ORDER BY 1, 2")
    ]


def labels(db: Database) -> list[Cast]:
    """A label with no origin is known by its link in the history, which every later copy shares."""
    links = dict(
        db.execute("SELECT json_extract(key, '$[0]'), lower(hex(hash)) FROM history WHERE name = 'labels'")
    )
    sql = "SELECT label_id, uid, horizon, settles, merge_id FROM label_origins"
    origins = {row[0]: row[1:] for row in db.execute(sql)} if db["label_origins"].exists() else {}
    earlier: dict[tuple[int, str], list[int]] = defaultdict(list)
    found = []
    for row in db.execute(
        f"""SELECT id, record_id, at, label, picked, reviewer, reason, note, import_id, overrules, {SETTLES}
        FROM labels l ORDER BY id"""
    ):
        uid, horizon, settles, merged = origins.get(row[0], (links.get(row[0], row[2]), 0, row[10], None))
        own = earlier[row[1], row[5]]
        over = sorted({*json.loads(row[9] or "[]"), *(() if merged else own)})
        values: tuple[Any, ...] = (*row[:9], uid, horizon, settles, tuple(over))
        found.append(Cast(*values))
        own.append(row[0])
    return found


def withdrawals(db: Database) -> dict[int, str]:
    return dict(db.execute("SELECT label_id, at FROM withdrawals")) if db["withdrawals"].exists() else {}


def drawn(db: Database) -> list[samples.Sample]:
    return samples.listed(db) if db["samples"].exists() else []


def full_texts(db: Database) -> set[str]:
    """The hashes of the files."""
    sql = "SELECT sha256 FROM documents JOIN members ON members.id = record_id"
    return {row[0] for row in db.execute(sql)} if db["documents"].exists() else set()
