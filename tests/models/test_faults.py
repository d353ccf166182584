"""A model fails under a command: the message is clear, committed work stays, and the same command resumes."""

import json
import os
import subprocess
import sys
import threading

import pytest

from localcal import Project
from localcal.core.errors import ModelError
from localcal.models import llama, served
from localcal.store.connection import damage
from tests import fakes
from tests.models.test_llama import write_model
from tests.servers import Reply, stand_in

RECORDS, READ = 6, 2
LISTED = [{"token": "No", "logprob": -0.5}, {"token": "Yes", "logprob": -1.0}]
TOKENS = [{**LISTED[0], "top_logprobs": LISTED}]
REPLIES = {
    "/api/tags": {"models": [{"name": "student:latest", "digest": "aa"}]},
    "/api/version": {"version": "0.24.0"},
    "/api/show": {"template": "t", "model_info": {}},
    "/api/generate": {"done": True, "response": "No", "logprobs": TOKENS},
    "/v1/models": {"data": [{"id": "student"}]},
    "/props": {"total_slots": 1, "build_info": "b1"},
    "/v1/chat/completions": {
        "choices": [
            {"message": {"content": "No"}, "finish_reason": "length", "logprobs": {"content": TOKENS}}
        ],
        "usage": {"prompt_tokens": 9, "completion_tokens": 1},
    },
}


class Failing:
    """Answers as Ollama and llama-server do, until it has seen `READ` records."""

    def __init__(self, fault):
        self.fault, self.failed, self.seen, self.mended = fault, False, set(), threading.Event()

    def __call__(self, request):
        path = request.path.partition("?")[0]
        if path == "/api/chat":
            frame = "<turn>".join(message["content"] for message in request.json["messages"])
            return Reply({"_debug_info": {"rendered_template": f"{frame}<reply>"}})
        marker = request.body.partition(b"MARKER")[2][:1]
        self.failed = self.failed or len(self.seen | {marker} - {b""}) > READ
        if self.failed and not self.mended.is_set() and (marker or self.fault != "hangs"):
            if self.fault != "dies":
                self.mended.wait(60)
            return Reply(status=0)
        self.seen |= {marker} - {b""}
        return Reply(REPLIES[path])


def unlabelled():
    return [row | {"abstract": f"MARKER{n}", "label": ""} for n, row in enumerate(fakes.rows()[:RECORDS])]


def predicted(cli, folder):
    with Project.open(folder) as project:
        assert not damage(project.db)
    return cli("-C", folder, "status", "--json").json["predicted"]


@pytest.mark.parametrize("model", ["ollama:student", "student"])
@pytest.mark.parametrize(
    ("fault", "said"),
    [("dies", "stopped in the middle"), ("hangs", served.SECONDS_VARIABLE), ("freezes", "did not answer")],
)
def test_a_server_fails_in_the_middle_of_a_run(make_project, cli, monkeypatch, model, fault, said):
    monkeypatch.delenv("OLLAMA_NUM_PARALLEL", raising=False)
    project, script = make_project(unlabelled(), model=model), Failing(fault)
    with stand_in(script) as server, monkeypatch.context() as patch:
        rules = project.folder / "review.toml"
        rules.write_text(rules.read_text().replace("[model]\n", f'[model]\nserver = "{server.url}"\n'))
        if fault == "hangs":  # it still answers requests that need no model
            patch.setenv(served.SECONDS_VARIABLE, "2")
        if fault == "freezes":
            patch.setattr(served, "STATUS_SECONDS", 1.0)
        ended = cli("-C", project.folder, "run")
        script.mended.set()
        patch.undo()
        assert ended.code == 1 and said in ended.err and "Start or restart" in ended.err
        assert "MARKER" not in ended.err and predicted(cli, project.folder) == READ
        script.seen.clear()
        assert cli("-C", project.folder, "run", "--json").json["predicted"] == RECORDS - READ
        assert len(script.seen) == RECORDS - READ


@pytest.fixture
def weights(tmp_path):
    return write_model(tmp_path / "student.gguf", "qwen2").path


def spoilt(data, how):
    return {
        "cut": data[: len(data) // 2],
        "empty": b"",
        "page": b"<html>Sign in</html>",
        "other weights": data[:-4] + bytes(4),
        "zeroed": data[: len(data) // 10].ljust(len(data), b"\0"),
        "unknown": data.replace(b"qwen2", b"other"),
    }[how]


@pytest.mark.parametrize(
    ("how", "said"),
    [
        ("cut", "cut short"),
        ("empty", "not a GGUF"),
        ("page", "not a GGUF"),
        ("zeroed", "damaged"),
        ("unknown", "cannot load"),
    ],
)
def test_a_file_that_is_damaged_before_the_first_run(make_project, cli, weights, how, said):
    project, whole = make_project(unlabelled(), model=str(weights)), weights.read_bytes()
    weights.write_bytes(spoilt(whole, how))
    ended = cli("-C", project.folder, "run")
    assert ended.code == 1 and said in ended.err and predicted(cli, project.folder) == 0
    weights.write_bytes(whole)
    assert cli("-C", project.folder, "run", "--json").json["predicted"] == RECORDS


def test_a_file_that_changes_between_calibrate_and_run(make_project, cli, weights):
    project, whole = make_project(fakes.rows()[::3], model=str(weights)), weights.read_bytes()
    assert cli("-C", project.folder, "calibrate", "--budget", "0").code == 0
    before = cli("-C", project.folder, "status", "--json").json
    for how, said in (("cut", "cut short"), ("other weights", "not the one that was calibrated")):
        weights.write_bytes(spoilt(whole, how))
        for command in ("run", "evaluate"):
            ended = cli("-C", project.folder, command)
            assert ended.code == 1 and said in ended.err
    assert cli("-C", project.folder, "status", "--json").json == before
    weights.write_bytes(whole)
    assert cli("-C", project.folder, "run", "--json").json["predicted"] > 0


def test_a_file_that_is_swapped_after_its_hash_is_taken(weights):
    file = llama.locate(str(weights))
    weights.write_bytes(spoilt(weights.read_bytes(), "other weights"))
    with pytest.raises(ModelError, match="changed while it was loading"):
        llama.LlamaBackend(file)


def test_a_file_that_is_cut_during_a_run_changes_nothing(weights):
    """In a process of its own, since reading a mapped file past its end is fatal."""
    code = """
import json, os, sys
from localcal.models.select import open_backend
from tests.models.test_llama import PROMPTS, odds
backend = open_backend(sys.argv[1])
before = odds(backend.read(PROMPTS)).tolist()
os.truncate(sys.argv[1], 0)
print(json.dumps([before, odds(backend.read(PROMPTS)).tolist()]))
"""
    paths = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    before, after = json.loads(subprocess.check_output([sys.executable, "-c", code, weights], env=paths))
    assert before == after
