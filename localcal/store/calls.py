"""Every model call. The same rows are the audit trail and the cache."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from sqlite_utils import Database

from localcal.core.hashing import canonical, digest
from localcal.core.prompts import Answer, Ask, Prompt, Reading
from localcal.store.connection import now, transaction
from localcal.store.rows import Row, add, first, select


@dataclass(frozen=True)
class Call:
    id: int
    role: str
    answer: Answer
    seconds: float


@dataclass(frozen=True)
class Origin:
    """Whose words a prompt holds: the record that it is about, and others in its prefix or body."""

    record_id: int | None = None
    in_prefix: tuple[int, ...] = ()
    in_body: tuple[int, ...] = ()


def key(model: str, prompt: Prompt) -> str:
    return digest(
        "prompt", [model, prompt.messages, prompt.opening, prompt.body, prompt.temperature, prompt.seed]
    )


@lru_cache(maxsize=256)
def _spelt(ask: Ask) -> str:
    """Most asks are put to every record."""
    return canonical(ask)


def ask_hash(ask: Ask) -> str:
    return digest("text", _spelt(ask))


def find(db: Database, prompt_key: str) -> dict[str, Call]:
    """The first stored call for each ask about this prompt, by `ask_hash`."""
    rows = select(
        db,
        "SELECT calls.*, hash FROM calls JOIN texts ON texts.id = ask_id WHERE key = ? ORDER BY calls.id DESC",
        prompt_key,
        decode=["output", "logprobs"],
    )
    return {
        row["hash"]: Call(
            row["id"],
            row["role"],
            Answer(
                row["output"], row["logprobs"], row["tokens_read"], row["tokens_written"], bool(row["cut"])
            ),
            row["seconds"],
        )
        for row in rows
    }


def state(db: Database, prompt_key: str) -> bytes | None:
    row = first(db, "SELECT vector FROM states WHERE key = ?", prompt_key)
    return row["vector"] if row else None


def save(
    db: Database,
    run_id: int,
    role: str,
    prompt_key: str,
    prompt: Prompt,
    origin: Origin,
    reading: Reading,
    seconds: float,
) -> dict[str, Call]:
    """Commit one reading. Its time is shared among its asks by their tokens."""
    own = () if origin.record_id is None else (origin.record_id,)
    weights = [1 + answer.tokens_read + answer.tokens_written for answer in reading.answers]
    saved = {}
    with transaction(db):
        prefix_id = _text(
            db, canonical({"messages": prompt.messages, "opening": prompt.opening}), origin.in_prefix
        )
        body_id = _text(db, prompt.body, own + origin.in_body)
        for ask, answer, weight in zip(prompt.asks, reading.answers, weights, strict=True):
            share = seconds * weight / sum(weights)
            call_id = add(
                db,
                "calls",
                at=now(),
                run_id=run_id,
                role=role,
                key=prompt_key,
                record_id=origin.record_id,
                prefix_id=prefix_id,
                body_id=body_id,
                ask_id=_text(db, _spelt(ask)),
                output=answer.values,
                logprobs=answer.logprobs,
                cut=answer.cut,
                tokens_read=answer.tokens_read,
                tokens_written=answer.tokens_written,
                seconds=share,
            )
            saved[ask_hash(ask)] = Call(call_id, role, answer, share)
        if reading.state is not None:
            add(db, "states", once=True, key=prompt_key, record_id=origin.record_id, vector=reading.state)
    return saved


def _text(db: Database, text: str, record_ids: Iterable[int] = ()) -> int:
    text_hash = digest("text", text)
    known = db.execute("SELECT id FROM texts WHERE hash = ?", [text_hash]).fetchone()
    text_id: int = known[0] if known else add(db, "texts", hash=text_hash, text=text)
    db.conn.executemany(
        "INSERT OR IGNORE INTO text_records VALUES (?, ?)", [(one, text_id) for one in record_ids]
    )
    return text_id


def about(db: Database, record_id: int) -> list[Row]:
    """The calls about one record, with their whole prompts."""
    return select(
        db,
        """SELECT calls.id, at, run_id, p.text AS prefix, b.text AS body, a.text AS ask, output, logprobs,
            tokens_read, tokens_written, seconds
        FROM calls JOIN texts p ON p.id = prefix_id JOIN texts b ON b.id = body_id JOIN texts a ON a.id = ask_id
        WHERE record_id = ? ORDER BY calls.id""",
        record_id,
        decode=["prefix", "ask", "output", "logprobs"],
    )
