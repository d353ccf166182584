"""The one path to a model. Each call is committed before it is used, and is never made twice."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sqlite_utils import Database

from localcal.core.hashing import digest
from localcal.core.prompts import Prompt, Reading
from localcal.core.records import Record
from localcal.models.backend import Backend
from localcal.store import calls
from localcal.store.calls import Call, Origin
from localcal.tasks.harness import Harness, Output
from localcal.tasks.styles import Style

CHUNK = 256  # records whose prompts are in memory at once
NO_ABSTRACT = "no abstract"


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
        known = {key: {} if fresh else calls.find(self.db, key) for key in keys}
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
        style: Style,
        harnesses: Sequence[Harness],
        records: Sequence[Record],
        *,
        keep: bool = False,
        fresh: bool = False,
    ) -> Iterator[tuple[Output, ...]]:
        """Each record's output under each harness. Harnesses that share a prefix share the reading too."""
        shown = [tuple(demo.record_id for demo in harness.demos) for harness in harnesses]
        keep = keep and style.shares_reading
        # Each change of prefix costs the back end time, so only harnesses with one prefix take turns.
        together = len({style.prefix(harness) for harness in harnesses}) == 1
        for start in range(0, len(records), CHUNK):
            chunk = records[start : start + CHUNK]
            pairs = [(row, column) for row in range(len(chunk)) for column in range(len(harnesses))]
            pairs.sort(key=lambda pair: pair if together else pair[::-1])
            prompts = [style.prompt(harnesses[column], chunk[row]) for row, column in pairs]
            origins = [Origin(chunk[row].id, shown[column]) for row, column in pairs]
            found: list[list[Output]] = [[] for _ in chunk]
            for (row, column), reading in zip(
                pairs, self.ask(prompts, origins, keep=keep, fresh=fresh), strict=True
            ):
                found[row].append(_output(style, harnesses[column], chunk[row], reading))
                if len(found[row]) == len(harnesses):
                    yield tuple(found[row])


def _output(style: Style, harness: Harness, record: Record, reading: Reading) -> Output:
    if reading.problem:
        return Output(problem=reading.problem)
    output = replace(style.interpret(harness, reading.answers), state=reading.state)
    return output if record.abstract.strip() else replace(output, problem=NO_ABSTRACT)
