import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localcal.core.errors import InputError
from localcal.review import simulation, stopping
from tests import fakes


def finished(includes=15, excludes=135):
    return fakes.rows(includes, excludes, 0)


def test_the_figures_follow_from_the_order(make_project, cli):
    rows = finished()
    result = cli("-C", make_project(rows).folder, "simulate", "--no-student", "--json").json
    truth = {row["id"]: row["label"] == "include" for row in rows}
    assert sorted(result["order"]) == sorted(truth)
    found = np.cumsum([truth[one] for one in result["order"]])
    assert result["loss"] == pytest.approx((15 * (150 - 7) - found.sum()) / (15 * 135))
    assert result["loss"] < 0.1
    assert result["wss_95"] == pytest.approx(0.95 - (np.argmax(found == 15) + 1) / 150)
    assert result["recall_at_stop"] == found[result["stopped_at"] - 1] / 15
    assert (result["read"], result["student"]) == (0, None)


@pytest.mark.parametrize("student", [False, True])
def test_no_label_is_seen_before_its_record_is_read(make_project, fake, student):
    rows = finished(10, 50)
    order = make_project(rows).simulate(student=student).order
    other = {"include": "exclude", "exclude": "include"}
    turned = [{**row, "label": other[row["label"]]} if row["id"] in order[15:] else row for row in rows]
    again = make_project(turned, name="turned").simulate(student=student).order
    assert again[:16] == order[:16]
    assert again != order


def test_the_student_leaves_the_tail_unread_and_nothing_is_decided_or_predicted(make_project, fake):
    project = make_project(finished(10, 190))
    before = project.status()
    result = project.simulate()
    assert result.read == len({body for body, _ in fake.asked}) < 150
    after = project.status()
    assert [after[key] for key in ("included", "excluded", "predicted")] == [
        before["included"],
        before["excluded"],
        0,
    ]
    asked = len(fake.asked)
    assert project.simulate().order == result.order
    assert len(fake.asked) == asked


def test_an_unfinished_review_is_refused(project):
    with pytest.raises(InputError, match="12 have none"):
        project.simulate()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 200), st.sampled_from([0.8, 0.95]))
def test_the_stop_is_the_first_decision_at_which_the_test_passes(seed, size, recall):
    found = (np.random.default_rng(seed).random(size) < np.exp(-np.arange(size) / 30)).tolist()
    first = next(
        n for n in range(size + 1) if stopping.of_sequence(found[:n], size - n, recall=recall).passes
    )
    assert simulation.stopped_at(found, recall) == first
