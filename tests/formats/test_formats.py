"""Projects and bundles that released versions made. Every later version must open them."""

import csv
import json
import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from localcal import Project, restore, verify
from localcal.core.errors import InputError
from localcal.store import migrations
from localcal.store.connection import Locked, bare, damage
from tests import fakes, markers
from tests.formats.make import PASSPHRASE

OLD = Path(__file__).parent / "1"
FACTS = json.loads((OLD / "facts.json").read_text())
BACKUP = "review.format-1.backup"


@pytest.fixture(params=["plain", "encrypted"])
def old(request, tmp_path):
    """A copy's folder, and its passphrase."""
    return shutil.copytree(OLD / request.param, tmp_path / "review"), PASSPHRASE * (
        request.param != "plain"
    ) or None


@pytest.fixture
def plain(tmp_path):
    return shutil.copytree(OLD / "plain", tmp_path / "review")


def rows(path, passphrase=None):
    with closing(bare(path, passphrase)) as db:
        tables = {name: list(db.query(f"SELECT * FROM {name}")) for name in db.table_names()}
        return migrations.version(db), tables


def schema(db):
    return sorted(db.execute("SELECT name, sql FROM sqlite_master WHERE sql NOT NULL"))


def as_it_was(project):
    status = project.status()
    return {name: status[name] for name in FACTS["status"]} == FACTS["status"]


def test_an_upgrade_keeps_every_row_and_gives_the_schema_of_a_new_project(old, make_project):
    folder, passphrase = old
    _, before = rows(folder / "review.db", passphrase)
    with Project.open(folder, passphrase) as project:
        assert as_it_was(project) and not damage(project.db)
        assert schema(project.db) == schema(make_project(name="new").db)
    version, after = rows(folder / "review.db", passphrase)
    assert version == migrations.FORMAT
    for name, table in before.items():
        assert [{key: new[key] for key in row} for row, new in zip(table, after[name], strict=False)] == table


def test_the_export_is_as_it_was(plain, tmp_path):
    with Project.open(plain) as project:
        project.export(tmp_path / "export.csv", everything=True)
    was, now = (
        list(csv.DictReader((folder / "export.csv").read_text("utf-8-sig").splitlines(keepends=True)))
        for folder in (OLD, tmp_path)
    )
    assert [{key: new[key] for key in row} for row, new in zip(was, now, strict=True)] == was


def test_work_goes_on_and_a_new_bundle_verifies(old, fake, tmp_path):
    with Project.open(*old) as project:
        figures = project.evaluate()
        assert {name: getattr(figures, name) for name in FACTS["figures"]} == FACTS["figures"]
        assert fake.asked == []  # the stored readings still count
        assert project.run().predicted == 3
        project.import_files(
            [fakes.write_csv(tmp_path / "more.csv", fakes.rows(3, 3, 4, seed=1, first_id=100))]
        )
        project.calibrate(budget=0)
        assert project.run().remaining == 0 and project.status()["records"] == 47
        project.erase(["src-1"])
        project.bundle(tmp_path / "new.zip", with_text=bool(project.passphrase))
    assert verify(tmp_path / "new.zip").failed == {}


@pytest.mark.parametrize("name", ["audit.zip", "full.zip"])
def test_an_old_bundle_verifies_and_replays(name, plain, fake):
    bundle = shutil.copy(OLD / name, plain.parent)
    checks = verify(bundle, replay=3, project=plain if name == "audit.zip" else None).checks
    # It is not signed, and a report's wording belongs to the build that wrote it.
    others = {check.name: check.status for check in checks if check.status != "passed"}
    assert others == {"signature": "not checked", "report": "not checked"} and checks[-1].name == "replay"


def test_an_old_full_bundle_restores(tmp_path):
    with Project.open(restore(OLD / "full.zip", tmp_path / "back")) as project:
        assert as_it_was(project)
    assert sorted(path.name for path in project.folder.iterdir()) == ["review.db", "review.toml"]


def test_the_backup_is_whole_private_and_announced_before_the_upgrade(old):
    folder, passphrase = old
    before, heard = rows(folder / "review.db", passphrase), []

    def listen(notice):
        assert rows(folder / BACKUP, passphrase) == rows(folder / "review.db", passphrase) == before
        heard.append(notice.text)

    for _ in range(2):
        Project.open(folder, passphrase, listen).close()
    assert len(heard) == 1 and BACKUP in heard[0]
    assert os.name == "nt" or (folder / BACKUP).stat().st_mode & 0o077 == 0
    assert markers.holds((folder / BACKUP).read_bytes(), "gout survey") == (passphrase is None)
    if passphrase:
        with pytest.raises(Locked):
            bare(folder / BACKUP)
    shutil.copy(folder / BACKUP, folder / "review.db")
    with Project.open(folder, passphrase) as project:
        assert as_it_was(project)


def test_an_upgrade_that_fails_changes_nothing(plain, monkeypatch):
    before, apply = rows(plain / "review.db"), migrations._apply

    def fail_at_the_end(db, number):
        apply(db, number)
        raise KeyboardInterrupt

    monkeypatch.setattr(migrations, "_apply", fail_at_the_end)
    with pytest.raises(KeyboardInterrupt):
        Project.open(plain)
    assert rows(plain / "review.db") == before


@pytest.mark.parametrize("command", ["erase", "encrypt"])
def test_no_backup_keeps_text_that_was_erased_or_encrypted(plain, command):
    with Project.open(plain) as project:
        (title,) = project.db.execute("SELECT title FROM records WHERE source_id = 'src-5'").fetchone()
        (plain / ".draft-left").write_text(title)
        assert BACKUP in markers.found(plain, title)
        project.erase(["src-5"]) if command == "erase" else project.encrypt("words")
        assert markers.found(plain, title) == []


def test_no_output_overwrites_the_backup(plain):
    with Project.open(plain) as project:
        (plain / "alias.csv").hardlink_to(plain / BACKUP)
        for name in (BACKUP, "alias.csv"):
            with pytest.raises(InputError, match="own files"):
                project.export(plain / name)
