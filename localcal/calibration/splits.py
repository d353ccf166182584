"""Seeded, stratified splits in which no study is on two sides."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from scipy.cluster.hierarchy import DisjointSet
from sqlite_utils import Database

from localcal.core.cases import Case
from localcal.core.errors import InputError
from localcal.core.hashing import digest
from localcal.core.records import Record
from localcal.records import cases
from localcal.store import records as stored_records
from localcal.store import splits as stored
from localcal.tasks.styles import Unit
from localcal.tasks.task import Task

T = TypeVar("T")

PARTS = ("train", "val", "test")
USUAL_SIZE = 59  # the paper's, for both training and validation
MOST_FITTED = 10_000  # in both together, since the head's fit takes cubic time and square memory
SAMPLE_STANDS_ALONE = 19  # of each class: the includes that the usual recall target takes


@dataclass(frozen=True)
class Split:
    """For any task but screening, each part holds cases, and all of a record's are in one part."""

    id: int
    seed: int
    train: list[Record]
    val: list[Record]
    test: list[Record]

    @property
    def summary(self) -> dict[str, int]:
        sizes = {part: len(getattr(self, part)) for part in PARTS}
        if isinstance(self.train[0], Case):
            held = {part: len({case.id for case in getattr(self, part)}) for part in PARTS}
            return {"seed": self.seed, **held, **{f"{part}_cases": size for part, size in sizes.items()}}
        includes = {
            f"{part}_includes": sum(r.label == "include" for r in getattr(self, part)) for part in PARTS
        }
        return {"seed": self.seed, **sizes, **includes}


def strata(items: Iterable[T], stratum: Callable[[T], str]) -> list[list[T]]:
    """Each class's items. The classes are in the order in which they first appear."""
    found: dict[str, list[T]] = defaultdict(list)
    for item in items:
        found[stratum(item)].append(item)
    return list(found.values())


def studies(db: Database, records: Sequence[Record]) -> DisjointSet:
    """Record ids, joined where they are duplicates, doubtful duplicates or have one title."""
    groups = DisjointSet(record.id for record in records)
    by_title: dict[str, int] = {}
    for record in records:
        if title := re.sub(r"\W+", "", record.title.casefold()):
            groups.merge(by_title.setdefault(title, record.id), record.id)
    for pair in stored.ties(db):
        for member in pair:
            groups.add(member)
        groups.merge(*pair)
    return groups


def apart(db: Database, records: Sequence[Record], seen: Iterable[int]) -> list[Record]:
    """The records that are not among `seen`, nor the same study as any of them."""
    ids = set(seen)
    groups = studies(db, [*records, *stored_records.load(db, ids)])
    tainted = {groups[one] for one in ids if one in groups}
    return [record for record in records if groups[record.id] not in tainted]


def usable(labelled: Sequence[Record]) -> list[Record]:
    """The random sample alone, once it is large enough to stand by itself. Best-first labels cannot show recall."""
    sample = [record for record in labelled if record.picked not in ("ranked", "known")]
    sides = (sum(record.label == label for record in sample) for label in ("include", "exclude"))
    return sample if min(sides) >= SAMPLE_STANDS_ALONE else list(labelled)


def make(db: Database, seed: int, train: int | None, val: int | None, purpose: str = "project") -> Split:
    """Store a split, unless the last one is the same."""
    labelled: Sequence[Record]
    if task := cases.task(db):
        labelled = examples = cases.examples(db, task)
        parts = assign_cases(task, examples, studies(db, labelled), seed, train, val)
    else:
        labelled = usable(stored_records.labelled(db))
        parts = assign(labelled, studies(db, labelled), seed, train, val)
    last = stored.latest(db, purpose, seed if purpose == "study" else None)
    if (
        last
        and (last["seed"], last["train"], last["val"]) == (seed, train, val)
        and stored.parts(db, last["id"]) == parts
    ):
        split_id = last["id"]
    else:
        split_id = stored.save(db, parts, seed=seed, train=train, val=val, purpose=purpose)
    return Split(
        split_id, seed, *([record for record in labelled if parts[record.id] == part] for part in PARTS)
    )


def current(db: Database, seed: int) -> Split:
    """The project's split, drawn again with its own settings if the labelled records have changed."""
    last = stored.latest(db, "project")
    return make(db, last["seed"], last["train"], last["val"]) if last else make(db, seed, None, None)


