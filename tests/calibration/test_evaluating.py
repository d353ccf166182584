import random

import pytest

from localcal.calibration import splits
from localcal.core.errors import InputError
from localcal.store import predictions
from tests import fakes


def ids_tested(project, result):
    return set(predictions.of_run(project.db, result.run_id, result.artefact_id))


def test_each_look_is_counted_and_costs_no_second_call(project, fake):
    project.calibrate(budget=0)
    first, calls = project.evaluate(), len(fake.asked)
    second = project.evaluate()
    assert (first.looks, second.looks, project.status()["test_looks"]) == (1, 2, 2)
    assert first.figures == second.figures and len(fake.asked) == calls
    assert first.tp + first.fp + first.tn + first.fn == first.n == first.baseline.n == 20


def test_a_later_split_cannot_put_training_records_in_the_test_set(project):
    project.calibrate(budget=0)
    used = splits.current(project.db, 10)
    project.split(seed=99)
    assert ids_tested(project, project.evaluate()) == {record.id for record in used.test}


def test_a_later_copy_of_a_training_record_is_not_tested(project, tmp_path):
    project.calibrate(budget=0)
    used = splits.current(project.db, 10)
    later = [
        {
            "id": "copy",
            "title": used.train[0].title.upper(),
            "abstract": "Quite other words.",
            "label": used.train[0].label,
        },
        {"id": "new", "title": "A wholly new study", "abstract": "A stroke trial.", "label": "include"},
    ]
    project.import_files([fakes.write_csv(tmp_path / "later.csv", later)])
    assert project.evaluate().n == len(used.test) + 1


def test_no_test_set_is_an_error(project):
    project.split(train=30, val=30)
    with pytest.raises(InputError, match="No labelled record is held out"):
        project.evaluate()


@pytest.mark.parametrize(
    ("odds", "symptom"), [(-5, "Over-selective decisions"), (5, "Over-permissive decisions")]
)
def test_a_lopsided_student_is_diagnosed(project, fake, odds, symptom):
    fake.odds = lambda prompt, ask: -5 if "describe" in ask.text else odds
    project.calibrate(budget=0, metric="paper")
    assert [found.name for found in project.evaluate().symptoms] == [symptom]


def test_a_harness_that_only_fits_its_own_records_is_diagnosed(make_project, fake):
    project = make_project(style="label")
    held_out = [record.title for record in splits.current(project.db, 10).test]
    fake.proposals = ["Look closely."]

    def odds(prompt, ask):
        if "closely" not in prompt.messages[0].text:
            return random.Random(prompt.body).random()
        return (
            5
            if ("A stroke trial of" in prompt.body) != any(title in prompt.body for title in held_out)
            else -5
        )

    fake.odds = odds
    project.calibrate(budget=2)
    assert "Validation rises, test drops" in [found.name for found in project.evaluate().symptoms]
