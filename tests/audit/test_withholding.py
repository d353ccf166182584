import getpass
import hashlib
import random
import re

import pytest

from localcal import verify
from localcal.audit.withholding import QUOTES
from localcal.calibration.remote_reflector import RemoteReflector
from localcal.core.errors import InputError
from localcal.store import labels
from tests import fakes, servers
from tests.audit import bags

FIELDS = (
    "id",
    "title",
    "abstract",
    "doi",
    "authors",
    "journal",
    "keywords",
    "notes",
    "reason",
    "reviewer",
    "ward",
)


def marked():
    return [
        row | {name: f"Zqx{name}{at} {row.get(name, '')}".strip() for name in FIELDS}
        for at, row in enumerate(fakes.rows())
    ]


def sent(project, tmp_path):
    """The files of a default bundle, which must verify and hold no marker, path or record number."""
    path = project.bundle(tmp_path / "b.zip").path
    assert verify(path).failed == {}
    contents = bags.files(path)
    for name, content in contents.items():
        assert not re.search(rb'(?i)zqx|"record_id"|127\.0\.0\.1', content), name
        assert tmp_path.name.encode() not in content
        assert f"/{getpass.getuser()}/".encode() not in content
    return contents


@pytest.mark.parametrize("style", ["checklist", "paper"])
def test_no_marker_is_in_the_default_bundle(make_project, fake, tmp_path, monkeypatch, style):
    details = fake.details | {"host": "http://zqx-server:8080", "name": "/home/zqx/model.gguf"}
    monkeypatch.setattr(fakes.FakeBackend, "details", details)
    records = marked()
    records[30]["label"], records[31]["label"] = "include", "include"
    project = make_project(
        records, name="zqx-search", style=style, model=str(tmp_path / "zqx" / "model.gguf")
    )
    labels.decide(project.db, 70, "include", picked="ranked", reviewer="Zqxperson", reason="Zqx", note="Zqx")
    project.split(train=40, val=10)
    fake.proposals = [f"Is it like {row['title']}?" for row in records[:60]] + ["Is it a stroke paper?"] * 20
    random.Random(0).shuffle(fake.proposals)
    # The paper's metric has no guard against quotation.
    assert project.calibrate(budget=2, metric="paper", few_shot=2).candidates
    assert project.calibrate(budget=0).slips
    project.evaluate()
    project.run()
    harnesses = bags.rows(sent(project, tmp_path), "harnesses")
    assert any(QUOTES in row["parts"].values() for row in harnesses)
    assert any(len(row["demos"]) == 2 for row in harnesses)
    page = project.report(tmp_path / "r.html").read_text(encoding="utf-8")
    assert "zqx-server" in page
    assert "zqx-search" in page
    assert "Zqx" not in page


def test_a_hand_edited_harness_is_checked_against_every_record(make_project, fake, tmp_path):
    records = marked()
    project = make_project(records)
    (tmp_path / "h.toml").write_text(
        f'overall = "Is it {records[-1]["title"]}?"\ninclude_2 = "Was it randomised?"'
    )
    project.calibrate(harness=tmp_path / "h.toml")
    (parts,) = (row["parts"] for row in bags.rows(sent(project, tmp_path), "harnesses") if not row["whole"])
    assert (parts["overall"], parts["include_2"]) == (QUOTES, "Was it randomised?")


def test_the_ledger_shows_what_left_without_its_text(make_project, fake, tmp_path):
    fake.noise = 4
    project = make_project(marked()[-1:])
    project.import_files([fakes.write_csv(tmp_path / "public.csv", marked()[:-1])], public=True)
    reply = {"choices": [{"message": {"content": "Is it a stroke paper?"}, "finish_reason": "stop"}]}
    with servers.stand_in(lambda _: servers.Reply(reply)) as api:
        project.calibrate(budget=2, reflector=RemoteReflector("big", api.url, allow_remote=True))
    assert any(b"Zqx" in request.body for request in api.received)
    ledger = bags.rows(sent(project, tmp_path), "tables/ledger")
    assert [row["sha256"] for row in ledger] == [hashlib.sha256(one.body).hexdigest() for one in api.received]
    assert all(project.identify(row["records"]) for row in ledger)


def test_only_the_owner_maps_a_hash_back(make_project, fake, tmp_path):
    project, twin = make_project(), make_project(name="twin")
    labels.decide(project.db, 70, "include", picked="ranked", reviewer="Reviewer A")
    row = bags.rows(sent(project, tmp_path), "tables/labels")[-1]
    found = project.identify([row["record"], row["reviewer"]])
    assert [(one["id"], one["name"]) for one in found] == [
        ("src-70", fakes.rows()[69]["title"]),
        ("", "Reviewer A"),
    ]
    with pytest.raises(InputError, match="No record or reviewer"):
        twin.identify([row["record"]])
