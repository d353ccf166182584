import pytest
from sklearn.metrics import cohen_kappa_score

from localcal.records import conflicts
from localcal.review import agreement
from localcal.store import labels, reviewers
from tests.review.team import screen, unlabelled


def test_kappa_is_of_the_first_independent_labels(make_project):
    project = make_project(unlabelled(40))
    screen(project, range(1, 41), range(1, 11), reviewer="A")
    screen(project, [1], reviewer="B")
    reviewers.undo(project.db, "B")
    labels.decide(project.db, 1, "unsure", picked="ranked", reviewer="B")
    screen(project, range(2, 31), range(4, 13), reviewer="B")
    screen(project, [2], [2], reviewer="B")
    conflicts.settle(project.db, 3, "include", reviewer="C")

    found = agreement.measure(project.db)
    (pair,) = found.pairs
    expected = cohen_kappa_score(
        [n <= 10 for n in range(1, 31)], [n == 1 or 4 <= n <= 12 for n in range(1, 31)]
    )
    assert (pair.n, pair.agreed, pair.kappa) == (30, 26, pytest.approx(expected))
    assert pair.interval[0] < pair.kappa < pair.interval[1]
    assert pair.table["include"] == {"include": 7, "exclude": 2, "unsure": 1}
    assert found.reviewers == {"A": 40, "B": 30}
    assert (found.screened, found.twice, found.conflicts, found.settled) == (40, 30, 3, 1)


def test_kappa_is_undefined_when_both_exclude_everything():
    (pair,) = agreement.pairs({"A": {1: "exclude"}, "B": {1: "exclude"}, "C": {2: "include"}})
    assert (pair.agreed, pair.kappa, pair.interval) == (1, None, None)
