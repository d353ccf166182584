"""`merge`: bringing in a colleague's copy of the review. All of it goes in, or none does."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from sqlite_utils import Database

from localcal.core.errors import ContractError, InputError, PrivacyError
from localcal.core.progress import Progress, silent
from localcal.review.merging_labels import bring
from localcal.review.merging_records import Alignment
from localcal.store import colleague, contracts, labels, merges, samples
from localcal.store.connection import transaction

# The parts of the rules that a person screens by. The style and the policy concern only the model.
_CRITERIA = {"topic": "topic", "include": "inclusion", "exclude": "exclusion", "notes": "note"}


@dataclass(frozen=True)
class Merged:
    """What a merge brought, and what it left. Records are given by this project's numbers.

    `labels` counts new labels by reviewer, and `files` new unique records by file. `pairs` counts their judgements
    of duplicates that were taken over; `disputed` records are grouped differently in the two copies. `skipped`
    labels are on erased records. `erased_there` are still here. `full_texts` are only in their copy, and stay there.
    """

    labels: dict[str, int]
    undone: int
    files: dict[str, int]
    pairs: int
    samples: int
    conflicts: int
    new_conflicts: int
    disputed: list[int]
    skipped: int
    erased_there: list[int]
    full_texts: int
    other_criteria: list[str]
    dry_run: bool


class _RehearsedError(Exception):
    """Rolls a dry run back."""


def _criteria(db: Database, whose: str) -> tuple[str, list[str]]:
    """The hash of the rules, and each criterion as a line."""
    rules = contracts.latest(db)
    if rules is None or rules["body"]["task"] != "screening":
        raise InputError(f"{whose} is not a screening project.", "Only screening decisions can be merged.")
    lines = []
    for part, name in _CRITERIA.items():
        texts = rules["body"].get(part) or []
        lines += [
            f'{name} "{" ".join(text.split())}"' for text in ([texts] if isinstance(texts, str) else texts)
        ]
    return rules["hash"], lines


def _samples(alignment: Alignment) -> int:
    ours, count = {one.uid: one for one in samples.listed(alignment.db)}, 0
    for theirs in colleague.drawn(alignment.other):
        if theirs.uid not in ours:
            samples.save(
                alignment.db, replace(theirs, frame=[alignment.records[one] for one in theirs.frame])
            )
        elif theirs.size > ours[theirs.uid].size:
            samples.resize(alignment.db, ours[theirs.uid].id, theirs.size)
        else:
            continue
        count += 1
    return count


def _merge(
    db: Database,
    other: Database,
    other_criteria: bool,
    after_erasure: bool,
    dry_run: bool,
    progress: Progress,
) -> Merged:
    (_, ours), (contract, theirs) = _criteria(db, "This"), _criteria(other, "The copy")
    differences = [f"only here: {line}" for line in ours if line not in theirs]
    differences += [f"only there: {line}" for line in theirs if line not in ours]
    if differences and not other_criteria:
        raise ContractError(
            f"The copy has other criteria ({'; '.join(differences)}). Nothing was merged.",
            "If its decisions hold under yours too, give --other-criteria.",
        )
    before, merge_id = set(labels.conflicts(db)), cache(partial(merges.begin, db, contract))
    alignment = Alignment(db, other)
    alignment.add_lacking(progress)
    if alignment.untraced and not after_erasure and (new := {k: n for k, n in alignment.added.items() if n}):
        raise PrivacyError(
            f"The copy has {sum(new.values())} records that this project lacks, from {', '.join(new)}. They may hold "
            "one that was erased here, which can no longer be recognised. Nothing was merged.",
            "Have it erased there too, then give --after-erasure.",
        )
    pairs = alignment.follow_duplicates()
    unique = {row.id: row.unique_id for row in colleague.rows(db) if not row.erased}
    brought, drawn = bring(alignment, unique, merge_id), _samples(alignment)
    if alignment.added or pairs or brought.undone or drawn:
        merge_id()
    conflicts = set(labels.conflicts(db))
    erased_there = {alignment.records[row.id] for row in alignment.theirs if row.erased}
    return Merged(
        labels=brought.labels,
        undone=brought.undone,
        files=alignment.added,
        pairs=pairs,
        samples=drawn,
        conflicts=len(conflicts),
        new_conflicts=len(conflicts - before),
        disputed=alignment.disputed(unique),
        skipped=brought.skipped,
        erased_there=sorted({unique[one] for one in erased_there if one in unique}),
        full_texts=len(colleague.full_texts(other) - colleague.full_texts(db)),
        other_criteria=differences,
        dry_run=dry_run,
    )


def merge(
    db: Database,
    path: Path,
    *,
    passphrase: str | None = None,
    other_criteria: bool = False,
    after_erasure: bool = False,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Merged:
    """`path` is the copy's folder or its database. Raises `Locked` if `passphrase` does not open it."""
    own = merges.location(db)
    path = path / own.name if path.is_dir() else path
    if not path.is_file() or not path.stat().st_size:
        raise InputError(f"There is no project at {path}.", f"Give a project's folder or its {own.name}.")
    if path.samefile(own):
        raise InputError(f"{path} is this project.", "Give a colleague's copy.")
    with suppress(_RehearsedError), transaction(db):
        with colleague.opened(path, passphrase) as other:
            merged = _merge(db, other, other_criteria, after_erasure, dry_run, progress)
        if dry_run:
            raise _RehearsedError
    return merged
