import numpy as np
import pytest
from sklearn import metrics

from localcal.tasks.figures import auc_gain, figures


@pytest.mark.parametrize("seed", range(5))
def test_each_figure_is_scikit_learns_and_lies_in_its_interval(seed):
    random = np.random.RandomState(seed)
    truth = random.rand(80) < 0.3
    scores = random.rand(80) + 0.4 * truth
    labels = np.select([scores > 0.9, scores > 0.6], ["include", "unsure"], "exclude")
    kept = labels != "exclude"
    got = figures(truth.tolist(), labels.tolist(), scores.tolist(), 0.4)
    assert [got.tn, got.fp, got.fn, got.tp] == metrics.confusion_matrix(truth, kept).ravel().tolist()
    expected = {
        "accuracy": metrics.accuracy_score(truth, kept),
        "precision": metrics.precision_score(truth, kept),
        "recall": metrics.recall_score(truth, kept),
        "f1": metrics.f1_score(truth, kept),
        "mcc": metrics.matthews_corrcoef(truth, kept),
        "kappa": metrics.cohen_kappa_score(truth, kept),
        "include_rate": kept.mean(),
        "utility": np.where(truth == kept, 1, 0.4 * kept).mean(),
        "auc": metrics.roc_auc_score(truth, scores),
    }
    for name, value in expected.items():
        low, high = got.intervals[name]
        assert getattr(got, name) == pytest.approx(value)
        assert low < high and low - 1e-9 <= value <= high + 1e-9


def test_two_includes_both_found_prove_little():
    got = figures([True] * 2 + [False] * 50, ["include"] * 2 + ["exclude"] * 50, [1.0] * 2 + [0.0] * 50, 0.4)
    assert got.intervals["recall"] == pytest.approx((0.158, 1), abs=0.001)
    assert got.auc == 1 and got.intervals["auc"][0] < 0.7


def test_what_is_undefined_is_none():
    got = figures([False, False], ["exclude", "exclude"], [0.1, None], 0.4)
    assert (got.precision, got.recall, got.auc, got.n_scored, got.accuracy) == (None, None, None, 1, 1)


def test_the_paired_interval_covers_no_change_about_95_times_in_100():
    random, truth = np.random.RandomState(0), np.arange(100) < 20
    gains = [auc_gain(truth, *(truth + random.normal(size=(2, 100)))) for _ in range(300)]
    assert 0.92 < np.mean([low <= 0 <= high for _, low, high in gains]) < 0.99
