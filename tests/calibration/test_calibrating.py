import random

import pytest

from localcal import Project
from localcal.calibration import guards, splits
from localcal.core.errors import InputError, ModelError
from localcal.core.progress import Notice, Scored
from localcal.store import records, runs
from localcal.store.artefacts import any_private_harness
from tests import fakes


def statuses(project):
    return [row["status"] for row in project.show("candidates")[1:]]


def blind_until_reworded(fake):
    """The starting questions get noise. Only a question with "plainly" in it sees the record."""
    fake.proposals = ["Is it plainly about that?", "Is it odd?", "Is it plainly so?"]
    fake.odds = lambda prompt, ask: (
        (9 if ("A stroke trial of" in prompt.body) != ("exclude" in ask.text) else -9)
        if "plainly" in ask.text
        else random.Random(prompt.body + ask.text).gauss(0, 1)
    )


def test_a_real_gain_is_adopted_and_its_lineage_is_stored(project, fake):
    blind_until_reworded(fake)
    events = []
    result = project.calibrate(budget=8, progress=events.append)
    assert result.winner > 0 and "replaces the starting harness" in result.verdict
    assert any("plainly" in part["text"] for part in project.show("harness")["parts"])
    rows = project.show("candidates")
    assert [row["number"] for row in rows] == list(range(len(rows)))
    assert all(row["parent"] < row["number"] for row in rows[1:])
    assert rows[result.winner]["score"] == result.score
    assert "This will take about" in next(event for event in events if isinstance(event, Notice)).text
    assert sum(isinstance(event, Scored) for event in events) == 1 + result.candidates["validated"]
    assert project.evaluate().auc_gain[1] > 0


@pytest.mark.parametrize("seed", range(3))
def test_a_lucky_winner_is_not_adopted(project, fake, seed):
    fake.noise = 50
    fake.proposals = [f"Is it of kind {letter}?" for letter in "abcdefghijklmnopqrstuvwxyz"]
    result = project.calibrate(budget=10, seed=seed)
    assert result.winner == 0 and result.verdict.startswith("The starting harness stays")
    assert guards.DROPPED_EARLY in statuses(project) or "no better on the minibatch" in statuses(project)


def test_the_budget_is_the_papers_arithmetic(project):
    project.split(train=20, val=15)
    result = project.calibrate(budget=3, metric="paper")
    assert 3 * 35 <= result.metric_calls < 3 * 35 + 8 + 8 + 15


def test_the_optimiser_never_sees_a_test_record(project, fake):
    result = project.calibrate(budget=4)
    split = splits.current(project.db, 10)
    seen = " ".join(body for body, _ in fake.asked)
    assert not any(record.title in seen for record in split.test)
    assert runs.exposed(project.db, result.run_id) == {record.id for record in split.train + split.val}
    reflections = [body for body, ask in fake.asked if "Write a better" in ask]
    assert all(
        "Relevant study" in body and "Irrelevant study" in body and "Fixed criterion" in body
        for body in reflections
    )
    assert reflections and not any(record.title in body for record in split.val for body in reflections)


def test_feedback_names_the_failed_criterion_and_the_reviewers_reason(make_project, fake):
    fake.noise = 5
    rows = [{**row, "reason": "wrong design" if row["label"] == "exclude" else ""} for row in fakes.rows()]
    make_project(rows).calibrate(budget=3)
    reflections = " ".join(body for body, ask in fake.asked if "Write a better" in ask)
    assert 'It did worst on "' in reflections
    assert "The reviewer's reason: wrong design" in reflections


@pytest.mark.parametrize("flaw", ["too long", "quotes a record"])
def test_a_guarded_candidate_costs_nothing(project, fake, flaw):
    record = splits.current(project.db, 10).val[0]
    fake.proposals = [
        "Is it " + ("very " * 80 if flaw == "too long" else " ".join(record.abstract.split()[5:12])) + "?"
    ]
    project.calibrate(budget=2)
    assert flaw in statuses(project) and "validated" not in statuses(project)
    assert not any(fake.proposals[0] in ask for _, ask in fake.asked)
    assert all(row["body"] is None for row in project.show("candidates")[1:])


