import pytest

from localcal.core.errors import InputError
from localcal.records import conflicts
from localcal.store import labels, reviewers
from tests.review.team import add, decisions, screen, unlabelled


@pytest.fixture
def review(make_project):
    return make_project(unlabelled(4))


def test_undo_brings_back_what_was_replaced_and_stops_at_imports(review):
    add(review, [{"id": "src-1", "label": "maybe"}], "labels.csv")
    screen(review, [1])
    screen(review, [1], [1])
    seen = []
    while reviewers.undo(review.db):
        seen.append(decisions(review))
    assert seen == [{"src-1": "exclude"}, {"src-1": "unsure"}]
    assert review.db["labels"].count == 3


def test_undo_takes_only_ones_own_decisions(review):
    screen(review, [1], reviewer="A")
    screen(review, [2], reviewer="B")
    assert reviewers.undo(review.db, "A").record_id == 1
    assert reviewers.undo(review.db, "A") is None
    assert (decisions(review), reviewers.waiting(review.db)) == ({"src-2": "exclude"}, [1, 3, 4])


def test_undoing_an_adjudication_reopens_it_and_undoing_beneath_one_does_not(review):
    screen(review, [1], reviewer="A")
    screen(review, [1], [1], reviewer="A")
    screen(review, [1], reviewer="B")
    conflicts.settle(review.db, 1, "include", reviewer="C")
    reviewers.undo(review.db, "C")
    assert decisions(review) == {"src-1": "conflict"}
    conflicts.settle(review.db, 1, "include", reviewer="C")
    reviewers.undo(review.db, "A")
    assert decisions(review) == {"src-1": "include"}


def test_a_named_reviewer_is_blind(review):
    add(review, [{"id": "src-4", "label": "include"}], "known.csv")
    screen(review, [1, 2], [1], reviewer="A")
    screen(review, [3])
    assert (reviewers.seen(review.db, "B"), reviewers.waiting(review.db, "B")) == ({4: "include"}, [1, 2, 3])
    screen(review, [1], reviewer="B")
    assert [reviewers.seen(review.db, name)[1] for name in ("A", "B", "")] == ["include", "exclude", "unsure"]
    conflicts.settle(review.db, 1, "include", reviewer="C")
    screen(review, [1], [1], reviewer="C")
    assert (reviewers.seen(review.db, "B")[1], reviewers.waiting(review.db, "B")) == ("include", [2, 3])


def test_a_change_of_mind_keeps_how_the_record_was_picked(review):
    screen(review, [1], picked="random")
    screen(review, [1], [1], picked="known")
    assert [(one.label, one.picked) for one in labels.standing(review.db, 1)] == [("include", "random")]


def test_a_name_is_spelt_one_way(review):
    screen(review, [1], reviewer="Réviewer A")
    assert reviewers.named(review.db, " re\u0301viewer  a") == "Réviewer A"
    for name in (" ", "a\x1b[31m", "a" * 101):
        with pytest.raises(InputError, match="name"):
            reviewers.named(review.db, name)


def test_an_erased_record_takes_no_decision(review):
    review.erase(numbers=[1])
    with pytest.raises(InputError, match="erased"):
        screen(review, [1])
