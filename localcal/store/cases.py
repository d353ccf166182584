"""The cases that people asked for, and their reference values."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping

from sqlite_utils import Database

from localcal.core.hashing import canonical
from localcal.store.connection import now, transaction
from localcal.store.rows import add, in_groups

Key = tuple[int, str]  # a unique record's id, and a case's inputs as canonical JSON


def ask_for(db: Database, record_id: int, inputs: Mapping[str, str], import_id: int | None) -> None:
    known = "SELECT 1 FROM cases WHERE record_id = ? AND inputs = ?"
    if not db.execute(known, [record_id, canonical(inputs)]).fetchone():
        add(db, "cases", record_id=record_id, import_id=import_id, inputs=inputs)


def asked_for(db: Database, ids: Iterable[int] | None = None) -> dict[int, list[dict[str, str]]]:
    """Each unique record's inputs, in the order in which they came."""
    found = defaultdict(list)
    for record_id, inputs in db.execute(
        f"""SELECT unique_id, inputs FROM cases c CROSS JOIN members m ON m.id = c.record_id
        WHERE {in_groups("record_id", ids)} GROUP BY 1, 2 ORDER BY min(c.id)"""
    ):
        found[record_id].append(json.loads(inputs))
    return dict(found)


def give(
    db: Database,
    record_id: int,
    inputs: Mapping[str, str],
    values: Mapping[str, str],
    *,
    reviewer: str,
    import_id: int | None = None,
    output_id: int | None = None,
    unless_held: bool = False,
) -> None:
    held = """SELECT 1 FROM reference_values
        WHERE record_id = :record_id AND inputs = :inputs AND field = :field AND value = :value"""
    with transaction(db):
        for name, value in values.items():
            row = {"record_id": record_id, "inputs": canonical(inputs), "field": name, "value": value}
            if not (unless_held and db.execute(held, row).fetchone()):
                origin = {"reviewer": reviewer, "import_id": import_id, "output_id": output_id}
                add(db, "reference_values", once=False, at=now(), **origin, **row)


def standing(db: Database, ids: Iterable[int] | None = None) -> dict[Key, dict[str, set[str]]]:
    """Each field's values that stand: every reviewer's latest, since the last that was given here."""
    said: defaultdict[tuple[int, str, str], dict[str, tuple[int | None, set[str]]]] = defaultdict(dict)
    for record_id, inputs, name, reviewer, import_id, value in db.execute(
        f"""SELECT unique_id, inputs, field, reviewer, import_id, value
        FROM reference_values v CROSS JOIN members m ON m.id = v.record_id
        WHERE {in_groups("record_id", ids)} ORDER BY v.id"""
    ):
        voices = said[record_id, inputs, name]
        if import_id is None:
            voices.clear()
        if reviewer not in voices or voices[reviewer][0] != import_id:
            voices[reviewer] = import_id, set()
        voices[reviewer][1].add(value)
    found: defaultdict[Key, dict[str, set[str]]] = defaultdict(dict)
    for (record_id, inputs, name), voices in said.items():
        found[record_id, inputs][name] = {value for _, values in voices.values() for value in values}
    return dict(found)


def disputed(said: Mapping[Key, Mapping[str, set[str]]]) -> int:
    """How many cases have a field on which people disagree, going by what is `standing`."""
    return sum(any(len(values) > 1 for values in fields.values()) for fields in said.values())


def prompted(db: Database, keys: Iterable[Key]) -> int:
    """How many of these cases have a value that a person gave after seeing the model's."""
    rows = db.execute(
        """SELECT unique_id, inputs FROM reference_values v CROSS JOIN members m ON m.id = v.record_id
        WHERE output_id IS NOT NULL"""
    )
    return len(set(rows).intersection(keys))
