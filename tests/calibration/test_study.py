import statistics

import pytest

from localcal.core.errors import ModelError
from tests import fakes

DESIGN = {"seeds": [1, 2, 3], "budgets": [1, 3]}


def test_a_study_gives_the_papers_tables_and_figure(project, fake, tmp_path):
    fake.noise = 3
    (study,) = project.study(**DESIGN, figure=tmp_path / "figure.svg")
    rows = {row.condition: row for row in study.rows}
    assert list(rows) == ["baseline", "budget 1", "budget 3", "label style", "include all", "exclude all"]
    areas = {name: [trial.figures.auc for trial in study.trials if trial.condition == name] for name in rows}
    differences = [after - before for after, before in zip(areas["budget 3"], areas["baseline"], strict=True)]
    assert rows["budget 3"].figures["auc"].sd == pytest.approx(statistics.stdev(areas["budget 3"]))
    assert rows["budget 3"].differences["auc"].sd == pytest.approx(statistics.stdev(differences))
    assert [spread.mean for spread in rows["include all"].utility.values()] == pytest.approx(
        [0.52, 0.64, 0.76]
    )
    assert rows["exclude all"].figures["precision"] is None
    assert rows["budget 3"].cost["tokens_read"].mean > rows["budget 1"].cost["tokens_read"].mean
    assert "<svg" in (tmp_path / "figure.svg").read_text()
    assert project.status()["artefact"] is None


def test_a_study_resumes_and_makes_no_student_call_twice(project, fake):
    fake.lives = 150
    with pytest.raises(ModelError):
        project.study(**DESIGN)
    fake.lives = 10**6
    project.study(**DESIGN)
    calls = [call for call in fake.asked if "Write a better" not in call[1]]
    assert len(calls) == len(set(calls))


def test_models_are_compared_on_the_same_splits(project, monkeypatch, cli):
    backends = {name: fakes.FakeBackend() for name in ("sharp", "dull")}
    backends["dull"].noise, backends["dull"].weights = 30, "dull"
    monkeypatch.setattr("localcal.calibration.student.open_backend", lambda model, **_: backends[model])
    command = (
        "-C",
        project.folder,
        "study",
        "--seeds",
        "1,2",
        "--budgets",
        "0",
        "--model",
        "sharp",
        "--model",
        "dull",
    )
    sharp, dull = (study["rows"][0]["figures"]["auc"]["mean"] for study in cli(*command, "--json").json)
    assert sharp > dull
    assert {body for body, _ in backends["sharp"].asked} == {body for body, _ in backends["dull"].asked}
    assert "Paired differences" in cli(*command).out
