"""A tiny Llama with random weights, saved as a hub would save it, and its forward pass in plain numpy."""

import json
import struct

import numpy as np

CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "num_hidden_layers": 2,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 264,
    "max_position_embeddings": 128,
    "rms_norm_eps": 1e-5,
    "rope_theta": 500.0,
    "eos_token_id": 257,
}
BYTES = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
END = {"id": 257, "content": "<|end|>", "special": True}
END |= dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
HIDDEN = [*range(33), *range(127, 161), 173]
ALPHABET = [chr(256 + HIDDEN.index(byte) if byte in HIDDEN else byte) for byte in range(256)]
VOCABULARY = {text: n for n, text in enumerate([*ALPHABET, "ab"])}
TOKENISER = {
    "version": "1.0",
    "added_tokens": [END],
    "pre_tokenizer": BYTES,
    "model": {"type": "BPE", "vocab": VOCABULARY, "merges": [["a", "b"]]},
}


def random_weights(config):
    head = config.get("head_dim", 16)
    layer = {
        "input_layernorm": (64,),
        "post_attention_layernorm": (64,),
        "self_attn.q_proj": (4 * head, 64),
        "self_attn.k_proj": (2 * head, 64),
        "self_attn.v_proj": (2 * head, 64),
        "self_attn.o_proj": (64, 4 * head),
        "mlp.gate_proj": (96, 64),
        "mlp.up_proj": (96, 64),
        "mlp.down_proj": (64, 96),
    }
    shapes = {f"model.layers.{n}.{part}": shape for n in range(2) for part, shape in layer.items()}
    shapes |= {"model.embed_tokens": (config["vocab_size"], 64), "model.norm": (64,)}
    if not config.get("tie_word_embeddings"):
        shapes["lm_head"] = (config["vocab_size"], 64)
    random = np.random.default_rng(0)
    return {  # multiples of 1/64, which every float type holds exactly
        f"{name}.weight": random.integers(-16, 17, shape) / 64 + (len(shape) == 1)
        for name, shape in shapes.items()
    }


def save_weights(path, weights, dtype):
    header, body = {}, b""
    for name, values in weights.items():
        bits = values.astype("<f2" if dtype == "F16" else "<f4")
        data = (bits.view("<u2")[..., 1::2] if dtype == "BF16" else bits).tobytes()
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": [len(body), len(body + data)]}
        body += data
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + body)


def make_folder(folder, config=None, tokeniser=None, dtype="BF16", sharded=False):
    config = CONFIG | (config or {})
    weights = random_weights(config)
    files = {
        "config.json": config,
        "tokenizer.json": TOKENISER | (tokeniser or {}),
        "tokenizer_config.json": {
            "bos_token": "<|end|>",
            "chat_template": "{% for m in messages %}{{ m.content }}{% endfor %}",
        },
    }
    where = {
        k: f"part-{n % 2}.safetensors" if sharded else "model.safetensors" for n, k in enumerate(weights)
    }
    if sharded:
        files["model.safetensors.index.json"] = {"weight_map": where}
    folder.mkdir(exist_ok=True)
    for name, value in files.items():
        (folder / name).write_text(json.dumps(value))
    for file in set(where.values()):
        save_weights(folder / file, {k: v for k, v in weights.items() if where[k] == file}, dtype)
    return folder


def frequencies(config, head):
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    for value in rope.get("rope_theta", config["rope_theta"]) ** (-np.arange(0, head, 2) / head):
        if rope.get("rope_type") == "llama3":
            low, high = rope["low_freq_factor"], rope["high_freq_factor"]
            share = (rope["original_max_position_embeddings"] / (2 * np.pi / value) - low) / (high - low)
            share = min(max(share, 0), 1)
            value = share * value + (1 - share) * value / rope["factor"]
        yield value


def logits(config, tokens):
    config = CONFIG | config
    weights, head, count = random_weights(config), config.get("head_dim", 16), len(tokens)
    angles = np.outer(np.arange(count), list(frequencies(config, head)))

    def norm(x, name):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-5) * weights[f"{name}.weight"]

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T

    def rotate(x):
        a, b = np.split(x, 2, -1)
        cos, sin = np.cos(angles), np.sin(angles)
        return np.concatenate([a * cos - b * sin, b * cos + a * sin], -1)

    x = weights["model.embed_tokens.weight"][tokens]
    for at in ("model.layers.0", "model.layers.1"):
        h = norm(x, f"{at}.input_layernorm")
        q, k, v = (
            linear(h, f"{at}.self_attn.{p}_proj").reshape(count, -1, head).swapaxes(0, 1) for p in "qkv"
        )
        attention = np.tril(np.exp(rotate(q) @ rotate(k).repeat(2, 0).swapaxes(1, 2) / np.sqrt(head)))
        mixed = attention / attention.sum(-1, keepdims=True) @ v.repeat(2, 0)
        x = x + linear(mixed.swapaxes(0, 1).reshape(count, -1), f"{at}.self_attn.o_proj")
        h = norm(x, f"{at}.post_attention_layernorm")
        gate = linear(h, f"{at}.mlp.gate_proj")
        x = x + linear(gate / (1 + np.exp(-gate)) * linear(h, f"{at}.mlp.up_proj"), f"{at}.mlp.down_proj")
    output = "model.embed_tokens" if config.get("tie_word_embeddings") else "lm_head"
    return linear(norm(x, "model.norm"), output)
