import hashlib
import json
import os
import subprocess
import sys

import pytest

from localcal.calibration.outgoing import DryRun
from localcal.calibration.reflection import Request
from localcal.calibration.remote_reflector import Prices, RemoteReflector
from localcal.core.errors import InputError, ModelError, PrivacyError
from localcal.models import library
from localcal.store import ledger
from localcal.store.connection import connect
from tests import fakes, remote, servers


@pytest.fixture
def private(make_project, fake):
    return make_project(remote.marked(remote.PRIVATE))


@pytest.fixture
def api():
    with remote.api() as server:
        yield server


def reflector(api, **options):
    return RemoteReflector("strong", api.url, allow_remote=True, **options)


def received(api):
    return "\n".join(f"{one.path} {one.headers} {one.body.decode()}" for one in api.received)


def harness_file(folder, wording):
    path = folder / "harness.toml"
    path.write_text(
        "".join(f'{name} = "{wording}"\n' for name in ("include_1", "include_2", "exclude_1", "overall"))
    )
    return path


@pytest.mark.parametrize(
    ("style", "metric", "few_shot"),
    [
        ("checklist", "separation", 0),
        ("checklist", "separation", 2),
        ("checklist", "paper", 0),
        ("paper", "paper-expanded", 2),
        ("label", "separation", 0),
    ],
)
def test_only_public_text_leaves_and_the_ledger_has_every_byte(
    make_project, fake, api, tmp_path, style, metric, few_shot
):
    project = make_project(remote.marked(remote.PRIVATE), style=style)
    remote.add_public(project, tmp_path)
    project.calibrate(reflector=reflector(api), budget=2, metric=metric, few_shot=few_shot)

    assert remote.PUBLIC in received(api) and "The study is about stroke" in received(api)
    assert remote.PRIVATE not in received(api) and remote.REASON not in received(api)
    entries = project.show("ledger")
    assert [entry["payload"].encode() for entry in entries] == [one.body for one in api.received]
    assert all(e["sha256"] == hashlib.sha256(e["payload"].encode()).hexdigest() for e in entries)
    linked = project.db.execute(
        "SELECT record_id FROM text_records WHERE text_id IN (SELECT body_id FROM calls WHERE role = 'reflector')"
    )
    assert {row[0] for row in linked} == {one for entry in entries for one in entry["records"]} != set()


def test_the_reply_becomes_a_candidate_and_is_costed(private, api):
    result = private.calibrate(reflector=reflector(api, prices=Prices(2, 10)), budget=3)
    cost, count = result.cost["reflector"], len(api.received)
    assert (cost.calls, cost.tokens_read, cost.tokens_written) == (count, 1000 * count, 100 * count)
    assert cost.money == pytest.approx(0.003 * count)
    first = private.show("candidates")[1]
    assert first["body"]["parts"][first["component"]] == "Does animals apply, really then?"


def test_a_payload_is_committed_before_it_is_sent(private):
    seen = []

    def respond(request):
        other = connect(private.folder / "review.db")
        seen.append(ledger.listed(other)[-1]["payload"].encode() == request.body)
        other.close()
        return remote.helpful(request)

    with remote.api(respond) as api:
        private.calibrate(reflector=reflector(api), budget=1)
    assert seen and all(seen)


def test_a_failure_resumes_without_sending_an_answered_request_again(private, monkeypatch):
    monkeypatch.setattr("localcal.models.remote.time.sleep", lambda seconds: None)
    broken = [True]

    def respond(request):
        down = broken and len(api.received) > 1
        return servers.Reply(status=503) if down else remote.helpful(request)

    with remote.api(respond) as api:
        with pytest.raises(ModelError, match="HTTP 503"):
            private.calibrate(reflector=reflector(api), budget=3)
        assert [entry["reply"] is None for entry in private.show("ledger")] == [False, True]
        broken.clear()
        result = private.calibrate(reflector=reflector(api), budget=3)
        bodies = [one.body for one in api.received]
        assert bodies.count(bodies[0]) == 1
        assert [run["id"] for run in private.show("runs")] == [result.run_id]

        entries = private.show("ledger")
        again = private.calibrate(reflector=reflector(api), budget=3)
        assert (len(api.received), private.show("ledger")) == (len(bodies), entries)
        assert again.cost["reflector"] == result.cost["reflector"]


def test_a_dry_run_gives_the_first_payload_and_changes_nothing(private, api):
    with pytest.raises(DryRun) as ended:
        private.calibrate(reflector=RemoteReflector("strong", api.url, dry_run=True), budget=1)
    with pytest.raises(DryRun, match="no new request"):
        private.calibrate(reflector=RemoteReflector("strong", api.url, dry_run=True), budget=0)
    assert not api.received and not private.show("ledger") and not private.status()["artefact"]
    private.calibrate(reflector=reflector(api), budget=1)
    assert api.received[0].body == ended.value.payload.encode()


