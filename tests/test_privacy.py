"""Every command, on records full of markers: where the markers end up, and who is contacted."""

import json
import os
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from localcal import Project
from localcal.cli.main import app
from localcal.models import catalogue, library
from tests import fakes, markers
from tests.audit import marked
from tests.models.hub import make_gguf

# A command marked * is asked to show records or reviewers, and only those may print one. `in` has the user's own
# files, and `asked` those in which they asked for the text. The keys after < are pressed. An `init` starts a project.
TOUR = f"""
init ../review --criteria ../in/criteria.txt --model fake {{options}}
draft ../in/protocol.md
import ../in/records.csv ../in/again.csv
import ../in/slipped.csv !
import ../in/headless.csv !
status
duplicates list --merged *
duplicates undo 73
duplicates accept 1 73
duplicates reject --all
conflicts list *
conflicts settle 2 include
freeze
split
calibrate --budget 1
calibrate --budget 1 --request request.txt
calibrate --budget 1 --reflector remote --reflector-url http://127.0.0.1:{{port}} --dry-run
calibrate --few-shot 2
calibrate --budget 0
evaluate
run --limit 3
run
review !
review --as "{markers.MARK} one" < i m n {" ".join(markers.MARK)} enter e z u h escape q
sample draw 3
sample extend 1
review --sample < e e q
sample list
stopping
doubts --limit 2 *
review --doubts < e q
study --seeds 1 --budgets 1 --no-label-style --figure study.svg
artefact artefact.json
show harness
show candidates
show runs --json
show ledger
show record 1 --json *
export ../asked/decisions.csv
export ../asked/decisions.xlsx
export ../asked/decisions.ris
report report.html
bundle audit.zip
verify audit.zip --replay
identify *
bundle ../asked/whole.zip --with-text
verify ../asked/whole.zip --replay
restore ../asked/whole.zip ../asked/restored
-C ../asked/restored import ../in/theirs.csv
-C ../asked/restored review --as "{markers.MARK} two" --no-student < e e q
merge ../asked/restored *
agreement *
review --conflicts < i q
import ../in/rest.csv
simulate
simulate --no-student
report report.html
bundle audit.zip
verify audit.zip
doctor
models list
models add tiny ../in/tiny.gguf
models pull tiny
models remove tiny
demo demo --model fake
erase {markers.marker(3)}-id --yes
encrypt
status
init ../task --task extraction --criteria ../in/task/rules.toml --model fake {{task_options}}
import ../in/task/records.csv ../in/task/values.csv ../in/task/texts
calibrate --budget 2
calibrate --budget 1
calibrate --budget 1 --request task-request.txt
calibrate --budget 0
evaluate
run
status
review --as "{markers.MARK} three" < down ] r enter escape right q
show values *
show record 1 --json *
artefact task-artefact.json
export ../asked/values.csv
export ../asked/trials.metafor.csv
report task.html
bundle task.zip
verify task.zip --replay
bundle ../asked/task.zip --with-text
verify ../asked/task.zip --replay
restore ../asked/task.zip ../asked/task
erase {markers.marker(3)} --yes
encrypt
"""
CRASHES = "run --limit 3", "calibrate --budget 2"
# Every step has been shown the passphrase, which must not be kept either.
PASSPHRASE = f"{markers.MARK} passphrase"
CHANGE = {"LOCALCAL_NEW_PASSPHRASE": PASSPHRASE}


def step(line, folder="../review", **options):
    command, _, keys = line.rstrip("*!").partition(" < ")
    words = shlex.split(command)
    where = [] if words[0] in ("init", "demo", "-C") else ["-C", folder]
    return {
        "line": line,
        "arguments": [*where, *words],
        **options,
        **({"keys": keys.split()} if keys else {}),
    }


class Machine:
    """A home, a temporary folder and a working folder of its own."""

    def __init__(self, base):
        self.root, self.plan = base / "machine", base / "plan.json"
        for name in ("home", "tmp", "work", "in", "asked"):
            (self.root / name).mkdir(parents=True)
        records = markers.rows()
        for record in records[21:24]:  # slips, which `calibrate` and `evaluate` point out
            record["label"] = "exclude"
        (self.root / "in/criteria.txt").write_text(fakes.CRITERIA)
        fakes.write_csv(self.root / "in/records.csv", records)
        again = [{**records[0], "ward": "other"}, {**records[1], "label": "exclude", "ward": "other"}]
        fakes.write_csv(self.root / "in/again.csv", again)
        theirs = markers.rows(24, 36, 13)[-1] | {"label": "exclude", "reason": markers.MARK}
        fakes.write_csv(self.root / "in/theirs.csv", [theirs])
        fakes.write_csv(self.root / "in/rest.csv", [row | {"label": "exclude"} for row in records[60:]])
        (self.root / "in/protocol.md").write_text("## Eligibility criteria\nWe will include stroke trials.\n")
        marked.sources("extraction", self.root / "in/task")
        fakes.write_csv(self.root / "in/slipped.csv", [{**records[2], "label": records[2]["abstract"]}])
        (self.root / "in/headless.csv").write_text(
            "".join(f"{r['title']},{r['abstract']}\n" for r in records)
        )

    def run(self, steps, **variables):
        home, temporary = str(self.root / "home"), str(self.root / "tmp")
        environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "OLLAMA_"))},
            **dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "LOCALCAL_HOME"), home),
            **{f"XDG_{kind}_HOME": home for kind in ("CACHE", "CONFIG", "DATA", "STATE")},
            **dict.fromkeys(("TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR"), temporary),
            "PYTHONPATH": str(Path(__file__).parents[1]),
            "LOCALCAL_PASSPHRASE": PASSPHRASE,
            "LOCALCAL_TRACEBACK": "",
            **CHANGE,
            **variables,
        }
        self.plan.write_text(json.dumps(steps))
        command = [sys.executable, "-m", "tests.tour", self.plan]
        self.process = subprocess.run(
            command, cwd=self.root / "work", env=environment, stdin=subprocess.DEVNULL, capture_output=True
        )
        self.errors = self.process.stderr.decode(errors="replace")
        return [json.loads(line) for line in self.plan.with_suffix(".jsonl").read_text().splitlines()]


