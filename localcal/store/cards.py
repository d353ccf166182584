"""Records as a reviewer looks them up and reads them."""

import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from sqlite_utils import Database

_ACCENTS = re.compile("[\u0300-\u036f]")
_WORDS = re.compile(r'"([^"]+)"|([^\s"]+)')


@dataclass(frozen=True)
class Card:
    """One unique record. It holds nothing that a person or a model has said of it."""

    id: int
    source_id: str
    title: str
    abstract: str
    doi: str
    authors: str
    year: str
    journal: str


def card(db: Database, record_id: int) -> Card | None:
    """None if the record was erased, or has become a duplicate."""
    row = db.conn.execute(
        """SELECT u.id, u.source_id, u.title, u.abstract, r.doi, r.details
        FROM unique_records u JOIN records r ON r.id = u.id WHERE u.id = ?""",
        [record_id],
    ).fetchone()
    if row is None:
        return None
    details = json.loads(row[5] or "{}")
    return Card(*row[:5], *(details.get(role, "") for role in ("authors", "year", "journal")))


def titles(db: Database, ids: Iterable[int]) -> dict[int, str]:
    """Each record's title, or the start of its abstract."""
    sql = """SELECT id, iif(title = '', substr(abstract, 1, 120), title) FROM unique_records
        WHERE id IN (SELECT value FROM json_each(?))"""
    return dict(db.conn.execute(sql, [json.dumps(list(ids))]))


def _fold(text: str) -> str:
    return (text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", text))).casefold()


def search(db: Database, text: str) -> list[int]:
    """The unique records that hold every word or "quoted phrase", whatever its case and accents.

    First come those with that very id or DOI, then those whose citation has the words, then the rest.
    """
    whole = _fold(text).strip().removeprefix("https://doi.org/")
    words = [phrase or word.strip(",;:.?") for phrase, word in _WORDS.findall(whole)]
    if not any(words):
        return []
    rows = db.conn.execute(
        """SELECT coalesce(duplicate_of, id), source_id, doi, title, json_extract(details, '$.authors'),
            json_extract(details, '$.year'), abstract FROM records WHERE NOT erased"""
    )
    found: dict[int, int] = {}
    for unique_id, source_id, doi, title, authors, year, abstract in rows:
        citation = _fold(f"{title}\n{authors or ''}\n{year or ''}")
        missing = [word for word in words if word not in citation]
        if whole in (_fold(source_id), _fold(doi)):
            found[unique_id] = 0
        elif not missing or all(map(_fold(abstract).__contains__, missing)):
            found[unique_id] = min(2 if missing else 1, found.get(unique_id, 2))
    return sorted(found, key=lambda one: (found[one], one))


class Mark(NamedTuple):
    """It moves on whenever anyone decides, undoes, imports or samples."""

    label: int
    withdrawals: int
    imports: int
    samples: int


def mark(db: Database) -> Mark:
    sql = """SELECT (SELECT coalesce(max(id), 0) FROM labels), (SELECT count(*) FROM withdrawals),
        (SELECT count(*) FROM imports), (SELECT count(*) FROM sample_sizes)"""
    return Mark(*db.conn.execute(sql).fetchone())