@pytest.mark.parametrize("quoted", ["run", "code", "reason"])
def test_a_harness_that_quotes_any_private_text_is_refused(private, api, tmp_path, quoted):
    unlabelled = private.show("record", 72)["record"]
    assert unlabelled.label is None
    wording = {
        "run": " ".join(unlabelled.abstract.split()[9:15]).upper(),
        "code": f"like {remote.PRIVATE}72",
        "reason": f"{remote.REASON} seen with the other patient",
    }[quoted]
    with pytest.raises(PrivacyError, match=r"private text of record \d+") as refusal:
        private.calibrate(
            reflector=reflector(api), budget=1, harness=harness_file(tmp_path, f"Is it {wording}?")
        )
    assert not api.received and not private.show("ledger")
    assert "zq7" not in str(refusal.value)


def test_the_check_stands_if_a_request_is_built_wrongly(private, api, monkeypatch):
    build = Request._prompt
    monkeypatch.setattr(
        Request, "_prompt", lambda self, cases: build(self, self.cases if self.text else cases)
    )
    with pytest.raises(PrivacyError):
        private.calibrate(reflector=reflector(api), budget=1)
    assert not api.received


def test_wording_from_a_local_reflector_stays_private(private, api, tmp_path):
    private.calibrate(budget=3)
    with pytest.raises(PrivacyError, match="local reflector"):
        private.calibrate(
            reflector=reflector(api), budget=1, harness=harness_file(tmp_path, "Was there a trial?")
        )
    private.calibrate(reflector=reflector(api), budget=3)
    assert api.received and not any(text in received(api) for text in fakes.FakeBackend().proposals)


def test_private_records_that_repeat_what_may_leave_refuse_nothing(make_project, fake, api, tmp_path):
    """The second review holds, as private and unlabelled records, every payload that the first one sent."""
    first, second = (make_project(name=name) for name in ("first", "second"))
    for project in (first, second):
        remote.add_public(project, tmp_path)
    harness = harness_file(tmp_path, "Is it so?")
    first.calibrate(reflector=reflector(api), budget=4, harness=harness)
    sent = [one.body for one in api.received]
    texts = ["\n".join(turn["content"] for turn in json.loads(body)["messages"]) for body in sent]
    assert any("apply, really" in text for text in texts)
    echoes = [
        {"title": f"Echo {'x' * (at + 1) * 9}", "abstract": text.replace("Is it so?", "")}
        for at, text in enumerate(texts)
    ]
    second.import_files([fakes.write_csv(tmp_path / "echoes.csv", echoes)])
    second.calibrate(reflector=reflector(api), budget=4, harness=harness)
    assert [one.body for one in api.received] == sent * 2


def test_the_key_is_sent_and_never_stored(private, api, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "sk-zq7secret")
    chosen = RemoteReflector("/home/a/big.gguf", api.url, allow_remote=True, key_variable="OTHER_KEY")
    private.calibrate(reflector=chosen, budget=1)
    assert api.received[0].headers["authorization"] == "Bearer sk-zq7secret"
    assert not any("zq7secret" in line for line in private.db.conn.iterdump())
    assert chosen.details == {"name": "big.gguf", "remote": True, "url": f"{api.url}/v1/chat/completions"}


def test_bad_settings_are_refused_at_once():
    url = "http://127.0.0.1:1"
    with pytest.raises(PrivacyError, match="--allow-remote"):
        RemoteReflector("strong", url)
    with pytest.raises(InputError, match="not set") as refusal:
        RemoteReflector("strong", url, allow_remote=True, key_variable="gsk_zq7secret")
    assert "zq7" not in str(refusal.value)
    for price in (-1, float("nan"), float("inf")):
        with pytest.raises(InputError):
            Prices(price, 1)


def test_a_reply_that_is_not_valid_unicode_is_kept(private):
    with remote.api(lambda request: remote.completion("New question: Is \ud83d it \x00 so?")) as api:
        private.calibrate(reflector=reflector(api), budget=1)
    assert private.show("ledger")[0]["reply"].startswith("New question: Is ? it")


@pytest.mark.model
def test_a_real_server_reflects_for_a_real_student(make_project, tmp_path):
    gguf = library.locate("smollm2-135m").path
    rows = remote.marked(remote.PRIVATE, includes=4, excludes=4, unlabelled=0)
    project = make_project([{**row, "abstract": row["abstract"][:50]} for row in rows], model=str(gguf))
    project.split(train=4, val=4)
    home = tmp_path / "home"
    home.mkdir()
    env = {**os.environ, "HOME": str(home), "USERPROFILE": str(home)}
    with servers.llama_server(gguf, model="big", context=1024, slots=1) as server:
        options = (
            f"--reflector big --reflector-url {server.url} --allow-remote --reply-tokens 30 --budget 2 --json"
        )
        command = [sys.executable, "-m", "localcal", "-C", project.folder, "calibrate", *options.split()]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    result, entries = json.loads(done.stdout), project.show("ledger")
    assert result["cost"]["reflector"]["calls"] == len(entries) == sum(result["candidates"].values()) > 0
    assert all(entry["reply"] and entry["tokens_read"] > 100 for entry in entries)
    assert remote.PRIVATE not in json.dumps(entries) + done.stderr
    assert project.status()["artefact"] == result["artefact_id"]
    assert not (home / ".dspy_cache").exists()
