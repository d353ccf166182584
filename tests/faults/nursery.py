"""A warm process that forks once for each command: python -m tests.faults.nursery

It reads one JSON request a line. `wait` asks for a child's exit code. Any other runs localcal with the fake
model, under the fault that it describes, and leaves these in the folder `logs`:

    out, err    what the command printed
    commits     the database's row counts just before and just after each commit
    moments     how many moments of each kind the command passed, if it ended

A moment is just before or after a statement ("sql"), a commit, or a change to a file or folder ("file").
"""

import ctypes
import gc
import json
import os
import resource
import signal
import sqlite3
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import sqlcipher3
import typer

from localcal.calibration import student
from localcal.cli.common import opened
from localcal.cli.main import app, main
from localcal.review import embeddings
from localcal.store import connection
from tests import fakes
from tests.faults.commands import row_counts

CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "fcntl.flock")


class Trial:
    """`at` is a kind of moment and its number. There the command gets `signal` after `delay`, or else pauses."""

    current = None

    def __init__(self, request):
        self.request, self.moments = request, Counter()
        self.logs = Path(request["logs"])
        self.commits = (self.logs / "commits").open("w", buffering=1)

    def moment(self, kind):
        self.moments[kind] += 1
        if self.request.get("at") != [kind, self.moments[kind]]:
            return
        if not (number := self.request.get("signal")):
            (self.logs / "paused").touch()
            while (self.logs / "paused").exists():
                time.sleep(0.005)
        elif delay := self.request.get("delay"):
            # Another thread can strike while this one is inside SQLite.
            threading.Timer(delay, os.kill, [os.getpid(), number]).start()
        else:
            signal.raise_signal(number)


def moment(kind):
    if Trial.current:
        Trial.current.moment(kind)


def watch_files(event, arguments):
    if event in CHANGES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        moment("file")


def watch_database(driver):
    class Watched(driver.Connection):
        def execute(self, *arguments):
            moment("sql")
            return super().execute(*arguments)

        def commit(self):
            plain = super().execute
            own = Trial.current and plain("PRAGMA database_list").fetchone()[2].endswith("/review/review.db")
            counts = row_counts(plain) if own and Trial.current.request.get("signal") else None
            self.log("before", counts)
            super().commit()
            self.log("after", counts)

        def log(self, when, counts):
            if counts:
                print(json.dumps([when, counts]), file=Trial.current.commits)
            moment("commit")

    connect = driver.connect
    driver.connect = lambda *arguments, **options: connect(*arguments, **options, factory=Watched)


def obey_permissions():
    """Root may write anywhere. On Linux this process gives that right up."""
    if os.geteuid() == 0:
        version_3, nothing = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(version_3, nothing) == 0


@app.command()
def decide(context: typer.Context):
    """`review --sample`, with a script for the reviewer."""
    with opened(context) as project, project.review("Reviewer A", mode="sample") as sitting:
        while sitting.current:
            sitting.decide("exclude" if sitting.current.card.id % 3 else "include", note="checked")


def command(request):
    os.chdir(request["folder"])
    os.environ["LOCALCAL_PASSPHRASE"] = request.get("passphrase") or ""
    sys.argv = ["localcal", *request["arguments"]]
    try:
        main()
    except SystemExit as ended:
        return ended.code or 0


def child(request):
    trial = Trial(request)
    connection.PATIENCE_SECONDS = request.get("patience", connection.PATIENCE_SECONDS)
    for stream, name in ((sys.stdout, "out"), (sys.stderr, "err")):
        os.dup2(os.open(trial.logs / name, os.O_WRONLY | os.O_CREAT), stream.fileno())
    if request.get("unprivileged"):
        obey_permissions()
    if room := request.get("room"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    Trial.current = trial
    code = command(request)
    Trial.current = None
    (trial.logs / "moments").write_text(json.dumps(trial.moments))
    sys.stdout.flush()
    return code


def serve():
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    os.environ.pop("LOCALCAL_TRACEBACK", None)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    student.open_backend = lambda *arguments, **options: fakes.FakeBackend()
    embeddings.open_embedder = lambda: None
    sys.addaudithook(watch_files)
    for driver in (sqlite3, sqlcipher3):
        watch_database(driver)
    for request in map(json.loads, sys.stdin):
        if "wait" in request:
            reply = os.waitstatus_to_exitcode(os.waitpid(request["wait"], 0)[1])
        elif request.get("warm"):
            reply = command(request)
            sys.stdout.flush()
            gc.freeze()
        elif not (reply := os.fork()):
            code = 99
            try:
                code = child(request)
            finally:
                os._exit(code)
        print(reply, file=replies)


if __name__ == "__main__":
    serve()
