import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from localcal.core.records import Record
from localcal.tasks.contract import Contract, Policy
from localcal.tasks.harness import Output
from localcal.tasks.metrics import compact, expanded, separation

GOOD = "- adults only\n- a trial"


@pytest.mark.parametrize("rule", [compact, expanded])
@pytest.mark.parametrize(
    ("expected", "label", "with_checks", "without"),
    [
        ("include", "include", 1.0, 0.6),
        ("exclude", " Exclude\n", 1.0, 0.6),
        ("include", "exclude", 0.0, 0.0),
        ("exclude", "include", 0.4, 0.4),
        ("include", "maybe", 0.0, 0.0),
        ("exclude", "", 0.0, 0.0),
    ],
)
def test_the_papers_table_of_scores(rule, expected, label, with_checks, without):
    assert rule(Policy(), expected, label, GOOD).score == with_checks
    assert rule(Policy(), expected, label, "two words").score == without


def test_only_the_expanded_metric_takes_past_tenses():
    assert compact(Policy(), "include", "included", GOOD).score == 0
    assert expanded(Policy(), "Included", "included", GOOD).score == 1


@pytest.mark.parametrize(
    ("checks", "score"),
    [
        ("one line of checks", 0.6),
        ("a\n\n b ", 1),
        ("a\n" * 5, 1),
        ("a\n" * 6, 0.6),
        ("- " + "w " * 8 + "\n* b", 1),
        ("w " * 9 + "\nb", 0.6),
        (("w " * 6 + "\n") * 5, 1),
        (("w " * 8 + "\n") * 4, 0.6),
    ],
)
def test_the_expanded_metrics_limits_on_checks(checks, score):
    assert expanded(Policy(), "include", "include", checks).score == score


def test_the_false_positive_score_and_the_cap_are_settings():
    policy = Policy(false_positive_score=0.7, checks_cap=0.2)
    assert [compact(policy, "exclude", "include", checks).score for checks in (GOOD, "")] == [0.7, 0.2]


def mean_separation(truth, margins):
    records = [
        Record(at, "", "", "", label="include" if relevant else "exclude")
        for at, relevant in enumerate(truth)
    ]
    return np.mean(
        [mark.score for mark in separation(Contract(("a",)), records, [Output(margin=m) for m in margins])]
    )


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.integers(-3, 3))), st.integers(-50, 50))
def test_separation_is_auc_and_no_shift_or_constant_wins(pairs, shift):
    truth, margins = zip((True, 0), (False, 1), *pairs, strict=True)
    assert mean_separation(truth, margins) == pytest.approx(roc_auc_score(truth, margins))
    assert mean_separation(truth, [margin + shift for margin in margins]) == mean_separation(truth, margins)
    assert mean_separation(truth, [shift] * len(truth)) == 0.5
