import dspy
import pytest

from localcal.calibration import engine
from localcal.models.remote import RemoteChat, RemoteReply
from tests import fakes, remote


class Screening(dspy.Signature):
    """To be replaced by the artefact's instructions."""

    criteria: str = dspy.InputField()
    title: str = dspy.InputField()
    abstract: str = dspy.InputField()
    checks: str = dspy.OutputField()
    label: str = dspy.OutputField()


class Screener(dspy.Module):
    def __init__(self):
        super().__init__()
        self.classify = dspy.Predict(Screening)

    def forward(self, **inputs):
        return self.classify(**inputs)


def test_a_remote_call_sends_its_payload_and_leaves_dspy_no_history():
    from dspy.clients.base_lm import GLOBAL_HISTORY

    before = len(GLOBAL_HISTORY)
    with remote.api(lambda request: remote.completion("Hello")) as api:
        call = engine.ChatCall(
            RemoteChat("gpt-5", api.url), "Be brief", "Hi", temperature=1, seed=3, max_tokens=9
        )
        assert call.send() == call.send() == RemoteReply("Hello", 1000, 100)
    assert [one.body for one in api.received] == [call.payload] * 2
    assert [turn["content"] for turn in api.received[0].json["messages"]] == ["Be brief", "Hi"]
    assert len(GLOBAL_HISTORY) == before


@pytest.mark.model
def test_a_saved_artefact_runs_in_a_plain_dspy_program(make_project, cli, tmp_path):
    rows = [{**row, "abstract": row["abstract"][:30]} for row in fakes.rows(2, 2, 0)]
    project = make_project(rows, style="paper")
    (tmp_path / "harness.toml").write_text('classify = "Keep stroke trials. Give one short check."')
    project.calibrate(harness=tmp_path / "harness.toml", metric="paper")
    saved = cli("-C", project.folder, "artefact", tmp_path / "saved.json", "--check", 0)
    assert saved.code == 0, saved.err

    program = Screener()
    program.load(str(tmp_path / "saved.json"))
    assert program.classify.signature.instructions == "Keep stroke trials. Give one short check."
    adapter = dspy.ChatAdapter(use_json_adapter_fallback=False)
    with (
        project.student() as student,
        dspy.context(lm=engine.paper_model(student.backend), adapter=adapter, disable_history=True),
    ):
        reply = program(
            criteria=student.style.contract.text, title=rows[0]["title"], abstract=rows[0]["abstract"]
        )
    assert reply.label in ("include", "exclude") and reply.checks.strip()
