import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing

import pytest
from rocrate.rocrate import ROCrate

from localcal import Project, restore, verify
from localcal.audit import bundle, withholding
from localcal.core.errors import InputError, StoreError
from localcal.records import duplicates
from localcal.store import labels
from localcal.store.connection import Locked
from localcal.tasks import programs
from localcal.tasks.harness import Harness
from tests import fakes
from tests.audit import bags


def test_bagit_rocrate_and_dspy_read_it(finished, tmp_path):
    with zipfile.ZipFile(finished / "signed.zip") as archive:
        archive.extractall(tmp_path)
    subprocess.run([sys.executable, "-m", "bagit", "--validate", "--quiet", tmp_path], check=True)
    crate = ROCrate(tmp_path / "data")
    assert crate.get("tables/predictions.jsonl")["encodingFormat"] == "application/jsonl"
    assert all((tmp_path / "data" / entity.id).is_file() for entity in crate.data_entities)
    with Project.open(finished / "review") as project:
        contract = project.settings().contract
        parts = {part["name"]: part["text"] for part in project.show("harness")["parts"]}
    program = programs.build(contract, Harness(dict.fromkeys(parts, "blank")))
    program.load(str(tmp_path / "data/artefacts/2.dspy.json"))
    assert programs.harness_of(program).parts == parts


def test_the_same_state_gives_the_same_payload(finished, tmp_path):
    script = "import localcal, sys; localcal.Project.open(sys.argv[1]).bundle(sys.argv[2])"
    subprocess.run([sys.executable, "-c", script, finished / "review", tmp_path / "b.zip"], check=True)
    first, second = (bags.files(path) for path in (finished / "signed.zip", tmp_path / "b.zip"))
    assert first["manifest-sha256.txt"] == second["manifest-sha256.txt"]


def test_a_write_during_bundling_is_left_out(project, tmp_path, monkeypatch):
    harnesses = withholding.harnesses

    def meddle(*arguments, **options):
        with Project.open(project.folder) as other:
            labels.decide(other.db, 70, "include", picked="ranked")
        yield from harnesses(*arguments, **options)

    monkeypatch.setattr(withholding, "harnesses", meddle)
    made = project.bundle(tmp_path / "b.zip")
    assert verify(made.path).ok
    assert (len(bags.rows(bags.files(made.path), "tables/labels")), project.status()["included"]) == (60, 25)


def test_a_failure_keeps_the_old_bundle_and_leaves_nothing(project, tmp_path, monkeypatch):
    (tmp_path / "b.zip").write_text("old")
    before = set(tmp_path.rglob("*"))

    def full(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(bundle.zipfile.ZipFile, "write", full)
    with pytest.raises(OSError, match="No space"):
        project.bundle(tmp_path / "b.zip", with_text=True)
    assert ((tmp_path / "b.zip").read_text(), set(tmp_path.rglob("*"))) == ("old", before)


@pytest.mark.parametrize("name", ["review/review.db", "b.txt", "nowhere/b.zip"])
def test_a_bad_target_is_refused(project, tmp_path, name):
    with pytest.raises(InputError, match=r"own files|End the name with \.zip|a folder that exists"):
        project.bundle(tmp_path / name)


def test_an_empty_project_has_a_bundle(tmp_path):
    with Project.init(tmp_path / "empty") as project:
        assert verify(project.bundle(tmp_path / "b.zip").path).ok


def test_it_verifies_after_a_merge_an_undoing_and_an_erasure(project, tmp_path):
    project.calibrate(budget=0, few_shot=2)
    project.evaluate()
    project.run()
    demo = project.show("harness")["demonstrations"][0]
    tested = project.db.execute("SELECT max(record_id) FROM truths").fetchone()[0]
    for change, said in (
        (lambda: duplicates.accept(project.db, [(demo, tested)]), "joined a calibration record"),
        (lambda: duplicates.undo(project.db, [max(demo, tested)]), "Duplicate records (n = 0)"),
        (lambda: project.erase(numbers=[demo, tested]), "Erased (n = 2)"),
    ):
        change()
        path = project.bundle(tmp_path / "b.zip").path
        assert verify(path).failed == {}
        assert said in bags.files(path)["data/report.html"].decode()


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("UPDATE labels SET label = 'exclude' WHERE id = 3", "Row 3 of labels does not fit"),
        ("DELETE FROM labels WHERE id = 3", "labels that link 4 recorded is missing"),
        (
            "INSERT INTO labels (record_id, at, label, picked) VALUES (70, '', 'exclude', 'random')",
            "has no link",
        ),
        ("UPDATE predictions SET score = 0.5 WHERE id = 2", "Row 2 of predictions does not fit"),
        ("UPDATE harnesses SET body = replace(body, 'stroke', 'gout')", "its wording was changed"),
    ],
)
def test_a_row_changed_in_the_database_shows_after_later_work(project, tmp_path, sql, cause):
    project.run(limit=3)
    with closing(sqlite3.connect(project.folder / "review.db")) as other, other:
        other.execute(sql)
    labels.decide(project.db, 71, "include", picked="ranked")
    assert cause in " ".join(verify(project.bundle(tmp_path / "b.zip").path).failed.values())


def test_a_history_too_broken_to_report_names_the_row(project, tmp_path):
    project.run(limit=1)
    with closing(sqlite3.connect(project.folder / "review.db")) as other, other:
        other.execute("DELETE FROM artefacts WHERE id = 2")
    for write, name in ((project.bundle, "b.zip"), (project.report, "r.html")):
        with pytest.raises(StoreError, match=r"row of artefacts .* is missing"):
            write(tmp_path / name)


@pytest.mark.parametrize("passphrase", [None, "several words"])
def test_a_full_bundle_restores_the_project(make_project, fake, tmp_path, passphrase):
    project = make_project(passphrase=passphrase)
    project.run()
    made = project.bundle(tmp_path / "full.zip", with_text=True)
    assert verify(made.path).ok
    title = fakes.rows()[-1]["title"].encode()
    holders = {name for name, content in bags.files(made.path).items() if title in content}
    if passphrase:
        assert (holders, made.encrypted) == (set(), True)
        with pytest.raises(Locked):
            restore(made.path, tmp_path / "back")
        assert not (tmp_path / "back").exists()
    else:
        assert holders == {f"data/private/{name}" for name in ("review.db", "texts.jsonl", "hashes.jsonl")}
    with Project.open(restore(made.path, tmp_path / "back", passphrase), passphrase) as back:
        assert (back.status(), back.settings()) == (project.status(), project.settings())
        assert back.bundle(tmp_path / "again.zip").history_head == made.history_head
    with pytest.raises(InputError, match="already holds"):
        restore(made.path, tmp_path / "back", passphrase)


def test_only_a_whole_full_bundle_is_restored(finished, project, tmp_path):
    with pytest.raises(InputError, match="holds no records"):
        restore(finished / "signed.zip", tmp_path / "back")
    contents = bags.files(project.bundle(tmp_path / "full.zip", with_text=True).path)
    contents["data/private/review.db"] += b"x"
    with pytest.raises(InputError, match=r"review\.db does not have the checksum"):
        restore(bags.pack(tmp_path / "b.zip", contents), tmp_path / "back")
