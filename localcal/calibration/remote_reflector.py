"""A reflector behind any OpenAI-compatible chat-completions API."""

import math
import os
import time
from dataclasses import dataclass

from localcal.calibration.engine import ChatCall
from localcal.calibration.outgoing import Errand, Outside, turns
from localcal.calibration.replies import without_reasoning
from localcal.core.errors import InputError, PrivacyError
from localcal.core.prompts import Answer
from localcal.models.remote import RemoteChat, RemoteReply

REPLY_TOKENS = 4096  # a model that reasons first needs far more than the wording takes


@dataclass(frozen=True)
class Prices:
    """Per million tokens read and written, in any one currency."""

    read: float
    written: float

    def __post_init__(self) -> None:
        if not all(0 <= price < math.inf for price in (self.read, self.written)):
            raise InputError("A price must be a number, and 0 or more.")

    def of(self, reply: RemoteReply) -> float | None:
        """None if the API counted no tokens."""
        if not (reply.tokens_read or reply.tokens_written):
            return None
        return (reply.tokens_read * self.read + reply.tokens_written * self.written) / 1e6


class RemoteReflector(Outside):
    """The model `name` at `url`. It is remote even on loopback, which may be a tunnel.

    The key is read from `key_variable`, or if there is one from `OPENAI_API_KEY`. With `dry_run`, which needs
    no consent, `calibrate` raises `DryRun` with the first payload.
    """

    channel = "url"

    def __init__(
        self,
        name: str,
        url: str,
        *,
        allow_remote: bool = False,
        key_variable: str | None = None,
        prices: Prices | None = None,
        reply_tokens: int = REPLY_TOKENS,
        dry_run: bool = False,
    ) -> None:
        self._chat = RemoteChat(name, url, key_variable or RemoteChat.key_variable)
        self._prices, self._reply_tokens = prices, reply_tokens
        super().__init__(str(self._chat.endpoint), dry_run=dry_run)
        if not name.strip() or reply_tokens < 1:
            raise InputError("A remote reflector needs a name, and room for at least one token in its reply.")
        if not (allow_remote or dry_run):
            raise PrivacyError(
                f"Reflection at {self._destination} would send the criteria, the harness, counts of errors and "
                "excerpts of public records, and that has not been allowed.",
                "See the first payload with `--dry-run`, and allow it with `--allow-remote`.",
            )
        if key_variable and not (dry_run or os.environ.get(key_variable)):
            # The name is left out, in case the key itself was given.
            raise InputError(
                "The variable named for the key is not set.", "Set it, and give its name, not the key."
            )

    @property
    def details(self) -> dict[str, object]:
        # llama-server names a model by its file's path, of which only the last part is kept.
        name = self._chat.name
        if name.lower().endswith(".gguf"):
            name = name.replace("\\", "/").rpartition("/")[2]
        return {"name": name, "remote": True, "url": self._destination}

    def _fetch(self, errand: Errand) -> None:
        prompt = errand.prompt
        call = ChatCall(
            self._chat,
            *turns(prompt),
            temperature=prompt.temperature,
            seed=prompt.seed,
            max_tokens=self._reply_tokens,
        )
        payload = call.payload.decode()
        self._clear(errand, payload)
        entry, began = self._enter(errand, payload), time.perf_counter()
        reply = call.send()
        answer = Answer({"text": reply.text}, {}, reply.tokens_read, reply.tokens_written)
        money = self._prices.of(reply) if self._prices else None
        self._keep(errand, entry, answer, time.perf_counter() - began, money)

    def _tidy(self, reply: str, errand: Errand) -> str:
        return without_reasoning(reply)
