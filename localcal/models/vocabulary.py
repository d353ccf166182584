"""A folder's tokeniser, written as GGUF metadata.

llama.cpp does not read a tokeniser's splitting rules: it has them built in, by name. A wrong name gives
wrong tokens and no warning, so the rules in tokenizer.json must equal one of the sets below.
"""

import json
import logging
from pathlib import Path
from typing import Any

import gguf

from localcal.core.errors import ModelError

logging.getLogger("gguf").addHandler(logging.NullHandler())  # or its warnings reach the terminal

USE_GGUF = "Add a ready-made GGUF of this model instead: localcal models add NAME FILE.gguf"

_LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_DIGIT = r"\p{N}"

# llama.cpp's name: (the patterns that split text, whether a word that is itself a token skips the merges)
_RULES = {"gpt-2": ([_GPT2], False), "smollm": ([_DIGIT, _GPT2], False), "llama-bpe": ([_LLAMA3], True)}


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

    read_json(folder / "tokenizer_config.json")  # SpecialVocab would not name a broken file
    special = gguf.SpecialVocab(folder, load_merges=True, n_vocab=size)
    if not special.chat_template:
        raise ModelError(f"The model in {folder} has no chat template.", "Use its instruction-tuned version.")
    # SpecialVocab misses the tokens that version 2 of the file format puts around each text.
    processor = source.get("post_processor") or {}
    for step in processor.get("processors", [processor]):
        for role, at in (("bos", 0), ("eos", -1)):
            if ids := step.get("single", [{}])[at].get("ids"):
                if ids != [special.special_token_ids.setdefault(role, ids[0])]:
                    raise _refusal("it puts unusual tokens around each text")
                special.add_special_token[role] = True
    special.add_special_token.setdefault("bos", False)
    special.add_to_gguf(writer, quiet=True)


def _splitter(source: dict[str, Any]) -> str:
    model = source["model"]
    if model.get("byte_fallback"):
        raise _refusal("it is a SentencePiece tokeniser, not byte-level BPE")
    if model.get("type") != "BPE":
        raise _refusal(f"it is {model.get('type')}, not byte-level BPE")
    if normaliser := source.get("normalizer") or source.get("piece_normalizer"):
        raise _refusal(f"it has a {normaliser.get('type')} normaliser")
    for option in ("dropout", "continuing_subword_prefix", "end_of_word_suffix"):
        if model.get(option):
            raise _refusal(f"it sets {option}")
    splitter = source.get("pre_tokenizer") or {"type": "none"}
    steps = splitter.get("pretokenizers", [splitter])
    patterns = [pattern for step in steps for pattern in _patterns(step)]
    of_bytes = model.get("byte_level") or steps[-1]["type"] == "ByteLevel"
    for name, rules in _RULES.items():
        if of_bytes and rules == (patterns, bool(model.get("ignore_merges"))):
            return name
    found = " + ".join(step["type"] for step in steps)
    raise _refusal(f"its splitting rules ({found}) are not those of GPT-2, SmolLM or Llama 3")


def _patterns(step: dict[str, Any]) -> list[str]:
    """What one step splits on, in version 1 or 2 of the file format. Any other step matches no rule."""
    kind = step["type"]
    if kind == "ByteLevel" and not step["add_prefix_space"]:
        return [_GPT2] if step.get("use_regex", True) else []
    if kind == "Digits" and step["individual_digits"]:
        return [_DIGIT]
    if kind == "Split" and step.get("behavior", "Isolated") == "Isolated" and not step.get("invert"):
        regex = step["pattern"].get("Regex")
        return [regex["pattern"] if isinstance(regex, dict) else regex]
    return [kind]


def _refusal(reason: str) -> ModelError:
    return ModelError(f"Cannot convert this tokeniser: {reason}.", USE_GGUF)
