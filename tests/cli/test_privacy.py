import io

import pytest
import typer

from tests import markers


@pytest.fixture(autouse=True)
def no_passphrase(monkeypatch):
    for name in ("LOCALCAL_PASSPHRASE", "LOCALCAL_NEW_PASSPHRASE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def terminal(monkeypatch):
    for module in ("common", "privacy"):
        monkeypatch.setattr(f"localcal.cli.{module}.at_terminal", lambda: True)


def test_without_a_terminal_the_passphrase_comes_from_the_environment(cli, tmp_path, monkeypatch):
    folder = tmp_path / "review"
    refused = cli("init", folder, "--encrypt")
    assert refused.code == 1 and "LOCALCAL_PASSPHRASE" in refused.err and not folder.exists()
    monkeypatch.setenv("LOCALCAL_PASSPHRASE", "first")
    assert cli("init", folder, "--encrypt").code == 0
    assert "LOCALCAL_NEW_PASSPHRASE" in cli("-C", folder, "encrypt").err
    monkeypatch.setenv("LOCALCAL_NEW_PASSPHRASE", "second")
    assert cli("-C", folder, "encrypt", "--json").json == {"encrypted": True, "changed": True}
    wrong = cli("-C", folder, "status")
    assert wrong.code == 1 and "passphrase is wrong" in wrong.err
    monkeypatch.delenv("LOCALCAL_PASSPHRASE")
    assert "is encrypted" in cli("-C", folder, "status").err


def test_at_a_terminal_it_is_asked_for_unseen(cli, make_project, terminal, monkeypatch):
    project, asked = make_project(markers.rows()), []
    project.close()
    monkeypatch.setattr(typer, "prompt", lambda text, **options: asked.append(options) or "typed")
    assert cli("-C", project.folder, "encrypt").code == 0 and markers.found(project.folder) == []
    assert cli("-C", project.folder, "status", "--json").json["records"] == 72
    assert [(one["hide_input"], one.get("confirmation_prompt")) for one in asked] == [
        (True, True),
        (True, None),
    ]


def test_erase_needs_a_yes(cli, project):
    refused = cli("-C", project.folder, "erase", "src-1")
    assert refused.code == 1 and "--yes" in refused.err and project.status()["records"] == 72
    erased = cli("-C", project.folder, "erase", "src-1", "localcal-2", "--number", 3, "--yes", "--json")
    assert erased.json["records"] == [1, 2, 3]
    assert "Erased records: 3" in cli("-C", project.folder, "status").out
    assert "already erased" in cli("-C", project.folder, "erase", "src-1", "--yes").err


@pytest.mark.parametrize(("answer", "left"), [("\n", 72), ("y\n", 71)])
def test_erase_at_a_terminal_shows_what_would_go(cli, project, terminal, monkeypatch, answer, left):
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    assert "src-1" in cli("-C", project.folder, "erase", "--number", 1).err
    assert project.status()["records"] == left
