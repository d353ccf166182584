import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from localcal.tasks import estimates
from localcal.tasks.estimates import Marked
from localcal.tasks.labels import figures, offsets
from localcal.tasks.labels.variables import Variable

LEVELS = ["low", "unclear", "high"]
SCALE = Variable("risk", "", LEVELS, ())
SEVERAL = Variable("topics", "", ["ear, nose and throat", "skin", "eyes"], (), several=True)
quick = settings(derandomize=True, max_examples=10, deadline=None)
subsets = st.lists(st.sampled_from(SEVERAL.options), min_size=1, unique=True)


@quick
@given(st.lists(st.tuples(*[st.sampled_from(LEVELS)] * 2), max_size=20))
def test_figures_agree_with_scikit_learn(pairs):
    pairs = [*zip(LEVELS, LEVELS[::-1], strict=True), *pairs]
    rows = [
        Marked(
            at, 0, {"labels": {"risk": [[truth], [found]]}, "scores": {"risk": SCALE.score([truth], [found])}}
        )
        for at, (truth, found) in enumerate(pairs)
    ]
    sides = list(zip(*pairs, strict=True))
    kappa = figures.kappa(rows, lambda one, other: abs(LEVELS.index(one) - LEVELS.index(other)))
    assert kappa.value == pytest.approx(metrics.cohen_kappa_score(*sides, labels=LEVELS, weights="linear"))
    assert figures.macro_f1(rows).value == pytest.approx(metrics.f1_score(*sides, average="macro"))
    assert figures.balanced(rows).value == pytest.approx(metrics.balanced_accuracy_score(*sides))


@quick
@given(subsets, subsets)
def test_with_equal_costs_a_set_scores_its_f1_and_reads_back(truth, found):
    assert SEVERAL.score(truth, found) == pytest.approx(2 * len({*truth} & {*found}) / len(truth + found))
    assert set(SEVERAL.read(" | ".join(truth).upper()).split("; ")) == set(truth)


def test_costs_set_the_score_and_the_layers_choice():
    costly = Variable("risk", "", LEVELS, (), costs={"high": {"low": 10, "unclear": 5}})
    assert [costly.score(["high"], [found]) for found in LEVELS] == [0, 0.5, 1]
    layer = {"centre": [0] * 3, "spread": [1] * 3, "slope": 1, "shared": 0, "offsets": [0] * 3}
    choices = [offsets.choose(one, [1, -3, -1], layer, False)[0] for one in (SCALE, costly)]
    assert choices == [["low"], ["high"]]


def test_hidden_states_tell_apart_what_the_answers_cannot():
    draw = np.random.RandomState(0)
    states = [(np.eye(8)[at % 3] * 3 + draw.normal(5, 0.5, 8)).astype("<f4").tobytes() for at in range(30)]
    odds, truths = draw.normal(size=(30, 3)).tolist(), [[LEVELS[at % 3]] for at in range(30)]
    layer = offsets.fit(SCALE, odds[:15], truths[:15], states[:15])
    assert [offsets.choose(SCALE, odds[at], layer, False, states[at])[0] for at in range(15, 30)] == truths[
        15:
    ]
    assert "examples" not in offsets.fit(SCALE, odds, truths, [None] * 30)


def test_the_search_cannot_gain_by_leaning_or_by_sharpness():
    odds = [[1, 0, -1], [0, 2, 1], [-1, 0, 3]]
    assert offsets.unbiased([[3 * a + 5, b, c] for a, b, c in odds]) == pytest.approx(offsets.unbiased(odds))


def test_cases_of_one_record_that_agree_count_once():
    def interval(rows):
        return estimates.share(rows, lambda row: (row.score, 1)).interval

    once = [Marked(at, at % 2, {}) for at in range(10)]
    assert interval(once) == pytest.approx((0.187, 0.813), abs=1e-3)
    assert interval(once * 5) == pytest.approx(interval(once))
