import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localcal.core.errors import InputError, ModelError
from localcal.models import library
from localcal.models.catalogue import EMBEDDER
from localcal.models.embedding import open_embedder
from localcal.models.select import open_backend
from tests.models.hub import EMBEDDER_FILES, PARTS, empty_home, split_hub  # noqa: F401

TEXTS = ["Walking after a stroke", "Gait training for hemiplegic patients", "Interest rates and house prices"]


@pytest.fixture(scope="module")
def embedder():
    library.locate(EMBEDDER)
    return open_embedder()


@pytest.mark.model
def test_texts_on_one_subject_are_near(embedder):
    walking, gait, prices = embedder(TEXTS)
    assert walking @ gait > 0.4 > 0.15 > walking @ prices
    assert embedder([]).shape == (0, embedder.width) == (0, 384)


@pytest.mark.model
def test_it_reads_256_tokens_with_the_two_that_frame_them(embedder):
    short, short_too, long, long_too = embedder([f"{'a ' * n}{end}" for n in (253, 254) for end in "xy"])
    assert not np.array_equal(short, short_too) and np.array_equal(long, long_too)


@pytest.mark.model
@settings(derandomize=True, deadline=None, database=None, max_examples=15)
@given(st.lists(st.text(), min_size=1, max_size=3))
def test_a_row_is_a_unit_vector_that_owes_nothing_to_its_batch(embedder, texts):
    rows = embedder([TEXTS[0], *texts])
    assert rows.dtype == np.float32 and np.linalg.norm(rows, axis=1) == pytest.approx(1, abs=1e-5)
    assert np.array_equal(rows[-1], embedder(texts[-1:])[0])


@pytest.mark.model
def test_the_runtimes_telemetry_never_starts(tmp_path):
    """Once started, it writes a device id and a queue of events under the home folder."""
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "LOCALAPPDATA", "TMPDIR"), str(tmp_path))
    store = {"LOCALCAL_HOME": str(library.catalogue.home()), "ORT_DISABLE_TELEMETRY": "0"}
    usual = {name: value for name, value in os.environ.items() if name not in ("CI", "GITHUB_ACTIONS")}
    code = "from localcal.models.embedding import open_embedder; open_embedder()(['text'])"
    subprocess.run([sys.executable, "-c", code], env=usual | homes | store, check=True)
    assert not list(tmp_path.iterdir())


def test_it_is_no_student():
    with pytest.raises(ModelError, match="is the embedding model"):
        open_backend(EMBEDDER)


@pytest.fixture
def offered(hub, home):
    """The hub has an embedding model too, though not one that runs."""
    with (home / "models.toml").open("a") as file:
        file.write(f'[{EMBEDDER}]\nsource = "owner/repo"\nfiles = {list(EMBEDDER_FILES)}\n')
    hub.files |= EMBEDDER_FILES


def test_a_student_comes_even_if_the_embedding_model_cannot(hub):
    events = []
    assert library.pull("split", events.append).path.exists()
    assert f"models pull {EMBEDDER}" in events[-1].text
    hub.elsewhere.clear()
    assert open_embedder() is None and not hub.elsewhere


def test_a_student_brings_it_along_and_mends_it(offered):
    library.pull("split")
    with pytest.raises(ModelError, match="Cannot load the embedding model"):
        open_embedder()
    weights = library.locate(EMBEDDER).path
    weights.with_name("tokenizer.json").write_text("other")
    with pytest.raises(ModelError, match=f"has changed.*models pull {EMBEDDER}"):
        open_embedder()
    library.pull("split")
    assert library.locate(EMBEDDER).path == weights


def test_files_from_a_folder_need_no_network(hub, offered, tmp_path):
    library.add("mine", tmp_path / PARTS[0])
    library.pull("mine")
    library.pull("split", folder=tmp_path)
    assert not library.has(EMBEDDER)
    for name, data in EMBEDDER_FILES.items():
        (tmp_path / name.removeprefix("onnx/")).write_bytes(data)
    assert library.add(EMBEDDER, tmp_path).path.read_bytes() == b"weights"
    assert not hub.requests and not hub.elsewhere


def test_other_onnx_models_are_refused(hub):
    with pytest.raises(InputError, match="cannot be a student"):
        library.add("other", "owner/repo", files=["model.onnx"])
