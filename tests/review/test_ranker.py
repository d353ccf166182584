import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localcal.calibration.ridge import Ridge
from localcal.calibration.signals import Vocabulary
from localcal.review import corpus
from localcal.review.ranker import Ranker
from localcal.tasks.contract import Contract
from localcal.tasks.harness import Output
from localcal.tasks.ranking import auc

CONTRACT = Contract(("stroke",), ("animals",))
IDS = np.arange(1, 201)
TRUTH = dict(zip(IDS.tolist(), (IDS % 5 == 0).tolist(), strict=True))


def ranker(word=""):
    """The relevant records have this word, and are otherwise like the rest."""
    draw = np.random.default_rng(0)
    texts = [" ".join([*(f"w{n}" for n in draw.integers(60, size=20)), word * TRUTH[one]]) for one in IDS]
    return Ranker(IDS, texts, CONTRACT)


def quality(made, labelled=()):
    order = made.order({one: TRUTH[one] for one in labelled})
    return auc([TRUTH[one] for one in order], -np.arange(len(order)))


def reading(one, strength):
    margin = np.random.default_rng(one).normal() + strength * TRUTH[one]
    return Output({"q": margin}, margin)


def test_it_starts_from_the_criteria_alone():
    assert quality(ranker("stroke")) == 1
    assert quality(ranker("apoplexy")) == pytest.approx(0.5, abs=0.12)


def test_it_starts_from_known_studies_with_no_exclude():
    assert quality(ranker("acute cerebral apoplexy"), [5, 10, 15, 20]) > 0.9


def test_it_learns_against_the_criteria():
    made = Ranker(IDS, ["apoplexy care" if TRUTH[one] else "stroke golf" for one in IDS], CONTRACT)
    assert quality(made) == 0
    assert quality(made, range(1, 31)) == 1


def test_embeddings_rank_what_words_cannot_even_if_some_are_missing():
    made, draw = ranker(), np.random.default_rng(1)
    vectors = draw.normal(size=(200, 8)) + 4 * np.outer(list(TRUTH.values()), np.eye(8)[0])
    made.embed(IDS[:150], vectors[:150], np.eye(8)[0])
    assert quality(made) > 0.85
    assert quality(made, range(1, 31)) > 0.85


def test_the_student_ranks_what_the_text_cannot():
    made = ranker()
    made.readings = {one: reading(one, 4) for one in TRUTH}
    assert quality(made) > 0.7
    assert quality(made, range(1, 41)) > 0.95


def test_unread_records_fall_between_those_that_the_student_liked_and_disliked():
    made = ranker()
    made.readings = {one: reading(one, 8) for one in range(1, 101)}
    order = made.order({one: TRUTH[one] for one in range(1, 41)})
    unread, liked = np.flatnonzero(order > 100), np.flatnonzero((order <= 100) & (order % 5 == 0))
    assert liked.max() < unread.min()
    assert np.median(unread) < np.median(np.flatnonzero((order <= 100) & (order % 5 > 0)))


def test_a_useless_student_does_little_harm():
    made = ranker("apoplexy")
    made.readings = {one: reading(one, 0) for one in TRUTH}
    assert quality(made, range(1, 41)) > 0.97


def test_ties_do_not_follow_the_order_of_the_file():
    orders = [Ranker(IDS, ["same words"] * 200, CONTRACT, seed).order({}).tolist() for seed in (0, 0, 1)]
    assert orders[0] == orders[1] != orders[2]
    assert abs(np.corrcoef(orders[0], IDS)[0, 1]) < 0.2


TEXTS = st.lists(
    st.lists(st.sampled_from(["stroke", "the", "Trial", "é", "naïve", "卒中", "x1"]), max_size=6).map(
        " ".join
    ),
    min_size=1,
    max_size=8,
)


@settings(derandomize=True, max_examples=80, deadline=None)
@given(TEXTS, st.dictionaries(st.integers(0, 10), st.booleans()), st.sets(st.integers(1, 8)))
def test_every_unlabelled_record_is_served_once(texts, labels, read):
    ids = range(1, len(texts) + 1)
    made = Ranker(ids, texts, CONTRACT)
    made.readings = {one: reading(one, 1) for one in read if one in ids}
    with np.errstate(all="raise", under="ignore"):
        assert sorted(made.order(labels)) == [one for one in ids if one not in labels]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(TEXTS)
def test_the_words_weigh_as_in_the_decision_layer(texts):
    quick, plain = corpus.words(texts), Vocabulary.fit(texts, "")(texts)
    apart = ~np.eye(len(texts), dtype=bool)
    assert (quick @ quick.T).toarray()[apart] == pytest.approx((plain @ plain.T).toarray()[apart], abs=1e-5)


def test_a_score_left_out_ignores_its_own_label():
    draw = np.random.default_rng(0)
    rows, targets, penalties = draw.normal(size=(12, 4)), draw.random(12), draw.random(12) + 0.5
    whole = Ridge(rows @ rows.T, targets, penalties)
    others = Ridge(rows[1:] @ rows[1:].T, targets[1:], penalties[1:])
    assert whole.left_out[0] == pytest.approx(rows[0] @ rows[1:].T @ others.duals)
