import io
import os
import stat

import pytest
from rich.console import Console

from localcal.cli.display import listen
from localcal.core.progress import Notice, Scored, Step
from tests import fakes
from tests.servers import free_port

STYLED = "[bold red]x[/] :smile: \x1b[2J\x1b]0;t\x07"


def test_every_step_prints_one_json_value(cli, fake, tmp_path):
    (tmp_path / "criteria.txt").write_text(fakes.CRITERIA)
    folder = tmp_path / "review"
    assert (
        cli("init", folder, "--criteria", tmp_path / "criteria.txt", "--json").json["model"] == "qwen2.5-7b"
    )

    def run(*arguments):
        return cli("-C", folder, *arguments, "--json").json

    run("import", fakes.write_csv(tmp_path / "records.csv", fakes.rows()))
    assert run("split", "--seed", 1, "--train", 25, "--val", 25)["test"] == 10
    assert run("calibrate", "--budget", 1)["metric_calls"] >= 50
    figures = run("evaluate")
    for side in (figures, figures["baseline"]):
        assert side["tp"] + side["fp"] + side["tn"] + side["fn"] == 10 and side["auc"] > 0.7
    assert run("run", "--limit", 5, "--for", "1h30m")["predicted"] == 5
    assert run("artefact", tmp_path / "saved.json")["agrees"]
    status = run("status")
    assert [
        status[name] for name in ("imported", "duplicates", "records", "included", "excluded", "predicted")
    ] == [72, 0, 72, 24, 36, 10 + 5]
    assert len(run("show", "record", 61)["calls"]) >= 4
    assert {"python", "os", "cpu", "packages", "model"} <= run("show", "environments")[0]["body"].keys()
    if os.name == "posix":
        assert [
            stat.S_IMODE(path.stat().st_mode)
            for path in (folder, folder / "review.db", folder / "review.toml")
        ] == [0o700, 0o600, 0o600]


def test_every_result_renders_and_a_record_cannot_style_the_terminal(cli, make_project, fake):
    fake.noise, rows = 0.2, fakes.rows()
    rows[0] |= {"title": STYLED, "label": "exclude"}
    folder = make_project(rows).folder
    commands = [
        ("split",),
        ("calibrate", "--budget", 1),
        ("evaluate",),
        ("run",),
        ("status",),
        ("show", "record", 1),
    ]
    commands += [
        ("show", topic)
        for topic in ("harness", "decision", "candidates", "contracts", "artefacts", "runs", "environments")
    ]
    outcomes = [cli("-C", folder, *command) for command in commands]
    assert all(outcome.code == 0 and outcome.out for outcome in outcomes)
    printed = "".join(outcome.out + outcome.err for outcome in outcomes)
    assert "[bold red]x[/] :smile:" in printed and "\x1b" not in printed and "\x07" not in printed


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (("calibrate", "--metric", "f2"), 1, "separation, paper, paper-expanded"),
        (("calibrate", "--budget", "-1"), 2, "--budget"),
        (("run", "--for", "soon"), 2, "like 2h"),
        (("split", "--train", 500), 1, "60 labelled"),
        (("show", "decision"), 1, "localcal calibrate"),
        (("show", "record", 999), 1, "no unique record 999"),
        (("artefact", "saved.txt"), 1, ".json"),
        (("init", "."), 1, "already holds a project"),
        (("demo", ".", "--model", "ollama:any"), 1, "not the demo"),
        (("init", "new", "--style", "essay"), 1, "checklist, paper, label"),
        (("init", "new", "--criteria", "missing.txt"), 1, "does not exist"),
        (("-C", "nowhere", "status"), 1, "not a project"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(cli, project, arguments, code, message):
    before = project.status(), sorted(project.folder.iterdir())
    outcome = cli("-C", project.folder, *arguments)
    assert (outcome.code, outcome.out) == (code, "") and message in outcome.err
    assert (project.status(), sorted(project.folder.iterdir())) == before


def test_a_broken_model_file_or_a_stopped_ollama_is_named(cli, make_project, tmp_path, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{free_port()}")
    (tmp_path / "broken.gguf").write_bytes(b"GGUF" + bytes(range(200)))
    for name, model, message in (
        ("a", str(tmp_path / "broken.gguf"), "broken.gguf"),
        ("b", "ollama:any", "ollama serve"),
    ):
        outcome = cli("-C", make_project(name=name, model=model).folder, "run")
        assert outcome.code == 1 and message in outcome.err and len(outcome.err.splitlines()) == 1


@pytest.mark.parametrize("terminal", [True, False])
def test_the_display_shows_pace_and_the_best_candidate(terminal, monkeypatch):
    clock = [0]
    monkeypatch.setattr("localcal.cli.display.time.monotonic", lambda: clock[0])
    console = Console(file=io.StringIO(), force_terminal=terminal, width=80, markup=False, highlight=False)
    with listen(console) as progress:
        progress(Notice(STYLED))
        progress(Step("Budget", 0, 100, "metric calls"))
        clock[0] = 20
        for event in (
            Step("Budget", 40, 100, "metric calls"),
            Scored(0, None, "", 0.5),
            Scored(2, 0, "overall", 0.75),
        ):
            progress(event)
    shown = console.file.getvalue()
    assert "40/100 metric calls, 2.00/s, 0:00:30 left" in shown
    assert "0.750  overall, from #0  best so far" in shown
    assert ("\x1b" in shown) == terminal and "\x1b[2J" not in shown
