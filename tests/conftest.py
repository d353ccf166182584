import json
import sys
from dataclasses import dataclass

import pytest

from localcal import Project
from tests import fakes


@pytest.fixture(autouse=True)
def embedder(request, monkeypatch):
    """Only a test of real models gets the embedding model that this machine may have."""
    if not request.node.get_closest_marker("model"):
        monkeypatch.setattr("localcal.review.embeddings.open_embedder", lambda: None)


@pytest.fixture
def fake(monkeypatch):
    """The back end that every model name opens."""
    backend = fakes.FakeBackend()
    monkeypatch.setattr("localcal.calibration.student.open_backend", lambda *args, **options: backend)
    return backend


@pytest.fixture
def make_project(tmp_path):
    """Makes projects of the synthetic review, with `records` in place of its usual ones if given."""
    made = []

    def make(records=None, *, name="review", model="smollm2-135m", **options):
        criteria = tmp_path / "criteria.txt"
        criteria.write_text(fakes.CRITERIA)
        made.append(Project.init(tmp_path / name, criteria=criteria, model=model, **options))
        made[-1].import_files([fakes.write_csv(tmp_path / f"{name}.csv", records or fakes.rows())])
        return made[-1]

    yield make
    for project in made:
        project.close()


@pytest.fixture
def project(make_project, fake):
    """24 includes, 36 excludes and 12 unlabelled records, under the fake model."""
    return make_project()


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the real entry point in this process. The network seal is left off, since it cannot be lifted."""
    from localcal.cli.main import main

    monkeypatch.setattr("localcal.models.gate.seal", lambda: None)
    monkeypatch.setenv("LOCALCAL_TRACEBACK", "1")

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["localcal", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Outcome(ended.value.code or 0, *capsys.readouterr())

    return run
