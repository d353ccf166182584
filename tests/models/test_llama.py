"""Forking, sharing and keeping must give what reading each prompt from its start would."""

from contextlib import closing
from dataclasses import replace

import gguf as gguf_library
import llama_cpp
import numpy as np
import pytest

from localcal.core.errors import ModelError
from localcal.core.prompts import Ask, Message, Prompt, Slot
from localcal.models import kept, library, llama, llama_context, machine
from localcal.models.llama import LlamaBackend

WIDTH, LAYERS = 32, 3
SLOTS = (Slot("answer", options=("Y", "N")),)
ASKS = tuple(Ask(f" Is it {word}?", SLOTS) for word in ("red", "round", "ripe", "big", "rotten"))
PROMPTS = [
    Prompt((Message("system", "Judge."),), "Item:", f" {body}", ASKS)
    for body in ("an apple", "two pears", "a plum", "figs")
]
TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant:"
LAYER_TENSORS = {
    "qwen2": {
        **{f"attn_{name}.weight": (WIDTH, WIDTH) for name in ("q", "k", "v", "output")},
        **{f"ffn_{name}.weight": (WIDTH, WIDTH) for name in ("gate", "up", "down")},
        "ffn_norm.weight": (WIDTH,),
    },
    "mamba": {
        "ssm_in.weight": (4 * WIDTH, WIDTH),
        "ssm_conv1d.weight": (2 * WIDTH, 4),
        "ssm_conv1d.bias": (2 * WIDTH,),
        "ssm_x.weight": (4 + 2 * 16, 2 * WIDTH),
        "ssm_dt.weight": (2 * WIDTH, 4),
        "ssm_dt.bias": (2 * WIDTH,),
        "ssm_a": (2 * WIDTH, 16),
        "ssm_d": (2 * WIDTH,),
        "ssm_out.weight": (WIDTH, 2 * WIDTH),
    },
}


