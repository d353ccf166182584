import os
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from localcal.core.errors import LocalcalError, ModelError
from localcal.models import catalogue, fingerprint, library
from localcal.models.header import context_length
from tests.models import tiny
from tests.models.hub import PARTS, empty_home, make_gguf, sha256, split_hub  # noqa: F401

pytestmark = pytest.mark.usefixtures("hub")


def test_locate_never_downloads(hub):
    with pytest.raises(ModelError, match="`localcal models pull split`"):
        library.locate("split")
    with pytest.raises(ModelError, match="Did you mean smollm2-135m"):
        library.locate("SmolLM2-135M")
    assert not hub.requests


def test_any_part_of_a_split_path_names_the_whole(tmp_path):
    model = library.locate(str(tmp_path / PARTS[1]))
    assert (model.path, model.sha256) == (tmp_path / PARTS[0], library.pull("split").sha256)
    make_gguf(tmp_path / PARTS[1], seed=9)
    assert library.locate(str(model.path)).sha256 != model.sha256
    (tmp_path / PARTS[1]).unlink()
    with pytest.raises(ModelError, match=PARTS[1]):
        library.locate(str(model.path))


def test_a_hash_is_remembered_until_the_file_is_swapped(tmp_path, monkeypatch):
    data = make_gguf(tmp_path / "a.gguf", values=300_000)
    model = library.add("mine", tmp_path / "a.gguf")
    with monkeypatch.context() as patch:
        patch.delattr(fingerprint, "file_sha256")
        assert library.locate("mine").sha256 == sha256(data)
    make_gguf(tmp_path / "b.gguf", seed=1, values=300_000)
    os.utime(tmp_path / "b.gguf", ns=(0, model.path.stat().st_mtime_ns))
    (tmp_path / "b.gguf").replace(model.path)
    with pytest.raises(ModelError, match=r"has changed.*models pull mine"):
        library.locate("mine")
    assert library.pull("mine") == model


def test_every_truncation_is_noticed(tmp_path):
    data = make_gguf(tmp_path / "a.gguf", values=16)
    for size in range(len(data)):
        (tmp_path / "a.gguf").write_bytes(data[:size])
        with pytest.raises(ModelError, match=r"cut short|not a GGUF"):
            library.locate(str(tmp_path / "a.gguf"))


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.integers(0, 280), st.binary(min_size=1, max_size=8))
def test_a_damaged_header_gives_a_message_or_a_context(tmp_path, at, noise):
    data = make_gguf(tmp_path / "a.gguf", values=16)
    (tmp_path / "a.gguf").write_bytes(data[:at] + noise + data[at + len(noise) :])
    try:
        assert isinstance(context_length(tmp_path / "a.gguf"), int | None)
    except ModelError as error:
        assert "a.gguf" in error.cause


def test_a_store_can_be_carried_to_another_machine(tmp_path, home, monkeypatch):
    model = library.pull("split")
    monkeypatch.setenv("LOCALCAL_HOME", str(shutil.move(home, tmp_path / "moved")))
    assert library.locate("split").sha256 == model.sha256


def test_an_edited_entry_is_not_served_by_the_old_file(hub, home):
    old = library.pull("split")
    (home / "models.toml").write_text('[split]\nsource = "owner/repo"\nfiles = ["sub/new.gguf"]')
    with pytest.raises(ModelError, match="does not match its entry"):
        library.locate("split")
    with pytest.raises(ModelError, match="has no sub/new"):
        library.pull("split")
    assert old.path.exists()
    hub.files["sub/new.gguf"] = hub.files[PARTS[0]]
    assert [library.pull("split").path] == list(home.rglob("*.gguf"))


def test_pull_takes_files_from_a_folder(hub, tmp_path):
    assert library.pull("split", folder=tmp_path).path.read_bytes() == hub.files[PARTS[0]]
    assert not hub.requests


def test_add_and_remove_keep_the_source_and_the_users_comments(tmp_path, home):
    model = library.add("my-1.5b", tmp_path / PARTS[0], licence="MIT")
    listed = {entry.name: entry for entry in library.entries()}
    assert (listed["my-1.5b"].path, listed["my-1.5b"].licence, listed["split"].path) == (
        model.path,
        "MIT",
        None,
    )
    library.remove("my-1.5b")
    assert set(catalogue.own()) == {"split"}
    assert (home / "models.toml").read_text().startswith("# Mine")
    assert (tmp_path / PARTS[0]).exists()
    assert not model.path.exists()


def test_safetensors_give_one_gguf_from_a_folder_or_the_hub(hub, tmp_path, home):
    folder = tiny.make_folder(tmp_path / "source", sharded=True)
    hub.files = {path.name: path.read_bytes() for path in folder.iterdir()}
    local, fetched = library.add("local", folder), library.add("fetched", "owner/repo")
    assert (local.sha256, local.path.name, local.context) == (fetched.sha256, "local-q4_k_m.gguf", 128)
    assert {path for path in home.rglob("*") if path.stat().st_size > 9000} == {local.path, fetched.path}
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == hub.files


def test_an_unsupported_model_is_refused_before_its_weights_are_fetched(hub, tmp_path):
    folder = tiny.make_folder(tmp_path / "source", {"architectures": ["GemmaForCausalLM"]})
    hub.files = {path.name: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(ModelError, match="GemmaForCausalLM"):
        library.add("other", "owner/repo")
    assert "model.safetensors" not in dict(hub.requests)
    assert "other" not in catalogue.own()


@pytest.mark.parametrize(
    ("name", "source", "options", "said"),
    [
        ("split", PARTS[0], {}, "already a model"),
        ("qwen2.5-7b", PARTS[0], {}, "--from FOLDER"),
        ("../up", PARTS[0], {}, "cannot name"),
        ("new", "absent.gguf", {}, "has no absent.gguf"),
        ("new", "absent", {}, "no file or folder"),
        ("new", "home/models.toml", {}, "not a .gguf"),
        ("new", "home", {}, "has no config.json"),
        ("new", PARTS[0], {"quantisation": "Q8_0"}, "as it is"),
        ("new", "home", {"quantisation": "Q9"}, "Q4_K_M"),
    ],
)
def test_a_bad_add_changes_no_entry(tmp_path, home, name, source, options, said):
    before = (home / "models.toml").read_bytes()
    with pytest.raises(LocalcalError, match=said):
        library.add(name, tmp_path / source, **options)
    assert (home / "models.toml").read_bytes() == before


def test_remove_clears_what_a_failed_add_left(hub, home):
    del hub.files[PARTS[1]]
    with pytest.raises(ModelError):
        library.add("half", "owner/repo", files=PARTS)
    assert list(home.rglob("*.gguf"))
    library.remove("half")
    assert not list(home.rglob("*.gguf"))
