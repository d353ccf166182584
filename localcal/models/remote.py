"""A client for any OpenAI-compatible chat-completions API. It sends the bytes that it is given, unchanged."""

import email.utils
import json
import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass

import httpx

from localcal.core.errors import InputError, ModelError, PrivacyError
from localcal.core.prompts import Message
from localcal.models import gate

ATTEMPTS = 4
REPLY_SECONDS = 600.0
LONGEST_WAIT = 120.0
_RESUME = "Run the same command again later; finished work is kept."


@dataclass(frozen=True)
class RemoteReply:
    """The token counts are 0 where the API gives none."""

    text: str
    tokens_read: int
    tokens_written: int


@dataclass(frozen=True)
class RemoteChat:
    """The model `name` at `url`, such as https://host.example/v1. The caller has the user's consent."""

    name: str
    url: str
    key_variable: str = "OPENAI_API_KEY"

    def __post_init__(self) -> None:
        gate.address(self.url)
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", self.key_variable):
            raise InputError(
                "That is not the name of an environment variable.",
                "Give the name of the variable that holds the key, not the key.",
            )

    @property
    def endpoint(self) -> httpx.URL:
        url = gate.address(self.url)
        path = url.path.rstrip("/").removesuffix("/chat/completions") if url.path != "/" else "/v1"
        return url.copy_with(path=f"{path}/chat/completions")

    def payload(
        self, messages: Sequence[Message], *, temperature: float, seed: int, max_tokens: int
    ) -> bytes:
        """The exact body of the request."""
        # OpenAI's reasoning models refuse the older name, which is the only one that some others know.
        limit = "max_completion_tokens" if self.endpoint.host == "api.openai.com" else "max_tokens"
        body = {
            "model": self.name,
            "messages": [{"role": message.role, "content": message.text} for message in messages],
            "temperature": temperature,
            "seed": seed,
            limit: max_tokens,
        }
        return json.dumps(body, ensure_ascii=False).encode()

    def send(self, payload: bytes) -> RemoteReply:
        """Post `payload`, up to `ATTEMPTS` times if the failure may pass."""
        url, headers = self.endpoint, self._headers()
        with gate.client(self.url, seconds=REPLY_SECONDS, trusted=True, proxied=True) as client:
            for attempt in range(1, ATTEMPTS + 1):
                pause = 2.0 ** (attempt - 1)
                try:
                    response = client.post(url, content=payload, headers=headers)
                except httpx.TimeoutException:
                    trouble = "did not answer in time"
                except (httpx.ConnectError, httpx.ProxyError):
                    raise ModelError(
                        f"{url} cannot be reached.",
                        "Check the URL, the network and the server's certificate.",
                    ) from None
                except httpx.HTTPError:
                    trouble = "broke off the connection"
                else:
                    if response.status_code not in (408, 429) and not response.is_server_error:
                        return self._reply(response)
                    trouble = f"answered HTTP {response.status_code}"
                    pause = max(pause, _retry_after(response))
                if pause > LONGEST_WAIT:
                    raise ModelError(f"{url} {trouble}, and asks for a wait of {pause:.0f} seconds.", _RESUME)
                if attempt < ATTEMPTS:
                    time.sleep(pause)
        raise ModelError(f"{url} {trouble}, on the last of {ATTEMPTS} attempts.", _RESUME)

    def _headers(self) -> dict[str, str]:
        headers = {"Content-Type": "application/json"}
        key = os.environ.get(self.key_variable, "").strip()
        if not key:
            return headers
        if self.endpoint.scheme != "https" and not gate.is_loopback(self.endpoint.host):
            raise PrivacyError(
                f"The key in {self.key_variable} would cross the network unencrypted.",
                f"Use an https:// URL or, if the server needs no key, unset {self.key_variable}.",
            )
        if not re.fullmatch(r"[!-~]+", key):
            raise InputError(f"{self.key_variable} holds characters that no key has.", "Copy the key again.")
        return {**headers, "Authorization": f"Bearer {key}"}

    def _reply(self, response: httpx.Response) -> RemoteReply:
        """The errors do not quote the body: APIs repeat the key and the prompt in theirs."""
        status = response.status_code
        if status in (401, 403):
            raise ModelError(
                f"{self.endpoint} refused access (HTTP {status}).", f"Put a valid key in {self.key_variable}."
            )
        if not response.is_success:
            raise ModelError(
                f"{self.endpoint} answered HTTP {status}.",
                f"Check that this is the API's final address, that it serves {self.name}, and that the "
                "model's context is large enough.",
            )
        try:
            body = response.json()
            text, usage = body["choices"][0]["message"]["content"], body.get("usage") or {}
            if not text.strip():
                raise ValueError
            return RemoteReply(
                text, int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)
            )
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ModelError(
                f"{self.endpoint} sent no text in the form of a chat completion.",
                "Check the URL. A model that reasons first may have spent all its tokens on that.",
            ) from None


def _retry_after(response: httpx.Response) -> float:
    """The seconds that the server asks for, as a number or a date; 0 if it does not say."""
    value = response.headers.get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    date = email.utils.parsedate_tz(value)
    return email.utils.mktime_tz(date) - time.time() if date else 0.0
