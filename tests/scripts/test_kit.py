"""The kit's checks. Building and installing a real kit takes minutes; docs/offline.md has the commands."""

import json
import sys

import pytest

from localcal.core.errors import InputError
from localcal.models import library
from localcal.models.catalogue import EMBEDDER
from scripts import kit, kit_install
from scripts.kit_install import Refusal
from tests.models.hub import EMBEDDER_FILES, make_gguf


@pytest.fixture
def pip_calls(monkeypatch):
    calls = []

    def pip_wheel(wheels, *arguments, **variables):
        calls.append((arguments, variables))
        (wheels / f"{'llama_cpp_python' if variables else 'pip'}-1-py3-none-any.whl").write_bytes(b"wheel")

    monkeypatch.setattr(kit, "pip_wheel", pip_wheel)
    return calls


@pytest.fixture
def built(tmp_path, monkeypatch, pip_calls):
    monkeypatch.setenv("LOCALCAL_HOME", str(tmp_path / "store"))
    make_gguf(tmp_path / "own.gguf")
    library.add("own", tmp_path / "own.gguf")
    for name, data in EMBEDDER_FILES.items():
        (tmp_path / name.removeprefix("onnx/")).write_bytes(data)
    with (tmp_path / "store/models.toml").open("a") as file:
        file.write(f"\n[{EMBEDDER}]\nsource = '{tmp_path}'\nfiles = {list(EMBEDDER_FILES)}\n")
    kit.build(tmp_path / "kit", ["own"])
    return tmp_path / "kit"


def test_llama_is_compiled_for_other_machines_and_only_once(built, pip_calls):
    arguments, variables = pip_calls[0]
    assert "--no-cache-dir" in arguments and "-DGGML_NATIVE=OFF" in variables["SKBUILD_CMAKE_ARGS"]
    (built / "wheels/stale-1-py3-none-any.whl").touch()
    kit.build(built, ["own"])
    assert [bool(variables) for _, variables in pip_calls] == [True, False, False]
    assert not list(built.glob("wheels/stale*"))


def test_a_folder_with_other_files_is_left_alone(built, tmp_path):
    with pytest.raises(InputError, match="not part of a kit"):
        kit.build(tmp_path, ["own"])
    (tmp_path / "mine/models").mkdir(parents=True)
    with pytest.raises(InputError, match="not part of a kit"):
        kit.build(tmp_path / "mine", ["own"])
    with pytest.raises(Refusal, match="holds other files"):
        kit_install.install(built, tmp_path)


@pytest.mark.parametrize("name", ["models/own/own.gguf", "wheels/pip-1-py3-none-any.whl", "kit.json"])
def test_a_damaged_or_missing_file_stops_the_install_before_it_begins(built, tmp_path, name):
    for spoil in (lambda path: path.write_bytes(b"other"), lambda path: path.unlink()):
        spoil(built / name)
        with pytest.raises(Refusal, match=f"{name} is missing or damaged"):
            kit_install.install(built, tmp_path / "program")
    assert not (tmp_path / "program").exists()


def test_an_embedding_model_that_cannot_be_had_is_named_and_left_out(built, tmp_path, capsys):
    for path in (tmp_path / "model.onnx", library.locate(EMBEDDER).path):
        path.unlink()
    kit.build(built, ["own"])
    assert "will lack the embedding model" in capsys.readouterr().out
    assert [path.name for path in built.glob("models/*")] == ["own"]


def test_a_wheel_that_was_slipped_in_is_not_used(built):
    (built / "wheels/extra-1-py3-none-any.whl").touch()
    assert not any("extra" in name for name in kit_install.verified(built))


def test_another_kind_of_machine_is_refused(built):
    needs = json.loads((built / "kit.json").read_bytes())
    kit_install.check_machine(needs)
    changes = [({"python": [3, 2]}, "Python 3.2"), ({"glibc": "99.0"}, "glibc 99.0")]
    if sys.platform == "linux":
        changes.append(({"instructions": ["avx9000"]}, "lacks AVX9000"))
    for change, message in changes:
        with pytest.raises(Refusal, match=message):
            kit_install.check_machine(needs | change)


def test_the_other_machines_store_takes_a_model_of_ones_own(built, tmp_path, monkeypatch):
    monkeypatch.setenv("LOCALCAL_HOME", str(tmp_path / "other"))
    model, embedder = json.loads((built / "kit.json").read_bytes())["models"]
    kit_install.run(
        sys.executable, "-c", kit_install.STORE_MODEL, built / "models/own", model["add"], model["sha256"]
    )
    assert library.locate("own").path.is_relative_to(tmp_path / "other")
    assert embedder["name"] == EMBEDDER
    assert f"models/{EMBEDDER}/model.onnx" in kit_install.verified(built)
