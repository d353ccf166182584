import os
import subprocess
import sys

import pytest

SECRET = "words of a record"
SCRIPT = f"""
import logging, sqlite3, sys, threading, warnings
from localcal.cli.main import app, main

secret = {SECRET!r}

def fail():
    raise ValueError(secret)

class Dying:
    __del__ = lambda self: fail()

@app.command()
def trial(code: str):
    exec(code, globals())

main()
"""


def run(code, traceback=""):
    environment = {**os.environ, "LOCALCAL_TRACEBACK": traceback}
    command = [sys.executable, "-c", SCRIPT, "trial", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("code", "status", "message"),
    [
        ("fail()", 1, "did not expect (ValueError)"),
        ("threading.Thread(target=fail).start()", 0, "in fail"),
        ("Dying()", 0, "in fail"),
        ("logging.getLogger('dspy').error(secret); warnings.warn(secret)", 0, ""),
        ("raise KeyboardInterrupt", 130, "Stopped."),
        ("raise OSError(28, 'No space left', 'a.csv')", 1, "a.csv: No space left. Free some disk space"),
        ("raise MemoryError(secret)", 1, "out of memory"),
        (
            "sqlite3.connect(threading.__file__ + '/review.db')",
            1,
            "database cannot be used",
        ),
    ],
)
def test_a_failure_is_named_and_quotes_nothing(code, status, message):
    ended = run(code)
    assert ended.returncode == status and message in ended.stderr
    assert SECRET not in ended.stdout + ended.stderr and "Traceback" not in ended.stderr


def test_the_message_is_shown_on_request():
    assert f"ValueError: {SECRET}" in run("fail()", "1").stderr


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no core files")
def test_a_native_crash_would_write_no_core_file():
    assert run("import resource; print(resource.getrlimit(resource.RLIMIT_CORE))").stdout == "(0, 0)\n"
