"""Boolean search over a project's records, with SQLite's FTS5.

The index has a connection of its own, in memory, so no word reaches a file: not even the project's.
"""

import sqlite3
import weakref
from collections.abc import Callable, Set
from functools import cached_property

from sqlite_utils import Database

from localcal.core.errors import StoreError

# Case, accents and punctuation do not count, and a phrase cannot run from the title into the abstract.
_TABLE = """CREATE VIRTUAL TABLE words USING fts5(
    title, abstract, content='', columnsize=0, tokenize='unicode61 remove_diacritics 2'
)"""


def searcher(db: Database) -> Callable[[str], Set[int]]:
    """From an FTS5 query to the ids of the unique records that it finds, as they were at the first search."""
    return _Searcher(db).find


class _Searcher:
    def __init__(self, db: Database) -> None:
        self._db = db

    @cached_property
    def _connection(self) -> sqlite3.Connection:
        index = _index(self._db)
        weakref.finalize(self, index.close)
        return index

    def find(self, query: str) -> Set[int]:
        return frozenset(row[0] for row in self._connection.execute("SELECT rowid FROM words(?)", [query]))


def _index(db: Database) -> sqlite3.Connection:
    index = sqlite3.connect(":memory:", check_same_thread=False)
    index.execute("PRAGMA temp_store=MEMORY")
    try:
        index.execute(_TABLE)
    except sqlite3.OperationalError:
        index.close()
        raise StoreError(
            "This Python's SQLite was built without FTS5.", "Install Python from python.org."
        ) from None
    index.executemany(
        "INSERT INTO words (rowid, title, abstract) VALUES (?, ?, ?)",
        db.execute("SELECT id, title, abstract FROM unique_records ORDER BY id"),
    )
    return index
