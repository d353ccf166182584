import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import hypergeom

from localcal.records import duplicates
from localcal.review import stopping
from localcal.review.stopping import of_rows, of_sequence
from localcal.store import labels, reviewers
from tests.review.team import add, screen, unlabelled

sequences = st.lists(st.tuples(st.booleans(), st.integers(1, 40)), max_size=12).map(
    lambda runs: [hit for hit, length in runs for _ in range(length)]
)


def best_first(seed, length, top):
    return np.random.RandomState(seed).random_sample(length) < top * np.exp(-np.arange(length) * 6 / length)


# buscarpy 0.0.2: calculate_h0(best_first(seed, length, top), records, recall, bias=1)
BUSCARPY = [
    (0, 50, 0.5, 200, 0.95, 0.8196721311),
    (1, 400, 0.6, 500, 0.95, 0.06360822682),
    (2, 400, 0.1, 2000, 0.9, 0.8908685969),
    (3, 1500, 0.8, 2000, 0.99, 0.1440089642),
    (4, 3000, 0.3, 6000, 0.95, 0.1958561413),
    (5, 3000, 0.9, 3500, 0.8, 8.125611038e-55),
    (6, 100, 0.0, 150, 0.95, 0.3333333333),
    (7, 6000, 0.5, 100000, 0.95, 0.8771534742),
]


@pytest.mark.parametrize(("seed", "length", "top", "records", "recall", "p"), BUSCARPY)
def test_p_is_buscarpys(seed, length, top, records, recall, p):
    assert of_sequence(best_first(seed, length, top), records - length, recall=recall).p == pytest.approx(
        p, 1e-7
    )


def test_p_is_that_of_an_installed_buscarpy():
    buscarpy = pytest.importorskip("buscarpy")
    for seed in range(200):
        draw = np.random.RandomState(seed)
        sequence, unread = best_first(seed, draw.randint(5, 600), draw.random()), draw.randint(60, 900)
        recall = draw.choice([0.8, 0.9, 0.95, 0.99]).item()
        theirs = buscarpy.calculate_h0(sequence.astype(int), len(sequence) + unread, recall, bias=1)
        assert of_sequence(sequence, unread, recall=recall).p == pytest.approx(theirs, 1e-7)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(sequences, st.integers(0, 400), st.integers(0, 50))
def test_p_is_the_least_over_every_window_and_more_is_exact(sequence, unread, before):
    stop, found = of_sequence(sequence, unread, before), sum(sequence) + before
    missed = math.floor(found * 100 / 95) + 1 - found
    hits, sizes = np.cumsum(sequence[::-1]), np.arange(1, len(sequence) + 1)
    slow = min([1, *hypergeom.cdf(hits, unread + sizes, hits + missed, sizes)]) if missed <= unread else 0
    assert stop.p == pytest.approx(slow, abs=1e-9)

    def after(excludes):
        return of_sequence(sequence + [False] * excludes, unread - excludes, before, ahead=False).passes

    assert after(stop.more)
    assert stop.passes == (stop.more == 0)
    assert stop.passes or not after(stop.more - 1)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(sequences, st.integers(1, 300), st.data())
def test_unsure_is_no_better_than_either_outcome(sequence, unread, data):
    rows = [("include" if hit else "exclude", 1, 1) for hit in sequence]
    at = data.draw(st.integers(0, len(rows)))
    p = {
        label: of_rows([*rows[:at], (label, 1, 1), *rows[at:]], {1: len(rows) + 1 + unread}).p
        for label in ("include", "exclude", "unsure")
    }
    assert p["unsure"] >= max(p["include"], p["exclude"]) - 1e-9


@pytest.fixture
def review(make_project):
    return make_project(unlabelled(100))


def now(project, reviewer=""):
    return stopping.current(project.db, 0.8, reviewer)


def plain(includes, excludes, unread, before=0):
    return of_sequence([True] * includes + [False] * excludes, unread, before, recall=0.8)


FIRST = range(1, 13)


def test_a_project_gives_the_sequences_result(review):
    screen(review, range(1, 61), FIRST)
    assert now(review) == plain(12, 48, 40)
    assert now(review).passes


def test_imported_labels_are_no_sequence_even_if_called_ranked(review):
    rows = [{"id": f"src-{n}", "label": int(n <= 12)} for n in range(1, 91)]
    add(review, rows, "labels.csv", picked="ranked")
    stop = now(review)
    assert (stop.p, stop.ranked, stop.found, stop.unread) == (1, 0, 12, 10)


def test_exclusions_imported_later_do_not_shrink_the_urn(review):
    screen(review, range(1, 21), FIRST)
    before = now(review)
    add(review, [{"id": f"src-{n}", "label": 0} for n in range(21, 95)], "labels.csv")
    assert (now(review).p, now(review).unread) == (pytest.approx(before.p), 6)


def test_known_studies_count_as_found_and_not_as_draws(review):
    screen(review, FIRST, FIRST, picked="known")
    screen(review, range(13, 41))
    assert now(review) == plain(0, 28, 60, 12)


def test_an_undone_decision_is_unread_and_a_changed_one_keeps_its_place(review):
    screen(review, range(1, 42), range(1, 12))
    reviewers.undo(review.db)
    labels.decide(review.db, 12, "include", picked="known")
    assert now(review) == plain(12, 28, 60)


def test_a_second_reviewer_adds_no_draws_and_a_conflict_ends_a_run(review):
    screen(review, range(1, 61), FIRST, reviewer="A")
    screen(review, range(1, 31), FIRST, reviewer="B")
    assert (now(review), now(review, "B")) == (plain(12, 48, 40), plain(12, 18, 70))
    screen(review, [55], [55], reviewer="B")
    assert (now(review).passes, now(review).found, now(review, "A").passes) == (False, 12, True)


def test_duplicates_merged_later_are_one_draw(review):
    screen(review, range(1, 41), FIRST)
    duplicates.accept(review.db, [(20, 30), (25, 99)])
    assert now(review) == plain(12, 27, 59)


def test_earlier_draws_say_nothing_of_a_later_search(review):
    screen(review, range(1, 81), FIRST)
    add(review, unlabelled(10, 1, 101), "second.csv")
    assert now(review).p == 1
    screen(review, range(101, 110))
    assert now(review).passes  # the one that is left counts as missed, and the target allows it
    assert now(review).p > plain(12, 68, 20).p
    screen(review, [110])
    assert now(review).p == pytest.approx(plain(12, 68, 20).p)


def test_an_empty_project_does_not_pass():
    assert not of_rows([], {}).passes


def test_adjudications_are_no_draws_for_a_reviewer_who_saw_only_those(review):
    screen(review, range(1, 31), reviewer="A")
    for number in range(1, 31):
        labels.decide(review.db, number, "exclude", picked="known", reviewer="C", settles=True)
    screen(review, [31], [31], reviewer="B")
    assert (review.stopping("B").ranked, review.stopping().ranked) == (1, 31)
