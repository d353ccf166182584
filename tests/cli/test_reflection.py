import io
import json

import pytest
from rich.console import Console

from localcal.cli import reflection
from tests import remote


@pytest.fixture
def api():
    with remote.api() as server:
        yield server


@pytest.fixture
def calibrate(cli, project, api):
    options = ["--budget", 1, "--reflector", "strong", "--reflector-url", api.url]
    return lambda *more: cli("-C", project.folder, "calibrate", *options, *more)


def test_without_consent_or_a_terminal_nothing_starts(calibrate, api, fake, project):
    refused = calibrate()
    assert refused.code == 1 and "--allow-remote" in refused.err
    assert not (api.received or fake.asked or project.show("runs"))


@pytest.mark.parametrize(("typed", "code"), [("y\n", 0), ("\n", 1)])
def test_the_prompt_shows_what_would_be_sent(calibrate, api, fake, monkeypatch, typed, code):
    monkeypatch.setattr(reflection, "at_terminal", lambda: True)
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    asked = calibrate()
    assert asked.code == code and bool(api.received) == bool(fake.asked) == (code == 0)
    for shown in (api.url, "- It used animals", "overall: ", "No record's text"):
        assert shown in asked.err


def test_the_dry_run_and_the_ledger_give_the_bytes_that_are_sent(calibrate, api, cli, project):
    dry = calibrate("--dry-run")
    assert dry.code == 0 and not api.received
    assert calibrate("--dry-run", "--json").json == {"status": "dry run", "payload": dry.out}
    done = calibrate("--allow-remote", "--price-read", 2, "--price-written", 10)
    assert f"cost {0.003 * len(api.received):.4f}" in done.out

    def show(*arguments):
        return cli("-C", project.folder, "show", "ledger", *arguments)

    assert dry.out.encode() == api.received[0].body == show(1).out.encode()
    assert show("--json").json[0]["payload"] == dry.out
    assert dry.out in show().out and "1,000 tokens read" in show().out
    assert show(99).code == 1


def test_a_payload_cannot_steer_a_terminal(monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setattr(reflection, "console", Console(file=screen, highlight=False))
    reflection.payload("é\x1b[2J\x9b\u202e\n")
    assert screen.getvalue().strip() == r"é\u001b[2J\u009b\u202e"


def test_an_air_gap_pauses_with_success(cli, project, tmp_path):
    request, reply = tmp_path / "request.txt", tmp_path / "reply.txt"
    command = ["-C", project.folder, "calibrate", "--request", request]
    paused = cli(*command)
    assert paused.code == 0 and "--reply FILE" in paused.out
    waiting = cli(*command, "--json").json
    assert waiting["status"] == "waiting" and request.read_text().split()[-1] == waiting["code"]
    reply.write_text(f"{waiting['code']}\nNew question: Is it about stroke?")
    assert (
        json.loads(cli(*command, "--reply", reply, "--finish", "--json").out)["cost"]["reflector"]["calls"]
        == 1
    )


@pytest.mark.parametrize(
    "options",
    [
        "--reflector-url http://127.0.0.1:1",
        "--dry-run",
        "--dry-run --reflector strong",
        "--reply reply.txt",
        "--finish",
        "--request request.txt --reflector strong",
        "--reflector strong --reflector-url http://127.0.0.1:1 --price-read 0",
    ],
)
def test_options_that_make_no_sense_together(cli, project, fake, options):
    assert cli("-C", project.folder, "calibrate", *options.split()).code == 2
    assert not fake.asked
