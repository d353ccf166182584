import email.utils
import json
import threading
import time
from types import SimpleNamespace

import pytest

from localcal.core.errors import InputError, ModelError, PrivacyError
from localcal.core.prompts import Message
from localcal.models import remote
from localcal.models.remote import RemoteChat, RemoteReply
from tests.servers import Reply, stand_in

GOOD = Reply(
    {"choices": [{"message": {"content": "Text."}}], "usage": {"prompt_tokens": 7, "completion_tokens": 2}}
)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(remote, "time", SimpleNamespace(sleep=taken.append, time=time.time))
    monkeypatch.setenv("OPENAI_API_KEY", "SECRET")
    return taken


def answering(*replies):
    queue = list(replies)
    return stand_in(lambda request: queue.pop(0) if len(queue) > 1 else queue[0])


def payload(chat):
    return chat.payload([Message("user", "Größe?")], temperature=1.0, seed=3, max_tokens=4)


def send(server):
    chat = RemoteChat("student", f"{server.url}/v1")
    return chat.send(payload(chat))


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_the_payload_is_sent_byte_for_byte_with_the_key_of_the_moment(path, monkeypatch):
    with answering(GOOD) as server:
        chat = RemoteChat("big", server.url + path, key_variable="OTHER_KEY")
        monkeypatch.setenv("OTHER_KEY", "LATE\n")
        assert chat.send(payload(chat)) == RemoteReply("Text.", 7, 2)
    (request,) = server.received
    assert (request.path, request.body) == ("/v1/chat/completions", payload(chat))
    assert request.headers["authorization"] == "Bearer LATE"
    assert "LATE" not in repr(vars(chat))
    messages = [{"role": "user", "content": "Größe?"}]
    assert request.json == {
        "model": "big",
        "messages": messages,
        "temperature": 1,
        "seed": 3,
        "max_tokens": 4,
    }


def test_openai_gets_its_own_name_for_the_token_limit():
    assert json.loads(payload(RemoteChat("big", "https://api.openai.com/v1")))["max_completion_tokens"] == 4


def test_no_key_and_no_usage_are_fine(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    with answering(Reply({"choices": GOOD.body["choices"]})) as server:
        assert send(server) == RemoteReply("Text.", 0, 0)
    assert "authorization" not in server.received[0].headers


def test_a_key_never_crosses_the_network_in_clear(monkeypatch):
    monkeypatch.setattr(remote.gate, "client", lambda *_, **__: pytest.fail("a client was made"))
    with pytest.raises(PrivacyError, match="https"):
        RemoteChat("big", "http://host.invalid/v1").send(b"{}")


@pytest.mark.parametrize(
    ("url", "variable"), [("https://u:SECRET@host.invalid", "KEY"), ("https://host.invalid", "sk-SECRET")]
)
def test_a_key_in_the_settings_is_refused(url, variable):
    with pytest.raises(InputError) as caught:
        RemoteChat("big", url, variable)
    assert "SECRET" not in str(caught.value)


def test_passing_failures_are_retried_after_the_wait_that_is_asked(pauses):
    limited = Reply(status=429, headers={"Retry-After": "7"})
    dated = Reply(status=503, headers={"Retry-After": email.utils.formatdate(time.time() + 100, usegmt=True)})
    with answering(limited, Reply(status=0), dated, GOOD) as server:
        assert send(server).text == "Text."
    assert pauses == [7, 2, pytest.approx(100, abs=20)]


def test_a_wait_of_an_hour_is_left_to_the_user(pauses):
    with (
        answering(Reply(status=429, headers={"Retry-After": "3600"})) as server,
        pytest.raises(ModelError, match="3600"),
    ):
        send(server)
    assert pauses == []


def test_time_outs_are_retried_a_bounded_number_of_times(monkeypatch, pauses):
    monkeypatch.setattr(remote, "REPLY_SECONDS", 0.1)
    release = threading.Event()
    with stand_in(lambda request: release.wait(30) and GOOD) as server:
        with pytest.raises(ModelError, match="in time"):
            send(server)
        release.set()
    assert pauses == [1, 2, 4]


@pytest.mark.parametrize(
    ("reply", "cause", "attempts"),
    [
        (Reply({"error": "SECRET"}, 500), "HTTP 500", remote.ATTEMPTS),
        (Reply({"error": "SECRET"}, 401), "OPENAI_API_KEY", 1),
        (Reply({"error": "SECRET"}, 400), "HTTP 400", 1),
        (Reply(status=307, headers={"Location": "/elsewhere"}), "final address", 1),
        (Reply(b"<html>SECRET"), "no text", 1),
        (Reply({"choices": [{"message": {"content": None}}]}), "no text", 1),
    ],
)
def test_a_failure_is_an_error_that_shows_no_key(reply, cause, attempts):
    with answering(reply) as server, pytest.raises(ModelError, match=cause) as caught:
        send(server)
    assert len(server.received) == attempts
    assert "SECRET" not in str(caught.value)


def test_a_stopped_server_is_an_error():
    with answering(GOOD) as server:
        pass
    with pytest.raises(ModelError, match="cannot be reached"):
        send(server)


@pytest.mark.model
def test_a_real_llama_server_answers(llama_server):
    reply = send(llama_server)
    assert reply.text and reply.tokens_read > 0 and 0 < reply.tokens_written <= 4
