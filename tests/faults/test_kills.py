"""A kill or Ctrl-C at any moment loses nothing that was committed, and the same command then resumes."""

import random
import signal
import subprocess
import sys
import time

import pytest

from tests import fakes
from tests.faults.commands import COMMANDS, outputs, results, stored


def strike(nursery, name, number, at, delay=0):
    """Gives nothing if the command ended first."""
    folder = nursery.copy(COMMANDS[name].stage)
    before = stored(folder)
    child = nursery.run(folder, COMMANDS[name].line, signal=number, at=at, delay=delay)
    if (child.logs / "moments").exists() and delay:
        return None
    # The database is as the last commit left it, or as one that was under way would.
    committed = [before, *(counts for when, counts in child.commits if when == "after")][-1]
    if (found := stored(folder)) and before:
        assert found in (committed, *(counts for _, counts in child.commits[-1:]))
    assert found or not before
    outputs(folder)
    if found:
        results(nursery.duplicate(folder))
    nursery.resume(folder, name)
    return child


def moments(nursery, name, seed):
    """Each kind in turn, since a few changes to files stand among thousands of statements."""
    draw, counts = random.Random(f"{name} {seed}"), nursery.undisturbed(name)[0]
    while True:
        for kind in draw.sample(sorted(counts), len(counts)):
            yield [kind, draw.randint(1, counts[kind])], draw.choice([0, draw.uniform(0, 0.002)])


def test_there_are_a_hundred_kills():
    assert sum(command.kills for command in COMMANDS.values()) >= 100


@pytest.mark.parametrize("name", COMMANDS)
def test_a_killed_command_loses_nothing_and_resumes(nursery, name):
    chosen = moments(nursery, name, "kill")
    for _ in range(COMMANDS[name].kills):
        at, delay = next(chosen)
        child = strike(nursery, name, signal.SIGKILL, at, delay) or strike(nursery, name, signal.SIGKILL, at)
        assert child.code == -signal.SIGKILL, at


@pytest.mark.parametrize("name", [name for name in COMMANDS if "encrypted" not in name])
def test_ctrl_c_says_so_and_the_command_resumes(nursery, name):
    at, _ = next(moments(nursery, name, "interrupt"))
    child = strike(nursery, name, signal.SIGINT, at)
    assert child.code == 130 and child.err.endswith("the same command goes on from there.\n"), at
    assert "Stopped." in child.err and "Error" not in child.err


@pytest.mark.model
@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process there")
def test_ctrl_c_stops_a_real_model(make_project):
    project = make_project(fakes.rows(0, 0, 20))
    command = [sys.executable, "-m", "localcal", "-C", project.folder, "run"]
    # A shell's background jobs, and so perhaps this test, start with Ctrl-C ignored.
    ignored = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        signal.signal(signal.SIGINT, ignored)
        while process.poll() is None and not project.db["predictions"].count:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert process.returncode == 130 and "Stopped." in said and "Error" not in said
    done = project.status()["predicted"]
    assert 0 < done < 20 and project.run(limit=1).remaining == 19 - done
