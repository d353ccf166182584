import pytest

from localcal import Project, demo
from localcal.core.errors import InputError
from localcal.tasks.contract import TASKS
from tests import fakes


@pytest.mark.parametrize("task", TASKS)
def test_another_projects_rules_start_a_new_one(task, tmp_path):
    (prose := tmp_path / "criteria.txt").write_text(fakes.CRITERIA)
    given = prose if task in ("screening", "eligibility") else None
    with (
        Project.init(tmp_path / "a", task=task, criteria=given, model="old") as first,
        Project.init(tmp_path / "b", task=task, criteria=first.folder / "review.toml", model="new") as second,
    ):
        assert (second.settings().contract, second.settings().model) == (first.settings().contract, "new")


@pytest.mark.parametrize(
    ("text", "cause"),
    [('topic = "a"\ntopic = b', r"mine\.toml is not valid TOML.*line 2"), ('task = "query"', "--task query")],
)
def test_a_fault_in_a_file_of_rules_is_placed_in_that_file(text, cause, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        Project.init(tmp_path / "a", task="coding", criteria=tmp_path / "mine.toml")


def test_the_demo_leaves_a_new_review_alone(tmp_path):
    Project.init(tmp_path / "a", task="coding", model="fake").close()
    with pytest.raises(InputError, match="not the demo"):
        demo.start(tmp_path / "a", task="coding", model="fake")
