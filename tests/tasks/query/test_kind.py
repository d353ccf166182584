import sqlite3
import zipfile

import pytest

from localcal import Project
from localcal.audit.verify import verify
from localcal.core.errors import ContractError, InputError
from localcal.core.prompts import Answer
from localcal.store import records, splits
from tests import fakes

RULES = "Objective: trials after a stroke\n\nConcepts:\n- stroke\n- experiment, own term\n"


@pytest.fixture
def writer(fake, monkeypatch):
    """It offers syntax for terms, and picks "trial" from any title."""
    usual = fake._answer

    def answer(prompt, ask):
        if prompt.temperature:
            return usual(prompt, ask)
        texts = ["trial"] if "Title of" in prompt.body else ['x" OR (gout', "stroke"]
        if "Keywords" in ask.slots[0].lead:
            texts = ["stroke", "the", "Stroke"]
        elif "experiment" in ask.text and len(ask.slots) > 1:
            texts = [""]
        return Answer({slot.name: texts[at % len(texts)] for at, slot in enumerate(ask.slots)})

    monkeypatch.setattr(fake, "_answer", answer)
    return fake


@pytest.fixture
def start(tmp_path, writer):
    made = []

    def make(text=RULES, rows=None, **options):
        (tmp_path / "rules.txt").write_text(text)
        made.append(
            Project.init(tmp_path / "search", criteria=tmp_path / "rules.txt", task="query", **options)
        )
        made[0].import_files([fakes.write_csv(tmp_path / "records.csv", rows or fakes.rows())])
        return made[0]

    yield make
    for project in made:
        project.close()


def test_init_reads_the_objective_and_the_concepts(start):
    spec = start().settings().contract.spec
    assert spec["objective"] == "trials after a stroke"
    assert spec["concepts"] == [["stroke"], ["experiment", "own term"]]


@pytest.mark.parametrize("passphrase", [None, "several plain words"])
def test_calibration_learns_a_term_and_exports_pubmeds_syntax(start, writer, tmp_path, passphrase):
    project = start(passphrase=passphrase)
    with pytest.raises(InputError, match="No query"):
        project.export(tmp_path / "query.txt")
    project.calibrate(budget=1)
    project.export(tmp_path / "query.txt")
    assert (tmp_path / "query.txt").read_text() == (
        '("strok*"[tiab] OR "x or gout*"[tiab])\nAND ("experiment*"[tiab] OR "own term*"[tiab] OR "trial*"[tiab])\n'
    )
    result, every = project.evaluate(), records.load(project.db)
    others = [one for one in every if one.label != "include"]
    hits = sum("stroke trial" in one.abstract for one in others)
    assert (result.baseline["recall"].value, result.figures["recall"].value) == (0, 1)
    assert result.figures["others_retrieved"].value == hits / len(others)
    assert result.figures["precision_proxy"].value == 24 / (24 + hits)
    parts = splits.parts(project.db, splits.latest(project.db, "project")["id"])
    held_out = [one.title for one in every if parts.get(one.id) == "test"]
    assert held_out and not any(title in body for title in held_out for body, _ in writer.asked)


def test_a_term_from_the_records_stays_out_of_the_bundle(start, tmp_path):
    project = start()
    project.calibrate(budget=0)
    assert "trial*" in project.evaluate().summary
    project.bundle(tmp_path / "audit.zip")
    assert verify(tmp_path / "audit.zip").ok
    with zipfile.ZipFile(tmp_path / "audit.zip") as bundle:
        shared = b"".join(map(bundle.read, bundle.namelist()))
    assert b"trial*" not in shared and b'"trial"' not in shared


def test_the_model_names_the_concepts_and_no_excludes_are_needed(start):
    project = start("Trials after a stroke", fakes.rows(includes=9, excludes=0))
    project.calibrate(budget=0)
    result = project.evaluate()
    assert result.figures["recall"].value == 1
    assert '"strok*"' in result.summary and "AND" not in result.summary


def test_the_index_is_in_memory_alone(start, monkeypatch):
    project, opened, connect = start(), [], sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda name, **more: opened.append(name) or connect(name, **more))
    project.calibrate(budget=0)
    assert set(opened) == {":memory:"}
    assert not project.db.execute("SELECT 1 FROM sqlite_master WHERE sql LIKE '%fts5%'").fetchall()


@pytest.mark.parametrize("concepts", ['"stroke"', '["*"]', "[[]]", "[1]", str(list("abcdefghi"))])
def test_bad_concepts_are_named(start, concepts):
    project = start("Trials")
    path = project.folder / "review.toml"
    path.write_text(path.read_text().replace("concepts = []", f"concepts = {concepts}"))
    with pytest.raises(ContractError, match="concepts"):
        project.settings()
