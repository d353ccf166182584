"""Other ways to screen the same records with the same GGUF, for `speed.py`.

Each peer reads `WARM_UP` before its clock starts, so its model is loaded and its cache holds the criteria.
"""

import json
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dspy
import llama_cpp

from localcal.models import gate
from localcal.models.llama_context import load_model
from localcal.models.llama_vocabulary import Vocabulary
from localcal.models.machine import threads

CONTEXT = 4096
MAX_TOKENS = 200
LABELS = ["include", "exclude"]
INSTRUCTIONS = (
    "Decide from its title and abstract whether a study belongs in a systematic review. Give two to four "
    "checks of a few words each that tie the decision to the criteria, then the label: include or exclude."
)
SCHEMA = {
    "type": "object",
    "properties": {
        "checks": {
            "type": "array",
            "items": {"type": "string", "maxLength": 60},
            "minItems": 2,
            "maxItems": 4,
        },
        "label": {"type": "string", "enum": LABELS},
    },
    "required": ["checks", "label"],
    "additionalProperties": False,
}
RESPONSE_FORMAT = {"type": "json_schema", "json_schema": {"name": "screening", "schema": SCHEMA}}


@dataclass(frozen=True)
class Study:
    title: str
    abstract: str

    @property
    def text(self) -> str:
        return f"Title: {self.title}\nAbstract: {self.abstract}"


WARM_UP = Study("A first record", "It is not timed.")


@dataclass(frozen=True)
class Timing:
    """`tokens_read` is None where the server does not say how much of a prompt came from its cache."""

    records: int
    seconds: float
    parsed: int | None = None
    tokens_read: int | None = None
    tokens_written: int | None = None


@dataclass(frozen=True)
class _Reply:
    parsed: bool
    written: int
    read: int = 0


def _time(screen: Callable[[Study], _Reply], studies: Sequence[Study], workers: int = 1) -> Timing:
    start = time.perf_counter()
    with ThreadPoolExecutor(workers) as pool:
        replies = list(pool.map(screen, studies))
    return Timing(
        len(replies),
        time.perf_counter() - start,
        parsed=sum(reply.parsed for reply in replies),
        tokens_read=sum(reply.read for reply in replies) or None,
        tokens_written=sum(reply.written for reply in replies),
    )


def _system(criteria: str) -> str:
    return f"{INSTRUCTIONS} Reply in compact JSON, with the keys checks and label.\n\nCriteria:\n{criteria}"


def _messages(criteria: str, study: Study) -> list[dict[str, str]]:
    return [{"role": "system", "content": _system(criteria)}, {"role": "user", "content": study.text}]


def _parses(text: str) -> bool:
    try:
        return json.loads(text)["label"] in LABELS
    except ValueError:
        return False


class _SchemaAdapter(dspy.JSONAdapter):  # type: ignore[misc]
    """DSPy sends a schema only to the models on its own list, which has no local ones."""

    def _prepare_response_format(self, lm: Any, lm_kwargs: dict[str, Any], signature: Any) -> None:
        lm_kwargs["response_format"] = RESPONSE_FORMAT


def dspy_on_ollama(url: str, model: str, criteria: str, studies: Sequence[Study], *, schema: bool) -> Timing:
    """The paper's program: one `Predict`, with field markers or, so that it parses, under the JSON schema."""
    lm = dspy.LM(
        f"ollama_chat/{model}", api_base=f"{url}/v1", temperature=0.0, max_tokens=MAX_TOKENS, cache=False
    )
    adapter = _SchemaAdapter() if schema else dspy.ChatAdapter(use_json_adapter_fallback=False)
    fields = f"criteria, title, abstract -> checks: {'list[str]' if schema else 'str'}, label"
    classify = dspy.Predict(dspy.Signature(fields, INSTRUCTIONS))

    def screen(study: Study) -> _Reply:
        with dspy.context(lm=lm, adapter=adapter), dspy.track_usage() as usage:
            try:
                label = classify(criteria=criteria, title=study.title, abstract=study.abstract).label
            except dspy.AdapterParseError:
                label = ""
        (tokens,) = usage.get_total_tokens().values()
        return _Reply(label.strip().lower() in LABELS, tokens["completion_tokens"])

    screen(WARM_UP)
    return _time(screen, studies)


def ollama_with_schema(url: str, model: str, criteria: str, studies: Sequence[Study]) -> Timing:
    options = {"temperature": 0, "num_ctx": CONTEXT, "num_predict": MAX_TOKENS}
    with gate.client(url, seconds=3600) as client:

        def screen(study: Study) -> _Reply:
            body = {"model": model, "messages": _messages(criteria, study), "format": SCHEMA, "stream": False}
            reply = client.post("/api/chat", json={**body, "options": options}).raise_for_status().json()
            return _Reply(_parses(reply["message"]["content"]), reply["eval_count"])

        screen(WARM_UP)
        return _time(screen, studies)


def llama_server_with_schema(url: str, slots: int, criteria: str, studies: Sequence[Study]) -> Timing:
    settings = {
        "temperature": 0,
        "max_tokens": MAX_TOKENS,
        "cache_prompt": True,
        "response_format": RESPONSE_FORMAT,
    }
    with gate.client(url, seconds=3600) as client:

        def screen(study: Study, **extra: int) -> _Reply:
            body = {**settings, "messages": _messages(criteria, study), **extra}
            reply = client.post("/v1/chat/completions", json=body).raise_for_status().json()
            counts = reply["timings"]
            return _Reply(
                _parses(reply["choices"][0]["message"]["content"]), counts["predicted_n"], counts["prompt_n"]
            )

        for slot in range(slots):
            screen(WARM_UP, id_slot=slot, max_tokens=1)
        return _time(screen, studies, workers=slots)


def bare_reading(gguf: Path, criteria: str, studies: Sequence[Study]) -> Timing:
    """Nothing but `llama_decode` of each record after the criteria, with llama.cpp's default settings."""
    model = load_model(gguf)
    vocabulary = Vocabulary(model, gguf.name)
    params = llama_cpp.llama_context_default_params()
    params.n_ctx = params.n_batch = CONTEXT
    params.n_threads = params.n_threads_batch = threads()
    context: Any = llama_cpp.llama_init_from_model(model, params)
    memory: Any = llama_cpp.llama_get_memory(context)
    prefix = vocabulary.encode(_system(criteria))
    warm_up, *bodies = (vocabulary.encode(study.text) for study in (WARM_UP, *studies))

    def decode(tokens: list[int]) -> None:
        array = (llama_cpp.llama_token * len(tokens))(*tokens)
        if status := llama_cpp.llama_decode(context, llama_cpp.llama_batch_get_one(array, len(tokens))):
            raise RuntimeError(f"llama_decode failed with status {status}")
        llama_cpp.llama_synchronize(context)
        llama_cpp.llama_memory_seq_rm(memory, 0, len(prefix), -1)

    try:
        decode(prefix + warm_up)
        start = time.perf_counter()
        for body in bodies:
            decode(body)
        return Timing(len(bodies), time.perf_counter() - start, tokens_read=sum(map(len, bodies)))
    finally:
        llama_cpp.llama_free(context)
        llama_cpp.llama_model_free(model)
