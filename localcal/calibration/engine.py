"""Our models as DSPy models. DSPy's cache and retries are off, so it writes nothing and repeats nothing."""

from dataclasses import dataclass
from typing import Any

import dspy
from dspy import lm15
from dspy.utils.exceptions import LMError

from localcal.core.errors import LocalcalError, ModelError
from localcal.core.prompts import Ask, Message, Prompt
from localcal.models.backend import Backend
from localcal.models.remote import RemoteChat, RemoteReply
from localcal.tasks.styles import Paper

# DSPy changes a request to suit the names that it knows, so it is given one that it does not.
NAME = "localcal/model"


def _messages(request: Any) -> list[Message]:
    turns = [Message(turn.role, "".join(part.text for part in turn.parts)) for turn in request.messages]
    return [Message("system", request.system), *turns] if request.system else turns


def _response(text: str, tokens_read: int, tokens_written: int) -> Any:
    usage = lm15.Usage(input_tokens=tokens_read, output_tokens=tokens_written)
    return lm15.Response(
        id=None, model=NAME, message=lm15.Message.assistant(text), finish_reason="stop", usage=usage
    )


def _model(engine: object) -> Any:
    return dspy.LM(NAME, engine=engine, cache=False, num_retries=0)


@dataclass(frozen=True)
class _ChatEngine:
    chat: RemoteChat

    def payload(self, request: Any) -> bytes:
        config = request.config
        return self.chat.payload(
            _messages(request), temperature=config.temperature, seed=config.seed, max_tokens=config.max_tokens
        )

    def complete(self, request: Any) -> Any:
        reply = self.chat.send(self.payload(request))
        # JSON can spell half of a surrogate pair, which no database or prompt can hold.
        return _response(
            reply.text.encode(errors="replace").decode(), reply.tokens_read, reply.tokens_written
        )


class ChatCall:
    """One request to a remote model through DSPy. Its `payload` can be read before it is sent."""

    def __init__(
        self, chat: RemoteChat, system: str, user: str, *, temperature: float, seed: int, max_tokens: int
    ) -> None:
        self._engine = _ChatEngine(chat)
        config = lm15.Config(temperature=temperature, seed=seed, max_tokens=max_tokens)
        self._request = lm15.Request(NAME, [lm15.Message.user(user)], system=system or None, config=config)
        self.payload = self._engine.payload(self._request)

    def send(self) -> RemoteReply:
        try:
            with dspy.context(disable_history=True, callbacks=[]):
                response = _model(self._engine)(self._request)
        except LMError as error:
            if isinstance(error.__cause__, LocalcalError):
                raise error.__cause__ from None
            raise
        return RemoteReply(response.text, response.usage.input_tokens, response.usage.output_tokens)


@dataclass(frozen=True)
class _PaperEngine:
    backend: Backend

    def complete(self, request: Any) -> Any:
        *earlier, last = _messages(request)
        (reading,) = self.backend.read([Prompt(tuple(earlier), "", last.text, (Ask("", Paper.slots),))])
        if reading.problem:
            raise ModelError(f"The model could not read the record: {reading.problem}.")
        (answer,) = reading.answers
        text = "".join(slot.lead + answer.values[slot.name] for slot in Paper.slots)
        return _response(text, answer.tokens_read, answer.tokens_written)


def paper_model(backend: Backend) -> Any:
    """A `dspy.LM` for a program of the paper's shape. The field markers are written for it, so it always parses."""
    return _model(_PaperEngine(backend))
