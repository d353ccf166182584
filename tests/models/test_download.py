import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from localcal.core.errors import ModelError
from localcal.core.progress import Notice, Step
from localcal.models import library
from tests.models.hub import PARTS, empty_home, make_gguf, serving, sha256, split_hub  # noqa: F401


def stored(model):
    return {name: model.path.with_name(name).read_bytes() for name in PARTS}


def interrupt(hub, after):
    """Leave `after` bytes of the first part, as a dropped connection and then Ctrl-C would."""

    def stop(event):
        raise KeyboardInterrupt

    hub.cut = after
    with pytest.raises(KeyboardInterrupt):
        library.pull("split", stop)
    hub.cut, hub.sent = None, 0


def test_a_split_gguf_is_pulled_once(hub, home):
    steps = []
    model = library.pull("split", steps.append)
    assert (model.path.name, model.context, stored(model)) == (PARTS[0], 4096, hub.files)
    assert model.size == hub.sent
    last = [step for step in steps if isinstance(step, Step)][-1]
    assert (last.done, last.total, last.unit) == (model.size // 2, model.size // 2, "bytes")
    assert library.pull("split") == library.locate("split") == model
    assert len(hub.requests) == 2
    assert not list(home.glob("partial/split"))


def test_dropped_connections_are_resumed(hub):
    hub.cut = 9000
    assert stored(library.pull("split")) == hub.files
    assert hub.sent < sum(map(len, hub.files.values())) + 50


@pytest.mark.parametrize("ranges", [True, False])
def test_an_interrupted_pull_resumes_if_the_hub_can(hub, ranges):
    interrupt(hub, 3000)
    with pytest.raises(ModelError, match="models pull split"):
        library.locate("split")
    hub.ranges = ranges
    model = library.pull("split")
    assert stored(model) == hub.files
    assert hub.sent == model.size - 2999 * ranges


@pytest.mark.parametrize("values", [20_000, 16])
def test_two_versions_of_a_file_are_never_joined(hub, tmp_path, values):
    interrupt(hub, 3000)
    hub.files[PARTS[0]] = make_gguf(tmp_path / "new.gguf", seed=9, values=values)
    assert stored(library.pull("split")) == hub.files


def test_a_listed_hash_is_enforced(hub, home, tmp_path):
    right = hub.files[PARTS[1]]
    with (home / "models.toml").open("a") as file:
        file.write(f'sha256 = {{ "{PARTS[1]}" = "{sha256(right)}" }}\n')
    hub.files[PARTS[1]] = make_gguf(tmp_path / "other.gguf", seed=9)
    with pytest.raises(ModelError, match=f"not the {sha256(right)} listed"):
        library.pull("split")
    assert not (home / "models").exists()
    hub.files[PARTS[1]], hub.sent = right, 0
    assert stored(library.pull("split")) == hub.files
    assert hub.sent == len(right)


def test_the_first_hash_is_recorded_and_only_the_damaged_part_is_fetched_again(hub, tmp_path):
    model, right = library.pull("split"), hub.files[PARTS[1]]
    model.path.with_name(PARTS[1]).unlink()
    hub.files[PARTS[1]] = make_gguf(tmp_path / "other.gguf", seed=9)
    with pytest.raises(ModelError, match="recorded at the first pull"):
        library.pull("split")
    hub.files[PARTS[1]], hub.sent = right, 0
    assert library.pull("split") == model
    assert hub.sent == len(right)


def test_the_hubs_own_hash_is_checked_and_the_token_stays_with_the_hub(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "secret\n")
    with serving() as storage:
        storage.files = {"one.gguf": hub.files[PARTS[0]]}
        hub.forward = (storage.url, "0" * 64)
        with pytest.raises(ModelError, match="arrived damaged"):
            library.add("one", "owner/repo", files=["one.gguf"])
        hub.forward = (storage.url, sha256(hub.files[PARTS[0]]))
        assert library.add("one", "owner/repo", files=["one.gguf"]).sha256 == hub.forward[1]
    assert {headers["Authorization"] for _, headers in hub.requests} == {"Bearer secret"}
    assert {headers["Authorization"] for _, headers in storage.requests} == {None}


@pytest.mark.parametrize(("status", "said"), [(403, "HF_TOKEN"), (404, "has no m-0"), (503, "503.*resumes")])
def test_a_refusal_gives_its_remedy(hub, status, said):
    hub.status = status
    with pytest.raises(ModelError, match=said):
        library.pull("split")


def test_a_sign_in_page_is_not_kept_as_a_model(hub):
    right, hub.files[PARTS[0]] = hub.files[PARTS[0]], b"<html>Sign in</html>"
    with pytest.raises(ModelError, match="not a whole GGUF"):
        library.pull("split")
    hub.files[PARTS[0]] = right
    assert stored(library.pull("split")) == hub.files


def test_too_little_disk_is_found_before_writing(hub, home, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    with pytest.raises(ModelError, match=r"GB is free.*LOCALCAL_HOME"):
        library.pull("split")
    assert not list(home.rglob("*.part"))


def test_a_second_pull_waits_for_the_first(hub):
    hub.open.clear()

    def pull(_):
        return library.pull("split", lambda event: isinstance(event, Notice) and hub.open.set())

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(pull, range(2))
    assert first == second
    assert hub.open.is_set()
    assert len(hub.requests) == 2


def test_a_killed_pull_leaves_no_lock(hub):
    hub.open.clear()
    code = "from localcal.models import library; library.pull('split')"
    with subprocess.Popen([sys.executable, "-c", code]) as child:
        while not hub.requests and child.poll() is None:
            time.sleep(0.02)
        child.kill()
    assert hub.requests
    hub.open.set()
    assert stored(library.pull("split")) == hub.files
