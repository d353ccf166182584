"""The Ollama back end.

Ollama continues a half-written reply only under some templates. So it is asked once to render the
conversation around placeholders, and each request is then a raw prompt that ends in the reply so far.
"""

import functools
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import ollama
from ollama._client import _parse_host

from localcal.core.errors import InputError, ModelError, PrivacyError
from localcal.core.hashing import digest
from localcal.core.prompts import Prompt
from localcal.core.text import printable
from localcal.models import gate, served
from localcal.models.served import Completion, Request, ServedBackend, TooLong
from localcal.models.served_options import Token

# Every option is sent, because the defaults differ between models and between versions of Ollama.
SAMPLER = {**served.SAMPLER, "typical_p": 1.0, "repeat_penalty": 1.0}
_CLOUD = re.compile(r"[:-]cloud(:local)?$", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"LOCALCAL(\d+)TEXT")
_TOO_LONG = re.compile(r"exceeds? (the )?(available |maximum )?context|longer than the context")


class _Client(ollama.Client):
    """The client's own methods have no `truncate` or `shift`, and drop `remote_host` from the model list."""

    def __init__(self, url: str, *, trusted: bool) -> None:
        way = gate.transport(url, trusted=trusted)
        patience = gate.timeout(served.STATUS_SECONDS)
        super().__init__(url, transport=way, timeout=patience, follow_redirects=False, trust_env=False)
        self._client.headers.pop("authorization", None)  # OLLAMA_API_KEY is for Ollama's cloud

    def get(self, path: str) -> Any:
        return self._request_raw("GET", path).json()  # type: ignore[no-untyped-call]

    def post(self, path: str, body: Mapping[str, object]) -> Any:
        patience = gate.timeout(served.REPLY_SECONDS)
        return self._request_raw("POST", path, json=body, timeout=patience).json()  # type: ignore[no-untyped-call]


def local_address() -> str:
    """Where this machine's Ollama listens: OLLAMA_HOST, or the default port."""
    try:
        url = gate.address(_parse_host(os.environ.get("OLLAMA_HOST", "").strip()))
    except (ValueError, InputError):
        raise InputError(
            "OLLAMA_HOST is not an address.", "Unset it, or set it like 127.0.0.1:11434."
        ) from None
    # The same variable tells the server where to listen, so "every interface" means this machine.
    url = url.copy_with(host={"0.0.0.0": "127.0.0.1", "::": "::1"}.get(url.host, url.host))
    if not gate.is_loopback(url.host):
        raise PrivacyError(
            f"OLLAMA_HOST points to {url.host}, which is not this machine.",
            "Unset it or, to trust that host with your records, name it as `server` under [model] in "
            "review.toml.",
        )
    return str(url)


