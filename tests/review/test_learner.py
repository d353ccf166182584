import threading
from contextlib import closing

import numpy as np
import pytest

from localcal.review import learner
from localcal.review.learner import Learner


class Pool:
    """Ranks five records upwards, or downwards after an include. It can be held up."""

    def __init__(self):
        self.free, self.busy, self.ids = threading.Event(), False, [1, 2, 3, 4, 5]
        self.free.set()
        self.coming = []

    def refresh(self, db):
        assert not self.busy
        self.ids, changed, self.coming = self.ids + self.coming, bool(self.coming), []
        return changed

    def order(self, labels):
        self.busy = True
        assert self.free.wait(20)
        self.busy = False
        return np.array(sorted(set(self.ids) - set(labels), reverse=any(labels.values())))


@pytest.fixture
def pool():
    return Pool()


@pytest.fixture
def ranking(pool, monkeypatch):
    monkeypatch.setattr(learner, "SECONDS_BETWEEN_REFRESHES", -1)
    with closing(Learner(None, pool)) as made:
        made.learn({}, None)
        yield made
        pool.free.set()


def finish(ranking):
    ranking._worker.submit(int).result()


def test_a_slow_ranking_is_not_waited_for_and_is_taken_up_later(ranking, pool):
    pool.free.clear()
    ranking.learn({1: True}, 0)
    ranking.prepare({1: True}, 2)
    assert list(ranking.order) == [1, 2, 3, 4, 5]
    pool.free.set()
    finish(ranking)
    ranking.prepare({1: True}, 2)
    assert list(ranking.order) == [5, 4, 3, 2]


@pytest.mark.parametrize(("answer", "order"), [(True, [5, 4, 3, 2]), (False, [2, 3, 4, 5])])
def test_either_answer_is_learnt_before_it_is_given(ranking, pool, answer, order):
    ranking.prepare({}, 1)
    finish(ranking)
    pool.free.clear()
    pool.coming = [6]  # a refresh must not throw that work away
    ranking.prepare({}, 1)
    ranking.learn({1: answer}, 0)
    assert list(ranking.order) == order


def test_without_a_limit_it_waits_and_takes_up_new_records(ranking, pool):
    ranking.prepare({}, 1)
    pool.coming = [6]
    ranking.learn({1: True}, None)
    assert list(ranking.order) == [6, 5, 4, 3, 2]
