"""What was handed to a remote reflector, and what came back."""

import hashlib
from collections.abc import Iterable, Iterator

from sqlite_utils import Database

from localcal.store.connection import now
from localcal.store.rows import Row, add, select

_LISTED = """
SELECT ledger.*, r.at AS replied_at, json_extract(output, '$.text') AS reply, tokens_read, tokens_written, cost
FROM ledger LEFT JOIN ledger_replies r ON r.ledger_id = ledger.id LEFT JOIN calls ON calls.id = r.call_id
WHERE ledger.key = coalesce(?, ledger.key) ORDER BY ledger.id
"""


def enter(
    db: Database, run_id: int, *, channel: str, destination: str, key: str, shown: Iterable[int], payload: str
) -> int:
    """Commit a payload. Only then may it leave."""
    return add(
        db,
        "ledger",
        at=now(),
        run_id=run_id,
        channel=channel,
        destination=destination,
        key=key,
        records=sorted(shown),
        sha256=hashlib.sha256(payload.encode()).hexdigest(),
        payload=payload,
    )


def answer(db: Database, ledger_id: int, call_id: int, cost: float | None) -> None:
    add(db, "ledger_replies", at=now(), ledger_id=ledger_id, call_id=call_id, cost=cost)


def listed(db: Database, key: str | None = None) -> list[Row]:
    """Each payload, or those of one prompt, with its reply, tokens and cost where one came."""
    return select(db, _LISTED, key, decode=["records"])


def private_texts(db: Database) -> Iterator[tuple[int, str]]:
    """What may not leave, under its unique record's id: each private row and full text, and all that people wrote."""
    yield from db.execute(
        """SELECT coalesce(duplicate_of, id), replace(title, char(10), ' ') || char(10) || abstract || ' '
            || source_id || ' ' || details || ' ' || coalesce(json_extract(fields, '$.other'), '')
        FROM records WHERE NOT public AND NOT erased
        UNION ALL
        SELECT coalesce(duplicate_of, record_id), reason || char(10) || note
        FROM labels JOIN records ON records.id = record_id WHERE reason != '' OR note != ''
        UNION ALL
        SELECT unique_id, char(10) || text FROM pages JOIN documents d ON d.id = document_id
        JOIN members m ON m.id = d.record_id WHERE NOT d.public
        UNION ALL
        SELECT unique_id, char(10) || inputs || ' ' || value
        FROM (SELECT record_id, inputs, value FROM reference_values UNION SELECT record_id, inputs, '' FROM cases)
        JOIN members m ON m.id = record_id"""
    )
