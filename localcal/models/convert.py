"""Turn a Llama-architecture folder of safetensors into an unquantised GGUF, one tensor at a time."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from localcal.core.errors import ModelError
from localcal.core.progress import Progress, Step, silent
from localcal.models.vocabulary import USE_GGUF, read_json, write_vocabulary

# numpy has no bfloat16, so those values travel as their 16 bits.
_STORAGE: dict[str, np.dtype[Any]] = {"BF16": np.dtype("<u2"), "F16": np.dtype("<f2"), "F32": np.dtype("<f4")}
# Settings that change the computation, each with the only value that is converted.
_PLAIN = {
    "hidden_act": "silu",
    "attention_bias": False,
    "mlp_bias": False,
    "rope_interleaved": False,
    "partial_rotary_factor": 1,
    "sliding_window": None,
}
_AGAIN = "Copy or download the model's whole folder again."


@dataclass(frozen=True)
class _Shape:
    """What config.json says. `stretch` divides each rope frequency, where the model scales them."""

    layers: int
    width: int
    hidden: int
    heads: int
    kv_heads: int
    head: int
    tokens: int
    tied: bool
    stretch: NDArray[np.float32] | None

    def tensors(self) -> dict[str, tuple[int, ...]]:
        """Every tensor of such a model, by its name in the source."""
        queries, keys = self.heads * self.head, self.kv_heads * self.head
        layer = {
            "input_layernorm": (self.width,),
            "self_attn.q_proj": (queries, self.width),
            "self_attn.k_proj": (keys, self.width),
            "self_attn.v_proj": (keys, self.width),
            "self_attn.o_proj": (self.width, queries),
            "post_attention_layernorm": (self.width,),
            "mlp.gate_proj": (self.hidden, self.width),
            "mlp.up_proj": (self.hidden, self.width),
            "mlp.down_proj": (self.width, self.hidden),
        }
        shapes: dict[str, tuple[int, ...]] = {"model.embed_tokens": (self.tokens, self.width)}
        for n in range(self.layers):
            shapes |= {f"model.layers.{n}.{part}": shape for part, shape in layer.items()}
        shapes["model.norm"] = (self.width,)
        if not self.tied:
            shapes["lm_head"] = (self.tokens, self.width)
        return {f"{name}.weight": shape for name, shape in shapes.items()}


def convert(folder: Path, target: Path, progress: Progress = silent) -> None:
    """Write `target` with the folder's weights unchanged, or refuse what cannot be converted rightly."""
    writer = gguf.GGUFWriter(None, "llama")
    shape = _describe(folder, writer)
    tensors = _tensors(folder, shape)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape.layers)
    if shape.stretch is not None:
        writer.add_tensor_info(
            "rope_freqs.weight", shape.stretch.shape, _STORAGE["F32"], shape.stretch.nbytes
        )
    for name, tensor in tensors.items():
        kind = "F32" if len(tensor.shape) == 1 else tensor.dtype
        size = int(np.prod(tensor.shape)) * _STORAGE[kind].itemsize
        new_name = str(names.get_name(name, try_suffixes=(".weight",)))
        writer.add_tensor_info(new_name, tensor.shape, _STORAGE[kind], size, gguf.GGMLQuantizationType[kind])
    try:
        writer.write_header_to_file(target)
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        if shape.stretch is not None:
            writer.write_tensor_data(shape.stretch)
        for done, (name, tensor) in enumerate(tensors.items(), 1):
            writer.write_tensor_data(_values(name, tensor, shape.head))
            progress(Step("Converting", done, len(tensors), "tensors"))
    finally:
        writer.close()


def check(folder: Path) -> None:
    """Refuse an unsupported model from its small files, before its weights are fetched."""
    _describe(folder, gguf.GGUFWriter(None, "llama"))


def weight_files(folder: Path) -> list[str]:
    """The names of the safetensors files, which need not be there yet."""
    index = folder / "model.safetensors.index.json"
    if not index.exists():
        return ["model.safetensors"]
    try:
        return sorted({Path(name).name for name in read_json(index)["weight_map"].values()})
    except (KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"{index} lists no weights.", _AGAIN) from error


