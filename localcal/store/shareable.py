"""The form in which a row of the history may be shown to anyone.

This is the form that the chain hashes, so a change to it needs a migration. It has no column that holds
free text. Where a row's words matter, a salted digest stands for them, and outlives their erasure.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any

from sqlite_utils import Database

from localcal.core.hashing import canonical

WITHHELD = "[withheld]"


@dataclass(frozen=True)
class Table:
    """Of the `columns`, `nested` hold JSON, and `worded` are shown only as a digest."""

    key: tuple[str, ...]
    columns: tuple[str, ...]
    nested: tuple[str, ...]
    worded: tuple[str, ...]


def _table(key: str, others: str = "", nested: str = "", worded: str = "") -> Table:
    return Table(
        *(tuple(names.split()) for names in (key, f"{key} {others} {nested} {worded}", nested, worded))
    )


# Each has a trigger in the history file of its format's schema.
FORMAT_1 = {
    "contracts": _table("id", "at hash", "body"),
    "environments": _table("hash", "", "body"),
    "labels": _table("id", "at record_id label picked reviewer import_id", "overrules"),
    "splits": _table("id", "at seed train val purpose"),
    "split_members": _table("split_id record_id", "part"),
    "runs": _table("id", "at kind contract environment split_id", "settings"),
    "run_results": _table("id", "at run_id", "result"),
    "candidates": _table("id", "run_id number parent component harness status score spent", "scores"),
    "exposures": _table("run_id record_id role"),
    "artefacts": _table("id", "at hash parent_id run_id route contract model harness", "decision"),
    "adoptions": _table("id", "at artefact_id"),
    "predictions": _table("id", "run_id artefact_id record_id label score problem", "answers"),
    "truths": _table("run_id record_id", "label"),
    "ledger": _table("id", "at run_id channel sha256", "records"),
}
TABLES = FORMAT_1 | {
    "merges": _table("id", "at contract"),
    "label_origins": _table("label_id", "horizon settles merge_id"),
    "withdrawals": _table("label_id", "at"),
    "samples": _table("id", "at pool seed", "frame"),
    "sample_sizes": _table("id", "at sample_id size"),
    "documents": _table("id", "at record_id matched_by paged", worded="sha256"),
    "cases": _table("id", "record_id import_id", worded="inputs"),
    "reference_values": _table(
        "id", "at record_id import_id output_id field reviewer", worded="inputs value"
    ),
    "outputs": _table("id", "run_id artefact_id record_id problem", "flags passages", "inputs found"),
    "marks": _table("id", "run_id artefact_id record_id output_id score", "facts"),
}
# Settings, results and environments have no fixed shape, so they are searched for these keys.
_OPEN_ENDED = ("environments", "runs", "run_results")
_PLACES = frozenset({"host", "url", "server", "path", "file", "folder", "destination"})
_MODEL_NAMES = frozenset({"name", "model"})


class Aliases:
    """Keyed hashes. Only the holder of the project's database can tell what they stand for."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._secret: bytes = db.conn.execute("SELECT secret FROM alias_key").fetchone()[0]

    def __call__(self, kind: str, value: object) -> str:
        keyed = hashlib.blake2b(f"{kind}\n{value}".encode(), digest_size=10, key=self._secret)
        # The letter keeps a spreadsheet from reading the hash as a number.
        return kind[0] + keyed.hexdigest()

    def record(self, record_id: int) -> str:
        return self("record", record_id)

    def words(self, name: str, row_id: int, texts: Sequence[str]) -> str:
        """The digest of a row's `worded` columns, as they stand or as they stood when they were erased."""
        sql = "SELECT salt, kept FROM digests WHERE name = ? AND row_id = ?"
        salt, kept = self._db.conn.execute(sql, (name, row_id)).fetchone() or (b"", None)
        if kept and not any(text.strip("{}") for text in texts):
            return str(kept)
        return hashlib.blake2b(canonical(list(texts)).encode(), digest_size=16, key=salt).hexdigest()


def shareable(name: str, values: Sequence[Any], aliases: Aliases) -> dict[str, Any]:
    """`values` are the table's `columns`."""
    table = TABLES[name]
    row = dict(zip(table.columns, values, strict=True))
    for column in table.nested:
        row[column] = json.loads(row[column] or "null")
        if name in _OPEN_ENDED:
            row[column] = _scrub(row[column], aliases)
    if table.worded:
        row["digest"] = aliases.words(name, row["id"], [row.pop(column) for column in table.worded])
    if "record_id" in row:
        row["record"] = aliases.record(row.pop("record_id"))
    if "frame" in row:
        row["frame"] = list(map(aliases.record, row["frame"]))
    if "records" in row:
        row["records"] = sorted(map(aliases.record, row["records"]))
    if row.get("reviewer"):
        row["reviewer"] = aliases("person", row["reviewer"])
    # An environment's own hash would let a host's name be guessed and confirmed.
    if column := {"environments": "hash", "runs": "environment"}.get(name, ""):
        row[column] = aliases("environment", row[column])
    return row


def _scrub(value: Any, aliases: Aliases, key: str = "") -> Any:
    if isinstance(value, dict):
        if "record_id" in value:
            value["record"] = aliases.record(value.pop("record_id"))
        return {inner: _scrub(item, aliases, inner) for inner, item in value.items()}
    if isinstance(value, list):
        return [_scrub(item, aliases, key) for item in value]
    if isinstance(value, str) and key.rpartition("_")[2] in _PLACES:
        return WITHHELD
    if isinstance(value, str) and key in _MODEL_NAMES:
        return PureWindowsPath(value).name  # splits at either kind of slash
    return value
