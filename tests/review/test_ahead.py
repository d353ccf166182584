import json
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from localcal.core.errors import InputError, ModelError, StoreError
from localcal.review import ahead
from localcal.review.ranking import Pool
from localcal.store import artefacts, locks, predictions, ranking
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


def edit_rules(project, old, new):
    path = project.folder / "review.toml"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def held(fake, monkeypatch):
    """The model sets the first event when it has a record, and keeps that until the second is set."""
    in_hand, let_go, read = threading.Event(), threading.Event(), fake.read

    def slowly(prompts, **options):
        in_hand.set()
        let_go.wait(60)
        yield from read(prompts, **options)

    monkeypatch.setattr(fake, "read", slowly)
    return in_hand, let_go


def test_an_erasure_in_the_same_process_waits_for_the_record_in_hand(unlabelled, fake, held):
    in_hand, let_go = held
    title = unlabelled.find(numbers=[1])[0].title
    with unlabelled.ahead() as reader:
        reader.follow([1], [])
        assert in_hand.wait(60)
        threading.Timer(0.5, let_go.set).start()
        unlabelled.erase(numbers=[1])
    assert fake.asked and not any(title in row["text"] for row in unlabelled.db["texts"].rows)


def test_closing_waits_only_for_the_record_in_hand(unlabelled, held):
    in_hand, let_go = held
    with unlabelled.ahead() as reader:
        reader.follow([1, 2, 3], [])
        assert in_hand.wait(60) and not reader.close(seconds=0.05)
        let_go.set()
    assert reader.close(seconds=0) and unlabelled.status()["predicted"] == 1


def test_a_calibration_of_another_model_stays_in_use(make_project, monkeypatch):
    def backend(name, **options):
        made = fakes.FakeBackend()
        made.weights = name
        return made

    monkeypatch.setattr("localcal.calibration.student.open_backend", backend)
    project = make_project(fakes.rows(12, 12, 6))
    with project.ahead() as reader:
        reader.follow([25], [])
        until(lambda: "ahead of you" in reader.state)
        edit_rules(project, '"smollm2-135m"', '"smollm2-360m"')
        calibrated = project.calibrate(budget=0).artefact_id
        reader.follow([26], [])
        until(lambda: predictions.current(project.db, 26))
    assert artefacts.current_id(project.db) == calibrated


def test_new_rules_end_the_reading(unlabelled):
    with unlabelled.ahead() as reader:
        reader.follow([1], [])
        until(lambda: "ahead of you" in reader.state)
        edit_rules(unlabelled, "It is a trial", "It is a survey")
        unlabelled.freeze()
        until(lambda: "The rules have changed" in reader.state)


def test_it_stops_saying_that_the_model_is_taken(unlabelled, monkeypatch):
    monkeypatch.setattr(ahead, "PAUSE_SECONDS", 0.02)
    with unlabelled.ahead() as reader:
        with locks.model(unlabelled.folder):
            reader.follow([1], [])
            until(lambda: "Another command" in reader.state)
            unlabelled.run()
        until(lambda: not reader.state.startswith("Another command"))


def test_an_encrypted_project_is_read_ahead_and_keeps_its_passphrase_meanwhile(
    make_project, fake, words, tmp_path
):
    project = make_project(fakes.rows(0, 0, 3), passphrase="some words")
    with project.review() as session:
        until(lambda: project.status()["predicted"] == 3)
        with pytest.raises(StoreError, match="Close every other program"):
            project.encrypt("other words")
        project.import_files([fakes.write_csv(tmp_path / "more.csv", fakes.rows(0, 0, 3, 1, 4))])
        session.decide("exclude")
        until(lambda: project.status()["predicted"] == 6 and project.db["embeddings"].count == 6)


def test_a_review_goes_on_without_its_model(make_project, monkeypatch, tmp_path):
    monkeypatch.setenv("LOCALCAL_HOME", str(tmp_path / "empty"))
    project = make_project(fakes.rows(0, 0, 3))
    with project.review() as session:
        until(lambda: "localcal models pull smollm2-135m" in session.ahead.state)
        session.decide("include")
    assert project.status()["included"] == 1


def test_a_damaged_embedding_model_is_named_and_leaves_no_thread(unlabelled, monkeypatch):
    def damaged():
        raise ModelError("The file has changed since it was pulled.")

    monkeypatch.setattr("localcal.review.embeddings.open_embedder", damaged)
    with pytest.raises(ModelError, match="has changed"), unlabelled.review():
        pass
    assert "ahead" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.model
def test_a_real_run_takes_the_model_from_a_review_that_is_reading(make_project, monkeypatch):
    monkeypatch.setattr(ahead, "AHEAD", 3)
    project = make_project(fakes.rows(0, 0, 12))
    command = [sys.executable, "-m", "localcal", "-C", project.folder, "run", "--limit", "2", "--json"]

    def runs():
        return {row["run_id"] for row in project.db["predictions"].rows}

    with project.review() as session:
        until(lambda: project.status()["predicted"])
        with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
            session.decide("include")
            assert json.load(run.stdout)["predicted"] == 2
        assert run.returncode == 0
        while len(runs()) < 3:  # until the review's own student has the model back
            session.decide("exclude")
            session.idle()
            until(session.opinion)
    read = [row["record_id"] for row in project.db["predictions"].rows]
    assert len(read) == len(set(read))
    assert not list(project.folder.glob("*.lock"))


def test_the_ranking_leaves_out_readings_under_other_rules(unlabelled):
    pool = Pool.load(unlabelled.db, unlabelled.settings().contract)
    edit_rules(unlabelled, '"It is a trial",', "")
    unlabelled.run(limit=3)
    pool.refresh(unlabelled.db)
    assert pool.ranker.readings == {}


def test_an_import_during_a_simulation_is_named(make_project, words, tmp_path):
    project, more = (
        make_project(fakes.rows(2, 2, 0)),
        fakes.write_csv(tmp_path / "b.csv", fakes.rows(0, 0, 1, 1, 9)),
    )
    with pytest.raises(InputError, match="records changed"):
        project.simulate(student=False, progress=lambda event: project.import_files([more]))
