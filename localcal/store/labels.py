"""People's labels. Rows are only ever added, and `_append` adds them all."""

import json
from dataclasses import dataclass

from sqlite_utils import Database

from localcal.core.records import Label, Picked
from localcal.store.connection import now, transaction


@dataclass(frozen=True)
class Standing:
    """A label that counts towards its group's decision. `file` is empty for one that was made here."""

    id: int
    label: Label
    picked: Picked
    reviewer: str
    reason: str
    note: str
    file: str


def _history(db: Database, record_id: int) -> list[tuple[Standing, str, bool]]:
    """The group's labels, oldest first, each with its file's hash and whether it is among the `votes`."""
    rows = db.conn.execute(
        """SELECT l.id, label, picked, reviewer, reason, note, coalesce(file_name, ''),
               sha256, record_id, overrules
        FROM records r CROSS JOIN labels l ON l.record_id = r.id LEFT JOIN imports i ON i.id = l.import_id
        WHERE coalesce(r.duplicate_of, r.id) = (SELECT coalesce(duplicate_of, id) FROM records WHERE id = ?)
        AND NOT r.erased ORDER BY l.id""",
        [record_id],
    ).fetchall()
    latest = {(row[8], row[3]): row[0] for row in rows}
    stands = set(latest.values()).difference(*(json.loads(row[9]) for row in rows if row[9]))
    return [(Standing(*row[:7]), row[7], row[0] in stands) for row in rows]


def standing(db: Database, record_id: int) -> list[Standing]:
    return [vote for vote, _, stands in _history(db, record_id) if stands]


def conflicts(db: Database) -> list[int]:
    return [row[0] for row in db.execute("SELECT record_id FROM conflicts ORDER BY 1")]


def _append(
    db: Database, values: tuple[int, Label, Picked, str, str, str, int | None], over: list[Standing]
) -> None:
    db.conn.execute(
        """INSERT INTO labels (record_id, label, picked, reviewer, reason, note, import_id, at, overrules)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (*values, now(), json.dumps([vote.id for vote in over]) if over else None),
    )


def decide(
    db: Database,
    record_id: int,
    label: Label,
    *,
    picked: Picked,
    reviewer: str = "",
    reason: str = "",
    note: str = "",
    settles: bool = False,
) -> None:
    """Record a decision. It replaces this reviewer's labels on the group, or everyone's if it `settles`."""
    with transaction(db):
        over = [vote for vote in standing(db, record_id) if settles or vote.reviewer == reviewer]
        _append(db, (record_id, label, picked, reviewer, reason, note, None), over)


def take(
    db: Database,
    record_id: int,
    label: Label,
    *,
    import_id: int,
    picked: Picked,
    reviewer: str,
    reason: str,
    note: str,
    settles: bool,
) -> None:
    """Add a label from a file, inside the import's transaction.

    A duplicate's label stands beside the others. A label for a known record replaces "unsure", but it makes a
    conflict with an include or an exclude, unless it `settles` one.
    """
    sha256, duplicate = db.conn.execute(
        "SELECT sha256, counted AND import_id = i.id FROM imports i, records r WHERE i.id = ? AND r.id = ?",
        (import_id, record_id),
    ).fetchone()
    over: list[Standing] = []
    if not duplicate and (history := _history(db, record_id)):
        votes = [vote for vote, _, stands in history if stands]
        own = [vote for vote in votes if reviewer in ("", vote.reviewer)]
        same = [vote for vote in own if vote.label == label]
        taken = any(sha == sha256 and vote.label == label for vote, sha, _ in history)
        if settles and not taken and len({vote.label for vote in votes}) > 1:
            over = votes
        elif not same:
            if taken:  # from this very file, and overruled since
                return
            over = [vote for vote in own if vote.label == "unsure"]
        elif picked in ("unstated", same[0].picked) and _says(same, reason, note):
            return
        else:
            over = [vote for vote in same if vote.reviewer == reviewer]
            reason, note = reason or same[-1].reason, note or same[-1].note
        picked = over[0].picked if over and picked == "unstated" else picked
    _append(db, (record_id, label, picked, reviewer, reason, note, import_id), over)


def _says(votes: list[Standing], reason: str, note: str) -> bool:
    """Whether the votes already hold this reason and note, as an export would join them."""
    reasons, notes = (
        dict.fromkeys(filter(None, texts)) for texts in zip(*((v.reason, v.note) for v in votes), strict=True)
    )
    return reason in ("", *reasons, ",".join(reasons)) and note in ("", *notes, ",".join(notes))
