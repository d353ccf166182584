"""The back end for a trusted llama-server or vLLM host, by their OpenAI-compatible chat API."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

import httpx

from localcal.core.errors import ModelError
from localcal.core.hashing import digest
from localcal.core.text import printable
from localcal.models import gate, served
from localcal.models.served import Completion, Request, ServedBackend, TooLong
from localcal.models.served_options import Token

KEY_VARIABLE = "LOCALCAL_SERVER_KEY"
# llama-server reads `repeat_penalty` and vLLM `repetition_penalty`; each ignores the other's.
SAMPLER = {**served.SAMPLER, "repeat_penalty": 1.0, "repetition_penalty": 1.0}
_TOO_LONG = re.compile(
    r"exceed_context_size|context size has been exceeded|(maximum|model's) (context|model) length",
    re.IGNORECASE,
)
_WEIGHT_FACTS = ("n_vocab", "n_ctx_train", "n_embd", "n_params", "size")


class ServerBackend(ServedBackend):
    """The model `name` at `url`. The server's own context is the limit on a prompt's length."""

    def __init__(self, name: str, url: str) -> None:
        host = str(gate.address(url)).rstrip("/").removesuffix("/v1")
        remedy = "Start or restart it, or correct `server` under [model] in review.toml."
        super().__init__(f"The server at {host}", remedy, workers=served.CONCURRENT)
        self._name = name
        self._client = gate.client(host, seconds=served.STATUS_SECONDS, trusted=True)
        try:
            self._introduce(host)
        except BaseException:
            self.close()
            raise

    def _introduce(self, host: str) -> None:
        model = self._model()
        self._id = model["id"]
        with self.reaching():
            props = self._optional("/props", model=self._id, autoload="true")  # llama-server
            build = props.get("build_info") or self._optional("/version").get("version", "unknown")
            context = props.get("default_generation_settings", {}).get("n_ctx") or model.get("max_model_len")
            self._workers = max(1, int(props.get("total_slots", 4 * served.CONCURRENT)))
        if props:
            self._lists = (50, 2000)
        elif model.get("owned_by") != "vllm":
            # Ollama offers this API too, and behind it cuts long prompts and forwards to its cloud.
            raise ModelError(
                f"{self._where} is neither llama-server nor vLLM, so it may cut a record short in silence.",
                f"If it is Ollama, name the model ollama:{self._name}.",
            )
        weights = self.pin()
        template = digest("template", props.get("chat_template", ""))
        self.identity: Mapping[str, str] = {"backend": "server", "weights": weights, "template": template}
        self.details: Mapping[str, object] = {
            "name": self._name,
            "build": f"{model.get('owned_by', 'server')} {build}",
            "context": context,
            "sampler": SAMPLER,
            "host": host,
        }

    def weights(self) -> str:
        """Neither server gives a hash, so this digests the file's name and what is known of its shape."""
        model = self._model()
        facts = model.get("meta") or {}
        source = PureWindowsPath(model.get("root") or model["id"]).name  # splits at either kind of slash
        return digest("served weights", [source, *(facts.get(fact) for fact in _WEIGHT_FACTS)])

    def complete(self, request: Request) -> Completion:
        messages = [{"role": message.role, "content": message.text} for message in request.messages]
        body: dict[str, object] = {
            **SAMPLER,
            "model": self._id,
            "messages": messages,
            "max_tokens": request.max_tokens,
            "stop": request.stop,
            "temperature": request.temperature,
            "seed": request.seed,
            "chat_template_kwargs": {"enable_thinking": False},
        }
        if request.reply:
            messages.append({"role": "assistant", "content": request.reply})
            body |= {"continue_final_message": True, "add_generation_prompt": False}
        if request.listed:
            body |= {"logprobs": True, "top_logprobs": request.listed}
        if request.only is not None:
            body["grammar"] = f"root ::= {json.dumps(request.only, ensure_ascii=False)}"  # llama-server
            body["structured_outputs"] = {"choice": [request.only]}  # vLLM
        with self.reaching():
            response = self._send("POST", "/v1/chat/completions", json=body, seconds=served.REPLY_SECONDS)
            if response.is_error and _TOO_LONG.search(response.text):
                raise TooLong
            return _completion(self._json(response), request.reply)

    def close(self) -> None:
        self._client.close()

    def _model(self) -> Any:
        """llama-server answers to any name, so the name is checked against what it really serves."""
        with self.reaching():
            models = {model["id"]: model for model in self._json(self._send("GET", "/v1/models"))["data"]}
            wanted = PureWindowsPath(self._name).name.casefold()
            near = [name for name in models if wanted and wanted in PureWindowsPath(name).name.casefold()]
        if self._name in models or len(near) == 1:
            return models.get(self._name) or models[near[0]]
        raise ModelError(
            f"{self._where} has no one model named {self._name}. "
            f"It serves: {printable(', '.join(models))[:300] or 'nothing'}.",
            "Name one of those under [model] in review.toml. A model in Ollama is named ollama:NAME.",
        )

    def _send(self, method: str, path: str, seconds: float | None = None, **parts: Any) -> httpx.Response:
        key = os.environ.get(KEY_VARIABLE, "").strip()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        patience = gate.timeout(seconds or served.STATUS_SECONDS)
        return self._client.request(method, path, headers=headers, timeout=patience, **parts)

    def _optional(self, path: str, **params: str) -> Any:
        response = self._send("GET", path, params=params)
        return response.json() if response.is_success else {}

    def _json(self, response: httpx.Response) -> Any:
        status = response.status_code
        if status in (401, 403):
            raise ModelError(
                f"{self._where} refused access (HTTP {status}).", f"Put its key in {KEY_VARIABLE}."
            )
        if status == 503:
            raise ModelError(f"{self._where} is busy or still loading its model.", "Try again in a minute.")
        if not response.is_success:
            raise self.failure(f"failed with HTTP {status}; its log has the cause")
        return response.json()


def _completion(reply: Any, begun: str) -> Completion:
    choice, usage = reply["choices"][0], reply["usage"]
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
    tokens = (choice.get("logprobs") or {}).get("content") or []
    return Completion(
        (choice["message"]["content"] or "").removeprefix(begun),  # some builds of llama-server repeat it
        usage["prompt_tokens"] - cached,
        usage["completion_tokens"],
        cut=choice["finish_reason"] == "length",
        tokens=[Token(t["token"], float(t["logprob"])) for t in tokens],
        likeliest=[
            Token(t["token"], float(t["logprob"])) for first in tokens[:1] for t in first["top_logprobs"]
        ],
    )