def write_model(path, architecture, template=TEMPLATE):
    """Random weights, and one token per character. Mamba's state can be neither cut nor rewound."""
    writer, random = gguf_library.GGUFWriter(path, architecture), np.random.RandomState(0)
    tokens = gguf_library.vocab.bytes_to_unicode().values()
    tokens = [*tokens, "zz", "<|endoftext|>"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_merges(["z z"])
    writer.add_eos_token_id(len(tokens) - 1)
    writer.add_add_bos_token(False)
    if template:
        writer.add_chat_template(template)
    sizes = {
        "context_length": 2048,
        "embedding_length": WIDTH,
        "block_count": LAYERS,
        "feed_forward_length": WIDTH,
    }
    sizes |= {
        "ssm.conv_kernel": 4,
        "ssm.inner_size": 2 * WIDTH,
        "ssm.state_size": 16,
        "ssm.time_step_rank": 4,
    }
    for name, size in {**sizes, "attention.head_count": int(architecture == "qwen2")}.items():
        writer.add_uint32(f"{architecture}.{name}", size)
    writer.add_layer_norm_rms_eps(1e-5)
    layer = {"attn_norm.weight": (WIDTH,), **LAYER_TENSORS[architecture]}
    shapes = {"token_embd.weight": (len(tokens), WIDTH), "output_norm.weight": (WIDTH,)}
    for name, shape in (
        shapes | {f"blk.{at}.{name}": shape for at in range(LAYERS) for name, shape in layer.items()}
    ).items():
        values = random.normal(size=shape) * 0.3 + ("norm" in name)
        writer.add_tensor(name, (-abs(values) / 10 if name.endswith("ssm_a") else values).astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return library.locate(str(path))


@pytest.fixture(params=["qwen2", "mamba"])
def file(request, tmp_path):
    return write_model(tmp_path / "tiny.gguf", request.param)


@pytest.fixture
def backend(file):
    with closing(LlamaBackend(file)) as opened:
        yield opened


def odds(readings):
    return np.array(
        [[a.logprobs["answer"]["Y"] - a.logprobs["answer"]["N"] for a in r.answers] for r in readings]
    )


def from_the_start(file, prompt, ask):
    """The same log-odds through llama-cpp-python's own class, with nothing shared."""
    model = llama_cpp.Llama(str(file.path), logits_all=True, verbose=False, n_threads=1, n_threads_batch=1)
    with closing(model):
        model.eval(model.tokenize(f"system: Judge.\nuser: Item:{prompt.body}{ask.text}\nassistant:".encode()))
        logits = model.scores[model.n_tokens - 1]
        yes, no = (np.logaddexp.reduce(logits[model.tokenize(letters)]) for letters in (b"Yy", b"Nn"))
    return yes - no


def test_forked_answers_are_those_of_a_plain_reading(file, backend):
    expected = np.array([[from_the_start(file, prompt, ask) for ask in ASKS] for prompt in PROMPTS])
    assert np.ptp(expected, axis=0).min() > 0.1, "the record must matter, or this test shows nothing"
    assert odds(backend.read(PROMPTS)) == pytest.approx(expected, abs=0.03)


def test_each_record_gets_its_own_hidden_state(backend):
    together = [np.frombuffer(reading.state, "<f4") for reading in backend.read(PROMPTS)]
    alone = [np.frombuffer(reading.state, "<f4") for prompt in PROMPTS for reading in backend.read([prompt])]
    assert np.array(together) == pytest.approx(np.array(alone), abs=0.03)
    assert together[0].shape == (WIDTH,) and abs(together[0] - together[1]).max() > 0.3


def test_a_kept_record_costs_only_the_new_question_even_after_another_prefix(file, backend):
    first = list(backend.read([replace(prompt, asks=ASKS[:1]) for prompt in PROMPTS], keep=True))
    list(backend.read([replace(PROMPTS[0], opening="Something else:")]))
    again = list(backend.read([replace(prompt, asks=ASKS[1:2]) for prompt in PROMPTS], keep=True))
    assert {reading.answers[0].tokens_read for reading in again} == {len(f"{ASKS[1].text}\nassistant:")}
    assert [reading.state for reading in again] == [reading.state for reading in first]
    assert odds(again).ravel() == pytest.approx(
        [from_the_start(file, prompt, ASKS[1]) for prompt in PROMPTS], abs=0.03
    )


def test_keeping_stops_at_the_memory_budget(file, monkeypatch):
    monkeypatch.setattr(kept.Kept, "has_room", lambda self, size: not self.size)
    with closing(LlamaBackend(file)) as backend:
        first, again = (list(backend.read(PROMPTS, keep=True)) for _ in range(2))
    assert [
        a.answers[0].tokens_read > b.answers[0].tokens_read for a, b in zip(first, again, strict=True)
    ] == [True, False, False, False]
    assert odds(again) == pytest.approx(odds(first), abs=0.03)


def test_more_questions_than_sequences_or_cells(file):
    many = replace(PROMPTS[0], asks=ASKS * 30)
    with closing(LlamaBackend(file, context=256)) as backend:
        assert odds(backend.read([many])) == pytest.approx(
            np.tile(odds(backend.read(PROMPTS[:1])), 30), abs=0.03
        )


def test_a_long_body_is_read_once_and_its_asks_are_written_side_by_side(tmp_path, monkeypatch):
    slots = tuple(Slot(name, lead=f"{name}:", max_tokens=3) for name in "abcd")
    asks = tuple(Ask(f" Row {number}?", slots) for number in range(20))
    batches, decode = [], llama_cpp.llama_decode
    monkeypatch.setattr(
        llama_cpp,
        "llama_decode",
        lambda context, batch: batches.append(batch.n_tokens) or decode(context, batch),
    )
    with closing(LlamaBackend(write_model(tmp_path / "tiny.gguf", "qwen2"))) as backend:
        (reading,) = backend.read([replace(PROMPTS[0], body="word " * 380, asks=asks)])
    assert [list(answer.values) for answer in reading.answers] == [list("abcd")] * 20
    assert 1900 < sum(batches) < 1900 + 20 * 45
    assert len(batches) <= 1 + 1900 / llama_context.BATCH + 1 + 4 * 3


def test_little_memory_costs_cells_and_changes_no_answer(file, backend, monkeypatch):
    expected, prompts = (
        odds(backend.read(PROMPTS)),
        [*PROMPTS, replace(PROMPTS[0], opening="Other:"), *PROMPTS],
    )
    monkeypatch.setattr(llama_cpp, "llama_supports_gpu_offload", lambda: False)
    monkeypatch.setattr(machine, "free_memory", lambda: llama.WORKING_MEMORY + 512 * LAYERS * WIDTH * 4)
    with closing(LlamaBackend(file, context=256)) as small:
        assert small.details["context"] == 256
        assert odds(small.read(prompts, keep=True))[-4:] == pytest.approx(expected, abs=0.03)


def test_a_template_with_no_system_turn_still_gets_the_criteria(tmp_path):
    strict = "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}" + TEMPLATE
    with closing(LlamaBackend(write_model(tmp_path / "strict.gguf", "qwen2", strict))) as backend:
        merged = replace(PROMPTS[0], messages=(), opening="Judge.\n\nItem:")
        assert odds(backend.read(PROMPTS[:1])) == pytest.approx(odds(backend.read([merged])))


def test_a_model_with_no_template_is_refused(tmp_path):
    with pytest.raises(ModelError, match="no chat template"):
        LlamaBackend(write_model(tmp_path / "base.gguf", "qwen2", None))


def test_too_little_memory_is_refused_before_loading(file, monkeypatch):
    monkeypatch.setattr(machine, "free_memory", lambda: 10**8)
    monkeypatch.setattr(llama_cpp, "llama_supports_gpu_offload", lambda: False)
    with pytest.raises(ModelError, match=r"0\.1 GB is free.*smaller model"):
        LlamaBackend(file)


def test_a_context_that_memory_cannot_hold_is_refused(gguf, monkeypatch):
    monkeypatch.setattr(machine, "free_memory", lambda: 750 * 10**6)
    monkeypatch.setattr(llama_cpp, "llama_supports_gpu_offload", lambda: False)
    with pytest.raises(ModelError, match=r"8,192 tokens needs about 0\.8 GB.*`context` to 6400"):
        LlamaBackend(library.locate(str(gguf)), context=8192)
