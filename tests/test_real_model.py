"""The protocol on a real model, through the installed command."""

import csv
import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from importlib.resources import files

import pytest

from localcal.models import library
from tests import servers

pytestmark = pytest.mark.model

MODEL = "smollm2-135m"


def command(*arguments):
    return [sys.executable, "-m", "localcal", *map(str, arguments)]


def localcal(*arguments):
    done = subprocess.run(command(*arguments, "--json"), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def demo_rows(labelled, unlabelled):
    with (files("localcal.demo") / "screening" / "records.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["label"]]
    return rows[:labelled] + [
        {**row, "label": "", "reason": ""} for row in rows[labelled : labelled + unlabelled]
    ]


def query(project, sql):
    with closing(sqlite3.connect(project.folder / "review.db")) as db:
        return db.execute(sql).fetchall()


def test_the_demo_ends_with_a_report_and_a_verified_bundle(tmp_path):
    outcome = localcal("demo", tmp_path / "demo", "--model", MODEL)
    assert outcome["evaluation"]["auc"] > 0.7 and outcome["run"]["predicted"] == 8
    assert outcome["run"]["not_judged"] == {"no abstract": 1} and outcome["round_trip"]["agrees"]
    assert "<html" in (tmp_path / "demo" / "report.html").read_text(encoding="utf-8")
    assert localcal("verify", tmp_path / "demo" / "audit.zip")


@pytest.mark.parametrize("backend", ["llama.cpp", "ollama"])
@pytest.mark.parametrize(
    ("style", "metric"), [("checklist", "separation"), ("paper", "paper-expanded"), ("label", "paper")]
)
def test_each_style_parses_on_each_back_end(make_project, request, backend, style, metric):
    model = MODEL if backend == "llama.cpp" else f"ollama:{request.getfixturevalue('ollama').model}"
    project = make_project(demo_rows(7, 1), model=model, style=style)
    project.split(train=2, val=2)
    project.calibrate(budget=int(backend == "llama.cpp"), metric=metric)
    assert project.evaluate().n_scored == 3
    assert project.run().predicted == 1
    assert query(project, "SELECT count(*) FROM predictions WHERE problem IS NOT NULL OR score IS NULL") == [
        (0,)
    ]
    assert project.save_artefact(project.folder / "saved.json", check=1).agrees


@pytest.fixture(scope="module")
def ollama():
    with servers.ollama(library.locate(MODEL).path) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OLLAMA_HOST", server.url)
        yield server


@pytest.mark.parametrize(
    ("arguments", "rows", "moment"),
    [
        (("run",), demo_rows(0, 24), "SELECT count(*) FROM predictions"),
        (
            ("calibrate", "--budget", 6),
            demo_rows(18, 0),
            "SELECT count(*) FROM calls WHERE role = 'reflector'",
        ),
    ],
    ids=["run", "calibrate"],
)
def test_a_killed_command_resumes_and_repeats_no_committed_call(make_project, arguments, rows, moment):
    project = make_project(rows, model=MODEL)
    with subprocess.Popen(command("-C", project.folder, *arguments), stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and query(project, moment) == [(0,)]:
            time.sleep(0.01)
        process.kill()
    committed = query(project, "SELECT * FROM calls")
    assert committed and query(project, "SELECT * FROM run_results") == []
    localcal("-C", project.folder, *arguments)
    calls = query(project, "SELECT * FROM calls")
    assert calls[: len(committed)] == committed and len(calls) > len(committed)
    assert query(project, "SELECT key FROM calls GROUP BY key, ask_id HAVING count(*) > 1") == []
    assert (
        query(project, "SELECT count(*) FROM runs JOIN run_results ON run_id = runs.id")
        == query(project, "SELECT count(*) FROM runs")
        == [(1,)]
    )
