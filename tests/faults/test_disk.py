"""A full disk and a read-only folder."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.faults.commands import COMMANDS, outputs, results, stored

KB = 1024


@pytest.mark.parametrize("name", [name for name in COMMANDS if "encrypted" not in name])
def test_a_command_that_runs_out_of_room_says_so_and_resumes(nursery, name):
    """No file may grow past `room`, which is raised until the command gets through."""
    folder, failures = nursery.copy(COMMANDS[name].stage), 0
    for room in (4 * KB, 36 * KB, 150 * KB):
        child = nursery.run(folder, COMMANDS[name].line, room=room)
        if child.code == 0:
            break
        assert child.refused("space"), child.err
        assert not list(folder.rglob(".draft-*")) + list(folder.rglob(".bundle-*"))
        failures += 1
        outputs(folder)
        if stored(folder):
            results(nursery.duplicate(folder))
    assert failures
    nursery.resume(folder, name)


@pytest.mark.parametrize(
    "line", ["export out.csv", "export out.ris", "export out.xlsx", "export out.jsonl", "report out.html"]
)
def test_an_output_that_does_not_fit_leaves_the_old_one(nursery, line):
    folder, name = nursery.copy("finished"), line.split()[1]
    (folder / name).write_text("the old one")
    before = sorted(folder.iterdir())
    with read_only(folder / "review"):  # so that only the output needs room
        child = nursery.run(folder, f"-C review {line}", room=2 * KB, unprivileged=True)
    assert child.refused(f"{name} cannot be written") and "Free some disk space" in child.err, child.err
    assert (folder / name).read_text() == "the old one" and sorted(folder.iterdir()) == before


ON_A_SMALL_DISK = """
import json, pathlib, shutil, sys
from localcal import LocalcalError, Project

source, disk = map(pathlib.Path, sys.argv[1:])
shutil.copytree(source / "review", disk / "review")
with Project.open(disk / "review") as project:
    seen = [project.status()["records"]]
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free))
    for attempt in (lambda: project.import_files([source / "second.csv"]), lambda: project.export(disk / "a.csv")):
        try:
            attempt()
        except LocalcalError as error:
            seen.append(error.remedy)
    seen.append(project.status()["records"])
    (disk / "filler").unlink()
    project.import_files([source / "second.csv"])
    print(json.dumps([*seen, project.status()["records"]]))
"""


def test_a_disk_that_is_really_full(nursery, tmp_path):
    """The disk is a small one in memory, which only this test's process can see."""
    mount = 'mount -t tmpfs -o size=2m tmpfs "$0" && exec "$@"'
    inside = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path]
    if not shutil.which("unshare") or subprocess.run([*inside, "true"], capture_output=True).returncode:
        pytest.skip("no file system can be mounted here")
    command = [*inside, sys.executable, "-c", ON_A_SMALL_DISK, nursery.copy("imported"), tmp_path]
    remedy = "Free some disk space, then run the same command."
    assert json.loads(subprocess.check_output(command)) == [33, remedy, remedy, 33, 57]


@contextmanager
def read_only(*tops, inside=True):
    paths = [path for top in tops for path in (top, *(top.rglob("*") if inside else ()))]
    for path in paths:
        path.chmod(path.stat().st_mode & ~0o222)
    try:
        yield
    finally:
        for path in paths:
            path.chmod(path.stat().st_mode | 0o200)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_read_only_folder_is_named_and_left_as_it_was(nursery, name):
    folder = nursery.copy(COMMANDS[name].stage)
    before = contents(folder)
    with read_only(folder):
        child = nursery.run(folder, COMMANDS[name].line, unprivileged=True)
    assert child.refused("writable") or child.refused("permissions"), child.err
    assert contents(folder) == before


@pytest.mark.parametrize("stage", ["calibrated", "encrypted"])
@pytest.mark.parametrize("locked", ["review", "review/review.db"])
def test_a_read_only_project_can_be_read_and_exported(nursery, stage, locked):
    folder = nursery.copy(stage)
    folder = folder.rename(f"{folder} 100% é?#")
    before = contents(folder / "review")
    with read_only(folder / locked, inside=False):
        assert nursery.run(folder, "-C review export out.csv", unprivileged=True).code == 0
        assert nursery.run(folder, "-C review import second.csv", unprivileged=True).refused("writable")
    assert "src-33" in (folder / "out.csv").read_text() and contents(folder / "review") == before


def test_a_read_only_project_is_not_read_without_its_log(nursery):
    folder = nursery.copy("calibrated")
    nursery.run(folder, "-C review run", signal=9, at=["commit", 20])
    with read_only(folder):
        assert nursery.run(folder, "-C review status", unprivileged=True).refused("its log")
    nursery.resume(folder, "run")
