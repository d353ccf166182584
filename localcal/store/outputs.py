"""The model's values, which are kept apart from people's, and how evaluations scored them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlite_utils import Database

from localcal.core.cases import Case, Value
from localcal.core.hashing import canonical
from localcal.store.cases import Key
from localcal.store.rows import Row, add, in_groups, select

# A letter for each case: flagged, sound, or with no current output. The sum is `Case.characters`.
_STATES = """
SELECT coalesce(group_concat(coalesce((
    SELECT iif(characters = r.characters + 1 + {added} + {pages},
               iif(coalesce(problem, '') = '' AND flags = '{{}}', 's', 'f'), NULL)
    FROM outputs WHERE artefact_id = (SELECT id FROM current_artefact) AND record_id = r.id AND inputs = {inputs}
    ORDER BY id DESC LIMIT 1
), '-'), ''), '') FROM {source}
"""
_PAGES = """coalesce((
    SELECT sum(length(text) + 1) FROM pages INDEXED BY pages_with_lengths WHERE document_id = (
        SELECT max(d.id) FROM records m CROSS JOIN documents d ON d.record_id = m.id
        WHERE coalesce(m.duplicate_of, m.id) = +r.id
    )
), 0)"""


class Tally(NamedTuple):
    cases: int
    predicted: int
    flagged: int


def save(
    db: Database, run_id: int, artefact_id: int, case: Case, values: Mapping[str, Value], **columns: Any
) -> int:
    return add(
        db,
        "outputs",
        run_id=run_id,
        artefact_id=artefact_id,
        record_id=case.id,
        characters=case.characters,
        inputs=case.inputs,
        found=values,
        flags={name: value.flag for name, value in values.items() if value.flag},
        **columns,
    )


def latest(db: Database, ids: Iterable[int] | None = None) -> dict[Key, Row]:
    """Each case's last output under the artefact in use."""
    rows = select(
        db,
        f"""SELECT * FROM outputs
        WHERE artefact_id = (SELECT id FROM current_artefact) AND {in_groups("record_id", ids)} ORDER BY id""",
        decode=["passages", "found"],
    )
    return {(row["record_id"], row["inputs"]): row for row in rows}


def tally(
    db: Database,
    listed: Iterable[tuple[int, Mapping[str, str]]],
    usual: Sequence[Mapping[str, str]] = (),
    *,
    full_texts: bool,
) -> Tally:
    """Count the `listed` cases, and the `usual` ones of every other record, without reading any text."""

    def states(inputs: str, added: str, source: str, /, **values: object) -> str:
        sql = _STATES.format(inputs=inputs, added=added, source=source, pages=_PAGES if full_texts else 0)
        return str(db.execute(sql, values).fetchone()[0])

    def given(inputs: Mapping[str, str]) -> dict[str, Any]:
        return {"inputs": canonical(inputs), "added": sum(len(text) + 1 for text in inputs.values())}

    cases = json.dumps([{"id": one, **given(inputs)} for one, inputs in listed])
    own_id, inputs, added = (f"json_extract(c.value, '$.{name}')" for name in ("id", "inputs", "added"))
    found = states(
        inputs, added, f"json_each(:cases) c CROSS JOIN unique_lengths r ON r.id = {own_id}", cases=cases
    )
    rest = f"unique_lengths r WHERE r.id NOT IN (SELECT {own_id} FROM json_each(:cases) c)"
    found += "".join(states(":inputs", ":added", rest, cases=cases, **given(one)) for one in usual)
    return Tally(len(found), len(found) - found.count("-"), found.count("f"))


def add_mark(db: Database, run_id: int, artefact_id: int, **columns: Any) -> None:
    add(db, "marks", run_id=run_id, artefact_id=artefact_id, **columns)


def marks(db: Database, run_id: int, artefact_id: int) -> list[Row]:
    sql = "SELECT * FROM marks WHERE run_id = ? AND artefact_id = ? ORDER BY id"
    return select(db, sql, run_id, artefact_id, decode=["facts"])


def keep_metric(db: Database, metric_hash: str, source: str) -> None:
    if source:
        add(db, "metrics", once=True, hash=metric_hash, source=source)


def metrics(db: Database) -> list[Row]:
    return select(db, "SELECT * FROM metrics ORDER BY rowid")
