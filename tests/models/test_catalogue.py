from pathlib import Path

import pytest

from localcal.core.errors import InputError
from localcal.models import catalogue
from tests.models.hub import empty_home  # noqa: F401

ENTRY = '[mine]\nsource = "owner/repo"\n'


def test_shipped_entries_are_complete_and_documented():
    manual = (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")
    for name, entry in catalogue.shipped().items():
        assert all([entry.files, entry.licence, entry.context, entry.memory_gb, entry.about])
        assert entry.is_gguf or set(entry.sha256) == set(entry.files)
        assert f"| `{name}` | {entry.memory_gb:g} GB |" in manual
    assert len(catalogue.shipped()[catalogue.DEFAULT_MODEL].files) == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_users_entries_win(home, encoding):
    text = ENTRY.replace("mine", "smollm2-135m") + 'quantisation = "q6_k"\n'
    (home / "models.toml").write_text(text, encoding=encoding, newline="\r\n")
    assert catalogue.find("smollm2-135m").quantisation == "Q6_K"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[mine", "Cannot read"),
        (ENTRY.replace("mine", "my-1.5b"), "quote a name"),
        (ENTRY.replace("mine", "nul"), "cannot name"),
        (ENTRY.replace("owner/repo", "https://host.example/a/b"), "OWNER/NAME"),
        (ENTRY + 'license = "MIT"', "unknown key 'license'"),
        (ENTRY + 'context = "long"', "context = 'long'"),
        (ENTRY + "context = 0", "context = 0"),
        (ENTRY + 'files = ["../a.gguf"]', "cannot have the file"),
        (ENTRY + 'files = ["a.gguf", "b.gguf"]', "not one model"),
        (ENTRY + 'files = ["a.gguf"]\nsha256 = { "a.gguf" = "abc" }', "bad hash"),
        (ENTRY + f'files = ["a.gguf"]\nsha256 = {{ "b.gguf" = "{"0" * 64}" }}', "bad hash"),
    ],
)
def test_a_bad_entry_names_the_file_and_the_fault(home, text, said):
    (home / "models.toml").write_text(text)
    with pytest.raises(InputError, match=said) as caught:
        catalogue.load()
    assert str(home / "models.toml") in caught.value.cause
