"""The one path to a model. Each call is committed before it is used, and is never made twice."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlite_utils import Database

from localcal.core.hashing import digest
from localcal.core.prompts import Answer, Prompt, Reading
from localcal.core.records import Record
from localcal.models.backend import Backend
from localcal.store import calls
from localcal.store.calls import Call, Origin
from localcal.tasks.harness import Harness, Output
from localcal.tasks.styles import Style

CHUNK = 256  # records whose prompts are in memory at once
CHUNK_IN_ROUNDS = 8  # where no output is ready until the whole chunk has had its first prompt


@dataclass
class Cost:
    calls: int = 0
    tokens_read: int = 0
    tokens_written: int = 0
    seconds: float = 0.0

    def add(self, call: Call) -> None:
        self.calls += 1
        self.tokens_read += call.answer.tokens_read
        self.tokens_written += call.answer.tokens_written
        self.seconds += call.seconds


def model_hash(backend: Backend) -> str:
    return digest("model", dict(backend.identity))


class Runner:
    """`cost` covers every call that the run relied on, stored ones included; `new` covers those made now."""

    def __init__(self, db: Database, backend: Backend, run_id: int, role: str = "student") -> None:
        self.db, self.backend, self.run_id = db, backend, run_id
        self.cost, self.new = Cost(), Cost()
        self._role, self._model = role, model_hash(backend)
        self._counted: set[int] = set()

    def ask(
        self, prompts: Sequence[Prompt], origins: Sequence[Origin], *, keep: bool = False, fresh: bool = False
    ) -> Iterator[Reading]:
        """One reading per prompt. The model gets only the asks with no stored answer, or all if `fresh`."""
        keys = [calls.key(self._model, prompt) for prompt in prompts]
        hashes = {ask: calls.ask_hash(ask) for ask in {ask for prompt in prompts for ask in prompt.asks}}
        known = {key: {} if fresh else calls.find(self.db, key) for key in set(keys)}
        missing: dict[str, Prompt] = {}
        for key, prompt in zip(keys, prompts, strict=True):
            earlier = missing[key].asks if key in missing else ()
            if asks := [ask for ask in prompt.asks if hashes[ask] not in known[key]]:
                missing[key] = replace(prompt, asks=tuple(dict.fromkeys([*earlier, *asks])))
        # The back end answers in order, so the prompts go to it in the order in which they are needed.
        order = [key for key in dict.fromkeys(keys) if key in missing]
        readings = self.backend.read([missing[key] for key in order], keep=keep) if order else iter(())
        made: dict[str, Reading] = {}
        for key, prompt, origin in zip(keys, prompts, origins, strict=True):
            if key in missing and key not in made:
                made[key] = self._next(readings, key, missing[key], origin, known[key])
            if any(hashes[ask] not in known[key] for ask in prompt.asks):
                yield made[key]
                continue
            used = [known[key][hashes[ask]] for ask in prompt.asks]
            for call in used:
                if call.id not in self._counted:
                    self._counted.add(call.id)
                    self.cost.add(call)
            state = made[key].state if fresh else calls.state(self.db, key)
            yield Reading(tuple(call.answer for call in used), state)

    def _next(
        self, readings: Iterator[Reading], key: str, prompt: Prompt, origin: Origin, known: dict[str, Call]
    ) -> Reading:
        began = time.perf_counter()
        reading = next(readings)
        if reading.problem is None:
            seconds = time.perf_counter() - began if reading.seconds is None else reading.seconds
            saved = calls.save(self.db, self.run_id, self._role, key, prompt, origin, reading, seconds)
            known.update(saved)
            for call in saved.values():
                self.new.add(call)
        return reading

    def read(
        self,
        style: Style[Any],
        harnesses: Sequence[Harness],
        records: Sequence[Record],
        *,
        keep: bool = False,
        fresh: bool = False,
    ) -> Iterator[tuple[Output, ...]]:
        """Each record's output under each harness. Harnesses that share a prefix share the reading too."""
        keep = keep and style.shares_reading
        # Each change of prefix costs the back end time, so only harnesses with one prefix take turns.
        together = style.take_turns(harnesses)
        for chunk in _chunks(records, CHUNK if style.rounds == 1 else CHUNK_IN_ROUNDS):
            pairs = [(row, column) for row in range(len(chunk)) for column in range(len(harnesses))]
            pairs.sort(key=lambda pair: pair if together else pair[::-1])
            jobs = [_Job(style, harnesses[column], chunk[row]) for row, column in pairs]
            for _ in range(style.rounds - 1):
                list(self._round(jobs, keep, fresh))
            found: list[list[Output]] = [[] for _ in chunk]
            for (row, _), job in zip(pairs, self._round(jobs, keep, fresh), strict=True):
                found[row].append(job.output())
                if len(found[row]) == len(harnesses):
                    yield tuple(found[row])

    def _round(self, jobs: Sequence["_Job"], keep: bool, fresh: bool) -> Iterator["_Job"]:
        """Each job in order, once its next prompt, if it has one, is answered."""
        due = {job: prompt for job in jobs if (prompt := job.next_prompt())}
        readings = self.ask(list(due.values()), [job.origin for job in due], keep=keep, fresh=fresh)
        for job in jobs:
            if job in due:
                job.take(next(readings))
            yield job


def _chunks(records: Sequence[Record], size: int) -> Iterator[Sequence[Record]]:
    """A record's cases stay in one chunk, so that it is read once."""
    start = 0
    for end in range(1, len(records) + 1):
        if end == len(records) or (end - start >= size and records[end].id != records[end - 1].id):
            yield records[start:end]
            start = end


class _Job:
    """One record under one harness, from its first prompt to its output."""

    def __init__(self, style: Style[Any], harness: Harness, record: Record) -> None:
        self._style, self._harness, self._record = style, harness, record
        self._problem = style.unreadable(record)
        self._answers: list[Answer] = []
        self._state: bytes | None = None
        self.origin = Origin(record.id, tuple(demo.record_id for demo in harness.demos))

    def next_prompt(self) -> Prompt | None:
        if self._problem:
            return None
        if self._answers:
            return self._style.follow_up(self._harness, self._record, self._answers)
        return self._style.prompt(self._harness, self._record)

    def take(self, reading: Reading) -> None:
        self._problem, self._state = reading.problem, self._state or reading.state
        self._answers += reading.answers

    def output(self) -> Output:
        if self._problem:
            return Output(problem=self._problem)
        return replace(self._style.output(self._harness, self._record, self._answers), state=self._state)