@pytest.mark.parametrize("lives", [5, 41, 47, 70])
def test_a_dead_model_is_an_error_and_the_same_command_resumes(make_project, fake, lives):
    blind_until_reworded(fake)
    whole = make_project(name="whole")
    expected, calls = whole.calibrate(budget=5), list(fake.asked)
    fake.asked, fake.lives = [], lives
    broken = make_project(name="broken")
    with pytest.raises(ModelError, match="stopped"):
        broken.calibrate(budget=5)
    assert broken.status()["artefact"] is None
    fake.lives = 10**6
    resumed = broken.calibrate(budget=5)
    assert fake.asked == calls
    assert (resumed.run_id, resumed.verdict, resumed.decision) == (
        expected.run_id,
        expected.verdict,
        expected.decision,
    )
    assert broken.show("candidates") == whole.show("candidates")


def test_a_dead_reflector_is_an_error(project, monkeypatch, fake):
    dead = fakes.FakeBackend()
    dead.lives, dead.weights = 0, "other"
    monkeypatch.setattr(
        "localcal.calibration.student.open_backend", lambda model, **_: dead if model == "dead" else fake
    )
    with pytest.raises(ModelError, match="stopped"):
        project.calibrate(reflector="dead")


def test_too_few_includes_skip_the_search_and_say_so(make_project, fake):
    result = make_project(fakes.rows(3, 57)).calibrate()
    assert "no search" in result.verdict and result.cost["reflector"].calls == 0
    assert result.decision["basis"] == "head" and result.decision["exclude_below"] is None


@pytest.mark.parametrize("metric", ["paper", "paper-expanded"])
def test_the_papers_recipe_keeps_the_students_labels_and_the_best_candidate(make_project, fake, metric):
    fake.proposals = ["Look closely."]
    fake.odds = lambda prompt, ask: (
        3 if "closely" not in prompt.messages[0].text or "A stroke trial of" in prompt.body else -3
    )
    project = make_project(style="paper")
    result = project.calibrate(budget=2, metric=metric)
    assert (result.winner, result.score, result.decision["basis"]) == (1, 1.0, "student")
    seen = project.evaluate()
    assert (seen.accuracy, seen.baseline.include_rate) == (1, 1)


def test_a_hand_edited_harness_is_an_artefact_like_any_other(project, cli, tmp_path):
    file = tmp_path / "harness.toml"
    file.write_text(
        cli("-C", project.folder, "show", "harness", "--toml").out.replace(
            "Does the abstract mention", "Is it so that"
        )
    )
    result = project.calibrate(harness=file)
    assert result.route == "manual" and result.decision["basis"] == "head"
    assert project.show("harness")["parts"][0]["text"] == "Is it so that The study is about stroke?"
    assert project.show("artefacts")[-1]["parent_id"] == project.show("artefacts")[0]["id"]
    file.write_text('include_9 = "What?"')
    with pytest.raises(InputError, match="unknown component, `include_9`"):
        project.calibrate(harness=file)


@pytest.mark.parametrize("style", ["checklist", "paper", "label"])
def test_demonstrations_come_from_training_and_are_left_out_of_the_fit(make_project, fake, style, tmp_path):
    project = make_project(style=style)
    result = project.calibrate(few_shot=4)
    shown = records.load(project.db, project.show("harness")["demonstrations"])
    assert sorted(record.label for record in shown) == ["exclude"] * 2 + ["include"] * 2
    assert set(shown) <= set(splits.current(project.db, 10).train)
    assert (result.route, result.decision["includes"] + result.decision["excludes"]) == ("few-shot", 36)
    assert project.save_artefact(tmp_path / "saved.json").agrees


def test_a_slip_in_the_labels_is_listed(make_project, fake):
    fake.noise, rows = 0.2, fakes.rows()
    rows[0]["label"] = "exclude"
    project = make_project(rows)
    project.split(train=30, val=30)
    assert project.calibrate(budget=0).slips[0].record_id == 1


def test_a_wording_drawn_from_a_reviewers_reason_is_private(fake, tmp_path):
    (tmp_path / "criteria.txt").write_text(fakes.CRITERIA)
    table = fakes.write_csv(
        tmp_path / "a.csv", [row | {"reason": "Seen on our ward"} for row in fakes.rows()]
    )
    with Project.init(tmp_path / "review", criteria=tmp_path / "criteria.txt", model="fake") as project:
        project.import_files([table], public=True)
        project.calibrate(budget=1)
        assert any_private_harness(project.db)
