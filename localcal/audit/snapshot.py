"""A project as the lines of a bundle's data files. The caller holds one read of the database open."""

import json
from collections.abc import Iterable, Iterator, Sequence

from sqlite_utils import Database

from localcal.audit import layout, withholding
from localcal.audit.evidence import CaseState
from localcal.core.hashing import canonical
from localcal.core.version import __version__
from localcal.records import cases
from localcal.store import evidence, history, ledger
from localcal.store.evidence import Entry
from localcal.store.shareable import TABLES, Aliases


def data_files(db: Database, *, with_text: bool = False) -> dict[str, Iterator[str]]:
    """Each file's lines, made when they are read. `with_text` keeps a harness's quotations in."""
    return {
        layout.ABOUT: _about(db),
        layout.HISTORY: _history(db),
        layout.RECORDS: _csv(Entry._fields, evidence.entries(db)),
        layout.CASES: _csv(CaseState._fields, _cases(db)),
        layout.METRICS: map(canonical, withholding.metrics(db, with_text=with_text)),
        layout.HARNESSES: map(canonical, withholding.harnesses(db, with_text=with_text)),
        **{layout.table(name): history.lines(db, name) for name in TABLES},
    }


def _about(db: Database) -> Iterator[str]:
    sent = [
        {
            "bytes": len(row["payload"].encode()) or None,
            **{name: row[name] for name in ("id", "tokens_read", "tokens_written", "cost")},
        }
        for row in ledger.listed(db)
    ]
    links, head = history.head(db)
    about = {
        "format": layout.FORMAT,
        "localcal": __version__,
        "build": layout.build(),
        "history": {"links": links, "head": head.hex()},
        "costs": evidence.costs(db),
        "embeddings": evidence.embedded(db),
        "sent": sent,
    }
    yield json.dumps(about, indent=2)


def _history(db: Database) -> Iterator[str]:
    yield "link,table,hash"
    for number, name, value in history.links(db):
        yield f"{number},{name},{value.hex()}"


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """No cell can hold a comma or a quotation mark."""
    yield ",".join(header)
    for row in rows:
        yield ",".join("" if cell is None else str(cell) for cell in row)


def _cases(db: Database) -> Iterator[CaseState]:
    if (task := cases.task(db)) is None:
        return
    alias, confirmed = Aliases(db).record, evidence.confirmed(db)
    states = (
        CaseState(
            alias(one.case.id),
            int(bool(one.case.reference)),
            int(task.settled(one.case)),
            int(cases.key(one.case) in confirmed),
            one.output_id,
        )
        for one in cases.results(db, task)
    )
    yield from sorted(states, key=lambda state: state.record)
