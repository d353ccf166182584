import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localcal import Project
from localcal.core.errors import InputError, StoreError
from localcal.store import encryption
from localcal.store.connection import Locked, bare, connect, transaction
from tests import markers


def contents(db):
    schema = sorted(db.execute("SELECT name, sql FROM sqlite_master WHERE sql NOT NULL"))
    rows = {name: db.execute(f"SELECT * FROM {name}").fetchall() for name in db.table_names()}
    return schema, rows, db.execute("PRAGMA user_version").fetchone()


def test_encrypting_and_changing_the_passphrase_keep_everything(make_project, fake):
    project = make_project(markers.rows())
    project.run()
    before = contents(project.db)
    for passphrase in ("first", "second"):
        project.encrypt(passphrase)
        assert contents(project.db) == before and markers.found(project.folder) == []
    project.close()
    assert sorted(path.name for path in project.folder.iterdir()) == ["review.db", "review.toml"]
    assert sys.platform == "win32" or (project.folder / "review.db").stat().st_mode & 0o077 == 0
    for passphrase, message in ((None, "is encrypted"), ("first", "passphrase is wrong")):
        with pytest.raises(Locked, match=message):
            Project.open(project.folder, passphrase)
    with Project.open(project.folder, "second") as again:
        assert contents(again.db) == before


@pytest.mark.parametrize("source", [None, "old"])
@pytest.mark.parametrize("target", [None, "new"])
def test_a_copy_is_whole_and_encrypted_as_asked(make_project, tmp_path, source, target):
    project = make_project(markers.rows(), passphrase=source)
    encryption.copy(project.db, tmp_path / "copy.db", target)
    assert markers.holds((tmp_path / "copy.db").read_bytes()) == (target is None)
    with closing(connect(tmp_path / "copy.db", target)) as copy:
        assert contents(copy) == contents(project.db)
    with pytest.raises(InputError, match="already exists"):
        encryption.copy(project.db, tmp_path / "copy.db", target)


@settings(derandomize=True, max_examples=5, deadline=None)
@given(st.text("'\"; \\%é字x", min_size=1))
def test_any_passphrase_opens_its_own_file_however_its_accents_are_spelt(tmp_path_factory, passphrase):
    path = tmp_path_factory.mktemp("any") / "review.db"
    with closing(bare(path, f"{passphrase}é")) as db:
        db.execute("CREATE TABLE kept (a)")
    with closing(bare(path, f"{passphrase}e\u0301")) as db:
        assert db.table_names() == ["kept"]
    with pytest.raises(Locked):
        bare(path, f"{passphrase}e")


def test_a_passphrase_for_a_plain_project_does_not_make_it_look_encrypted(project):
    project.close()
    with Project.open(project.folder, "unused") as again:
        assert again.passphrase is None and again.status()["records"] == 72


def test_an_empty_passphrase_is_refused(project, tmp_path):
    for attempt in (lambda: project.encrypt(""), lambda: Project.init(tmp_path / "new", passphrase="")):
        with pytest.raises(InputError, match="empty"):
            attempt()
    Project.init(tmp_path / "new", passphrase="words").close()


def test_a_project_that_is_open_elsewhere_is_not_replaced(project):
    with Project.open(project.folder), pytest.raises(StoreError, match="Close every other"):
        project.encrypt("words")
    assert project.passphrase is None and project.status()["records"] == 72


@pytest.mark.parametrize("old", [None, "old"])
def test_a_kill_just_before_the_swap_leaves_the_old_project(make_project, old):
    project = make_project(markers.rows(), passphrase=old)
    project.close()
    script = (
        "import os, pathlib, sys, localcal; pathlib.Path.replace = lambda *paths: os._exit(9);"
        f"localcal.Project.open(sys.argv[1], {old!r}).encrypt('new')"
    )
    assert subprocess.run([sys.executable, "-c", script, project.folder]).returncode == 9
    assert markers.found(project.folder) == ([] if old else ["review.db"])
    with Project.open(project.folder, old) as again:
        again.encrypt("new")
        assert again.status()["records"] == 72 and not list(again.folder.glob(".draft-*"))


def test_a_missing_or_wrong_passphrase_after_a_kill_loses_nothing(make_project):
    project = make_project(passphrase="right")
    project.close()
    script = (
        "import os, sys, localcal; p = localcal.Project.open(sys.argv[1], 'right'); p.split(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, project.folder], check=True)
    assert (project.folder / "review.db-wal").stat().st_size
    for passphrase in (None, "wrong"):
        with pytest.raises(Locked):
            Project.open(project.folder, passphrase)
    with Project.open(project.folder, "right") as again:
        assert again.db["split_members"].count == 60


@pytest.mark.parametrize("passphrase", [None, "words"])
def test_both_drivers_explain_a_full_disk_and_leave_a_faulty_query_alone(make_project, passphrase):
    db = make_project(passphrase=passphrase).db
    db.execute("PRAGMA max_page_count = 1")
    with pytest.raises(StoreError, match="Free some disk space"), transaction(db):
        db.conn.execute("UPDATE records SET abstract = zeroblob(100000)")
    with pytest.raises(db.conn.OperationalError), transaction(db):
        db.conn.execute("SELECT nothing FROM nowhere")
