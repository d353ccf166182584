"""Ollama's traps, on a scripted stand-in. `test_backend.py` runs the real server."""

import threading
import time
from contextlib import closing
from dataclasses import replace

import pytest

from localcal.core.errors import InputError, ModelError, PrivacyError
from localcal.core.prompts import Ask, Message, Prompt, Slot
from localcal.models import served
from localcal.models.backend import TOO_LONG
from localcal.models.ollama import OllamaBackend, local_address
from tests.servers import Reply, stand_in

YES_NO = Slot("answer", lead="Answer:", options=("Yes", "No"))


def prompt(body="MARKER", slot=YES_NO):
    return Prompt((Message("system", "Rules."),), "Record: ", body, (Ask("?", (slot,)),))


def token(text, logprob, *others):
    return {
        "token": text,
        "logprob": logprob,
        "top_logprobs": [{"token": t, "logprob": p} for t, p in others],
    }


def generated(*tokens, **fields):
    return Reply({"done": True, "response": "", "logprobs": list(tokens), **fields})


class Script:
    def __init__(self):
        self.model = {"name": "student:latest", "digest": "aa"}
        self.frame = "<s>LOCALCAL0TEXT<u>LOCALCAL1TEXT<a>"
        self.generate = lambda body: generated(token("No", -0.5, ("No", -0.5), ("Yes", -1.0)))

    def __call__(self, request):
        if request.path == "/api/generate":
            return self.generate(request.json)
        replies = {
            "/api/tags": {"models": [self.model]},
            "/api/version": {"version": "0.24.0"},
            "/api/show": {"template": "t", "model_info": {}},
            "/api/chat": {"_debug_info": {"rendered_template": self.frame}},
        }
        return Reply(replies[request.path])


@pytest.fixture
def script():
    return Script()


@pytest.fixture
def server(script, monkeypatch):
    with stand_in(script) as running:
        monkeypatch.setenv("OLLAMA_HOST", running.url)
        yield running


