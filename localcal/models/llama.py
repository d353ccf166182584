"""llama.cpp in process: the prefix is computed once, and each body once for all its asks."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby

import llama_cpp

from localcal.core.errors import ModelError
from localcal.core.hashing import digest
from localcal.core.prompts import Answer, Prompt, Reading
from localcal.models import machine
from localcal.models.backend import TOO_LONG
from localcal.models.kept import Kept, Tokens, affordable
from localcal.models.library import ModelFile, locate
from localcal.models.llama_context import BATCH, Context, Feed, Snapshot, cell_bytes, load_model
from localcal.models.llama_reply import TOP_K, reply, room
from localcal.models.llama_vocabulary import Vocabulary

PREFIX, SPARE, FIRST_BODY = 0, 1, 2  # sequence numbers
EXTRA_CELLS = 2048  # beyond one full context, so that several records can be written at once
WORKING_MEMORY = 600 * 10**6
KEPT_PREFIXES = 3


@dataclass
class _Job:
    prompt: Prompt
    body: Tokens
    rooms: list[int]
    fits: bool
    read: int = 0  # shared tokens computed for this prompt
    state: bytes | None = None
    answers: list[Answer] = field(default_factory=list)

    @property
    def work(self) -> int:
        return self.read + sum(answer.tokens_read + answer.tokens_written for answer in self.answers)

    def reading(self, seconds_per_token: float) -> Reading:
        if not self.fits:
            return Reading((), problem=TOO_LONG)
        first, *rest = self.answers
        answers = (replace(first, tokens_read=first.tokens_read + self.read), *rest)
        return Reading(answers, self.state, seconds=self.work * seconds_per_token)


class LlamaBackend:
    def __init__(self, file: ModelFile, context: int = 4096) -> None:
        self._offload = bool(llama_cpp.llama_supports_gpu_offload())
        if not self._offload:
            machine.require_memory(file.name, file.size + WORKING_MEMORY, "choose a smaller model")
        self._file = file
        self._model = load_model(file.path)
        self._limit = min(context, llama_cpp.llama_model_n_ctx_train(self._model))
        self._cell_bytes = cell_bytes(self._model)
        try:
            if locate(str(file.path)).sha256 != file.sha256:
                raise ModelError(f"{file.path} changed while it was loading.", "Run the same command again.")
            self._vocabulary = Vocabulary(self._model, file.name)
            self._cells = self._limit + self._extra_cells()
            self._context = Context(self._model, self._cells)
        except ModelError:
            llama_cpp.llama_model_free(self._model)
            raise
        self._frame = lru_cache(KEPT_PREFIXES)(self._vocabulary.frame)
        self._prefix: Tokens | None = None
        self._prefixes: dict[Tokens, Snapshot] = {}
        self._kept = Kept()
        self._closed = False

    def _extra_cells(self) -> int:
        """Little memory costs speed and then is refused. It never shortens the context."""
        if self._offload or not self._cell_bytes:
            return EXTRA_CELLS
        fitting = (machine.free_memory() - WORKING_MEMORY) // self._cell_bytes // 256 * 256
        instead = f"lower `context` to {fitting}" if fitting >= 1024 else "choose a smaller model"
        needed = self._limit * self._cell_bytes + WORKING_MEMORY
        machine.require_memory(f"Beside the weights, a context of {self._limit:,} tokens", needed, instead)
        return max(0, min(EXTRA_CELLS, fitting - self._limit))

    @property
    def identity(self) -> Mapping[str, str]:
        template = digest("template", self._vocabulary.template)
        return {"backend": "llama.cpp", "weights": self._file.sha256, "template": template}

    @property
    def details(self) -> Mapping[str, object]:
        features = llama_cpp.llama_print_system_info().decode().strip(" |")
        return {
            "name": self._file.name,
            "quantisation": llama_cpp.llama_ftype_name(llama_cpp.llama_model_ftype(self._model)).decode(),
            "build": f"llama-cpp-python {llama_cpp.__version__}; {features}",
            "context": self._limit,
            "threads": machine.threads(),
            "gpu_offload": self._offload,
            "chat_template": self._vocabulary.template,
            "sampler": {
                "options": "first-token probabilities",
                "text": f"greedy; top {TOP_K} above temperature 0",
            },
        }

    def read(self, prompts: Sequence[Prompt], *, keep: bool = False) -> Iterator[Reading]:
        for (messages, opening), alike in groupby(prompts, lambda prompt: (prompt.messages, prompt.opening)):
            head, closing = self._frame(messages, opening)
            prefix = tuple(head)
            for group in self._groups((self._job(prompt, prefix, closing) for prompt in alike), prefix):
                began = time.perf_counter()
                if jobs := [job for job in group if job.fits]:
                    try:
                        jobs[0].read = self._hold(prefix)
                        self._absorb(jobs, prefix, keep)
                        self._answer(jobs, len(prefix), closing)
                    except ModelError:
                        self._prefix = None  # the next prompt starts from an empty cache
                        raise
                pace = (time.perf_counter() - began) / max(sum(job.work for job in jobs), 1)
                yield from (job.reading(pace) for job in group)

    def _job(self, prompt: Prompt, prefix: Tokens, closing: list[int]) -> _Job:
        body = tuple(self._vocabulary.encode(prompt.body))
        rooms = [room(self._vocabulary, ask, closing) for ask in prompt.asks]
        return _Job(prompt, body, rooms, fits=len(prefix) + len(body) + max(rooms) <= self._limit)

    def _groups(self, jobs: Iterator[_Job], prefix: Tokens) -> Iterator[list[_Job]]:
        """Enough jobs to fill a batch. Jobs that write text add one token a step, so more of them go together."""
        group: list[_Job] = []
        cells = work = 0
        for job in jobs:
            needs = len(job.body) + sum(job.rooms) if job.fits else 0
            if group and len(prefix) + cells + needs > self._cells:
                yield group
                group, cells, work = [], 0, 0
            group.append(job)
            cells += needs
            if not any(slot.max_tokens for ask in job.prompt.asks for slot in ask.slots):
                work += sum(job.rooms) if (prefix, job.body) in self._kept.states else needs
            if work >= BATCH or len(group) >= self._context.sequences // 4:
                yield group
                group, cells, work = [], 0, 0
        if group:
            yield group

    def _hold(self, prefix: Tokens) -> int:
        """Put the prefix in its sequence, and say how many tokens that cost."""
        if prefix == self._prefix:
            return 0
        for sequence in range(self._context.sequences):
            self._context.drop(sequence)
        if saved := self._prefixes.pop(prefix, None):
            self._context.restore(saved, PREFIX, PREFIX)
        else:
            self._context.absorb([Feed(PREFIX, 0, prefix)])
        self._prefix = prefix
        if saved or affordable(len(prefix) * self._cell_bytes):
            self._prefixes[prefix] = saved or self._context.save(PREFIX, SPARE)
        if len(self._prefixes) > KEPT_PREFIXES:
            del self._prefixes[next(iter(self._prefixes))]
        return 0 if saved else len(prefix)

    def _absorb(self, jobs: list[_Job], prefix: Tokens, keep: bool) -> None:
        fresh: list[tuple[int, _Job]] = []
        for sequence, job in enumerate(jobs, FIRST_BODY):
            if kept := self._kept.states.get((prefix, job.body)):
                self._context.restore(kept[0], sequence, PREFIX)
                job.state = kept[1]
            else:
                self._context.fork(PREFIX, sequence)
                fresh.append((sequence, job))
        states = self._context.absorb([Feed(sequence, len(prefix), job.body) for sequence, job in fresh])
        for (sequence, job), state in zip(fresh, states, strict=True):
            job.read += len(job.body)
            job.state = None if state is None else state.astype("<f4").tobytes()
            if keep and job.body and self._kept.has_room(len(job.body) * self._cell_bytes):
                self._kept.add(prefix, job.body, self._context.save(sequence, SPARE, len(prefix)), job.state)

    def _answer(self, jobs: list[_Job], shared: int, closing: list[int]) -> None:
        """Fork each body for its asks, as many at a time as there are sequences and cells for."""
        sequences = range(FIRST_BODY + len(jobs), self._context.sequences)
        cells = self._cells - shared - sum(len(job.body) for job in jobs)
        wave: list[tuple[int, _Job, int]] = []
        for source, job in enumerate(jobs, FIRST_BODY):
            for index, needs in enumerate(job.rooms):
                if len(wave) == len(sequences) or needs + sum(j.rooms[i] for _, j, i in wave) > cells:
                    self._wave(wave, sequences, shared, closing)
                    wave = []
                wave.append((source, job, index))
        self._wave(wave, sequences, shared, closing)
        for source in range(FIRST_BODY, sequences.start):
            self._context.drop(source)

    def _wave(
        self, wave: list[tuple[int, _Job, int]], sequences: range, shared: int, closing: list[int]
    ) -> None:
        replies, feeds, answers = {}, [], {}
        for sequence, (source, job, index) in zip(sequences, wave, strict=False):
            prompt = job.prompt
            self._context.fork(source, sequence)
            replies[sequence] = reply(
                self._vocabulary, prompt.asks[index], closing, prompt.temperature, prompt.seed
            )
            feeds.append(Feed(sequence, shared + len(job.body), next(replies[sequence]), source))
        saved: Counter[int] = Counter()
        while feeds:
            fed, feeds = feeds, []
            for feed, logits, count in zip(fed, self._context.answer(fed), self._context.shared, strict=True):
                saved[feed.sequence] += count
                try:
                    tokens = replies[feed.sequence].send(logits)
                    feeds.append(Feed(feed.sequence, feed.position + len(feed.tokens), tokens))
                except StopIteration as finished:
                    answers[feed.sequence] = finished.value
                    self._context.drop(feed.sequence)
        for sequence, (_, job, _) in zip(sequences, wave, strict=False):
            answer = answers[sequence]
            job.answers.append(replace(answer, tokens_read=answer.tokens_read - saved[sequence]))

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._kept.states.clear()
            self._prefixes.clear()
            self._context.close()
            llama_cpp.llama_model_free(self._model)
