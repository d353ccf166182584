import pytest

from localcal import demo
from tests.review.team import copy_of, screen, unlabelled


def test_two_reviewers_from_merge_to_the_stop(make_project, cli):
    ours = make_project(unlabelled(60))
    with copy_of(ours, "theirs") as theirs:
        screen(theirs, range(1, 41), range(2, 26), reviewer="B")
    screen(ours, range(1, 58), range(1, 26), reviewer="A")

    def run(*arguments):
        return cli("-C", ours.folder, *arguments)

    assert "New labels by B: 40" in run("merge", theirs.folder, "--dry-run").out
    assert run("merge", theirs.folder, "--json").json["new_conflicts"] == 1
    assert "nothing new" in run("merge", theirs.folder).out
    assert "A and B agreed on 39 of 40. Kappa: 0.95" in run("agreement").out
    assert run("conflicts", "settle", 1, "include", "--as", "C").code == 0
    assert run("agreement", "--json").json["settled"] == 1
    assert "passes: 95% recall" in run("stopping").out
    alone = run("stopping", "--as", "b", "--json").json
    assert (alone["passes"], alone["unread"]) == (False, 20)
    assert "reviewers are: A, B, C" in run("stopping", "--as", "D").err


def test_an_encrypted_copy_takes_its_own_passphrase(make_project, cli, monkeypatch):
    ours, theirs = (
        make_project(unlabelled(3)),
        make_project(unlabelled(3), name="theirs", passphrase="their words"),
    )
    screen(theirs, [1])
    refused = cli("-C", ours.folder, "merge", theirs.folder)
    assert (refused.code, "LOCALCAL_MERGE_PASSPHRASE" in refused.err) == (1, True)
    monkeypatch.setenv("LOCALCAL_MERGE_PASSPHRASE", "their words")
    assert cli("-C", ours.folder, "merge", theirs.folder, "--json").json["labels"] == {"": 1}


def test_a_sample_from_draw_to_verdict(make_project, cli):
    project = make_project(unlabelled(100))
    screen(project, range(1, 41), range(1, 41))

    def run(*arguments):
        return cli("-C", project.folder, "sample", *arguments)

    assert run("--json").json == []
    assert "--from all" in run("draw", 10, "--seed", 3).out
    screen(project, project.sample_queue().records, picked="known")
    assert "Not enough evidence" in run().out
    assert run("extend", "--json").json["size"] > 10
    screen(project, project.sample_queue().records, picked="known")
    assert run("list", "--json").json[0]["enough"] and run("--json", "list").json[0]["enough"]
    assert run("draw", 0).code == 2


def test_doubts_are_listed(project, cli):
    screen(project, [1])
    assert cli("-C", project.folder, "doubts", "--json").json["doubted"][0]["number"] == 1
    assert "of the 37 exclusions" in cli("-C", project.folder, "doubts", "--top", 1).out


@pytest.mark.parametrize("task", ["mapping", "query"])
def test_screenings_commands_refuse_another_task_before_any_model_loads(task, cli, fake, tmp_path):
    with demo.start(tmp_path / task, task=task, model="smollm2-135m") as project:
        for line in (
            "stopping",
            "sample",
            "sample draw 1",
            "sample extend",
            "agreement",
            "doubts",
            "simulate",
        ):
            refused = cli("-C", project.folder, *line.split())
            assert (refused.code, f"this project's task is {task}" in refused.err) == (1, True), line
        assert (project.db["samples"].count, fake.asked) == (0, [])
