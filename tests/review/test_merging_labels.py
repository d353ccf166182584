"""Whatever three people do in three copies, every order of merging ends in the same decisions."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localcal import Project
from localcal.records import conflicts
from localcal.review.merging import merge
from localcal.store import labels, reviewers
from tests import fakes
from tests.review.team import add, copy_of, decisions, unlabelled, votes

# The files share a record, and one brings a label.
FILES = {"one.csv": unlabelled(2), "two.csv": [{**unlabelled(2)[1], "year": 2020}, *unlabelled(1, 1, 3)]}
FILES["one.csv"][0]["label"] = "include"
FILES["two.csv"][1]["year"] = 2021

copies = st.integers(0, 2)
steps = st.tuples(
    st.sampled_from(["decide", "decide", "decide", "settle", "undo", "merge", "merge"]),
    copies,
    copies,
    st.sampled_from(["src-1", "src-2", "src-3"]),
    st.sampled_from(["include", "exclude", "unsure"]),
    st.sampled_from(["", "", "A", "B"]),
    st.sampled_from([1999, 2020, 2077]),
)


@pytest.fixture(scope="module")
def starts(tmp_path_factory):
    """Two projects that imported the files in opposite orders, and so number their records differently."""
    folder = tmp_path_factory.mktemp("copies")
    (folder / "criteria.txt").write_text(fakes.CRITERIA)
    with ExitStack() as stack:
        made = [
            stack.enter_context(Project.init(folder / name, criteria=folder / "criteria.txt"))
            for name in "ab"
        ]
        for project, names in zip(made, (FILES, reversed(FILES)), strict=True):
            for name in names:
                add(project, FILES[name], name)
        yield made


def act(team, action, here, there, source_id, label, reviewer, year):
    db = team[here].db
    (number,) = db.execute("SELECT max(id) FROM records WHERE source_id = ?", [source_id]).fetchone()
    with mock.patch.object(labels, "now", lambda: f"{year}-01-01T00:00:00+00:00"):
        if action == "decide":
            labels.decide(db, number, label, picked="ranked", reviewer=reviewer, reason=f"copy {here}")
        elif action == "settle":
            conflicts.settle(db, number, label, reviewer=reviewer)
        elif action == "undo":
            reviewers.undo(db, reviewer)
        elif here != there:
            merge(db, team[there].folder)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(steps, min_size=12, max_size=30))
def test_every_order_and_direction_agree(starts, script):
    with tempfile.TemporaryDirectory(dir=starts[0].folder.parent) as folder, ExitStack() as stack:
        team = [stack.enter_context(copy_of(starts[at // 2], Path(folder, str(at)))) for at in range(3)]
        for project in team:
            project.db.execute("PRAGMA synchronous=OFF")
        for step in script:
            act(team, *step)
        ends = []
        for at, order in enumerate([(0, 1, 2), (0, 2, 1), (1, 2, 0), (2, 0, 1)]):
            end = stack.enter_context(copy_of(team[order[0]], Path(folder, f"end{at}")))
            for one in order[1:]:
                merge(end.db, team[one].folder)
            ends.append(end)
        for end in ends:
            assert (votes(end), decisions(end)) == (votes(ends[0]), decisions(ends[0]))
            standing = [vote.id for one in reviewers.seen(end.db) for vote in labels.standing(end.db, one)]
            assert sorted(standing) == sorted(row["id"] for row in end.db["votes"].rows)
        again = merge(ends[0].db, ends[3].folder)
        assert (again.labels, again.undone, again.files) == ({}, 0, {})
