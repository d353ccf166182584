import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from localcal import Project
from localcal.core.errors import InputError, StoreError
from localcal.records import duplicates
from localcal.review import doubts, sampling
from localcal.store import labels, reviewers
from tests import fakes


@pytest.fixture
def fresh(make_project, fake):
    """30 unlabelled records, of which every third is a stroke trial."""
    return make_project(fakes.rows(0, 0, 30))


def sitting(project, name="", **options):
    return project.review(name, student=False, **options)


def votes(project, record_id):
    return [(one.reviewer, one.label, one.picked) for one in labels.standing(project.db, record_id)]


def screen(session, *answers):
    served = []
    for answer in answers:
        served.append(session.current.card.id)
        session.decide(answer)
    return served


def test_a_whole_review_serves_each_record_once_and_the_relevant_early(fresh):
    truths = []
    with sitting(fresh) as session:
        while session.current:
            truths.append("stroke trial of" in session.current.card.abstract)
            session.decide("include" if truths[-1] else "exclude")
        tally = session.tally()
        with pytest.raises(InputError, match="No record is left"):
            session.decide("include")
    assert (len(truths), tally.included, tally.excluded, tally.unread) == (30, 10, 20, 0)
    assert sum(truths[:15]) >= 8 and tally.stop.passes
    assert [label == "include" for label in tally.ranked] == truths


def test_a_decision_is_committed_at_once_with_who_when_and_how(fresh):
    with sitting(fresh, "Reviewer A") as session, Project.open(fresh.folder) as other:
        session.note("ask\nthe authors")
        session.decide("exclude", reason="wrong design")
        (made,) = reviewers.history(other.db, "Reviewer A")
    assert (made.label, made.picked, made.reason, made.note) == (
        "exclude",
        "ranked",
        "wrong design",
        "ask the authors",
    )
    assert made.at.endswith("+00:00")


def test_undo_goes_back_through_decisions_and_then_returns(fresh):
    with sitting(fresh) as session:
        first, second = screen(session, "include", "exclude")
        third = session.current.card.id
        assert [session.undo().record_id, session.undo().record_id, session.undo()] == [second, first, None]
        assert session.tally().unread == 30
        assert screen(session, "exclude", "exclude", "unsure") == [first, second, third]
        assert session.tally().ranked == ["exclude", "exclude", "unsure"]


def test_undo_reaches_an_earlier_sitting_and_brings_the_note_back(fresh):
    with sitting(fresh) as session:
        first = session.current.card.id
        session.decide("include", note="see table 2")
    with sitting(fresh) as session:
        session.undo()
        assert (session.current.card.id, session.current.note) == (first, "see table 2")


def test_a_study_found_by_search_is_known_and_leaves_the_queue_as_it_was(fresh):
    with sitting(fresh) as session:
        turn = session.current.card.id
        (hit,) = session.search("src-7" if turn != 7 else "src-8")
        session.open(hit.id)
        session.decide("include")
        assert session.current.card.id == turn and session.tally().ranked == []
        session.undo()
        session.decide("include")
    assert votes(fresh, hit.id) == [("", "include", "known")]


def test_a_change_from_the_history_keeps_its_place_and_can_be_undone(fresh):
    with sitting(fresh) as session:
        first = session.current.card.id
        session.decide("exclude", reason="animals")
        screen(session, "exclude")
        session.open(session.history()[-1].id)
        assert session.note("checked twice") and session.current.votes[0].reason == "animals"
        session.decide("include")
        assert session.tally().ranked == ["include", "exclude"]
        assert next((one.id, one.remark) for one in session.history()) == (first, "checked twice")
        session.undo()
    assert votes(fresh, first) == [("", "exclude", "ranked")]


def test_a_named_reviewer_sees_nothing_of_another(fresh, make_project):
    def observe(project):
        with sitting(project, "B") as session:
            served = screen(session, "include", "exclude", "exclude", "include")
            session.open(30)
            return served, session.tally(), session.history(), session.search("of"), session.current

    alone = observe(make_project(fakes.rows(0, 0, 30), name="alone"))
    for record_id in range(1, 31):
        labels.decide(
            fresh.db, record_id, ("include", "exclude")[record_id % 2], picked="ranked", reviewer="A"
        )
    assert observe(fresh) == alone


def test_a_named_reviewer_gets_the_readings_but_no_fitted_score(fresh):
    fresh.run()
    with sitting(fresh) as anyone, sitting(fresh, "B") as blind:
        assert anyone.opinion().score is not None and anyone.opinion().odds == blind.opinion().odds
        assert (blind.opinion().score, blind.opinion().label) == (None, None)


def test_answers_under_newer_rules_are_not_shown_beside_the_old(fresh):
    with sitting(fresh) as session:
        rules = fresh.folder / "review.toml"
        rules.write_text(rules.read_text().replace("It used animals", "It used mice"))
        fresh.freeze()
        fresh.run()
        assert session.opinion() is None


def test_the_reader_is_not_sent_unsure_records(fresh, monkeypatch):
    orders = []
    with sitting(fresh) as session:
        monkeypatch.setattr(session.ahead, "follow", lambda order, found: orders.append(order))
        session.patience = 0
        unsure = screen(session, "unsure", "unsure")
        session.idle()
    assert len(orders[-1]) == 28 and not set(unsure) & set(orders[-1])