def read(*prompts, **settings):
    with closing(OllamaBackend("student", context=1000, **settings)) as backend:
        return list(backend.read(prompts or [prompt()]))


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":9000", "http://127.0.0.1:9000"),
        ("[::]:9000", "http://[::1]:9000"),
        (" localhost:9000 ", "http://localhost:9000"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(host, url, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert local_address() == url


@pytest.mark.parametrize(("host", "error"), [("gpu.invalid", PrivacyError), ("localhost:port", InputError)])
def test_another_machine_or_nonsense_in_ollama_host_is_refused(host, error, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", host)
    with pytest.raises(error, match="OLLAMA_HOST"):
        local_address()


@pytest.mark.parametrize("name", ["big:cloud", "big:120b-cloud", "big:CLOUD ", "big:120b-Cloud:local"])
def test_a_cloud_name_is_refused_before_any_request(name, server):
    with pytest.raises(PrivacyError, match="cloud"):
        OllamaBackend(name)
    assert server.received == []


def test_a_cloud_stub_under_a_plain_name_is_refused(script, server):
    script.model["remote_host"] = "https://cloud.invalid"
    with pytest.raises(PrivacyError, match="cloud"):
        read()
    assert [request.path for request in server.received] == ["/api/tags"]


def test_a_missing_model_names_the_command_that_fetches_it(server):
    with pytest.raises(ModelError, match="ollama pull other:latest"):
        OllamaBackend("other")


def test_every_request_is_local_whole_and_fully_specified(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_API_KEY", "SECRET")
    with stand_in(lambda request: Reply(status=500)) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        read(prompt("LOCALCAL0TEXT \\1 [img-0]"))
    assert proxy.received == []
    assert not any("authorization" in request.headers for request in server.received)
    assert {request.json["model"] for request in server.received if request.body} == {"student:latest:local"}
    (body,) = [request.json for request in server.received if request.path == "/api/generate"]
    assert body["prompt"] == "<s>Rules.<u>Record: LOCALCAL0TEXT \\1 [ img-0]?<a>Answer:"
    assert [body[field] for field in ("truncate", "shift", "think", "raw")] == [False, False, False, True]
    assert {"num_ctx": 1000, "temperature": 0, "repeat_penalty": 1, "top_p": 1}.items() <= body[
        "options"
    ].items()


def test_a_redirect_is_not_followed(script, server):
    with stand_in(script) as elsewhere:
        script.generate = lambda body: Reply(b"", 307, headers={"Location": f"{elsewhere.url}/api/generate"})
        with pytest.raises(ModelError, match="307"):
            read()
    assert elsewhere.received == []


@pytest.mark.parametrize("frame", ["LOCALCAL1TEXT", "LOCALCAL0TEXT\nLOCALCAL1TEXT"])
def test_a_model_without_a_chat_template_is_refused(frame, script, server):
    script.frame = frame
    with pytest.raises(ModelError, match="chat template"):
        read()


def test_a_model_replaced_during_a_run_gives_no_more_readings(script, server):
    with closing(OllamaBackend("student")) as backend:
        readings = backend.read([prompt(), prompt()])
        assert next(readings).answers[0].values == {"answer": "No"}
        script.model["digest"] = "bb"
        with pytest.raises(ModelError, match="replaced"):
            next(readings)


def test_unlisted_options_are_scored_by_making_the_model_write_each(script, server):
    def generate(body):
        if "format" not in body:
            return generated(token("The", -0.1, ("The", -0.1)))
        (option,) = body["format"]["enum"]
        return generated(token('"', -5), token(option, {"Yes": -9, "No": -7}[option]), token('"', -50))

    script.generate = generate
    (answer,) = read()[0].answers
    assert answer.values == {"answer": "No"}
    assert answer.logprobs["answer"]["No"] - answer.logprobs["answer"]["Yes"] == pytest.approx(2)


def test_a_reply_that_the_context_cuts_short_is_too_long(script, server):
    script.generate = lambda body: generated(done_reason="length", eval_count=3)
    assert read(prompt(slot=Slot("text", max_tokens=80)))[0].problem == TOO_LONG


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply({"error": "cannot read MARKER"}, 500), "HTTP 500"),
        (Reply(status=0), "stopped"),
        (Reply({"done": False}), "stopped"),
        (Reply(b"<html>MARKER"), "does not understand"),
        (Reply({"done": True, "logprobs": "MARKER"}), "does not understand"),
        (generated(response="MARKER"), "no probabilities"),
    ],
)
def test_a_failure_is_an_error_that_quotes_no_record(reply, cause, script, server):
    script.generate = lambda body: reply
    with pytest.raises(ModelError, match=cause) as caught:
        read()
    assert caught.value.remedy and "MARKER" not in str(caught.value)
    assert caught.value.__cause__ is None


def test_a_server_that_hangs_is_given_up(script, server, monkeypatch):
    monkeypatch.setattr(served, "LOAD_SECONDS", 0)
    release = threading.Event()
    script.generate = lambda body: release.wait(30) and Reply(status=0)
    with pytest.raises(ModelError, match="did not answer in time"):
        read()
    release.set()


def test_a_slow_server_is_waited_for_while_it_finishes_requests(script, server, monkeypatch):
    monkeypatch.setenv(served.SECONDS_VARIABLE, "1")
    answer = script.generate
    script.generate = lambda body: (time.sleep(0.3), answer(body))[1]
    assert len(read(replace(prompt(), asks=prompt().asks * 5))[0].answers) == 5


def test_a_full_text_is_given_longer_than_an_abstract():
    assert served.patience(prompt("word " * 500)) < 300 < 1500 < served.patience(prompt("word " * 6000))


def test_records_do_not_take_turns_in_the_one_slot_of_a_trusted_host(server, monkeypatch):
    monkeypatch.delenv("OLLAMA_NUM_PARALLEL", raising=False)
    read(*(replace(prompt(body), asks=prompt().asks * 3) for body in "XYZ"), server=server.url)
    sent = [request.json["prompt"] for request in server.received if request.path == "/api/generate"]
    assert "".join(text.partition("Record: ")[2][0] for text in sent) == "XXXYYYZZZ"


def test_as_many_records_go_at_once_as_ollama_is_said_to_have_slots(script, server, monkeypatch):
    monkeypatch.setenv("OLLAMA_NUM_PARALLEL", "3")
    together, answer = threading.Barrier(3, timeout=30), script.generate
    script.generate = lambda body: (together.wait(), answer(body))[1]
    assert len(read(*[replace(prompt(), asks=prompt().asks * 2)] * 3)) == 3


def test_a_trusted_host_gets_several_requests_at_once(script, server):
    together, answer = threading.Barrier(3, timeout=30), script.generate
    script.generate = lambda body: (together.wait(), answer(body))[1]
    assert len(read(prompt(), prompt(), prompt(), server=server.url)) == 3


@pytest.mark.model
def test_the_real_server_is_found_by_ollama_host(ollama_server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ollama_server.url)
    with closing(OllamaBackend("Student:latest:local")) as backend:
        assert backend.details["host"] == ollama_server.url
        assert backend.details["build"].startswith("Ollama 0.")
