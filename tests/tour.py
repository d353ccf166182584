"""Runs commands in one watched process: python -m tests.tour PLAN.json

After each, it writes a line of what the command did to PLAN.jsonl. A step's `crash` makes the model fail on its
second record: `raise` with an error that quotes the record, or `abort` as native code would. A step's
`keys` are pressed in `review`, which then runs with no terminal.
"""

import contextlib
import functools
import io
import json
import os
import sys
from pathlib import Path
from unittest import mock

from tests import fakes, markers

seen = {"network": [], "written": []}


def watch(event, arguments):
    """This hook is older than the gate's, so it also sees what the gate stops and a library then ignores."""
    if event.startswith("socket.") and event not in ("socket.__new__", "socket.bind", "socket.gethostname"):
        seen["network"].append(f"{event} {arguments}")
    elif event == "open" and isinstance(arguments[0], str) and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        seen["written"].append(str(Path(arguments[0]).absolute()))


def failing(backend, how):
    read, count = backend.read, iter(range(10**6))

    def read_then_fail(prompts, **options):
        for prompt, reading in zip(prompts, read(prompts, **options), strict=True):
            if next(count) == 1:
                if how == "abort":
                    os.abort()
                raise ValueError(prompt.body)
            yield reading

    backend.read = read_then_fail
    return backend


def typing(keys):
    """Have `review` take these keys, as if it had a terminal."""
    from textual.app import App

    from localcal.cli import review
    from localcal.cli.review.desk import Desk

    async def press(pilot):
        await pilot.press(*keys)

    stack = contextlib.ExitStack()
    stack.enter_context(mock.patch.object(review, "at_terminal", lambda: True))
    stack.enter_context(mock.patch.dict(os.environ, TERM="xterm"))
    unseen = functools.partialmethod(App.run, headless=True, auto_pilot=press)
    stack.enter_context(mock.patch.object(Desk, "run", unseen))
    return stack


def run(step):
    from localcal.calibration import student
    from localcal.cli.main import main
    from localcal.models.select import open_backend

    def opened(*arguments, **options):
        backend = open_backend(*arguments, **options) if step.get("real") else fakes.FakeBackend()
        if step.get("calls_home"):
            import socket

            with contextlib.suppress(Exception):
                socket.create_connection(("127.0.0.1", step["calls_home"])).close()
        return failing(backend, step["crash"]) if step.get("crash") else backend

    student.open_backend = opened
    sys.argv = ["localcal", *step["arguments"]]
    out = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    with (
        contextlib.redirect_stdout(out),
        typing(step["keys"]) if "keys" in step else contextlib.nullcontext(),
    ):
        try:
            main()
        except SystemExit as ended:
            out.flush()
            return ended.code or 0, out.buffer.getvalue().decode()


if __name__ == "__main__":
    plan = Path(sys.argv[1])
    steps, root = json.loads(plan.read_text()), Path.cwd().parent
    with plan.with_suffix(".jsonl").open("w", buffering=1) as log:
        sys.addaudithook(watch)
        for step in steps:
            code, out = run(step)
            print(
                json.dumps({**step, **seen, "code": code, "out": out, "marked": markers.found(root)}),
                file=log,
            )
            seen = {"network": [], "written": []}
