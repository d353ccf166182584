import numpy as np
import pytest
from llama_cpp import Llama

from localcal.core.errors import ModelError
from localcal.models import library
from localcal.models.catalogue import QUANTISATIONS
from localcal.models.convert import convert
from localcal.models.header import context_length
from localcal.models.quantise import quantise
from tests.models import tiny

LLAMA3 = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
LLAMA3 |= {"rope_type": "llama3", "original_max_position_embeddings": 64}


@pytest.mark.parametrize(
    ("config", "saving"),
    [
        ({}, {}),
        ({"tie_word_embeddings": True}, {"dtype": "F16"}),
        ({"head_dim": 32}, {"dtype": "F32", "sharded": True}),
        ({"rope_scaling": LLAMA3}, {}),
        ({"rope_parameters": {"rope_type": "default", "rope_theta": 90.0}}, {}),
    ],
)
def test_the_gguf_computes_what_the_source_does(tmp_path, config, saving):
    convert(tiny.make_folder(tmp_path / "source", config, **saving), tmp_path / "m.gguf")
    tokens = np.random.default_rng(1).integers(0, 256, 48).tolist()
    model = Llama(str(tmp_path / "m.gguf"), n_ctx=64, logits_all=True, n_threads_batch=1, verbose=False)
    model.eval(tokens)
    np.testing.assert_allclose(model.scores[: len(tokens)], tiny.logits(config, tokens), atol=0.08)


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ({"architectures": ["Qwen2ForCausalLM"]}, "Qwen2ForCausalLM"),
        ({"rope_scaling": {"type": "linear", "factor": 2}}, "linear rope"),
        ({"rope_parameters": {"rope_type": "yarn"}}, "yarn rope"),
        ({"attention_bias": True}, "attention_bias"),
        ({"hidden_act": "gelu"}, "gelu"),
        ({"quantization_config": {"bits": 4}}, "already quantised"),
        ({"num_hidden_layers": 3}, "no model.layers.2"),
        ({"num_hidden_layers": 1}, "tensor model.layers.1"),
        ({"num_key_value_heads": 4}, "k_proj"),
        ({"rms_norm_eps": None}, "malformed"),
    ],
)
def test_what_would_convert_wrongly_is_refused_by_name(tmp_path, config, named):
    with pytest.raises(ModelError, match=named):
        convert(tiny.make_folder(tmp_path / "source", config), tmp_path / "m.gguf")
    assert not (tmp_path / "m.gguf").exists()


@pytest.mark.parametrize(
    "name", ["model.safetensors", "config.json", "tokenizer.json", "tokenizer_config.json"]
)
@pytest.mark.parametrize("keep", [0, 20, -1])
def test_a_cut_file_is_named(tmp_path, name, keep):
    path = tiny.make_folder(tmp_path / "source") / name
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(ModelError, match=name):
        convert(path.parent, tmp_path / "m.gguf")


def test_llama_cpp_knows_every_quantisation():
    import llama_cpp

    assert all(hasattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}") for kind in QUANTISATIONS)


def test_quantising_reports_progress_and_failure(tmp_path, capfd):
    plain, small, steps = tmp_path / "plain.gguf", tmp_path / "sm\u00e5ll.gguf", []
    convert(tiny.make_folder(tmp_path / "source", {"rope_scaling": LLAMA3}), plain)
    quantise(plain, small, "Q4_K_M", steps.append)
    assert small.stat().st_size < plain.stat().st_size / 2
    assert context_length(small) == 128
    assert steps[-1].done == steps[-1].total == 22
    with pytest.raises(ModelError, match=r"could not quantise.*failed"):
        quantise(tmp_path / "absent.gguf", small, "Q8_0")
    assert capfd.readouterr() == ("", "")


@pytest.mark.model
def test_the_converted_smollm2_answers_sensibly():
    model = Llama(str(library.pull("smollm2-135m").path), n_threads=1, n_threads_batch=1, verbose=False)
    question = [{"role": "user", "content": "What is the capital of France? Answer in one word."}]
    reply = model.create_chat_completion(question, temperature=0, max_tokens=40)["choices"][0]
    assert "Paris" in reply["message"]["content"]
    assert reply["finish_reason"] == "stop"
