"""Two commands at once. The first is paused at a chosen moment, so that they surely overlap."""

import os
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from localcal.store import locks
from tests.faults.commands import COMMANDS, outcome, results, stored

RUN, IMPORT = "-C review run", "-C review import second.csv"
BETWEEN_COMMITS, IN_A_COMMIT = ["commit", 20], ["commit", 21]


@pytest.mark.parametrize("line", [RUN, "-C review calibrate", "-C review erase src-33 --yes"])
def test_a_second_use_of_the_model_or_an_erasure_is_refused_during_a_run(nursery, line):
    folder = nursery.copy("calibrated")
    first = nursery.start(folder, RUN, at=BETWEEN_COMMITS).paused()
    second = nursery.run(folder, line)
    assert first.go_on().code == 0 and second.refused("Another localcal command"), second.err
    assert outcome(folder) == nursery.undisturbed("run")[1]


def test_two_runs_that_start_together_read_each_record_once(nursery):
    folder, alone = nursery.copy("calibrated"), nursery.copy("calibrated")
    both = [child.wait() for child in [nursery.start(folder, RUN) for _ in range(2)]]
    assert all(child.code == 0 or child.refused("Another localcal command") for child in both)
    assert nursery.run(alone, RUN).code == 0 and results(folder) == results(alone)
    assert all(stored(folder)[table] == stored(alone)[table] for table in ("calls", "predictions"))


@pytest.mark.parametrize("at", [BETWEEN_COMMITS, IN_A_COMMIT], ids=["between commits", "in a commit"])
def test_an_import_beside_a_run_comes_to_the_same_as_one_after_it(nursery, at):
    folder, in_turn = nursery.copy("calibrated"), nursery.copy("calibrated")
    first = nursery.start(folder, RUN, at=at).paused()
    assert nursery.run(folder, "-C review status --json").json["records"] == 33
    second = nursery.start(folder, IMPORT)
    if at == BETWEEN_COMMITS:
        second.wait()
    else:
        time.sleep(0.3)
    assert first.go_on().code == 0 and (second.wait() if second.code is None else second).code == 0
    assert [nursery.run(in_turn, line).code for line in (RUN, IMPORT, RUN)] == [0, 0, 0]
    assert nursery.run(folder, RUN).code == 0 and results(folder) == results(in_turn)


def test_a_writer_that_never_lets_go_is_named_and_ctrl_c_ends_the_wait(nursery):
    folder = nursery.copy("imported")
    with closing(sqlite3.connect(folder / "review" / "review.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        waiting = nursery.start(folder, "-C review split")
        assert nursery.run(folder, "-C review split", patience=0).refused("Another program is writing")
        os.kill(waiting.pid, signal.SIGINT)
        assert waiting.wait().code == 130
    nursery.resume(folder, "split")


@pytest.mark.parametrize("stage", ["format 1", "format 1 encrypted"])
def test_two_first_opens_make_one_backup_and_one_upgrade(nursery, stage):
    folder = nursery.copy(stage)
    first = nursery.start(folder, "-C review status --json", at=["commit", 1]).paused()
    # This one has seen the old format, and is about to ask for the lock or waits for it.
    second = nursery.start(folder, "-C review status --json")
    time.sleep(0.6)
    assert first.go_on().json == second.wait().json
    assert (first.err + second.err).count("backed up") == 1 and results(folder)


@pytest.mark.parametrize("name", ["init", "upgrade", "bundle"])
def test_the_same_command_three_times_at_once(nursery, name):
    folder = nursery.copy(COMMANDS[name].stage)
    children = [child.wait() for child in [nursery.start(folder, COMMANDS[name].line) for _ in range(3)]]
    for child in children:
        assert child.code == 0 or child.refused("Another localcal") or child.refused("already holds"), (
            child.err
        )
    assert any(child.code == 0 for child in children) and outcome(folder) == nursery.undisturbed(name)[1]


def test_a_command_that_waited_for_encrypt_opens_the_new_file(nursery):
    folder = nursery.copy("finished")
    first = nursery.start(folder, "-C review encrypt", at=["commit", 1]).paused()
    second = nursery.start(folder, IMPORT)
    time.sleep(0.3)
    assert (first.go_on().code, second.wait().code) == (0, 0), second.err
    found, wanted = results(folder), nursery.undisturbed("import more")[1]
    assert found.pop("encrypted") and all(wanted[query] == rows for query, rows in found.items())


def test_a_run_gets_the_model_from_one_that_borrowed_it(nursery):
    folder = nursery.copy("calibrated")
    with locks.borrowed(folder / "review") as wanted, locks.model(folder / "review"):
        assert not wanted()
        run = nursery.start(folder, RUN, at=BETWEEN_COMMITS)
        while not wanted():
            assert not (run.logs / "moments").exists(), run.err
            time.sleep(0.01)
    run.paused()
    with pytest.raises(locks.Busy), locks.borrowed(folder / "review"):
        pass
    assert run.go_on().code == 0 and not list((folder / "review").glob("*.lock"))
