import sqlite3
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from localcal.doctor import examine, folder, machine, model
from tests import servers


@pytest.fixture(autouse=True)
def no_ollama(monkeypatch):
    monkeypatch.delenv("OLLAMA_HOST", raising=False)


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(machine, "llama", list)


def named(findings):
    return {check.name: check for check in findings.checks}


def test_it_times_the_projects_model_on_its_own_records_and_stores_nothing(project, fake, quick):
    before = list(project.db.iterdump())
    findings = examine(project.folder)
    assert (
        findings.ok and findings.seconds_per_record > 0 and "12 that wait" in named(findings)["speed"].finding
    )
    assert all("walking" in body for body, _ in fake.asked) and any("stroke" in ask for _, ask in fake.asked)
    assert list(project.db.iterdump()) == before


def test_under_another_task_it_times_screening(tmp_path, fake):
    settings = model.usual_settings()
    settings = replace(settings, contract=replace(settings.contract, task="eligibility"))
    _, check = model.speed(settings, tmp_path, 12, lambda event: None)
    assert check.status == "ok" and check.finding.endswith("for 1,000.")


@pytest.mark.model
def test_outside_a_project_with_a_real_model(cli, tmp_path):
    shown = cli("-C", tmp_path, "doctor", "--model", "smollm2-135m", "--json").json
    names = [check["name"] for check in shown["checks"]]
    assert names == ["install", "cpu", "gpu", "memory", "embedding", "ollama", "synced folder", "speed"]
    assert shown["seconds_per_record"] > 0 and list(tmp_path.iterdir()) == []


def test_a_model_that_is_not_pulled_or_too_large_is_a_warning(tmp_path, monkeypatch, quick):
    monkeypatch.setenv("LOCALCAL_HOME", str(tmp_path))
    monkeypatch.setattr(model, "free_memory", lambda: 10**9)
    findings = examine(tmp_path)
    assert findings.ok and findings.seconds_per_record is None
    assert "models pull" in named(findings)["speed"].remedy and named(findings)["memory"].status == "warn"
    assert "models pull all-minilm" in named(findings)["embedding"].remedy


@pytest.mark.parametrize("passphrase", [None, "words"])
def test_a_damaged_page_fails(make_project, cli, monkeypatch, quick, passphrase):
    project = make_project(passphrase=passphrase)
    page = project.db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'texts'").fetchone()[0]
    project.close()
    monkeypatch.setenv("LOCALCAL_PASSPHRASE", "words")
    assert cli("-C", project.folder, "doctor", "--no-timing").code == 0
    with (project.folder / "review.db").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 100)
    ended = cli("-C", project.folder, "doctor", "--no-timing")
    assert ended.code == 1 and "Restore it from a backup" in ended.out


def test_a_row_that_another_program_deleted_fails(project, quick):
    with closing(sqlite3.connect(project.folder / "review.db")) as other, other:
        other.execute("DELETE FROM records WHERE id = 1")
    assert not examine(project.folder, timed=False).ok


def test_a_missing_or_outdated_package_fails(monkeypatch):
    monkeypatch.setattr(
        machine.metadata, "requires", lambda name: ["numpy<1", "absent-thing", "x; extra == 'dev'"]
    )
    check = machine.install()
    assert (
        check.status == "fail"
        and "numpy is" in check.finding
        and check.finding.endswith("absent-thing is missing.")
    )


def test_a_llama_that_dies_or_has_no_vectors_is_named(monkeypatch):
    monkeypatch.setattr(machine, "_PROBE", "import os; os._exit(4)")
    assert [check.status for check in machine.llama()] == ["fail"]
    cpu, gpu = machine.built_with({"SSE3", "OFFLOAD"})
    assert cpu.status == "warn" and "on the GPU" in gpu.finding


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")
def test_files_that_others_can_read(project):
    assert folder.modes(project.folder).status == "ok"
    project.folder.chmod(0o755)
    assert folder.modes(project.folder).status == "ok"
    (project.folder / "review.db").chmod(0o644)
    assert "review.db" in folder.modes(project.folder).finding


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("OneDrive - Hospital", "warn"),
        ("Dropbox (Personal)", "warn"),
        ("Library/CloudStorage/Other", "warn"),
        ("My Drive", "warn"),
        ("boxing", "ok"),
    ],
)
def test_a_synced_folder_is_known_by_its_name(tmp_path, name, status):
    assert folder.syncing(tmp_path / name / "review").status == status


def test_a_synced_folder_is_known_by_its_clients_mark_or_variable(tmp_path, monkeypatch):
    (tmp_path / "a/.stfolder").mkdir(parents=True)
    assert "Syncthing" in folder.syncing(tmp_path / "a/review").finding
    monkeypatch.setenv("OneDrive", str(tmp_path / "b"))
    assert "OneDrive" in folder.syncing(tmp_path / "b/review").finding


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"cloud": {"disabled": True}}, "ok", "off"),
        ({"cloud": {"disabled": False}}, "warn", "is on"),
        (b"404", "warn", "did not"),
    ],
)
def test_ollama_is_asked_for_its_cloud_setting(monkeypatch, body, status, words):
    with servers.stand_in(lambda request: servers.Reply(body)) as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        check = model.ollama_cloud(replace(model.usual_settings(), model="ollama:student"))
    assert check.status == status and words in check.finding
    assert [request.path for request in server.received] == ["/api/status"]
