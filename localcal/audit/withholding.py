"""Harnesses and metrics as a stranger may see them: without demonstrations, or wording that quotes a record."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby, product
from operator import itemgetter

from sqlite_utils import Database

from localcal.core.errors import ContractError
from localcal.core.quoting import Doubts
from localcal.store import contracts, erasure, evidence, outputs, runs
from localcal.store.rows import Row
from localcal.store.shareable import Aliases
from localcal.tasks.contract import STYLES, Contract
from localcal.tasks.harness import Harness
from localcal.tasks.styles import style_of

QUOTES = "[withheld: this wording quotes a record]"

_APART = "\n_\n"  # no run of words in a record spans this


def harnesses(db: Database, *, with_text: bool = False) -> Iterator[Row]:
    """`whole` is false where something was left out or erased, so that a reader cannot work out the hash.

    `altered` says that the project's own copy does not have its hash, with no erasure to account for that.
    """
    alias, stored, erasures = Aliases(db).record, evidence.harnesses(db), bool(erasure.notes(db))
    quoting = set() if with_text else _quotations(db, stored)
    for row in stored:
        parts, demos = row["body"]["parts"], row["body"]["demos"]
        shown = {name: QUOTES if text in quoting else text for name, text in parts.items()}
        erased = erasures and bool(row["body"].get("erased"))
        yield {
            "hash": row["hash"],
            "parts": shown,
            "demos": [{"record": alias(demo["record_id"]), "label": demo["label"]} for demo in demos],
            "whole": shown == parts and not demos and not erased,
            "altered": not erased and Harness.from_body(row["body"]).hash != row["hash"],
        }


def metrics(db: Database, *, with_text: bool = False) -> Iterator[Row]:
    """Each Python metric's hash, and its source unless that quotes a record or was erased."""
    if stored := outputs.metrics(db):
        sources, allowed = {row["source"] for row in stored}, "\n".join(_own_wording(db)[0])
        quoting = set() if with_text else _quoting(db, sources, None, allowed)
        for row in stored:
            yield {"hash": row["hash"], "source": None if row["source"] in {"", *quoting} else row["source"]}


def _quotations(db: Database, stored: list[Row]) -> set[str]:
    criteria, starts = _own_wording(db)
    allowed, found, new = "\n".join([*criteria, *starts]), set[str](), set[str]()
    # A name may point to one record among those that a run read, and yet to several in the project.
    for run_id, rows in groupby(stored, key=itemgetter("run_id")):
        texts = {text for row in rows for text in row["body"]["parts"].values()}.difference(starts)
        found |= _quoting(db, texts, runs.exposed(db, run_id), allowed)
        new |= texts
    return found | _quoting(db, new - found, None, allowed)


def _quoting(db: Database, texts: set[str], ids: set[int] | None, allowed: str) -> set[str]:
    """One pass over the records clears all of the texts at once, or finds a record that some of them quote."""
    left = sorted(texts)
    while (source := Doubts.about(_APART.join(left), allowed).source(evidence.wording(db, ids))) is not None:
        members = list(evidence.wording(db, [source]))
        clear = [text for text in left if Doubts.about(text, allowed).source(members) is None]
        left = clear if len(clear) < len(left) else []
    return texts.difference(left)


def _own_wording(db: Database) -> tuple[list[str], list[str]]:
    """Each version's rules, and the starting wordings that are made from them."""
    rules, starts = [], list[str]()
    for version, name in product(contracts.versions(db), STYLES):
        with suppress(ContractError):  # the rules were still empty
            style = style_of(Contract.from_body({**version["body"], "style": name}))
            starts += style.start().parts.values()
            rules.append(style.contract.text)
    return rules, starts
