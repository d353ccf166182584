"""A folder's tokeniser, written as GGUF metadata.

llama.cpp does not read a tokeniser's splitting rules: it has them built in, by name. A wrong name gives
wrong tokens and no warning, so the rules in tokenizer.json must equal one of the sets below.
"""

import json
from pathlib import Path
from typing import Any

import gguf

from localcal.core.errors import ModelError

USE_GGUF = "Add a ready-made GGUF of this model instead: localcal models add NAME FILE.gguf"

_LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_BYTES = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}
_SPLIT = {"type": "Split", "pattern": {"Regex": _LLAMA3}, "behavior": "Isolated", "invert": False}

# llama.cpp's name: (the splitting steps, whether a word that is itself a token skips the merges)
_RULES = {
    "gpt-2": ([_BYTES], False),
    "smollm": ([{"type": "Digits", "individual_digits": True}, _BYTES], False),
    "llama-bpe": ([_SPLIT, _BYTES | {"use_regex": False}], True),
}


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(
            f"Cannot read {path}: {error}.", "Copy or download the model's whole folder again."
        ) from error


def write_vocabulary(folder: Path, size: int, writer: gguf.GGUFWriter) -> None:
    """Add the tokens, merges, special tokens and chat template. `size` is the embedding's row count."""
    source = read_json(folder / "tokenizer.json")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_splitter(source))

    tokens = {n: (text, gguf.TokenType.NORMAL) for text, n in source["model"]["vocab"].items()}
    for added in source.get("added_tokens", []):
        if any(added.get(rule) for rule in ("lstrip", "rstrip", "single_word")):
            raise _refusal(f"its token {added['content']!r} depends on the spaces around it")
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    if max(tokens) >= size:
        raise _refusal(f"it has {max(tokens) + 1} tokens and the model has {size}")
    rows = [tokens.get(n, (f"[PAD{n}]", gguf.TokenType.UNUSED)) for n in range(size)]
    writer.add_token_list([text for text, _ in rows])
    writer.add_token_types([kind for _, kind in rows])

    special = gguf.SpecialVocab(folder, load_merges=True, n_vocab=size)
    if not special.chat_template:
        raise ModelError(f"The model in {folder} has no chat template.", "Use its instruction-tuned version.")
    special.add_special_token.setdefault("bos", False)
    special.add_to_gguf(writer, quiet=True)


def _splitter(source: dict[str, Any]) -> str:
    model = source["model"]
    if model.get("byte_fallback"):
        raise _refusal("it is a SentencePiece tokeniser, not byte-level BPE")
    if model.get("type") != "BPE":
        raise _refusal(f"it is {model.get('type')}, not byte-level BPE")
    if source.get("normalizer"):
        raise _refusal(f"it has a {source['normalizer'].get('type')} normaliser")
    for option in ("dropout", "continuing_subword_prefix", "end_of_word_suffix"):
        if model.get(option):
            raise _refusal(f"it sets {option}")
    splitter = source.get("pre_tokenizer") or {"type": "none"}
    steps = [
        {key: value for key, value in step.items() if key != "trim_offsets"}
        for step in splitter.get("pretokenizers", [splitter])
    ]
    for name, rules in _RULES.items():
        if rules == (steps, bool(model.get("ignore_merges"))):
            return name
    found = " + ".join(step["type"] for step in steps)
    raise _refusal(f"its splitting rules ({found}) are not those of GPT-2, SmolLM or Llama 3")


def _refusal(reason: str) -> ModelError:
    return ModelError(f"Cannot convert this tokeniser: {reason}.", USE_GGUF)
