"""Commands run in forks of one warm process, so that a hundred faults take seconds."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests import fakes
from tests.faults.commands import COMMANDS, STAGES, outcome
from tests.formats.make import PASSPHRASE

TESTS = Path(__file__).parents[1]


@dataclass
class Child:
    nursery: "Nursery"
    pid: int
    logs: Path
    code: int | None = None

    def wait(self):
        self.code = self.nursery.ask(wait=self.pid)
        self.nursery.running.remove(self.pid)
        return self

    def paused(self):
        deadline = time.monotonic() + 60
        while not (self.logs / "paused").exists():
            assert time.monotonic() < deadline and not (self.logs / "moments").exists(), self.err
            time.sleep(0.005)
        return self

    def go_on(self):
        (self.logs / "paused").unlink()
        return self.wait()

    @property
    def err(self):
        return (self.logs / "err").read_text()

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads((self.logs / "out").read_text())

    @property
    def moments(self):
        return json.loads((self.logs / "moments").read_text())

    @property
    def commits(self):
        return [json.loads(line) for line in (self.logs / "commits").read_text().split("\n")[:-1]]

    def refused(self, message):
        """Whether it ended with this message, and with no sign of an unexpected fault."""
        return self.code == 1 and message in self.err and "did not expect" not in self.err


class Nursery:
    """See nursery.py for the faults that `start` and `run` take."""

    def __init__(self, process, temporary):
        self.process, self.temporary = process, temporary
        self.running, self._stages, self._undisturbed = set(), {}, {}
        self._stages["nothing"] = folder = self._fresh()
        (folder / "criteria.txt").write_text(fakes.CRITERIA)
        rows = fakes.rows(9, 12, 12)
        fakes.write_csv(folder / "first.csv", rows)
        fakes.write_csv(folder / "labelled.csv", rows[4:16])
        fakes.write_csv(folder / "second.csv", rows[:3] + fakes.rows(2, 2, 20, seed=1, first_id=100))
        for name, kind in (("format 1", "plain"), ("format 1 encrypted", "encrypted")):
            self._stages[name] = self.copy("nothing")
            shutil.copytree(TESTS / "formats" / "1" / kind, self._stages[name] / "review")
        for name, (before, lines) in STAGES.items():
            self._stages[name] = folder = self.copy(before)
            for line in lines:
                assert self.ask(warm=True, **self._request(folder, line)) == 0, line
        shutil.rmtree(self._stages["bundled"] / "review")

    def ask(self, **request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())

    def _request(self, folder, line):
        return {"folder": str(folder), "arguments": line.split(), "passphrase": PASSPHRASE}

    def copy(self, stage):
        return self.duplicate(self._stages[stage])

    def duplicate(self, folder):
        return shutil.copytree(folder, self._fresh(), dirs_exist_ok=True)

    def _fresh(self):
        return Path(tempfile.mkdtemp(dir=self.temporary))

    def start(self, folder, line, **fault):
        logs = self._fresh()
        child = Child(self, self.ask(**self._request(folder, line) | fault, logs=str(logs)), logs)
        self.running.add(child.pid)
        return child

    def run(self, folder, line, **fault):
        return self.start(folder, line, **fault).wait()

    def undisturbed(self, name):
        """How many moments of each kind a command has, and its outcome."""
        if name not in self._undisturbed:
            folder = self.copy(COMMANDS[name].stage)
            child = self.run(folder, COMMANDS[name].line)
            assert child.code == 0, child.err
            self._undisturbed[name] = child.moments, outcome(folder)
        return self._undisturbed[name]

    def resume(self, folder, name):
        """The same command again must come to the same as if nothing had happened."""
        child, done = self.run(folder, COMMANDS[name].line), COMMANDS[name].done
        assert child.code == 0 or (done and child.refused(done)), child.err
        assert outcome(folder) == self.undisturbed(name)[1]


@pytest.fixture(scope="session")
def nursery(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("these tests fork a process that has loaded many libraries")
    command = [sys.executable, "-m", "tests.faults.nursery"]
    # Threads do not survive a fork, and writing bytecode would count among a command's changes to files.
    settings = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PYTHONDONTWRITEBYTECODE")
    environment = {**os.environ, **dict.fromkeys(settings, "1")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        (tmp_path_factory.mktemp("logs") / "nursery").open("w") as log,
        subprocess.Popen(command, cwd=TESTS.parent, env=environment, stderr=log, **pipes) as process,
    ):
        made = Nursery(process, tmp_path_factory.mktemp("faults"))
        yield made
        for pid in made.running:
            os.kill(pid, signal.SIGKILL)
