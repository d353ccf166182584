"""Rows as dictionaries, with JSON columns encoded and decoded."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from sqlite_utils import Database

from localcal.core.hashing import canonical
from localcal.store.connection import transaction

Row = dict[str, Any]


def add(db: Database, table: str, *, once: bool = False, **values: object) -> int:
    """Insert a row and give its id. With `once`, a row that is already there is left as it is."""
    plain = (str, int, float, bytes, type(None))
    conflict = " ON CONFLICT DO NOTHING" if once else ""
    sql = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))}){conflict}"
    with transaction(db):
        cursor = db.conn.execute(sql, [v if isinstance(v, plain) else canonical(v) for v in values.values()])
    return int(cursor.lastrowid or 0)


def in_groups(column: str, unique_ids: Iterable[int] | None) -> str:
    """SQL for: the column is a member of one of these unique records' groups. None stands for any."""
    if unique_ids is None:
        return "true"
    listed = f"SELECT value FROM json_each('{json.dumps([int(one) for one in unique_ids])}')"
    return f"{column} IN (SELECT id FROM records WHERE coalesce(duplicate_of, id) IN ({listed}))"


def select(db: Database, sql: str, *values: object, decode: Sequence[str] = ()) -> list[Row]:
    return [
        {**row, **{name: json.loads(row[name] or "null") for name in decode}} for row in db.query(sql, values)
    ]


def first(db: Database, sql: str, *values: object, decode: Sequence[str] = ()) -> Row | None:
    return next(iter(select(db, f"{sql} LIMIT 1", *values, decode=decode)), None)
