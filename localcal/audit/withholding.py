"""Harnesses as a stranger may see them: without demonstrations, or any wording that quotes a record."""

from collections.abc import Iterator

from sqlite_utils import Database

from localcal.core.quoting import quotes
from localcal.store import contracts, erasure, evidence
from localcal.store.rows import Row
from localcal.store.shareable import Aliases
from localcal.tasks.contract import STYLES, Contract
from localcal.tasks.harness import Harness
from localcal.tasks.styles import style_of

QUOTES = "[withheld: this wording quotes a record]"


def harnesses(db: Database, *, with_text: bool = False) -> Iterator[Row]:
    """`whole` is false where something was left out or erased, so that a reader cannot work out the hash.

    `altered` says that the project's own copy does not have its hash, with no erasure to account for that.
    """
    alias, stored = Aliases(db).record, evidence.harnesses(db)
    criteria, starts = _own_wording(db)
    allowed = "\n".join([*criteria, *starts])
    quoting, erasures = dict.fromkeys(starts, False), bool(erasure.notes(db))
    for row in stored:
        parts, demos = row["body"]["parts"], row["body"]["demos"]
        if not with_text and (new := [text for text in parts.values() if text not in quoting]):
            # A reflector can quote only what its run read. A person can quote any record.
            quoting |= _quoting(db, new, None if row["by_hand"] else row["run_id"], allowed)
        shown = {name: QUOTES if quoting.get(text) else text for name, text in parts.items()}
        erased = erasures and bool(row["body"].get("erased"))
        yield {
            "hash": row["hash"],
            "parts": shown,
            "demos": [{"record": alias(demo["record_id"]), "label": demo["label"]} for demo in demos],
            "whole": shown == parts and not demos and not erased,
            "altered": not erased and Harness.from_body(row["body"]).hash != row["hash"],
        }


def _quoting(db: Database, texts: list[str], run_id: int | None, allowed: str) -> dict[str, bool]:
    # One pass over the records clears all of the texts at once, which is the usual case.
    if len(texts) > 1 and not quotes("\n".join(texts), evidence.wording(db, run_id), allowed):
        return dict.fromkeys(texts, False)
    return {text: quotes(text, evidence.wording(db, run_id), allowed) for text in texts}


def _own_wording(db: Database) -> tuple[list[str], list[str]]:
    """Each version's criteria, and the starting wordings that are made from them."""
    versions = [one["body"] for one in contracts.versions(db) if one["body"]["include"]]
    styles = [style_of(Contract.from_body({**body, "style": name})) for body in versions for name in STYLES]
    return (
        [style.contract.text for style in styles],
        [text for style in styles for text in style.start().parts.values()],
    )
