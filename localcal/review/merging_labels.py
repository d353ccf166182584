"""Bringing in a colleague's labels.

Each label lists those that it replaces, and a merge takes the union of labels and of withdrawals. Neither clocks
nor the order of merging has a say: labels that were made apart and disagree are a conflict.
"""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate

from localcal.review.merging_records import Alignment
from localcal.store import colleague, labels, merges, reviewers
from localcal.store.colleague import Cast


@dataclass(frozen=True)
class Brought:
    """`labels` counts the new ones by reviewer. `skipped` are on records that either copy has erased."""

    labels: dict[str, int]
    undone: int
    skipped: int


def _horizons(alignment: Alignment, unique: Mapping[int, int]) -> Callable[[int], int]:
    """From one of their imports to the last of ours up to which they then had all our undecided records."""
    arrived: dict[int, int] = {}
    for row in alignment.theirs:
        if not row.erased and (group := unique.get(alignment.records[row.id])):
            arrived.setdefault(group, row.import_id)
    needs: dict[int, float] = {file.id: 1 for file in colleague.imports(alignment.db)}
    undecided = set(reviewers.waiting(alignment.db))
    for row in colleague.rows(alignment.db):
        if row.id in undecided:
            needs[row.import_id] = max(needs[row.import_id], arrived.get(row.id, math.inf))
    ours, theirs = [0, *needs], list(accumulate(needs.values(), max))
    return lambda horizon: ours[bisect_right(theirs, horizon)]


def _names(cast: Cast, hashes: Mapping[int, str]) -> list[tuple[object, ...]]:
    """What makes two labels one. A file that both imported gave each the same labels."""
    names: list[tuple[object, ...]] = [(cast.uid, cast.record_id)]
    if cast.import_id and not cast.over:
        names.append((hashes[cast.import_id], cast.record_id, cast.reviewer, cast.label, cast.picked))
    return names


def bring(alignment: Alignment, unique: Mapping[int, int], merge_id: Callable[[], int]) -> Brought:
    """`unique` has the group of each of our rows that is not erased."""
    db, horizon = alignment.db, _horizons(alignment, unique)
    hashes = {file.id: file.sha256 for file in colleague.imports(db)}
    known = {name: cast.id for cast in colleague.labels(db) for name in _names(cast, hashes)}
    erased = {row.id for row in alignment.theirs if row.erased}
    ids: dict[int, int] = {}
    new: Counter[str] = Counter()
    skipped = 0
    for theirs in colleague.labels(alignment.other):
        cast = replace(
            theirs,
            record_id=alignment.records[theirs.record_id],
            import_id=theirs.import_id and alignment.files[theirs.import_id],
            horizon=horizon(theirs.horizon),
            over=tuple(ids[one] for one in theirs.over if one in ids),
        )
        if same := next((known[name] for name in _names(cast, hashes) if name in known), None):
            ids[theirs.id] = same
        elif theirs.record_id in erased or cast.record_id not in unique:
            skipped += 1
        else:
            ids[theirs.id] = merges.add_label(db, merge_id(), cast)
            new[cast.reviewer] += 1
    ours, undone = colleague.withdrawals(db), 0
    for label_id, at in colleague.withdrawals(alignment.other).items():
        if label_id in ids and ids[label_id] not in ours:
            labels.withdraw(db, ids[label_id], at)
            undone += 1
    return Brought(dict(sorted(new.items())), undone, skipped)
