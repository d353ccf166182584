"""What the back ends on a server share: filling slots one request at a time, several prompts at once."""

import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import httpx

from localcal.core.errors import ModelError
from localcal.core.prompts import Answer, Ask, Message, Prompt, Reading, Slot
from localcal.models import machine
from localcal.models.backend import TOO_LONG
from localcal.models.served_options import Listing, Token, normalised, weigh

SECONDS_VARIABLE = "LOCALCAL_SERVER_SECONDS"
# How long a server may finish no request: time to load the model, then to read and write on a slow processor.
LOAD_SECONDS, CHARACTER_SECONDS, TOKEN_SECONDS = 120, 0.05, 1.0
# For requests that need no model. A silent server is sent one this often, so one that has frozen is found sooner.
STATUS_SECONDS = 20.0
# `ServedBackend.read` gives up first. This only ends the thread that it leaves behind.
REPLY_SECONDS = 86400.0
CONCURRENT = 8
SAMPLER = {"top_k": 40, "top_p": 1.0, "min_p": 0.0, "presence_penalty": 0.0, "frequency_penalty": 0.0}


@dataclass(frozen=True)
class Request:
    """Continue the model's `reply`. With `only`, the model must write that, perhaps in quotes."""

    messages: tuple[Message, ...]
    reply: str = ""
    max_tokens: int = 1
    stop: tuple[str, ...] = ()
    temperature: float = 0.0
    seed: int = 0
    listed: int = 0  # how many candidates to list for each token
    only: str | None = None


@dataclass(frozen=True)
class Completion:
    """`likeliest` lists the candidates for the first of `tokens`."""

    text: str
    tokens_read: int
    tokens_written: int
    cut: bool
    tokens: Sequence[Token] = ()
    likeliest: Listing = ()


class TooLong(Exception):
    """The request does not fit the server's context, at least beside those running with it."""


def patience(prompt: Prompt) -> float:
    """Seconds for the slowest request of this prompt."""
    texts = (*(message.text for message in prompt.messages), prompt.opening, prompt.body)
    characters = sum(map(len, texts)) + max((len(ask.text) for ask in prompt.asks), default=0)
    tokens = max((slot.max_tokens for ask in prompt.asks for slot in ask.slots), default=0)
    usual = LOAD_SECONDS + characters * CHARACTER_SECONDS + tokens * TOKEN_SECONDS
    return machine.whole_number(SECONDS_VARIABLE) or usual


