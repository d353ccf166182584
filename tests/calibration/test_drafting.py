from pathlib import Path

import pytest

from localcal import Project
from localcal.audit.verify import verify
from localcal.core.errors import ContractError, InputError
from localcal.core.prompts import Answer
from tests import fakes
from tests.records.pdfs import SCAN, pdf

PROTOCOL = Path(__file__).with_name("protocol.md")


@pytest.fixture
def sorter(fake, monkeypatch):
    """A model that sorts sentences by a few words, and screens as the usual fake does."""
    usual = fake._answer

    def answer(prompt, ask):
        if ask.slots[0].name != "list":
            return usual(prompt, ask)
        rule = any(word in prompt.body for word in ("must", "will include", "will not", "are eligible"))
        side = "exclude" if "will not" in prompt.body else "include" if rule else "other"
        return Answer(
            {"list": side}, {"list": {one: -0.1 if one == side else -3 for one in ask.slots[0].options}}
        )

    monkeypatch.setattr(fake, "_answer", answer)
    return fake


@pytest.fixture
def empty(tmp_path, sorter):
    with Project.init(tmp_path / "review") as project:
        yield project


def test_the_draft_is_the_protocols_own_words(empty):
    drafted = empty.draft(PROTOCOL)
    contract = empty.settings().contract
    assert contract.topic.startswith("Music for preoperative anxiety")
    assert contract.include == (
        "randomised controlled trials",
        "Participants must be adults awaiting elective surgery, excluding dental surgery",
        "Recorded or live music, heard before the operation",
        "Anxiety measured on a validated scale, such as the State-Trait Anxiety Inventory",
    )
    assert contract.exclude == (
        "Quasi-randomised trials will not be considered",
        "Music combined with massage",
        "Conference abstracts",
    )
    assert contract.notes == ("We will not exclude studies by language",)
    text = " ".join(PROTOCOL.read_text().split())
    assert all(line.text in line.source and line.source in text for line in drafted.added)
    assert any("sensitivity analysis" in line.text for line in drafted.left_out)


def test_what_the_user_wrote_stays_and_a_second_draft_adds_nothing(empty):
    path = empty.folder / "review.toml"
    mine = 'Include = ["Mine", "conference abstracts"] # my remark'
    path.write_text(path.read_text().replace("include = []", mine).replace('topic = ""', 'topic = "Own"'))
    empty.draft(PROTOCOL)
    contract, once = empty.settings().contract, path.read_text()
    assert (contract.topic, contract.include[:2]) == ("Own", ("Mine", "conference abstracts"))
    assert "# my remark" in once and "Conference abstracts" not in contract.exclude
    assert not empty.draft(PROTOCOL).added and path.read_text() == once


def test_drafting_freezes_nothing_and_is_refused_once_frozen(empty, tmp_path):
    empty.draft(PROTOCOL)
    path = empty.folder / "review.toml"
    path.write_text(path.read_text().replace("Conference abstracts", "Letters"))
    assert "Letters" in empty.settings().contract.exclude
    empty.import_files([fakes.write_csv(tmp_path / "records.csv", fakes.rows())])
    empty.run(limit=1)
    before = path.read_text()
    with pytest.raises(ContractError, match="frozen"):
        empty.draft(PROTOCOL)
    assert path.read_text() == before
    empty.bundle(tmp_path / "audit.zip")
    assert verify(tmp_path / "audit.zip").ok


def test_a_long_protocol_without_headings_is_read_in_part(empty, sorter, tmp_path):
    filler = [f"The ward opened its doors in spring number {number} of that era." for number in range(2000)]
    filler[1500] = "Only cohort studies are eligible."
    (tmp_path / "long.txt").write_text(" ".join(filler))
    assert [line.text for line in empty.draft(tmp_path / "long.txt").added] == [filler[1500][:-1]]
    assert len(sorter.asked) < 200


def test_a_pdfs_criteria_name_their_pages(empty, tmp_path):
    pages = "Background\nFalls matter.", SCAN, "3 Inclusion criteria\n• Adults\n4 Search strategy\n• MEDLINE"
    (tmp_path / "plan.pdf").write_bytes(pdf(*pages))
    drafted = empty.draft(tmp_path / "plan.pdf")
    assert ([(line.text, line.page) for line in drafted.added], drafted.unread_pages) == (
        [("Adults", 3)],
        [2],
    )
    assert '"Adults", # plan.pdf, page 3' in (empty.folder / "review.toml").read_text()


def test_the_model_cannot_overrule_a_plain_statement(empty, sorter, tmp_path):
    (tmp_path / "plan.txt").write_text("We included cohorts. Studies were excluded if they used animals.")
    added = empty.draft(tmp_path / "plan.txt").added
    assert [(line.list, line.text) for line in added] == [
        ("include", "cohorts"),
        ("exclude", "they used animals"),
    ]
    assert not sorter.asked


def test_a_text_without_criteria_changes_nothing(empty, tmp_path):
    (tmp_path / "minutes.txt").write_text("We met on Monday. The budget was agreed.")
    before = (empty.folder / "review.toml").read_text()
    with pytest.raises(InputError, match="No criteria were found in minutes"):
        empty.draft(tmp_path / "minutes.txt")
    assert (empty.folder / "review.toml").read_text() == before


def test_the_command_shows_the_draft(empty, cli):
    outcome = cli("-C", empty.folder, "draft", PROTOCOL)
    assert outcome.code == 0 and "- Conference abstracts" in outcome.out and "Left out" in outcome.out
    assert len(cli("-C", empty.folder, "draft", PROTOCOL, "--json").json["already_there"]) == 8