def _describe(folder: Path, writer: gguf.GGUFWriter) -> _Shape:
    config = read_json(folder / "config.json")
    try:
        _refuse_unsupported(config)
        heads, rope = config["num_attention_heads"], _rope(config)
        head = config.get("head_dim") or config["hidden_size"] // heads
        shape = _Shape(
            layers=config["num_hidden_layers"],
            width=config["hidden_size"],
            hidden=config["intermediate_size"],
            heads=heads,
            kv_heads=config.get("num_key_value_heads") or heads,
            head=head,
            tokens=config["vocab_size"],
            tied=config.get("tie_word_embeddings", False),
            stretch=_stretch(rope, head) if rope["rope_type"] == "llama3" else None,
        )
        writer.add_block_count(shape.layers)
        writer.add_context_length(int(config["max_position_embeddings"]))
        writer.add_embedding_length(shape.width)
        writer.add_feed_forward_length(shape.hidden)
        writer.add_head_count(shape.heads)
        writer.add_head_count_kv(shape.kv_heads)
        writer.add_key_length(shape.head)
        writer.add_value_length(shape.head)
        writer.add_rope_dimension_count(shape.head)
        writer.add_rope_freq_base(float(rope["rope_theta"]))
        writer.add_layer_norm_rms_eps(float(config["rms_norm_eps"]))
        writer.add_vocab_size(shape.tokens)
        write_vocabulary(folder, shape.tokens, writer)
    except (KeyError, TypeError, AttributeError, ValueError, ZeroDivisionError) as error:
        cause = f"The configuration or tokeniser in {folder} is incomplete or malformed ({error!r})."
        raise ModelError(cause, _AGAIN) from error
    return shape


def _rope(config: dict[str, Any]) -> dict[str, Any]:
    """The rope settings, which each age of the format keeps somewhere else."""
    given = (config.get("rope_parameters") or {}) | (config.get("rope_scaling") or {})
    return {"rope_type": given.get("type", "default"), "rope_theta": config.get("rope_theta", 1e4), **given}


def _stretch(rope: dict[str, Any], head: int) -> NDArray[np.float32]:
    """Llama 3.1 slows the rotations that turn few times in its first context, and leaves the fast ones."""
    frequencies = rope["rope_theta"] ** (-np.arange(0, head, 2) / head)
    turns = rope["original_max_position_embeddings"] * frequencies / (2 * np.pi)
    speed = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [1 / rope["factor"], 1])
    return np.asarray(1 / speed, np.float32)


def _refuse_unsupported(config: dict[str, Any]) -> None:
    architecture = ", ".join(config.get("architectures") or ["unnamed"])
    if architecture != "LlamaForCausalLM":
        raise ModelError(f"Cannot convert the architecture {architecture}, only LlamaForCausalLM.", USE_GGUF)
    if (scaling := _rope(config)["rope_type"]) not in ("default", "llama3"):
        raise ModelError(f"Cannot convert a model with {scaling} rope scaling.", USE_GGUF)
    if config.get("quantization_config"):
        raise ModelError("Cannot convert weights that are already quantised.", USE_GGUF)
    for key, plain in _PLAIN.items():
        if (value := (config | _rope(config)).get(key, plain)) != plain:
            raise ModelError(f"Cannot convert a model with {key} = {value}.", USE_GGUF)


def _tensors(folder: Path, shape: _Shape) -> dict[str, LocalTensor]:
    found: dict[str, LocalTensor] = {}
    for path in (folder / name for name in weight_files(folder)):
        try:
            tensors = SafetensorsLocal(path).tensors
        except (OSError, ValueError, KeyError, AttributeError) as error:
            raise ModelError(f"Cannot read {path}: {error}", _AGAIN) from error
        if any(t.data_range.offset + t.data_range.size > path.stat().st_size for t in tensors.values()):
            raise ModelError(f"{path} is cut short.", _AGAIN)
        found |= tensors

    wanted = shape.tensors()
    for name in sorted(found.keys() - wanted.keys()):
        # Rope frequencies are recomputed, and a tied output layer is a copy of the embedding.
        if not name.endswith(("rotary_emb.inv_freq", "lm_head.weight")):
            raise ModelError(f"Cannot convert the tensor {name}, which a Llama model lacks.", USE_GGUF)
    for name, size in wanted.items():
        if name not in found or found[name].shape != size:
            raise ModelError(f"The weights in {folder} have no {name} of shape {size}.", _AGAIN)
        if found[name].dtype not in _STORAGE:
            raise ModelError(f"Cannot convert {found[name].dtype} weights.", USE_GGUF)
    return {name: found[name] for name in wanted}


def _values(name: str, tensor: LocalTensor, head: int) -> NDArray[Any]:
    span = tensor.data_range
    count = int(np.prod(tensor.shape))
    values = np.fromfile(span.filename, _STORAGE[tensor.dtype], count, offset=span.offset)
    if len(tensor.shape) == 1:
        bfloat = tensor.dtype == "BF16"
        return (values.astype("<u4") << 16).view("<f4") if bfloat else values.astype("<f4")
    if name.endswith(("q_proj.weight", "k_proj.weight")):
        # The source rotates row i of a head with row i + head/2; llama.cpp rotates neighbours.
        values = values.reshape(-1, 2, head // 2, tensor.shape[1]).swapaxes(1, 2)
    return values.reshape(tensor.shape)