class ServedBackend(ABC):
    """A back end made of requests. `where` names the server in errors, and `remedy` says how to start it."""

    def __init__(self, where: str, remedy: str, workers: int) -> None:
        self._where = where
        self._remedy = f"{remedy} Then run the same command again; finished work is kept."
        self._workers = workers
        self._heard = 0.0  # when a request last ended
        self._lists: tuple[int, ...] = (20,)  # the lengths of list to try; Ollama and vLLM allow no more

    @abstractmethod
    def complete(self, request: Request) -> Completion:
        """Make one request. Errors must not quote the server, which may quote the record."""

    @abstractmethod
    def weights(self) -> str:
        """Ask the server which weights it has under the model's name."""

    def pin(self) -> str:
        """Note the weights. From here on, a reading from any others is an error."""
        self._pinned = self.weights()
        return self._pinned

    def at_once(self, prompts: Sequence[Prompt]) -> int:
        return self._workers

    def read(self, prompts: Sequence[Prompt], *, keep: bool = False) -> Iterator[Reading]:
        """A prompt's requests go one after another, so that each finds the body in the server's cache."""
        waiting, workers = iter(prompts), self.at_once(prompts)
        running: deque[tuple[Prompt, Future[Reading]]] = deque()
        abandoned = threading.Event()
        try:
            while True:
                for prompt in islice(waiting, workers - len(running)):
                    running.append((prompt, self._start(prompt, abandoned)))
                if not running:
                    return
                seconds = max(patience(prompt) for prompt, _ in running)
                prompt, future = running.popleft()
                reading = self._await(future, seconds)
                if reading.problem and workers > 1:
                    # A server's slots may share one context, so only a failure alone is the record's own.
                    for _, other in running:
                        self._await(other, seconds)
                    reading = self._await(self._start(prompt, abandoned), seconds)
                if self.weights() != self._pinned:
                    raise ModelError(
                        f"The model on {self._where} was replaced during the run.",
                        "Put the earlier one back, or run the command again to use the new one.",
                    )
                yield reading
        finally:
            abandoned.set()

    @contextmanager
    def reaching(self) -> Iterator[None]:
        """Turn a failed connection or a malformed reply into a `ModelError`."""
        try:
            yield
        except (httpx.ConnectError, httpx.ConnectTimeout, ConnectionError):
            raise self.failure("cannot be reached") from None
        except httpx.TimeoutException:
            raise self.failure("did not answer in time") from None
        except httpx.HTTPError:
            raise self.failure("stopped in the middle of a request") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self.failure("sent a reply that localcal does not understand") from None

    def failure(self, what: str) -> ModelError:
        return ModelError(f"{self._where} {what}.", self._remedy)

    def _start(self, prompt: Prompt, abandoned: threading.Event) -> Future[Reading]:
        future: Future[Reading] = Future()

        def work() -> None:
            try:
                future.set_result(self._reading(prompt, abandoned))
            except BaseException as error:
                future.set_exception(error)

        # An executor's threads are joined at exit, so Ctrl-C would wait for a server that hangs.
        threading.Thread(target=work, daemon=True).start()
        return future

    def _await(self, future: Future[Reading], seconds: float) -> Reading:
        began = time.monotonic()
        while not wait([future], min(seconds, STATUS_SECONDS)).done:
            if (silence := time.monotonic() - max(began, self._heard)) >= seconds:
                raise ModelError(
                    f"{self._where} did not answer in time: it finished no request in {silence:.0f} seconds.",
                    f"{self._remedy} If it is only slow or busy, set {SECONDS_VARIABLE} to a longer wait.",
                )
            self.weights()
        return future.result()

    def _request(self, request: Request) -> Completion:
        completion = self.complete(request)
        self._heard = time.monotonic()
        return completion

    def _reading(self, prompt: Prompt, abandoned: threading.Event) -> Reading:
        try:
            return Reading(tuple(self._answer(prompt, ask) for ask in prompt.asks if not abandoned.is_set()))
        except TooLong:
            return Reading((), problem=TOO_LONG)

    def _answer(self, prompt: Prompt, ask: Ask) -> Answer:
        messages = (*prompt.messages, Message("user", prompt.opening + prompt.body + ask.text))
        done: list[Completion] = []
        values, logprobs, reply, cut = {}, {}, "", False
        for slot in ask.slots:
            reply += slot.lead
            request = Request(messages, reply)
            if slot.options:
                scores = logprobs[slot.name] = self._choose(request, slot.options, done)
                text = max(scores, key=scores.__getitem__)
            else:
                done.append(self._write(request, slot, prompt))
                text, cut = done[-1].text, cut or done[-1].cut
            values[slot.name] = text
            reply += text
        return Answer(
            values, logprobs, sum(c.tokens_read for c in done), sum(c.tokens_written for c in done), cut
        )

    def _write(self, request: Request, slot: Slot, prompt: Prompt) -> Completion:
        if slot.max_tokens < 1:  # a server would take this for no limit
            return Completion("", 0, 0, cut=True)
        request = replace(request, max_tokens=slot.max_tokens, stop=slot.stop)
        written = self._request(replace(request, temperature=prompt.temperature, seed=prompt.seed % 2**31))
        if written.cut and written.tokens_written < slot.max_tokens:
            raise TooLong
        return written

    def _choose(self, request: Request, options: Sequence[str], done: list[Completion]) -> dict[str, float]:
        def after(listed: int, text: str) -> Listing:
            done.append(self._request(replace(request, reply=request.reply + text, listed=listed)))
            return done[-1].likeliest

        for listed in self._lists:
            if logprobs := weigh(options, partial(after, listed)):
                return normalised(options, logprobs)
        return normalised(options, [self._force(request, option, done) for option in options])

    def _force(self, request: Request, option: str, done: list[Completion]) -> float:
        """Make the model write `option`, and give the log-probability that it would have done so freely."""
        limit = len(option.encode()) + 3
        done.append(self._request(replace(request, max_tokens=limit, listed=1, only=option)))
        text, total = "", 0.0
        for token in done[-1].tokens:
            text, total = text + token.text, total + token.logprob
            if option in text:
                return total
        if done[-1].cut and done[-1].tokens_written < limit:
            raise TooLong
        raise ModelError(
            f"{self._where} gave no probabilities for the allowed answers.",
            "Update the server, and use a model that can answer without reasoning first.",
        )
