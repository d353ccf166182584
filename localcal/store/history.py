"""The hash chain over the project's history.

Each link hashes the link before it and one row, in its shareable form. A link is made once, by the
transaction that adds its row, so a row that is later changed, removed or slipped in no longer fits.
"""

import hashlib
import heapq
from collections.abc import Iterator
from typing import Any

from sqlite_utils import Database

from localcal.core.hashing import canonical
from localcal.store.shareable import TABLES, Aliases, shareable

START = bytes(32)


def link(before: bytes, name: str, line: str) -> bytes:
    return hashlib.sha256(f"{before.hex()}\n{name}\n{line}".encode()).digest()


def begin(db: Database) -> None:
    """Forget the rows that another program has added, so that they never get a link."""
    db.conn.execute(
        "DELETE FROM unsealed WHERE true"
    )  # with no condition, SQLite writes even to an empty table


def seal(db: Database) -> None:
    """Chain the rows that this transaction added."""
    names = db.conn.execute("SELECT DISTINCT name FROM unsealed").fetchall()
    if not names:
        return
    aliases = Aliases(db)
    number, last = head(db)
    links = []
    for _, name, key, *values in heapq.merge(*(_added(db, name) for (name,) in names)):
        number += 1
        last = link(last, name, canonical({**shareable(name, values, aliases), "link": number}))
        links.append((number, name, key, last))
    db.conn.executemany("INSERT INTO history VALUES (?, ?, ?, ?)", links)
    begin(db)


def _added(db: Database, name: str) -> Iterator[tuple[Any, ...]]:
    table = TABLES[name]
    same = " AND ".join(f"t.{part} = json_extract(u.key, '$[{at}]')" for at, part in enumerate(table.key))
    columns = ", ".join(f"t.{column}" for column in table.columns)
    sql = (
        f"SELECT u.*, {columns} FROM unsealed u CROSS JOIN {name} t ON {same} WHERE u.name = ? ORDER BY u.id"
    )
    yield from db.conn.execute(sql, [name])


def head(db: Database) -> tuple[int, bytes]:
    """The last link's number and hash."""
    return db.conn.execute("SELECT id, hash FROM history ORDER BY id DESC LIMIT 1").fetchone() or (0, START)


def links(db: Database) -> Iterator[tuple[int, str, bytes]]:
    yield from db.conn.execute("SELECT id, name, hash FROM history ORDER BY id")


def lines(db: Database, name: str) -> Iterator[str]:
    """A table as it stands now, each row as the line that its link should hash. A row may have no link."""
    table, aliases = TABLES[name], Aliases(db)
    numbers = dict(db.conn.execute("SELECT key, id FROM history WHERE name = ? ORDER BY id DESC", [name]))
    key = ", ".join(table.key)
    for own, *values in db.conn.execute(
        f"SELECT json_array({key}), {', '.join(table.columns)} FROM {name} ORDER BY {key}"
    ):
        yield canonical({**shareable(name, values, aliases), "link": numbers.get(own)})
