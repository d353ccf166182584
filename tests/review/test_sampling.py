import pytest
from scipy.stats import hypergeom

from localcal.core.errors import InputError
from localcal.records import duplicates
from localcal.review import sampling
from localcal.store import records, samples
from localcal.store.samples import Sample
from tests import fakes
from tests.review.team import add, screen, unlabelled

RECALL = 0.8


def draw(project, *arguments, seed=1):
    return sampling.draw(project.db, *arguments, seed=seed, recall=RECALL)


def read(project, count=None, includes=(), reviewer=""):
    queue = sampling.queue(project.db, reviewer)
    screen(project, queue.records[:count], includes, picked=queue.picked, reviewer=reviewer)
    return sampling.bound(project.db, RECALL)


def after(kept, size, population, found=40):
    labels = ["include"] * kept + ["exclude"] * (size - kept) + [None] * (population - size)
    return sampling.of_rows(Sample(1, "", "", "undecided", 0, size, ()), labels, found, 0, 0.95)


@pytest.fixture
def review(make_project):
    return make_project(unlabelled(100))


def test_the_bound_covers_every_true_count_and_is_not_slack():
    bounds = [kept + after(kept, 40, 200).missed_at_most for kept in range(41)]
    errors = [
        sum(hypergeom.pmf(kept, 200, true, 40) for kept in range(41) if bounds[kept] < true)
        for true in range(60)
    ]
    assert 0.04 < max(errors) <= 0.05


@pytest.mark.parametrize("kept", [0, 1, 3])
def test_more_is_what_it_takes(kept):
    more = after(kept, 50, 1000).more
    assert (after(kept, 50 + more - 1, 1000).enough, after(kept, 50 + more, 1000).enough) == (False, True)
    assert (
        after(kept, 50 + more - 1, 1000).recall_at_least
        < 0.95
        <= after(kept, 50 + more, 1000).recall_at_least
    )


def test_a_seed_gives_one_order_and_extending_keeps_it(make_project, review):
    twin, other = (make_project(unlabelled(100), name=name) for name in ("twin", "other"))
    draw(review, "undecided", 10), draw(twin, "undecided", 30), draw(other, "undecided", 30, seed=2)
    assert sampling.extend(review.db, 20, recall=RECALL).size == 30
    assert sampling.queue(review.db) == sampling.queue(twin.db) != sampling.queue(other.db)
    assert sampling.extend(review.db, 500, recall=RECALL).size == 100


def test_only_the_start_with_no_gap_counts(review):
    draw(review, "undecided", 30)
    order = sampling.queue(review.db).records
    screen(review, order[:5] + order[6:], picked="random")
    assert sampling.bound(review.db, RECALL).read == 5


def test_the_usual_size_is_just_enough_and_an_include_calls_for_more(review):
    screen(review, range(1, 21), range(1, 21))
    size = draw(review).size
    assert read(review, size - 1).more == 1
    bound = read(review, includes=range(100))
    assert (bound.kept, bound.found, bound.enough) == (1, 21, False)
    assert sampling.extend(review.db, recall=RECALL).size == size + bound.more
    assert read(review).verdict.startswith("Enough evidence")


def test_records_that_came_after_the_draw_count_as_missed(review):
    screen(review, range(1, 21), range(1, 21))
    draw(review)
    before = read(review)
    add(review, unlabelled(10, 1, 101), "second.csv")
    bound = sampling.bound(review.db, RECALL)
    assert (before.enough, bound.enough, bound.more) == (True, False, None)
    assert bound.missed_at_most == before.missed_at_most + 10


def test_leftovers_are_no_random_sample_of_the_review(review):
    draw(review, "undecided", 10)
    assert sampling.queue(review.db).picked == "random"
    screen(review, [1], reviewer="A")
    assert [sampling.queue(review.db, name).picked for name in ("", "A", "B")] == ["known", "known", "random"]
    draw(review, "undecided", 10)
    assert sampling.queue(review.db, "B").picked == "known"


def test_a_sample_of_all_is_random_after_ranked_screening(review):
    screen(review, range(1, 51))
    draw(review, "all", 20)
    order = sampling.queue(review.db).records
    read(review)
    assert min(order) <= 50 < max(order)
    assert {one.id for one in records.labelled(review.db) if one.picked == "random"} == set(order)
    assert sampling.queue(review.db).records == []


def test_an_audit_draws_from_the_models_exclusions_and_never_calibrates(make_project, fake):
    project = make_project(fakes.rows(60, 60, 30))
    with pytest.raises(InputError, match="excluded no"):
        draw(project, "excluded")
    project.split(train=50, val=50)
    project.calibrate(budget=0)
    excluded = project.run().exclude
    assert 0 < draw(project, "excluded", 5).population == excluded < 30
    assert sampling.queue(project.db).picked == "known"
    assert read(project).uncovered == 0


def test_merged_and_erased_records_leave_the_frame(review):
    draw(review, "undecided", 100)
    order = sampling.queue(review.db).records
    duplicates.accept(review.db, [(1, 2)])
    review.erase(numbers=[3])
    assert samples.in_order(review.db, samples.listed(review.db)[0]) == [n for n in order if n not in (2, 3)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(("undecided",), "No include"), (("all", 0), "number"), (("some", 1), "cannot come")],
)
def test_bad_requests_store_nothing(review, arguments, cause):
    with pytest.raises(InputError, match=cause):
        draw(review, *arguments)
    assert sampling.bounds(review.db, RECALL) == []
