"""The real command, in a real terminal."""

import os
import select
import subprocess
import sys
import time

import pytest

from localcal.store import reviewers
from tests import markers

# `e` fails with the record in the error's message and in a local variable.
FAULTY = """
from localcal.cli.main import main
from localcal.review.session import Session

def decide(self, label, decide=Session.decide, **more):
    text = self.current.card.abstract
    if label == "exclude":
        raise ValueError(text)
    decide(self, label, **more)

Session.decide = decide
main()
"""
RESTORED = b"\x1b[?1049l"


def read_until(terminal, wanted):
    said, deadline = b"", time.monotonic() + 120
    while wanted not in said:
        assert select.select([terminal], [], [], max(deadline - time.monotonic(), 0))[0], said[-2000:]
        said += os.read(terminal, 65536)
    return said


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_crash_keeps_the_decisions_and_shows_and_writes_no_record(make_project, tmp_path):
    project, outside = make_project(markers.rows(0, 0, 4)), tmp_path / "outside"
    outside.mkdir()
    writing = {"TEXTUAL_LOG": "log", "TEXTUAL_DEBUG": "1", "TEXTUAL_SCREENSHOT": "1", "TEXTUAL_PRESS": "u"}
    environment = {**os.environ, **writing, "TERM": "xterm", "COLUMNS": "80", "LINES": "24"}
    environment["LOCALCAL_HOME"] = str(tmp_path / "home")
    terminal, device = os.openpty()
    command = [sys.executable, "-c", FAULTY, "-C", project.folder, "review", "--no-student", "--as", "A"]
    with subprocess.Popen(
        command, stdin=device, stdout=device, stderr=device, cwd=outside, env=environment
    ) as run:
        try:
            assert markers.MARK.encode() in read_until(terminal, b"4 unread")
            os.write(terminal, b"\x10i")  # Ctrl-P would open the palette that saves screenshots
            read_until(terminal, b"3 unread")
            os.write(terminal, b"e")
            after = read_until(terminal, b"shows it").partition(RESTORED)[2]
            assert run.wait(60) == 1
        finally:
            run.kill()
            os.close(terminal)
            os.close(device)
    assert b"ValueError" in after and not markers.holds(after)
    assert list(outside.iterdir()) == []
    assert list(reviewers.seen(project.db, "A").values()) == ["include"]


def test_without_a_terminal_it_refuses(project, cli):
    outcome = cli("-C", project.folder, "review")
    assert (outcome.code, outcome.out) == (1, "") and "needs a terminal" in outcome.err


def test_two_modes_at_once_are_wrong_usage(project, cli):
    assert cli("-C", project.folder, "review", "--sample", "--unsure").code == 2
