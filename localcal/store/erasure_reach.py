"""Where a record's words may have travelled. Where that cannot be told, they count as having gone there."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from sqlite_utils import Database

from localcal.core.quoting import Doubts, quotes

OPENING_WORDS = 30
IN = "IN (SELECT value FROM json_each(?))"
QUERIES = "SELECT hash FROM contracts WHERE json_extract(body, '$.task') = 'query'"


@dataclass(frozen=True)
class Reach:
    """`records` adds those that were once read with the erased text. `wordings` are parts of `harnesses`.

    `partners` were matched with an erased record, and so may once have been merged with it.
    """

    records: set[int]
    partners: set[int]
    wordings: set[str]
    harnesses: set[str]
    calls: set[int]
    texts: set[int]
    ledger: set[int]
    metrics: set[str]


def column(db: Database, sql: str, *sets: Collection[Any]) -> set[Any]:
    """A query's one column. Each of `sets` fills one `IN`."""
    return {row[0] for row in db.conn.execute(sql, [json.dumps(list(one)) for one in sets])}


def _letters(text: str) -> str:
    """What is left of a text whether it was put in JSON, indented or defused. Spaces mark both ends."""
    plain = re.sub(r"\\+(?:[nrtbf]|u00[01]\w)", " ", text)
    return " ".join(["", *re.findall(r"\w+", plain.casefold()), ""])


def _holding(rows: Iterator[tuple[int, str]], phrases: Collection[str]) -> set[int]:
    wanted = [phrase for phrase in map(_letters, phrases) if phrase.strip()]
    plain = ((key, _letters(text)) for key, text in (rows if wanted else ()))
    return {key for key, text in plain if any(phrase in text for phrase in wanted)}


def _attached(db: Database, ids: Collection[int]) -> list[str]:
    """Each of these records' attachments, as a text with no title."""
    return [f"\n{text}" for text in column(db, f"SELECT text FROM attachments WHERE record_id {IN}", ids)]


def _borrowers(db: Database, parted: set[int], texts: list[tuple[str, str]], attached: list[str]) -> set[int]:
    """Records that were read with one of these texts, under a merge that was later undone."""
    others = [json.dumps(list(parted))]
    read = f"SELECT record_id, text FROM text_records JOIN texts ON id = text_id WHERE record_id {IN}"
    own = f"SELECT id, title || ' ' || abstract FROM records WHERE id {IN}"
    found: set[int] = set()
    for opening in (
        {" ".join(part.split()[:OPENING_WORDS]) for pair in texts for part in pair} if parted else ()
    ):
        found |= _holding(db.execute(read, others), [opening]) - _holding(db.execute(own, others), [opening])
    # Any passage of a full text may have been chosen, so its opening would not do.
    titles = dict(db.execute(own, others))
    for one, text in db.execute(read, others).fetchall() if attached else ():
        if quotes(text, attached, "\n".join([titles[one], *_attached(db, [one])])):
            found.add(one)
    return found


def _quotes(db: Database, text: str, allowed: str, ids: set[int], said: list[str]) -> bool:
    """A name that other records have too, such as a disease's, is no quotation."""
    doubts, own = Doubts.about(text, allowed), [(0, one) for one in said]
    if doubts.source(own) is None:
        return False
    sql = f"""SELECT id, title || char(10) || abstract FROM unique_records WHERE id NOT {IN}
        UNION ALL SELECT record_id, char(10) || text FROM attachments WHERE record_id NOT {IN}"""
    return doubts.source(own + db.execute(sql, [json.dumps(list(ids))] * 2).fetchall()) is not None


