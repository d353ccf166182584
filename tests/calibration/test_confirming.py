import pytest

from localcal.core.errors import InputError
from tests import coded


@pytest.fixture
def project(fake, tmp_path):
    coded.lean(fake)
    copy = fake.quote
    fake.quote = lambda prompt, ask: (
        "Words of its own making." if "audit" in prompt.body else copy(prompt, ask)
    )
    with coded.project(tmp_path, coded.rows(12, 6)) as made:
        made.split()
        made.run()
        yield made


def test_flagged_outputs_come_first(project):
    assert [one.doubtful for one in project.awaiting()] == [True] * 2 + [False] * 4
    assert [project.status()[name] for name in ("awaiting", "flagged")] == [6, 2]


def test_a_correction_becomes_a_reference_and_leaves_the_models_row(project):
    first = project.awaiting()[0]
    given = project.confirm(first, {"design": "AUDIT"}, reviewer="Author A")
    assert given == {"design": "audit", "Age group": first.values["Age group"].text}
    (case,) = project.show("values", first.case.id)["cases"]
    assert (case["reference"], case["values"]["design"].text) == (given, "survey")
    assert len(project.awaiting()) == 5
    seen = project.evaluate()
    assert (seen.n, seen.prompted) == (5, 1)
    project.confirm(first, {"design": "trial"}, reviewer="Author B")
    assert project.show("values", first.case.id)["cases"][0]["reference"]["design"] == "trial"


@pytest.mark.parametrize("corrections", [{"design": "poem"}, {"colour": "red"}])
def test_a_bad_correction_stores_nothing(project, corrections):
    with pytest.raises(InputError):
        project.confirm(project.awaiting()[0], corrections)
    assert project.status()["references"] == 12


def test_a_full_text_that_comes_later_is_read(project, tmp_path):
    (tmp_path / "s13.md").write_text("# A report\n\nThis trial was in children, at some length.")
    project.import_files([tmp_path / "s13.md"])
    assert len(project.awaiting()) == 5 and project.run().predicted == 1


def test_a_full_text_is_read_again_once_a_digit_is_corrected(project, tmp_path):
    def take(number):
        (tmp_path / "s13.md").write_text(f"We enrolled {number} children in a trial.")
        project.import_files([tmp_path / "s13.md"])

    take(12)
    project.run()
    for number in (21, 31):
        take(number)
        assert project.status()["awaiting"] == 5
    assert project.run().predicted == 1
    assert "31" in project.show("values", 13)["cases"][0]["values"]["design"].quote
