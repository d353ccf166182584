import time

import numpy as np
import pytest

from localcal.review import ahead
from localcal.review.ranking import Pool
from localcal.store import predictions, ranking
from tests import fakes


class WordEmbedder:
    identity = "words"

    def __init__(self):
        self.texts = []

    def __call__(self, texts):
        self.texts += texts
        return np.array([[word in text for word in fakes.KEYWORDS] for text in texts], np.float32)


@pytest.fixture
def words(monkeypatch):
    model = WordEmbedder()
    monkeypatch.setattr("localcal.review.embeddings.open_embedder", lambda: model)
    return model


@pytest.fixture
def unlabelled(make_project, fake):
    return make_project(fakes.rows(0, 0, 90))


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_it_rests_only_when_includes_have_dried_up():
    assert not ahead.rests([False] * 500)
    assert not ahead.rests([True] * 40 + [False] * 50)
    assert ahead.rests([True] * 40 + [False] * 58)
    assert not ahead.rests([True] * 5 + [False] * 100 + [True])


def test_it_reads_the_top_of_the_queue_and_the_ranking_takes_that_up(unlabelled, words):
    db = unlabelled.db
    pool = Pool.load(db, unlabelled.settings().contract)
    order = pool.order({}).tolist()
    with unlabelled.ahead() as reader:
        reader.follow(order, [])
        until(lambda: "ahead of you" in reader.state)
    assert sorted(predictions.waiting(db)) == sorted(order[ahead.AHEAD :])
    assert pool.refresh(db)
    assert set(pool.ranker.readings) == set(order[: ahead.AHEAD])
    assert pool.unembedded(order) == []
    assert not pool.refresh(db)


def test_a_dead_model_is_named_and_embedding_goes_on(unlabelled, fake, words):
    fake.lives = 2
    with unlabelled.ahead() as reader:
        reader.follow(list(range(1, 91)), [])
        until(lambda: "The fake model stopped" in reader.state and len(words.texts) == 90)
    assert unlabelled.status()["predicted"] == 2


def test_without_the_student_no_model_reads(unlabelled, fake, words):
    with unlabelled.ahead(student=False) as reader:
        reader.follow(list(range(1, 91)), [])
        until(lambda: len(words.texts) == 90)
    assert fake.asked == []


def test_a_short_run_reads_the_likeliest_records(unlabelled, fake, words):
    assert unlabelled.run(limit=10).remaining == 80
    assert all("stroke trial" in body for body, _ in fake.asked)


def test_a_record_that_gains_an_abstract_is_embedded_again(make_project, fake, words, tmp_path):
    rows = fakes.rows(0, 0, 6)
    project = make_project([{**rows[0], "abstract": ""}, *rows[1:]])
    pool = Pool.load(project.db, project.settings().contract)
    list(pool.embed(project.db, ranking.ids(project.db), lambda event: None))
    project.import_files([fakes.write_csv(tmp_path / "more.csv", rows[:1])])
    assert pool.refresh(project.db)
    assert pool.unembedded(ranking.ids(project.db)) == [1]