def _harnesses(db: Database, ids: set[int], said: list[str]) -> tuple[set[str], set[str], set[int]]:
    """The wordings and harnesses that are affected, and the runs whose reflector saw any of it.

    A reflector can paraphrase, so all that it wrote in such a run counts, and so does what a later run made of that.
    """
    bodies = {key: json.loads(body) for key, body in db.execute("SELECT hash, body FROM harnesses")}
    parts = {key: set(body["parts"].values()) for key, body in bodies.items()}
    fixed = column(db, "SELECT harness FROM artefacts WHERE route = 'baseline'")
    stock = {text for key in fixed for text in parts[key]}
    allowed = "\n".join([*stock, *column(db, "SELECT source FROM contracts")])
    tried = db.execute("SELECT run_id, number, harness FROM candidates WHERE harness NOT NULL").fetchall()
    starts = {run: parts[key] for run, number, key in tried if number == 0}

    runs = column(db, f"SELECT run_id FROM exposures WHERE role = 'reflector' AND record_id {IN}", ids)
    wordings = {
        text for text in set().union(*parts.values()) - stock if _quotes(db, text, allowed, ids, said)
    }
    showing = {key for key, body in bodies.items() if any(demo["record_id"] in ids for demo in body["demos"])}
    while True:
        wordings |= {
            text for run, _, key in tried if run in runs for text in parts[key] - starts[run] - stock
        }
        harnesses = showing | {key for key in parts if parts[key] & wordings}
        if (more := {run for run, _, key in tried if key in harnesses}) <= runs:
            return wordings, harnesses, runs
        runs |= more


def trace(db: Database, ids: set[int]) -> Reach:
    """Call this while the records still have their text."""
    listed = [json.dumps(list(ids))]
    texts = db.execute(f"SELECT title, abstract FROM records WHERE id {IN}", listed).fetchall()
    notes = column(db, f"SELECT reason || ' ' || note FROM labels WHERE record_id {IN}", ids)
    attached = _attached(db, ids)
    said = ["\n".join([title, *notes, abstract]) for title, abstract in texts] + attached
    matched = f"""SELECT first_id FROM matches WHERE second_id {IN}
        UNION SELECT second_id FROM matches WHERE first_id {IN}"""
    partners = column(db, matched, ids, ids) - ids
    records = ids | _borrowers(db, partners, texts, attached)
    wordings, harnesses, runs = _harnesses(db, records, said)

    tagged = column(db, f"SELECT text_id FROM text_records WHERE record_id {IN}", records)
    framing = db.execute(
        """SELECT id, text FROM texts WHERE id IN (
            SELECT prefix_id FROM calls UNION SELECT ask_id FROM calls
            UNION SELECT body_id FROM calls WHERE role = 'reflector'
        )"""
    )
    dirty = tagged | _holding(framing, wordings)
    if wordings:  # a query's prompts have the wording in their bodies, and then what was written under it
        asked = (
            f"SELECT body_id FROM calls WHERE run_id IN (SELECT id FROM runs WHERE contract IN ({QUERIES}))"
        )
        dirty |= column(db, asked)
    calls = column(
        db,
        f"""SELECT id FROM calls WHERE prefix_id {IN} OR body_id {IN} OR ask_id {IN} OR record_id {IN}
            OR (role = 'reflector' AND run_id {IN})""",
        *[dirty] * 3,
        records,
        runs,
    )
    # A reflector's prompt can hold what the student wrote under one of the harnesses.
    dirty |= column(db, f"SELECT body_id FROM calls WHERE role = 'reflector' AND id {IN}", calls)
    # An ask can quote its record. One that is asked of other records too is not this record's own.
    own = f"SELECT ask_id FROM calls WHERE id {IN} EXCEPT SELECT ask_id FROM calls WHERE id NOT {IN}"
    dirty |= column(db, own, calls, calls)
    ledger = _holding(db.execute("SELECT id, payload FROM ledger"), wordings) | column(
        db, f"SELECT ledger.id FROM ledger, json_each(records) shown WHERE shown.value {IN}", records
    )
    rules, sources = (
        "\n".join(column(db, "SELECT source FROM contracts")),
        db.execute("SELECT * FROM metrics"),
    )
    metrics = {key for key, source in sources.fetchall() if _quotes(db, source, rules, records, said)}
    return Reach(records, partners, wordings, harnesses, calls, dirty, ledger, metrics)
