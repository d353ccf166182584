"""The generated pages say what the code says."""

import re

import pytest

from localcal.tasks import review_toml
from localcal.tasks.contract import TASKS
from scripts import reference


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_page_is_up_to_date(name):
    written = (reference.ROOT / "docs" / name).read_text(encoding="utf-8")
    assert written == reference.page(name), "Run `python scripts/reference.py`."


@pytest.mark.parametrize("task", TASKS)
def test_a_shortened_starter_is_valid_and_keeps_every_key_and_comment(task):
    def shown(text):
        return set(re.findall(r"^(?:\w+ =|#.*)", text, re.M))

    short = reference.starter(task)
    assert shown(short) == shown(review_toml.template(f"{task}.toml"))
    assert review_toml.read(review_toml.assemble(task, short, "a-model")).contract.task == task


def test_the_schema_has_every_table_and_view_of_a_project(project):
    page = reference.page("schema.md")
    for name in (*project.db.table_names(), *project.db.view_names()):
        assert re.search(rf"CREATE (TABLE|VIEW) {name} \(|books in .*`{name}`", page), name
