"""The tutorial's own commands, on a real model, with `review` in a real terminal."""

import csv
import os
import re
import select
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from localcal import Project, demo
from tests import fakes
from tests.manual import DOCS, fences

pytestmark = [
    pytest.mark.model,
    pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal"),
]

PAGE = DOCS / "tutorial.md"
MODEL = "smollm2-135m"
RECORDS, SITTING, SAMPLE = 20, 4, 10
SMALLER = {demo.MODEL: MODEL, "draw 60": f"draw {SAMPLE}", "--train 25 --val 25": "--train 3 --val 3"}
PROMPTS = r"synthetic-\d\d|has been read\.|is left|was ignored"


@pytest.fixture
def truth(tmp_path, monkeypatch):
    """Cuts the demo down, and gives the label of each of its records."""
    whole, small = Path(demo.__file__).parent / "screening", tmp_path / "examples" / "screening"
    with (whole / "records.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["label"]][:RECORDS]
    small.mkdir(parents=True)
    fakes.write_csv(small / "records.csv", rows)
    (small / "criteria.txt").write_bytes((whole / "criteria.txt").read_bytes())
    (small / "demo.toml").write_text("budget = 0")
    monkeypatch.setattr(demo, "_EXAMPLES", small.parent)
    monkeypatch.setattr(demo, "MODEL", MODEL)
    return {row["id"]: row["label"] for row in rows}


def prompts(terminal):
    """Each record's id as it is drawn, and each message that a reviewer has to act on."""
    said = ""
    while True:
        while not (found := re.search(PROMPTS, said)):
            assert select.select([terminal], [], [], 120)[0], said[-2000:]
            said += os.read(terminal, 65536).decode(errors="replace")
        said = said[found.end() :]
        yield found[0]


def sit(arguments, key_for):
    """Decide the records that `review` serves, and quit. In ranked order, only a few."""
    terminal, device = os.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "160", "LINES": "30"}
    command, pressed = [sys.executable, "-m", "localcal", *arguments], {}
    most = RECORDS if {"--sample", "--unsure", "--conflicts"} & set(arguments) else SITTING
    with subprocess.Popen(command, stdin=device, stdout=device, stderr=device, env=environment) as run:
        try:
            for prompt in prompts(terminal):
                if prompt in pressed:
                    continue
                if prompt == "was ignored":
                    os.write(terminal, list(pressed.values())[-1].encode())
                elif prompt.startswith("synthetic") and len(pressed) < most:
                    pressed[prompt] = key_for(prompt)
                    os.write(terminal, pressed[prompt].encode())
                else:
                    break
            os.write(terminal, b"q")
            while run.poll() is None:
                if select.select([terminal], [], [], 0.1)[0]:
                    os.read(terminal, 65536)
        finally:
            run.kill()
            os.close(terminal)
            os.close(device)
    assert run.returncode == 0, arguments
    return pressed


def test_a_reader_gets_from_the_demo_to_a_verified_bundle(truth, tmp_path, monkeypatch, cli):
    script, (criteria,) = "".join(fences(PAGE, "sh")), fences(PAGE, "text")
    for given, smaller in SMALLER.items():
        assert given in script
        script = script.replace(given, smaller)
    monkeypatch.chdir(tmp_path)
    Path("criteria.txt").write_text(criteria)
    decided, printed = {}, {}

    def key_for(record):
        """A is unsure of the first record, and B disagrees with A."""
        right, wrong = ("i", "e") if truth[record] == "include" else ("e", "i")
        key = "u" if not decided else wrong if "B" in arguments and record in decided else right
        decided[record] = truth[record]
        return key

    for program, *arguments in map(shlex.split, script.splitlines()):
        if program == "cd":
            monkeypatch.chdir(*arguments)
        elif arguments[0] == "review":
            assert sit(arguments, key_for) or "--conflicts" in arguments
        else:
            outcome = cli(*arguments)
            assert (program, outcome.code) == ("localcal", 0), (arguments, outcome.out, outcome.err)
            printed[arguments[0]] = outcome.out

    with Project.open() as project:
        contract, status = project.settings().contract, project.status()
        assert (len(contract.include), len(contract.exclude)) == (4, 1)
        assert project.samples()[0].read == SAMPLE
        project.export("all.csv")
    with Path("all.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["id"]: row["label"] for row in rows if row["label"]} == decided
    assert sum(row["picked"] == "random" for row in rows) == SAMPLE
    assert all(row["prediction"] for row in rows if not row["label"]) and len(decided) < len(rows) == RECORDS
    assert Path("included.ris").read_text(encoding="utf-8").count("ER  -") == status["included"]
    assert "Recall" in printed["evaluate"] and "No check failed" in printed["verify"]
    assert all(Path(name).exists() for name in ("decisions.xlsx", "report.html", "report-flow.svg"))
