import pytest

from localcal import Project
from localcal.calibration import artefacts
from localcal.cli.review.confirming import Confirming
from localcal.core.cases import Value
from localcal.core.errors import InputError
from localcal.records import cases
from localcal.store import outputs
from tests.cli.review.driving import drive

RULES = """
[[fields]]
name = "size"
type = "integer"
description = "people enrolled"

[[fields]]
name = "design"
description = "the design"
choices = ["crossover", "parallel"]
"""
FILLER = "Nothing of note is said on this line.\n" * 80
FOUND = {
    "gout": {"size": Value("40", quote="We enrolled 40 people."), "design": Value("parallel")},
    "sleep": {"size": Value("7[/b]", flag="not in the text"), "design": Value("parallel")},
}


@pytest.fixture
def filled(tmp_path, fake):
    """Two papers with the model's values. The second has a flag."""
    (tmp_path / "rules.toml").write_text(RULES)
    for name in FOUND:
        (tmp_path / f"{name}.md").write_text(
            f"# On {name}\n\n{FILLER}We enrolled 40\npeople.\n{FILLER}Dropouts: 3."
        )
    rules = tmp_path / "rules.toml"
    with Project.init(
        tmp_path / "review", criteria=rules, task="extraction", model="smollm2-135m"
    ) as project:
        project.import_files(sorted(tmp_path.glob("*.md")))
        with project.student() as student:
            artefact = artefacts.in_use(project.db, student.style, student.model)
            run_id = student.begin("run", {}).run_id
            for case in cases.load(project.db, student.style):
                outputs.save(project.db, run_id, artefact.id, case, FOUND[case.source_id], passages={})
        yield project


def examples(project):
    return {case.source_id: case.reference for case in cases.examples(project.db, cases.task(project.db))}


def test_a_flagged_value_comes_first_and_must_be_looked_at(filled):
    async def script(press):
        screen = await press()
        assert (
            "Output 1 of 2" in screen
            and "7[/b]" in screen
            and "! not in the text" in screen
            and "1 flagged" in screen
        )
        assert "size is flagged" in await press("y")
        screen = await press("enter", ["many"], "enter")
        assert "size" in screen.splitlines()[-2] and "size many" not in screen
        assert "size 41 (model: 7[/b])" in await press("enter", ["41"], "enter")
        assert examples(filled) == {}
        screen = await press("down", "enter", ["cro"], "enter", "y")
        assert "Output 2 of 2" in screen and "1 confirmed  0 flagged" in screen
        assert "Every output is confirmed" in await press("y", "y", "enter")

    drive(Confirming(filled.check("A")), script)
    assert examples(filled) == {
        "sleep": {"size": "41", "design": "crossover"},
        "gout": {"size": "40", "design": "parallel"},
    }
    assert filled.check().current is None


def test_the_text_opens_at_the_quotation_and_can_be_searched(filled):
    async def script(press):
        screen = await press("right")
        assert "“We enrolled 40 people.”" in screen and screen.count("We enrolled 40") == 2
        assert "Dropouts: 3." in await press("/", ["DROPOUTS"], "enter")
        assert "does not have" in await press("/", ["(zebra"], "enter")
        assert "people enrolled" in await press("r") + await press("space")

    drive(Confirming(filled.check()), script)


def test_a_confirmation_can_be_changed_and_quitting_warns_of_one_that_is_not(filled):
    async def script(press):
        assert "Confirmed" in await press("right", "y", "right")
        assert "Press q again" in await press("enter", ["39"], "enter", "q")
        await press("y")

    drive(Confirming(filled.check()), script)
    assert examples(filled) == {"gout": {"size": "39", "design": "parallel"}}


def test_each_kind_of_task_is_sent_to_its_own_method(filled, make_project):
    with pytest.raises(InputError, match=r"Project\.check"), filled.review():
        pass
    with pytest.raises(InputError, match="no values to confirm"):
        make_project(name="screening").check()
    with pytest.raises(InputError, match="no field named"):
        filled.check().correct("colour", "red")