def outside(files, *places):
    return [name for name in files if not name.startswith(("in/", "asked/", *places))]


@pytest.fixture(scope="module", params=["--style paper", "--encrypt"], ids=["plain", "encrypted"])
def tour(request, tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("tour"))
    make_gguf(machine.root / "in/tiny.gguf")
    with socket.create_server(("127.0.0.1", 0)) as server:
        machine.encrypted, port = request.param == "--encrypt", server.getsockname()[1]
        script = TOUR.format(options=request.param, task_options="--encrypt" * machine.encrypted, port=port)
        lines, steps, folder = script.strip().splitlines(), [], ""
        for line in lines:
            folder = line.split()[1] if line.startswith("init") else folder
            steps.append(step(line, folder, **({"crash": "raise"} if line in CRASHES else {})))
        machine.steps = machine.run(steps)
    assert len(machine.steps) == len(lines), machine.errors
    return machine


def commands(group, path=()):
    for name, command in group.commands.items():
        yield from (
            commands(command, (*path, name)) if hasattr(command, "commands") else [" ".join((*path, name))]
        )


def test_the_tour_leaves_out_no_command():
    assert [
        name
        for name in commands(typer.main.get_command(app))
        if f"\n{name} " not in TOUR.replace("\n", " \n")
    ] == []


def test_every_command_works(tour):
    codes = [(one["line"], one["code"]) for one in tour.steps]
    expected = [(one["line"], int(one["line"].endswith("!") or "crash" in one)) for one in tour.steps]
    assert codes == expected, tour.errors


def test_no_command_opens_a_connection_or_looks_up_a_name(tour):
    assert [(one["line"], one["network"]) for one in tour.steps if one["network"]] == []


def test_a_library_that_connected_and_hid_it_would_be_seen(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        (doctor,) = Machine(tmp_path).run([step("doctor", calls_home=port)])
    assert doctor["code"] == 0 and any(str(port) in event for event in doctor["network"])


def test_markers_stay_in_the_project_and_are_not_seen_in_an_encrypted_one(tour):
    assert ("review/review.db" in tour.steps[2]["marked"]) != tour.encrypted
    assert "asked/decisions.xlsx" in tour.steps[-1]["marked"]
    places = () if tour.encrypted else ("review/", "task/")
    assert {one["line"]: left for one in tour.steps if (left := outside(one["marked"], *places))} == {}
    assert outside(tour.steps[-1]["marked"]) == []
    for name in ("asked/whole.zip", "asked/task.zip"):
        assert (name in tour.steps[-1]["marked"]) != tour.encrypted


def test_not_even_a_passing_file_is_written_to_the_temporary_folder(tour):
    temporary = str(tour.root / "tmp")
    written = {
        one["line"]: [path for path in one["written"] if path.startswith(temporary)] for one in tour.steps
    }
    assert {line: paths for line, paths in written.items() if paths} == {}


def test_only_commands_that_show_records_print_one(tour):
    assert "ValueError" in tour.errors and markers.MARK not in tour.errors
    printing = [one["line"] for one in tour.steps if markers.MARK in one["out"]]
    assert printing == [one["line"] for one in tour.steps if one["line"].endswith("*")]


def test_the_keys_and_the_merge_did_store_peoples_words(tour):
    with Project.open(tour.root / "review", PASSPHRASE) as project:
        noted = project.db.execute("SELECT reviewer FROM labels WHERE note = ?", [markers.MARK]).fetchall()
        assert (f"{markers.MARK} one",) in noted and project.db["withdrawals"].count
        assert f"{markers.MARK} two" in project.agreement().reviewers


@pytest.mark.parametrize("folder", ["review", "task"])
def test_an_erased_record_is_nowhere_after_the_whole_tour(tour, folder):
    with Project.open(tour.root / folder, PASSPHRASE) as project:
        assert markers.tables(project.db, markers.marker(3)) == []
        assert "texts" in markers.tables(project.db, markers.marker(4))


@pytest.mark.model
@pytest.mark.parametrize("encrypt", ["", "--encrypt"], ids=["plain", "encrypted"])
def test_a_real_model_and_a_native_crash_leave_no_marker(tmp_path, encrypt):
    library.locate("smollm2-135m")
    machine = Machine(tmp_path)
    fakes.write_csv(machine.root / "in/records.csv", markers.rows(0, 0, 4))
    steps = [
        step(f"init ../review --criteria ../in/criteria.txt --model smollm2-135m {encrypt}"),
        step("import ../in/records.csv"),
        step("run --limit 1", real=True),
        step("run", real=True, crash="abort"),
    ]
    done = machine.run(steps, LOCALCAL_HOME=str(catalogue.home()))
    assert [(one["code"], one["network"]) for one in done] == [(0, [])] * 3 and machine.process.returncode
    assert markers.MARK not in machine.errors
    assert outside(markers.found(machine.root)) == (
        [] if encrypt else ["review/review.db", "review/review.db-wal"]
    )
    with Project.open(machine.root / "review", PASSPHRASE) as project:
        assert project.status()["predicted"] == 2
