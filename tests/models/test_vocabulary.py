import csv
from itertools import islice, pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from llama_cpp import Llama
from tokenizers import Tokenizer

from localcal.core.errors import ModelError
from localcal.core.hashing import file_sha256
from localcal.core.progress import silent
from localcal.models import catalogue, library
from localcal.models.convert import check, convert
from localcal.models.download import download
from tests.models import tiny

REVIEWS = Path(__file__).parents[3] / "shared" / "data" / "screening"
TEXTS = [
    "In 2019, 12345 adults (aged 18-65) got 0.25 mg/kg; p<0.001, 95% CI 1.2 to 3.4.",
    "\u03b2-blockers, 5 \u00b5g \u00b1 2, m\u00b2, \u00bd dose, \u2265 37 \u00b0C, na\u00efve, nai\u0308ve",
    "\u8111\u5352\u4e2d \u0438\u043d\u0441\u0443\u043b\u044c\u0442 \u0633\u0643\u062a\u0629",
    "dose \u0663\u0664 \U0001f9e0",
    "  two  spaces\tand a tab\r\nCRLF\n\n\n   indented  7 \u00a0 no-break \u2009thin  ",
    "It's THEY'RE we'll don\u2019t 'quoted' ...!!!\n",
    "<|im_start|>user\nHello<|im_end|>\n<|end|>",
]
LLAMA3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
SPLIT = {"type": "Split", "pattern": {"Regex": LLAMA3_WORDS}, "behavior": "Isolated", "invert": False}
LLAMA3 = {"type": "Sequence", "pretokenizers": [SPLIT, tiny.BYTES | {"use_regex": False}]}
SMOLLM = {"type": "Sequence", "pretokenizers": [{"type": "Digits", "individual_digits": True}, tiny.BYTES]}
FIRST, TEXT = {"SpecialToken": {"id": "<|end|>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}


def assert_same(source, gguf, text):
    assert gguf.tokenize(text.encode(), add_bos=True, special=True) == source.encode(text).ids, text


@pytest.fixture(scope="module")
def smollm(request):
    """The source's tokeniser, kept between runs, and the pulled model's."""
    entry = catalogue.shipped()["smollm2-135m"]
    cache = getattr(request.config, "cache", None)
    folder = (
        cache.mkdir("smollm2") if cache else request.getfixturevalue("tmp_path_factory").mktemp("smollm2")
    )
    path = folder / "tokenizer.json"
    if not path.exists():
        download(entry, path.name, path, silent)
    assert file_sha256(path) == entry.sha256[path.name]
    return Tokenizer.from_file(path).compile(), Llama(
        str(library.pull(entry.name).path), vocab_only=True, verbose=False
    )


@pytest.mark.model
@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_smollm2_tokenises_as_its_source_does(smollm, text):
    assert_same(*smollm, text)


@pytest.mark.model
@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text(st.characters(codec="utf-8", max_codepoint=0x24FF) | st.sampled_from(" \n\t12's.")))
def test_smollm2_tokenises_any_text_as_its_source_does(smollm, text):
    assert_same(*smollm, text)


@pytest.mark.model
@pytest.mark.skipif(not REVIEWS.exists(), reason="needs the reviews in ../shared")
def test_smollm2_tokenises_real_abstracts_as_its_source_does(smollm):
    texts = []
    for path in sorted(REVIEWS.glob("*/*.csv")):
        with path.open(encoding="utf-8", newline="") as file:
            texts += [row.get("abstract", "") for row in islice(csv.DictReader(file), 60)]
    assert sum(map(len, texts)) > 50_000
    for text in texts:
        assert_same(*smollm, text)


@pytest.mark.parametrize(
    ("splitter", "name"), [(tiny.BYTES, "gpt-2"), (SMOLLM, "smollm"), (LLAMA3, "llama-bpe")]
)
@pytest.mark.parametrize("resaved", [False, True])
def test_each_splitting_rule_matches_in_both_file_formats(tmp_path, splitter, name, resaved):
    # Every two neighbouring bytes merge, so that splitting in a wrong place changes the tokens.
    pairs = sorted({pair for text in TEXTS for pair in pairwise(tiny.ALPHABET[b] for b in text.encode())})
    tokens = [*tiny.ALPHABET, "dose", *map("".join, pairs)]
    model = {"type": "BPE", "vocab": {text: n for n, text in enumerate(tokens)}, "merges": pairs}
    tokeniser = {
        "model": model | {"ignore_merges": name == "llama-bpe"},
        "pre_tokenizer": splitter,
        "added_tokens": [tiny.END | {"id": len(tokens)}],
    }
    if name == "llama-bpe":  # these begin each text with a token
        tokeniser["post_processor"] = {
            "type": "TemplateProcessing",
            "single": [FIRST, TEXT],
            "pair": [FIRST, TEXT, {"Sequence": {"id": "B", "type_id": 1}}],
            "special_tokens": {"<|end|>": {"id": "<|end|>", "ids": [len(tokens)], "tokens": ["<|end|>"]}},
        }
    config = {"vocab_size": len(tokens) + 1, "eos_token_id": len(tokens)}
    folder = tiny.make_folder(tmp_path / "source", config, tokeniser)
    source = Tokenizer.from_file(folder / "tokenizer.json")
    if resaved:
        source.save(folder / "tokenizer.json")
    convert(folder, tmp_path / "m.gguf")
    gguf = Llama(str(tmp_path / "m.gguf"), vocab_only=True, verbose=False)
    assert gguf.metadata["tokenizer.ggml.pre"] == name
    for text in TEXTS:
        assert_same(source.compile(), gguf, text)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"model": tiny.TOKENISER["model"] | {"byte_fallback": True}}, "SentencePiece"),
        ({"model": {"type": "Unigram"}}, "Unigram"),
        ({"normalizer": {"type": "NFC"}}, "NFC"),
        ({"pre_tokenizer": {"type": "Metaspace"}}, "Metaspace"),
        ({"pre_tokenizer": tiny.BYTES | {"add_prefix_space": True}}, "splitting rules"),
        ({"added_tokens": [tiny.END | {"rstrip": True}]}, "spaces around"),
        ({"added_tokens": [tiny.END | {"id": 999}]}, "1000 tokens"),
    ],
)
def test_other_tokenisers_are_refused_by_name(tmp_path, change, named):
    with pytest.raises(ModelError, match=named):
        check(tiny.make_folder(tmp_path, tokeniser=change))


def test_a_chat_template_is_needed_and_may_have_its_own_file(tmp_path):
    folder = tiny.make_folder(tmp_path / "source")
    (folder / "tokenizer_config.json").write_text('{"eos_token": "<|end|>"}')
    with pytest.raises(ModelError, match="no chat template"):
        check(folder)
    (folder / "chat_template.jinja").write_text("{{ messages }}")
    convert(folder, tmp_path / "m.gguf")
    metadata = Llama(str(tmp_path / "m.gguf"), vocab_only=True, verbose=False).metadata
    assert metadata["tokenizer.chat_template"] == "{{ messages }}"
