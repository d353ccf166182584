import csv

import pytest

from localcal import Project
from localcal.core.errors import ContractError, ModelError
from localcal.store import labels, predictions
from tests import fakes


def exported(project):
    project.export(project.folder / "out.csv")
    with (project.folder / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def edit(project, old, new):
    path = project.folder / "review.toml"
    path.write_text(path.read_text().replace(old, new))


def test_without_labels_it_ranks_and_excludes_nothing(make_project, fake):
    project = make_project(fakes.rows(0, 0, 30))
    result = project.run()
    assert (result.predicted, result.exclude) == (30, 0) and "Nothing is excluded" in result.explanation
    rows = exported(project).values()
    assert "A stroke trial of" in max(rows, key=lambda row: float(row["score"]))["abstract"]
    assert {row["label"] for row in rows} == {""}


def test_with_enough_includes_it_excludes_and_leaves_peoples_labels(make_project, fake):
    fake.noise = 0.3
    project = make_project(fakes.rows(40, 50, 30))
    before = exported(project)
    project.calibrate(budget=0)
    assert project.run().exclude >= 15
    after = exported(project)
    assert [row["label"] for row in after.values()] == [row["label"] for row in before.values()]
    assert all(bool(row["prediction"]) != bool(row["label"]) for row in after.values())


def test_limits_and_a_dead_model_leave_the_rest_for_the_same_command(project, fake):
    assert (project.run(limit=3).remaining, project.run(seconds=0).predicted) == (9, 1)
    fake.lives = 2
    with pytest.raises(ModelError):
        project.run()
    assert project.status()["predicted"] == 6
    fake.lives = 100
    assert (project.run().predicted, project.run().predicted) == (6, 0)
    assert len(fake.asked) == len(set(fake.asked)) == 12 * 4


def test_what_cannot_be_judged_goes_to_a_person_until_it_can(make_project, fake, tmp_path):
    rows = fakes.rows(40, 50, 3)
    rows[-1]["abstract"], rows[-2]["abstract"] = "", "gout " * 5000
    project = make_project(rows)
    project.calibrate(budget=0)
    assert project.run().not_judged == {"no abstract": 1, "too long for the model's context": 1}
    assert [exported(project)[row["id"]]["prediction"] for row in rows[-2:]] == ["unsure", "unsure"]
    assert project.run().predicted == 0
    fake.longest = 50_000
    project.import_files(
        [fakes.write_csv(tmp_path / "later.csv", [{**rows[-1], "abstract": "A gout survey."}])]
    )
    again = project.run()
    assert (again.predicted, again.not_judged) == (2, {})


def test_after_a_later_search_only_the_new_records_are_read(project, fake, tmp_path):
    project.run()
    later, fake.asked = fakes.rows(0, 0, 3, seed=5, first_id=900), []
    project.import_files([fakes.write_csv(tmp_path / "later.csv", fakes.rows() + later)])
    assert project.run().predicted == 3
    assert {body.split("\n")[0].strip() for body, _ in fake.asked} == {row["title"] for row in later}


def test_rules_are_free_until_used_and_then_frozen(project):
    edit(project, "It is a trial", "It is a large trial")
    project.run()
    first = project.status()["contract"]
    edit(project, "large", "small")
    for command in (project.run, project.evaluate):
        with pytest.raises(ContractError, match=r"edited in review\.toml \(include\).*freeze"):
            command()
    assert project.status()["predicted"] == 12
    assert project.freeze() != first
    assert (project.status()["predicted"], project.run().predicted) == (0, 12)


def test_the_database_alone_restores_the_project(project):
    project.calibrate(budget=0)
    source = (project.folder / "review.toml").read_text()
    (project.folder / "review.toml").unlink()
    with Project.open(project.folder) as again:
        assert again.run().predicted == 12
    assert (project.folder / "review.toml").read_text() == source


def test_a_calibration_holds_for_one_model(project, fake):
    project.calibrate(budget=0)
    fake.weights = "swapped"
    with pytest.raises(ContractError, match="not the one that was calibrated"):
        project.run()


def test_a_record_that_is_decided_during_a_run_does_not_remain(project):
    def decide_the_rest(event):
        if getattr(event, "done", 0) == 2:
            for one in predictions.waiting(project.db):
                labels.decide(project.db, one, "exclude", picked="known")

    assert project.run(limit=2, progress=decide_the_rest).remaining == 0
