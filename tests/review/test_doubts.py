import json

import pytest

from localcal.core.errors import InputError
from localcal.review import doubts
from localcal.store import predictions, runs
from tests import fakes
from tests.review.team import screen, unlabelled

SLIPS = {1, 2}


def find(project, **options):
    with project.student() as student:
        return doubts.find(student, **options)


@pytest.fixture
def slipped(make_project, fake):
    fake.noise = 0.3
    rows = fakes.rows()
    for number in SLIPS:
        rows[number - 1]["label"] = "exclude"
    return make_project(rows)


def test_wrong_exclusions_lead_the_list_even_if_the_calibration_learned_them(slipped):
    slipped.split(train=30, val=30)
    slipped.calibrate(budget=0)
    found = find(slipped)
    assert {one.number for one in found.doubted[:2]} == SLIPS
    assert (found.basis, found.checked, found.unread) == ("head", 38, 0)
    assert len(found.doubted) < 6
    assert predictions.current(slipped.db, 1) is None  # it would be of a head that saw the label


def test_the_list_is_kept_without_words_and_follows_changes_of_mind(slipped):
    found = find(slipped)
    assert found.doubted[0].title not in json.dumps(runs.listed(slipped.db))
    screen(slipped, [1], [1])
    assert doubts.queue(slipped.db, "B") == doubts.queue(slipped.db)
    screen(slipped, [2], reviewer="B")
    assert 2 not in doubts.queue(slipped.db, "B")
    assert doubts.queue(slipped.db) == [one.number for one in found.doubted if one.number != 1] != []


def test_a_limit_counts_new_readings_and_the_next_call_goes_on(slipped, fake):
    assert [find(slipped, limit=25).unread for _ in range(3)] == [35, 10, 0]
    assert len(fake.asked) == len(set(fake.asked))


def test_with_no_includes_the_answers_alone_decide(make_project, fake):
    fake.noise = 0
    rows = unlabelled(6)
    for at in (1, 2, 4):
        rows[at]["abstract"] = "A survey of gout in animals."
    rows[5]["abstract"] = ""
    project = make_project(rows)
    with pytest.raises(InputError, match="excluded no record"):
        find(project)
    screen(project, range(1, 7))
    found = find(project)
    assert ({one.number for one in found.doubted}, found.basis) == ({1, 4}, "questions")
    assert found.not_judged == {"no abstract": 1}
