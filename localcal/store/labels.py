"""People's labels. Rows are only ever added, and `append` adds them all."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import uuid4

from sqlite_utils import Database

from localcal.core.errors import InputError
from localcal.core.records import Label, Picked
from localcal.store import groups
from localcal.store.connection import now, transaction
from localcal.store.rows import add

# A label's record, label, picked, reviewer, reason, note and import.
Values = tuple[int, Label, Picked, str, str, str, int | None]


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
    """The group's labels, oldest first, each with its file's hash and whether it is among the `votes`.

    Withdrawn labels are left out. The view would give the same, after reading every overruling in the project.
    """
    rows = db.conn.execute(
        """SELECT l.id, label, picked, reviewer, reason, note, coalesce(file_name, ''),
               sha256, record_id, overrules, merge_id
        FROM records r CROSS JOIN labels l ON l.record_id = r.id LEFT JOIN imports i ON i.id = l.import_id
        LEFT JOIN label_origins ON label_id = l.id
        WHERE coalesce(r.duplicate_of, r.id) = (SELECT coalesce(duplicate_of, id) FROM records WHERE id = ?)
        AND NOT r.erased AND l.id NOT IN (SELECT label_id FROM withdrawals) ORDER BY l.id""",
        [record_id],
    ).fetchall()
    latest = {(row[8], row[3]): row[0] for row in rows if row[10] is None}
    stands = {row[0] for row in rows if row[0] >= latest.get((row[8], row[3]), 0)}
    stands.difference_update(*(json.loads(row[9]) for row in rows if row[9]))
    return [(Standing(*row[:7]), row[7], row[0] in stands) for row in rows]


def standing(db: Database, record_id: int) -> list[Standing]:
    return [vote for vote, _, stands in _history(db, record_id) if stands]


def conflicts(db: Database) -> list[int]:
    return [row[0] for row in db.execute("SELECT record_id FROM conflicts ORDER BY 1")]


def last_id(db: Database) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM labels").fetchone()[0])


def append(db: Database, values: Values, over: Sequence[int], at: str = "") -> int:
    """Add a label inside the caller's transaction, and give its id."""
    cursor = db.conn.execute(
        """INSERT INTO labels (record_id, label, picked, reviewer, reason, note, import_id, at, overrules)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (*values, at or now(), json.dumps(list(over)) if over else None),
    )
    return int(cursor.lastrowid or 0)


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
) -> int:
    """Record a decision, and give its id.

    It replaces this reviewer's labels on the group, or everyone's if it `settles`. A change of mind keeps
    the way that the record was first picked, unless a random sample has now drawn it.
    """
    with transaction(db):
        if groups.unique_id(db, record_id) is None:
            raise InputError(f"There is no record {record_id}, or it was erased.", "Nothing was changed.")
        # Those already replaced are listed too, so that undoing a label in between cannot bring them back.
        earlier = [row for row in _history(db, record_id) if settles or row[0].reviewer == reviewer]
        over = [vote.id for vote, _, _ in earlier]
        if ways := [vote.picked for vote, _, stands in earlier if stands]:
            picked = "random" if "random" in (picked, *ways) else ways[0]
        label_id = append(db, (record_id, label, picked, reviewer, reason, note, None), over)
        db.conn.execute(
            """INSERT INTO label_origins SELECT ?, ?, max(id), ? OR EXISTS (
                SELECT 1 FROM label_origins WHERE settles AND label_id IN (SELECT value FROM json_each(?))
            ), NULL FROM imports""",
            (label_id, uuid4().hex, settles, json.dumps([vote.id for vote, _, stands in earlier if stands])),
        )
    return label_id


def withdraw(db: Database, label_id: int, at: str = "") -> None:
    """Undo a label. Those that it replaced stand again."""
    add(db, "withdrawals", once=True, label_id=label_id, at=at or now())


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
    append(db, (record_id, label, picked, reviewer, reason, note, import_id), [vote.id for vote in over])


def _says(votes: list[Standing], reason: str, note: str) -> bool:
    """Whether the votes already hold this reason and note, as an export would join them."""
    reasons, notes = (
        dict.fromkeys(filter(None, texts)) for texts in zip(*((v.reason, v.note) for v in votes), strict=True)
    )
    return reason in ("", *reasons, ",".join(reasons)) and note in ("", *notes, ",".join(notes))