def test_two_windows_never_overwrite_each_other(fresh):
    with Project.open(fresh.folder) as other, sitting(fresh) as left, sitting(other) as right:
        both = left.current.card.id
        done = screen(left, "include", "exclude", "exclude")
        right.idle()
        assert right.current.card.id == both and right.tally().unread == 27
        with pytest.raises(InputError, match="another window"):
            right.decide("exclude")
        assert right.current.card.id not in done
    assert votes(fresh, both) == [("", "include", "ranked")]


def test_records_imported_or_erased_meanwhile_are_taken_up(make_project, fake, tmp_path):
    project = make_project(fakes.rows(0, 0, 2))
    with Project.open(project.folder) as other, sitting(project) as session:
        session.patience = 0
        other.erase(numbers=[session.current.card.id])
        with pytest.raises(InputError, match="not stored"):
            session.decide("include")
        screen(session, "include")
        assert session.current is None
        other.import_files([fakes.write_csv(tmp_path / "more.csv", fakes.rows(0, 0, 1, seed=5, first_id=50))])
        session.idle()
        assert session.current.card.source_id == "src-50"


def test_a_decision_that_cannot_be_stored_stays_in_hand(fresh):
    with sitting(fresh) as session:
        shown = session.current
        fresh.db.execute("PRAGMA query_only = ON")
        with pytest.raises(StoreError):
            session.decide("include")
        fresh.db.execute("PRAGMA query_only = OFF")
        assert session.current == shown and session.tally().unread == 30


def test_a_sample_is_served_in_its_drawn_order_without_earlier_labels(project):
    sampling.draw(project.db, "all", 5, seed=1, recall=0.95)
    drawn = sampling.queue(project.db).records
    with sitting(project, mode="sample") as session:
        assert session.current.votes == () and session.left == 5
        assert screen(session, *["exclude"] * 5) == drawn
        assert session.current is None and session.tally().bound.read == 5
    assert all(("", "exclude", "random") in votes(project, one) for one in drawn)


def test_conflicts_show_every_vote_and_are_settled(fresh):
    for name, label in (("A", "include"), ("B", "exclude")):
        labels.decide(fresh.db, 4, label, picked="ranked", reviewer=name)
    labels.decide(fresh.db, 5, "exclude", picked="ranked", reviewer="A")
    with sitting(fresh, "C", mode="conflicts") as session:
        assert [one.reviewer for one in session.current.votes] == ["A", "B"]
        session.decide("include")
        assert (session.tally().included, session.tally().excluded) == (1, 1)
        assert session.current is None and votes(fresh, 4) == [("C", "include", "ranked")]
        session.undo()
        assert session.current.served and labels.conflicts(fresh.db) == [4]


def test_the_unsure_pile_is_the_reviewers_own_and_is_gone_through_once(fresh):
    for record_id, name in ((2, "A"), (3, "B"), (5, "A")):
        labels.decide(fresh.db, record_id, "unsure", picked="ranked", reviewer=name, note="why?")
    with sitting(fresh, "A", mode="unsure") as session:
        assert session.current.note == "why?"
        assert screen(session, "unsure", "include") == [2, 5] and session.current is None
    with sitting(fresh, mode="unsure") as session:
        assert screen(session, "exclude", "exclude") == [2, 3]
    assert labels.conflicts(fresh.db) == []


def test_the_doubts_serve_a_wrong_exclusion(make_project, fake):
    fake.noise = 0.1
    rows = fakes.rows(12, 12, 0)
    rows[0]["label"] = "exclude"
    project = make_project(rows)
    with project.student() as student:
        doubts.find(student)
    with sitting(project, mode="doubts") as session:
        assert screen(session, "include") == [1]
    assert [label for _, label, _ in votes(project, 1)] == ["include"]


def test_bad_requests_name_their_cause(fresh, tmp_path):
    for options, cause in (({"mode": "fast"}, "not a way"), ({"mode": "sample"}, "No sample")):
        with pytest.raises(InputError, match=cause), sitting(fresh, **options):
            pass
    with sitting(fresh) as session:
        with pytest.raises(InputError, match="not a label"):
            session.decide("maybe")
        with pytest.raises(InputError, match="no unique record 99"):
            session.open(99)
    empty = Project.init(tmp_path / "empty", criteria=tmp_path / "criteria.txt", model="smollm2-135m")
    with empty, pytest.raises(InputError, match="no records"), sitting(empty):
        pass


@settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(steps=st.lists(st.sampled_from(["include", "exclude", "unsure", "undo", 1, 2, 3]), max_size=12))
def test_what_a_session_holds_is_always_what_is_stored(fresh, steps):
    with sitting(fresh) as session:
        for step in steps:
            if isinstance(step, int):
                session.open(step)
            else:
                session.undo() if step == "undo" else session.decide(step)
            seen, tally = list(reviewers.seen(fresh.db).values()), session.tally()
            assert (tally.included, tally.unsure) == (seen.count("include"), seen.count("unsure"))
            assert not (session.current.served and session.current.votes)
    while reviewers.undo(fresh.db):
        pass


def test_an_erasure_and_an_undone_merge_of_duplicates_reach_an_open_sitting(make_project):
    project = make_project(fakes.rows(0, 0, 3))
    for number in (2, 3):
        labels.decide(project.db, number, "include", picked="known")
    duplicates.accept(project.db, [(1, 2)])
    with sitting(project) as session:
        session.patience = 0.03
        assert (session.current, session.tally().included) == (None, 2)
        project.erase(numbers=[3])
        session.idle()
        assert session.tally().included == 1
        duplicates.undo(project.db, [2])
        session.idle()
        assert (session.current.card.id, session.tally().unread) == (1, 1)
