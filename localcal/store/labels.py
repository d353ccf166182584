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
        WHERE coalesce(r.duplicate_of, r.id) = (SELECT unique_id FROM members WHERE id = ?) AND NOT r.erased
        ORDER BY l.id""",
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
) -> None:
    """Add a label from a file, inside the import's transaction.

    It never replaces an include or an exclude with something else: that makes a conflict.
    """
    history = _history(db, record_id)
    over = []
    if history:
        sha256, counted = db.conn.execute(
            """SELECT sha256, counted AND import_id = i.id FROM imports i, records r
            WHERE i.id = ? AND r.id = ?""",
            (import_id, record_id),
        ).fetchone()
        if not counted:
            own = [vote for vote, _, stands in history if stands and reviewer in ("", vote.reviewer)]
            same = [vote for vote in own if vote.label == label]
            if not same and any(sha == sha256 and vote.label == label for vote, sha, _ in history):
                return  # this file's label was taken once, and overruled since
            if same and picked in ("unstated", same[0].picked) and _says(same, reason, note):
                return
            over = [vote for vote in own if vote.label in (label, "unsure") and vote.reviewer == reviewer]
            if over:
                picked = over[0].picked if picked == "unstated" else picked
                if same:
                    reason, note = reason or same[-1].reason, note or same[-1].note
    _append(db, (record_id, label, picked, reviewer, reason, note, import_id), over)


def _says(votes: list[Standing], reason: str, note: str) -> bool:
    """Whether the votes already hold this reason and note, as an export would join them."""
    reasons, notes = (
        dict.fromkeys(filter(None, texts)) for texts in zip(*((v.reason, v.note) for v in votes), strict=True)
    )
    return reason in ("", *reasons, ",".join(reasons)) and note in ("", *notes, ",".join(notes))