def assign(
    labelled: Sequence[Record], groups: DisjointSet, seed: int, train: int | None, val: int | None
) -> dict[int, str]:
    usual = min(USUAL_SIZE, len(labelled) // 3)
    sizes = [usual if size is None else size for size in (train, val)]
    includes = sum(record.label == "include" for record in labelled)
    if min(includes, len(labelled) - includes) < 2:
        raise InputError(
            f"A split needs 2 includes and 2 excludes, and there are {includes} and {len(labelled) - includes}.",
            "Import records with a `label` column. `localcal run` ranks records without any labels.",
        )
    if train is None and val is None:
        sizes = [max(usual, 2)] * 2
    if sum(sizes) > MOST_FITTED:
        raise InputError(
            f"Training and validation can have at most {MOST_FITTED:,} records together, not {sum(sizes):,}.",
            "Ask for fewer with `localcal split --train N --val N`.",
        )
    _check(sizes, len(labelled))
    left = _shuffled(labelled, groups, seed)
    parts = dict.fromkeys((record.id for record in labelled), "test")
    for part, room in zip(PARTS, _quotas(sizes, includes, len(labelled)), strict=False):
        for group in left:
            needs = {label: sum(record.label == label for record in group) for label in room}
            if parts[group[0].id] == "test" and all(needs[label] <= room[label] for label in room):
                parts.update({record.id: part for record in group})
                room = {label: room[label] - needs[label] for label in room}
    return parts


def assign_cases(
    task: Task, examples: Sequence[Case], groups: DisjointSet, seed: int, train: int | None, val: int | None
) -> dict[int, str]:
    """The sizes count records, and a record is in the class of its first case."""
    firsts = [own[0] for own in strata(examples, lambda case: str(case.id))]
    if len(firsts) < 4:
        columns = "`label`" if task.from_labels else ", ".join(f"`{name}`" for name in task.fields)
        raise InputError(
            f"A split needs 4 records with people's values, and there are {len(firsts)}.",
            f"Import a table with these columns: {columns}. `localcal run` works without any.",
        )
    usual = max(min(task.largest_part or len(firsts), len(firsts) // 3), 2)
    sizes = [usual if size is None else size for size in (train, val)]
    _check(sizes, len(firsts))
    parts, left = {case.id: "test" for case in firsts}, _shuffled(firsts, groups, seed)
    for part, room in zip(PARTS, sizes, strict=False):
        free = (group for group in left if parts[group[0].id] == "test")
        classes = strata(free, lambda group: task.stratum(group[0]))
        # One of each class comes first, and the rest in proportion.
        places = [(at / len(own), group) for own in classes for at, group in enumerate(own)]
        for _, group in sorted(places, key=lambda place: place[0]):
            if len(group) <= room:
                parts.update({case.id: part for case in group})
                room -= len(group)
        if part not in parts.values():
            raise InputError(
                "Too many of the labelled records are one study to be split.",
                "Give records that differ their own titles, or see `localcal duplicates`.",
            )
    return parts


def _check(sizes: Sequence[int], total: int) -> None:
    if min(sizes) < 2 or sum(sizes) > total:
        raise InputError(
            f"{sizes[0]} training and {sizes[1]} validation records cannot come from {total} labelled ones.",
            "Each needs at least 2. Change them with `localcal split --train N --val N`.",
        )


def _shuffled(labelled: Sequence[Unit], groups: DisjointSet, seed: int) -> list[list[Unit]]:
    """Ordering by a hash gives the same split on every platform, and moves few records when labels are added."""
    members = strata(labelled, lambda record: str(groups[record.id]))
    return sorted(members, key=lambda group: digest("split", [seed, group[0].id]))


def _quotas(sizes: Sequence[int], includes: int, total: int) -> list[dict[str, int]]:
    """Each class in proportion, and at least one of each in both parts."""
    both = sum(sizes)
    wanted = min(max(round(both * includes / total), 2), both - 2)
    first = min(max(round(wanted * sizes[0] / both), 1, wanted - sizes[1] + 1), sizes[0] - 1, wanted - 1)
    return [
        {"include": count, "exclude": size - count}
        for size, count in zip(sizes, (first, wanted - first), strict=True)
    ]
