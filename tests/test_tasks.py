"""Every kind of task, down the one path."""

import csv
import json

import pytest

from localcal import Project, demo
from localcal.audit.verify import verify
from localcal.core.errors import ContractError, InputError
from localcal.models import library
from localcal.tasks.contract import TASKS
from tests import remote, servers

EIGHT = [kind for kind in TASKS if kind != "custom"]
OTHERS = EIGHT[1:]


@pytest.fixture
def started(request, fake, tmp_path):
    with demo.start(tmp_path / "review", task=request.param, model="fake") as project:
        yield project


@pytest.mark.parametrize("started", EIGHT, indirect=True)
def test_each_kind_goes_from_import_to_a_verified_bundle(started, cli, fake, tmp_path):
    def command(*words):
        return cli("-C", started.folder, *words, "--json").json

    sizes = command("split")
    assert min(sizes["train"], sizes["val"], sizes["test"]) >= 2
    assert command("calibrate", "--budget", 2)["metric_calls"] > 0
    evaluation = command("evaluate")
    assert evaluation["n"] >= sizes["test"] and evaluation["baseline"] and evaluation["looks"] == 1
    assert command("run")["predicted"] > 0
    asked = len(fake.asked)
    assert command("run")["predicted"] == 0 and len(fake.asked) == asked
    assert command("artefact", tmp_path / "artefact.json")["agrees"]
    for name in demo.plan(started.settings().contract.task).exports:
        command("export", tmp_path / name)
    with (tmp_path / name).open(encoding="utf-8-sig", newline="") as file:
        assert len({row["id"] for row in csv.DictReader(file)}) == command("status")["records"]
    for words in (
        ["status"],
        ["evaluate"],
        ["show", "record", 1],
        ["show", "decision"],
        ["show", "contracts"],
    ):
        assert cli("-C", started.folder, *words).code == 0
    command("bundle", tmp_path / "audit.zip")
    assert verify(tmp_path / "audit.zip").ok


@pytest.mark.parametrize("started", OTHERS, indirect=True)
def test_no_private_text_reaches_a_remote_reflector_or_a_stored_result(started):
    from localcal.calibration.remote_reflector import RemoteReflector
    from localcal.records import cases

    with remote.api() as api:
        started.calibrate(budget=2, reflector=RemoteReflector("strong", api.url, allow_remote=True))
    started.evaluate()
    assert api.received
    shared = [one.body.decode() for one in api.received]
    shared += [
        json.dumps(started.show("runs")),
        *(row[0] for row in started.db.execute("SELECT facts FROM marks")),
    ]
    rules, shared = started.settings().contract.text, " ".join(shared)
    for case in cases.load(started.db, cases.task(started.db)):
        words = case.text.split()
        runs = (" ".join(words[at : at + 5]) for at in range(len(words) - 4))
        assert not [run for run in runs if run in shared and run not in rules]


@pytest.mark.parametrize("kind", TASKS[1:])
def test_each_starter_can_be_read_and_its_task_cannot_change(kind, cli, tmp_path):
    assert cli("init", tmp_path / "new", "--task", kind).code == 0
    assert cli("-C", tmp_path / "new", "status", "--json").json["task"] == kind
    with Project.open(tmp_path / "new") as project, Project.init(tmp_path / "other") as screening:
        with pytest.raises(InputError, match="A split needs 4 records"):
            project.split()
        (project.folder / "review.toml").write_text(screening.settings().source, encoding="utf-8")
        with pytest.raises(ContractError, match=f"task is {kind}"):
            project.settings()


@pytest.mark.model
def test_a_task_runs_on_a_real_ollama(tmp_path, monkeypatch):
    with servers.ollama(library.locate("smollm2-135m").path) as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        with demo.start(tmp_path / "review", task="mapping", model=f"ollama:{server.model}") as project:
            project.split(train=4, val=4)
            assert project.calibrate(budget=1).candidates
            assert project.run().predicted == 3
            found = [(one.case, one.values["domains"]) for one in project.awaiting()]
    assert all(0 < value.probability <= 1 and (value.quote or value.flag) for _, value in found)
    assert all(value.quote in case.text for case, value in found) and any(value.quote for _, value in found)