class OllamaBackend(ServedBackend):
    """A model in this machine's Ollama, or in the one at a trusted `server`."""

    def __init__(self, name: str, *, context: int = 4096, server: str | None = None) -> None:
        name = name.strip()
        if _CLOUD.search(name):
            raise _in_the_cloud(name)
        if not name:
            raise InputError("`ollama:` names no model.", "Add a name from `ollama list`.")
        url = str(gate.address(server)) if server else local_address()
        remedy = "Start or restart it with `ollama serve`."
        super().__init__(f"Ollama at {url}", remedy, workers=served.CONCURRENT if server else 1)
        name = name.removesuffix(":local")
        self._name = name if ":" in name.rpartition("/")[2] else f"{name}:latest"
        self._model = f"{self._name}:local"  # makes the server itself refuse a cloud stub
        self._context = context
        self._frame = functools.cache(self._render)
        self._client = _Client(url, trusted=bool(server))
        try:
            self._introduce(url)
        except BaseException:
            self.close()
            raise

    def _introduce(self, url: str) -> None:
        weights = self.pin()
        with self.reaching():
            try:
                shown = self._client.show(self._model)
                version = self._client.get("/api/version")["version"]
            except ollama.ResponseError as error:
                raise self._unusable(error) from None
        template = digest("template", shown.template or "")
        self.identity: Mapping[str, str] = {"backend": "ollama", "weights": weights, "template": template}
        self.details: Mapping[str, object] = {
            "name": self._name,
            "build": f"Ollama {version}",
            "context": self._context,
            "sampler": SAMPLER,
            "host": url,
        }

    def at_once(self, prompts: Sequence[Prompt]) -> int:
        """Ollama caches one prompt for each of its slots, has one unless told otherwise, and does not say how many.

        Records that took turns in a slot would be read again for every request.
        """
        slots = os.environ.get("OLLAMA_NUM_PARALLEL", "").strip()
        if slots.isdecimal() and int(slots):  # Ollama, too, passes over any other value
            return int(slots)
        single = all(sum(len(ask.slots) for ask in prompt.asks) == 1 for prompt in prompts)
        return self._workers if single else 1

    def weights(self) -> str:
        with self.reaching():
            try:
                models = self._client.get("/api/tags")["models"] or []
            except ollama.ResponseError as error:
                raise ModelError(
                    f"{self._where} gave HTTP {error.status_code} for its list of models.",
                    "Check the address. For llama-server or vLLM, leave `ollama:` out of the model's name.",
                ) from None
            for model in models:
                if model["name"].casefold() == self._name.casefold():
                    if model.get("remote_host") or model.get("remote_model"):
                        raise _in_the_cloud(self._name)
                    return str(model["digest"])
        raise ModelError(
            f"{self._where} has no model named {self._name}.",
            f"Fetch it with `ollama pull {self._name}`, or choose one from `ollama list`.",
        )

    def complete(self, request: Request) -> Completion:
        frame = self._frame(tuple(message.role for message in request.messages))
        prompt = _PLACEHOLDER.sub(lambda found: request.messages[int(found[1])].text, frame) + request.reply
        body = self._body(
            num_predict=request.max_tokens,
            temperature=request.temperature,
            seed=request.seed,
            stop=request.stop,
        )
        # A model with vision takes "[img-0]" for a picture.
        body |= {"raw": True, "prompt": prompt.replace("[img-", "[ img-")}
        if request.listed:
            body |= {"logprobs": True, "top_logprobs": request.listed}
        if request.only is not None:
            body["format"] = {"type": "string", "enum": [request.only]}
        with self.reaching():
            try:
                reply = ollama.GenerateResponse(**self._client.post("/api/generate", body))
            except ollama.ResponseError as error:
                if _TOO_LONG.search(str(error.error)):
                    raise TooLong from None
                raise self.failure(f"failed with HTTP {error.status_code}; its log has the cause") from None
        if not reply.done:
            raise self.failure("stopped in the middle of a request")
        tokens = reply.logprobs or []
        return Completion(
            reply.response or "",
            reply.prompt_eval_count or 0,
            reply.eval_count or 0,
            cut=reply.done_reason == "length",
            tokens=[Token(t.token, t.logprob) for t in tokens],
            likeliest=[Token(t.token, t.logprob) for first in tokens[:1] for t in first.top_logprobs or []],
        )

    def close(self) -> None:
        self._client.close()  # type: ignore[no-untyped-call]

    def _body(self, **options: object) -> dict[str, object]:
        return {
            "model": self._model,
            "stream": False,
            "think": False,
            "truncate": False,
            "shift": False,
            "options": {**SAMPLER, "num_ctx": self._context, **options},
        }

    def _render(self, roles: tuple[str, ...]) -> str:
        """The model's template around one placeholder per message, up to the start of its reply."""
        messages = [{"role": role, "content": f"LOCALCAL{n}TEXT"} for n, role in enumerate(roles)]
        body = self._body(num_predict=1) | {"messages": messages, "_debug_render_only": True}
        with self.reaching():
            try:
                frame = str(self._client.post("/api/chat", body)["_debug_info"]["rendered_template"])
            except ollama.ResponseError as error:
                raise self._unusable(error) from None
        if len(set(_PLACEHOLDER.findall(frame))) < len(roles) or not _PLACEHOLDER.sub("", frame).strip():
            raise ModelError(
                f"Ollama has no chat template for {self._name}, or one that drops messages.",
                "Create the model again with a TEMPLATE in its Modelfile, or give localcal the .gguf file.",
            )
        return frame

    def _unusable(self, error: ollama.ResponseError) -> ModelError:
        """Only for requests that hold no record: this quotes the server."""
        return ModelError(
            f"{self._where} cannot run {self._name}: {printable(str(error.error))[:300].strip()}.",
            f"Check that `ollama run {self._name}` works, and that Ollama is version 0.24 or later.",
        )


def _in_the_cloud(name: str) -> PrivacyError:
    return PrivacyError(
        f"Ollama runs {name} in a cloud, so the records would leave this machine.",
        "Choose a model that `ollama list` shows with a size.",
    )
