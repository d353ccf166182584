from collections import Counter

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import DisjointSet

from localcal.calibration import splits
from localcal.core.errors import InputError
from localcal.core.records import Record
from tests import fakes


def labelled(includes, excludes):
    return [
        Record(at, "", "", "", label="include" if at < includes else "exclude")
        for at in range(includes + excludes)
    ]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.integers(2, 60), st.integers(2, 200), st.integers(2, 59), st.integers(2, 59), st.integers(0, 99))
def test_a_split_has_the_sizes_asked_for_and_both_classes_in_proportion(includes, excludes, train, val, seed):
    records = labelled(includes, excludes)
    assume(train + val <= len(records))
    parts = splits.assign(records, DisjointSet(range(len(records))), seed, train, val)
    cells = Counter((parts[record.id], record.label) for record in records)
    for part, size in (("train", train), ("val", val)):
        assert cells[part, "include"] + cells[part, "exclude"] == size
        assert min(cells[part, "include"], cells[part, "exclude"]) >= 1
        assert abs(cells[part, "include"] - size * includes / len(records)) <= 2


@pytest.mark.parametrize("seed", range(10))
def test_a_group_is_never_divided(seed):
    records, groups = labelled(30, 60), DisjointSet(range(90))
    for first in range(30):
        groups.merge(first, first + 45)
    parts = splits.assign(records, groups, seed, 30, 30)
    assert all(parts[first] == parts[first + 45] for first in range(30))


def test_the_seed_decides_the_split(project):
    first, again, other = (splits.make(project.db, seed, None, None) for seed in (1, 1, 2))
    assert first == again
    assert first.train != other.train


def test_new_labels_redraw_the_split_with_the_users_settings(project, tmp_path):
    project.split(seed=3, train=10, val=12)
    project.import_files([fakes.write_csv(tmp_path / "more.csv", fakes.rows(5, 5, 0, seed=1, first_id=500))])
    summary = splits.current(project.db, 10).summary
    assert [summary[name] for name in ("seed", "train", "val", "test")] == [3, 10, 12, 48]


def test_impossible_splits_are_refused(project, make_project):
    with pytest.raises(InputError, match="from 60 labelled"):
        project.split(train=59, val=59)
    with pytest.raises(InputError, match="at most 10,000"):
        project.split(train=6000, val=6000)
    with pytest.raises(InputError, match="there are 1 and 9"):
        make_project(fakes.rows(1, 9), name="few").split()


@pytest.mark.parametrize(("includes", "alone"), [(24, True), (12, False)])
def test_a_large_random_sample_is_split_and_tested_without_the_best_first_labels(
    make_project, fake, tmp_path, includes, alone
):
    project = make_project(fakes.rows(includes, 36, 0))
    ranked = fakes.write_csv(tmp_path / "ranked.csv", fakes.rows(10, 10, 0, seed=1, first_id=500))
    project.import_files([ranked], picked="ranked")
    sizes = project.calibrate(budget=0).split
    assert sizes["train"] + sizes["val"] + sizes["test"] == includes + 36 + (0 if alone else 20)
    figures = project.evaluate()
    assert (figures.n, figures.random_sample) == (sizes["test"], alone)
