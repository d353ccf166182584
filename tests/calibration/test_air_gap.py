import pytest

from localcal.calibration.air_gap import AirGap
from localcal.calibration.outgoing import DryRun, ReplyAwaited
from localcal.core.errors import InputError
from tests import remote


class Desk:
    """A person with a project, a request file and a reply file."""

    def __init__(self, project, folder):
        self.project, self.request, self.reply = project, folder / "request.txt", folder / "reply.txt"

    def run(self, reply=None, *, encoding="utf-8", budget=3, seed=10, **options):
        """The pause, or the finished calibration."""
        if reply is not None:
            self.reply.write_bytes(reply.encode(encoding))
        gap = AirGap(self.request, None if reply is None else self.reply, **options)
        try:
            return self.project.calibrate(reflector=gap, budget=budget, seed=seed)
        except ReplyAwaited as paused:
            return paused

    @property
    def replies(self):
        return [entry["reply"] for entry in self.project.show("ledger")]

    def proposal(self, number=1):
        row = self.project.show("candidates")[number]
        return row["body"]["parts"][row["component"]]


@pytest.fixture
def desk(make_project, fake, tmp_path):
    return Desk(make_project(remote.marked(remote.PRIVATE)), tmp_path)


def test_a_whole_search_by_hand(desk, tmp_path):
    remote.add_public(desk.project, tmp_path)
    outcome, files = desk.run(budget=2), []
    while isinstance(outcome, ReplyAwaited):
        assert outcome.answered == len(files)
        files.append(desk.request.read_bytes())
        outcome = desk.run(f"{outcome.code}\nNew question: Is it stroke{', too' * len(files)}?", budget=2)
    assert [entry["payload"].encode() for entry in desk.project.show("ledger")] == files
    assert outcome.cost["reflector"].calls == len(files) > 1
    assert len(desk.project.show("runs")) == 1
    text = b"".join(files).decode()
    assert remote.PUBLIC in text and remote.PRIVATE not in text and remote.REASON not in text


def test_asking_again_adds_nothing_and_finishing_uses_what_there_is(desk):
    first = desk.run()
    desk.request.unlink()
    assert desk.run().code == first.code and desk.request.exists() and desk.replies == [None]
    reply = f"{first.code}\nNew question: Is it about stroke?"
    second = desk.run(reply)
    assert desk.run(reply).code == second.code != first.code
    assert desk.replies == [reply, None]
    result = desk.run(f"{second.code}\nWas it a trial?", finish=True)
    assert sum(result.candidates.values()) == 2 and desk.project.status()["artefact"] == result.artefact_id
    assert (desk.proposal(1), desk.proposal(2)) == ("Is it about stroke?", "Was it a trial?")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_chat_reply_saved_on_windows(desk, encoding):
    code = desk.run().code.lower()
    chat = f"Ready? Here it is:\n```text\n**{code}**\n**New question:** “Is it a naïve\ntrial?”\n```\nMore?\n"
    desk.run(chat.replace("\n", "\r\n"), encoding=encoding)
    assert desk.proposal() == "Is it a naïve trial?"


def test_a_reply_typed_below_the_request_itself(desk):
    desk.run()
    with desk.request.open("a") as file:
        file.write("\nNew question: Is it about stroke?\n")
    with pytest.raises(InputError, match="not written over"):
        desk.run()
    with pytest.raises(ReplyAwaited):
        desk.project.calibrate(reflector=AirGap(desk.request, desk.request), budget=3)
    assert desk.proposal() == "Is it about stroke?"


def test_an_unusable_reply_leaves_the_request_standing(desk):
    code = desk.run().code
    for reply, cause in [
        ("", "which request"),
        ("New question: Is it so?", "which request"),
        (f"{code}\nREQ-0000-0000\nNew question: Is it so?", "several requests"),
        (f"{code}\nI cannot help.\nAnything else?", "no question"),
        (f"{code}\nNew question: {'Is it so ' * 50}?", "limit is 300"),
        (desk.request.read_text(), "no question"),
    ]:
        with pytest.raises(InputError, match=cause):
            desk.run(reply)
    assert desk.replies == [None]
    assert desk.run(f"{code}\nNew question: Is it so?").answered == 1


def test_a_reply_never_goes_to_another_request(desk):
    code = desk.run().code
    reply = f"{code}\nNew question: Is it so?"
    for options in ({"seed": 11}, {"budget": 0}, {"seed": 11, "finish": True}):
        with pytest.raises(InputError, match=f"answers {code}, but"):
            desk.run(reply, **options)
    assert desk.replies == [None] and not desk.project.status()["artefact"]
    desk.run(reply)
    with pytest.raises(InputError, match="already has another reply"):
        desk.run(f"{code}\nNew question: Is it otherwise?")
    assert desk.replies == [reply, None]


def test_instructions_come_back_in_a_fence(make_project, fake, tmp_path):
    desk = Desk(make_project(style="label"), tmp_path)
    desk.run(f"```\n{desk.run().code}\n```markdown\nKeep stroke trials.\n\nDrop the rest.\n```\n```")
    assert desk.proposal() == "Keep stroke trials.\n\nDrop the rest."


def test_no_other_file_is_written_over(desk):
    for name in ("review.toml", "review.db", "review.db-wal"):
        desk.request = desk.project.folder / name
        with pytest.raises(InputError, match=r"not written over|a database's file"):
            desk.run()
    assert desk.replies == []
    with pytest.raises(InputError, match="folder that exists"):
        AirGap(desk.project.folder / "missing" / "request.txt")


def test_a_dry_run_writes_no_file(desk):
    with pytest.raises(DryRun) as ended:
        desk.run(dry_run=True)
    assert not desk.request.exists() and desk.replies == []
    desk.run()
    assert desk.request.read_bytes() == ended.value.payload.encode()
