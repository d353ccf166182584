"""A stand-in that answers as vLLM documents, and what a real llama-server adds to `test_backend.py`."""

import threading
from contextlib import closing

import pytest

from localcal.core.errors import ModelError
from localcal.core.prompts import Ask, Prompt, Slot
from localcal.models.backend import TOO_LONG
from localcal.models.server import KEY_VARIABLE, ServerBackend
from tests import servers
from tests.servers import Reply, stand_in

TEXT = Slot("text", lead="Lead:", max_tokens=5)


def prompt(body):
    return Prompt((), "", body, (Ask("", (TEXT,)),))


def completion(text):
    usage = {"prompt_tokens": 30, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 20}}
    return Reply({"choices": [{"message": {"content": text}, "finish_reason": "stop"}], "usage": usage})


def vllm(chat):
    """`chat` is given the user's turn."""

    def respond(request):
        if request.path == "/v1/chat/completions":
            return chat(request.json["messages"][0]["content"])
        model = {
            "id": "maker/Student-7B",
            "root": "/weights/student",
            "owned_by": "vllm",
            "max_model_len": 900,
        }
        known = {"/v1/models": {"data": [model]}, "/version": {"version": "1.0"}}
        return Reply(known[request.path]) if request.path in known else Reply(status=404)

    return stand_in(respond)


def read(server, *bodies):
    with closing(ServerBackend("student-7b", server.url)) as backend:
        return list(backend.read([prompt(body) for body in bodies]))


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/"])
def test_the_record_of_the_run_names_the_host(ending):
    with (
        vllm(completion) as server,
        closing(ServerBackend("maker/Student-7B", server.url + ending)) as backend,
    ):
        assert {"host": server.url, "build": "vllm 1.0", "context": 900}.items() <= backend.details.items()


def test_the_reply_is_continued_and_cached_tokens_are_not_counted(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "SECRET")
    with vllm(completion) as server:
        (answer,) = read(server, " more")[0].answers
    assert (answer.values, answer.tokens_read, answer.tokens_written) == ({"text": " more"}, 10, 2)
    (body,) = [request.json for request in server.received if request.body]
    assert body["messages"][-1] == {"role": "assistant", "content": "Lead:"}
    assert (body["model"], body["continue_final_message"]) == ("maker/Student-7B", True)
    assert {request.headers["authorization"] for request in server.received} == {"Bearer SECRET"}


def test_requests_overlap_and_readings_keep_their_order():
    last_arrived = threading.Event()

    def chat(text):
        if text == "c":
            last_arrived.set()
        return completion(text if last_arrived.wait(30) else "alone")

    with vllm(chat) as server:
        assert [reading.answers[0].values["text"] for reading in read(server, *"abc")] == list("abc")


def test_a_record_is_too_long_only_if_it_fails_alone():
    crowded = iter([Reply({"error": {"message": "Context size has been exceeded."}}, 500)])
    long = Reply({"message": "This model's maximum context length is 900 tokens."}, 400)
    with vllm(lambda text: long if text == "long" else next(crowded, completion(text))) as server:
        assert [reading.problem for reading in read(server, "short", "long")] == [None, TOO_LONG]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply({"error": "MARKER"}, 400), "HTTP 400"),
        (Reply({"error": "MARKER"}, 401), KEY_VARIABLE),
        (Reply({"error": "MARKER"}, 503), "loading"),
        (Reply({"choices": [], "text": "MARKER"}), "does not understand"),
        (Reply(status=0), "stopped"),
    ],
)
def test_a_failure_is_an_error_that_quotes_no_record(reply, cause):
    with vllm(lambda text: reply) as server, pytest.raises(ModelError, match=cause) as caught:
        read(server, "MARKER")
    assert "MARKER" not in str(caught.value)


@pytest.mark.model
def test_a_name_that_the_server_does_not_serve_is_refused(llama_server):
    with pytest.raises(ModelError, match="It serves: student"):
        ServerBackend("qwen2.5-7b", llama_server.url)


@pytest.mark.model
def test_ollama_is_not_taken_for_a_plain_server(ollama_server):
    with pytest.raises(ModelError, match="ollama:student"):
        ServerBackend("student", ollama_server.url)


@pytest.mark.model
def test_records_that_crowd_a_shared_context_are_all_read(gguf):
    with (
        servers.llama_server(gguf, context=128, options=["--kv-unified"]) as server,
        closing(ServerBackend(server.model, server.url)) as backend,
    ):
        readings = backend.read([prompt(f"{word} " * 160) for word in ("cat", "dog", "rat")])
        assert [reading.problem for reading in readings] == [None] * 3
