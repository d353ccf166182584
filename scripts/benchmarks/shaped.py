"""Write a GGUF with the shape of Qwen2.5-7B at Q4_K_M and random weights: python scripts/benchmarks/shaped.py FILE

It takes the time and memory of the real model, and its answers mean nothing. The tokeniser is that of
smollm2-135m, which must have been pulled, with unused tokens added up to the size of Qwen's vocabulary.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from numpy.typing import NDArray

from localcal.models import library

LAYERS, WIDTH, HIDDEN, HEADS, KV_HEADS, VOCABULARY = 28, 3584, 18944, 28, 4, 152064
KV_WIDTH = WIDTH // HEADS * KV_HEADS
# Where a block keeps its float16 scales, and values for them that centre the weights near a spread of 0.03.
SCALES = {Type.Q4_K: (slice(0, 4), (1e-4, 7.5e-4)), Type.Q6_K: (slice(208, 210), (2e-5,))}


def tensors() -> Iterator[tuple[str, tuple[int, ...], Type]]:
    yield "token_embd.weight", (VOCABULARY, WIDTH), Type.Q4_K
    for layer in range(LAYERS):
        # Q4_K_M gives more bits to the first and last eighth of the layers, and to every third between.
        favoured = not LAYERS // 8 <= layer < 7 * LAYERS // 8 or (layer - LAYERS // 8) % 3 == 2
        richer = Type.Q6_K if favoured else Type.Q4_K
        for name, rows, kind in (
            ("q", WIDTH, Type.Q4_K),
            ("k", KV_WIDTH, Type.Q4_K),
            ("v", KV_WIDTH, richer),
        ):
            yield f"blk.{layer}.attn_{name}.weight", (rows, WIDTH), kind
            yield f"blk.{layer}.attn_{name}.bias", (rows,), Type.F32
        yield f"blk.{layer}.attn_output.weight", (WIDTH, WIDTH), Type.Q4_K
        yield f"blk.{layer}.ffn_down.weight", (WIDTH, HIDDEN), richer
        for name in ("gate", "up"):
            yield f"blk.{layer}.ffn_{name}.weight", (HIDDEN, WIDTH), Type.Q4_K
        for name in ("attn", "ffn"):
            yield f"blk.{layer}.{name}_norm.weight", (WIDTH,), Type.F32
    yield "output_norm.weight", (WIDTH,), Type.F32
    yield "output.weight", (VOCABULARY, WIDTH), Type.Q6_K


def blocks(shape: tuple[int, ...], kind: Type, random: np.random.Generator) -> NDArray[Any]:
    """Apart from its scales, any bytes are a valid block."""
    if kind == Type.F32:
        return random.random(shape, np.float32)
    rows, row_bytes = gguf.quant_shape_to_byte_shape(shape, kind)
    data = random.bit_generator.random_raw(rows * row_bytes // 8).view(np.uint8)
    place, scales = SCALES[kind]
    data.reshape(-1, gguf.GGML_QUANT_SIZES[kind][1])[:, place] = np.array(scales, "<f2").view(np.uint8)
    return data


def add_tokeniser(writer: gguf.GGUFWriter) -> None:
    for name, field in gguf.GGUFReader(library.locate("smollm2-135m").path).fields.items():
        if name.startswith("tokenizer."):
            value = field.contents()
            if name == gguf.Keys.Tokenizer.LIST:
                value += [f"[PAD{number}]" for number in range(len(value), VOCABULARY)]
            elif name == gguf.Keys.Tokenizer.TOKEN_TYPE:
                value += [int(gguf.TokenType.UNUSED)] * (VOCABULARY - len(value))
            writer.add_key_value(name, value, *field.types)


def write(path: Path) -> None:
    writer, random = gguf.GGUFWriter(path, "qwen2"), np.random.default_rng(0)
    writer.add_name("Random weights in the shape of Qwen2.5-7B")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_K_M)
    writer.add_context_length(32768)
    writer.add_block_count(LAYERS)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KV_HEADS)
    writer.add_rope_freq_base(1e6)
    writer.add_layer_norm_rms_eps(1e-6)
    add_tokeniser(writer)
    for name, shape, kind in tensors():
        size = int(np.prod(gguf.quant_shape_to_byte_shape(shape, kind)))
        writer.add_tensor_info(name, shape, np.dtype(np.float32), size, kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for _, shape, kind in tensors():
        writer.write_tensor_data(blocks(shape, kind, random))
    writer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    write(parser.parse_args().file)
