import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from localcal import Project
from localcal.core.errors import ContractError, InputError, PrivacyError
from localcal.records import conflicts, duplicates
from localcal.review import agreement, sampling, stopping
from localcal.review.merging import merge
from localcal.store import history, labels, records, reviewers
from localcal.store.connection import Locked, damage
from tests import fakes
from tests.review.team import add, copy_of, decisions, screen, unlabelled, votes

FORMAT_1 = Path(__file__).parents[1] / "formats" / "1"


@pytest.fixture
def ours(make_project):
    return make_project(unlabelled(20))


@pytest.fixture
def theirs(ours):
    with copy_of(ours, "theirs") as project:
        yield project


def contents(folder):
    return {file.name: (file.stat().st_mtime_ns, file.read_bytes()) for file in folder.iterdir()}


def test_who_when_and_how_come_along_once(ours, theirs, monkeypatch):
    screen(ours, [1, 2], [1], reviewer="A")
    with monkeypatch.context() as patched:
        patched.setattr(labels, "now", lambda: "1999-01-01T00:00:00+00:00")
        labels.decide(
            theirs.db, 1, "exclude", picked="random", reviewer="B", reason="animals", note="see p. 2"
        )
    rehearsed = merge(ours.db, theirs.folder, dry_run=True)
    assert (rehearsed.labels, rehearsed.new_conflicts, ours.db["labels"].count) == ({"B": 1}, 1, 2)
    merge(ours.db, theirs.folder / "review.db")
    assert {**ours.db["labels"].get(3), "id": 1} == theirs.db["labels"].get(1)
    head = history.head(ours.db)
    assert (merge(ours.db, theirs.folder).labels, history.head(ours.db), ours.db["merges"].count) == (
        {},
        head,
        1,
    )
    assert reviewers.undo(ours.db, "B") is None


def test_unnamed_reviewers_are_two_people(ours, theirs):
    screen(ours, [1, 2], [1])
    screen(theirs, [1, 2])
    merge(ours.db, theirs.folder)
    assert decisions(ours) == {"src-1": "conflict", "src-2": "exclude"}
    assert agreement.measure(ours.db).pairs[0].n == 2


def test_an_adjudication_and_an_undo_travel_back(ours, theirs):
    screen(ours, [1], [1], reviewer="A")
    screen(theirs, [1, 2], reviewer="B")
    merge(ours.db, theirs.folder)
    conflicts.settle(ours.db, 1, "include", reviewer="A")
    reviewers.undo(theirs.db, "B")
    merge(theirs.db, ours.folder)
    assert merge(ours.db, theirs.folder).undone == 1
    assert decisions(ours) == decisions(theirs) == {"src-1": "include"}


def test_their_ranked_decisions_count_only_for_records_that_they_had(ours, theirs):
    screen(theirs, range(1, 19), range(1, 11), reviewer="B")
    with copy_of(ours, "wider") as wider:
        add(wider, unlabelled(10, 1, 21), "second.csv")
        merge(wider.db, theirs.folder)
        assert stopping.current(wider.db, 0.9).p == 1
    merge(ours.db, theirs.folder)
    assert stopping.current(ours.db, 0.9) == stopping.current(theirs.db, 0.9)
    assert stopping.current(ours.db, 0.9).passes


def test_their_sample_comes_and_stays_random(ours, theirs):
    sampling.draw(theirs.db, "undecided", 5, seed=1, recall=0.95)
    drawn = sampling.queue(theirs.db).records
    screen(theirs, drawn, picked="random", reviewer="B")
    screen(ours, drawn[:2], reviewer="A")
    merge(ours.db, theirs.folder)
    sampling.extend(theirs.db, 2, recall=0.95)
    assert merge(ours.db, theirs.folder).samples == 1
    assert sampling.bounds(ours.db, 0.95) == sampling.bounds(theirs.db, 0.95)
    assert {record.picked for record in records.labelled(ours.db)} == {"random"}


def test_records_that_only_they_have_come_with_their_source_and_stay_private(ours, theirs):
    add(theirs, unlabelled(20)[:1] + unlabelled(3, 1, 21), "second.csv", source="Scopus", public=True)
    screen(theirs, [22], [22])
    assert merge(ours.db, theirs.folder).files == {"second.csv": 3}
    assert (decisions(ours), records.counts(ours.db)) == ({"src-21": "include"}, records.counts(theirs.db))
    assert not any(record.public for record in records.load(ours.db))
    assert merge(ours.db, theirs.folder).files == {}


def test_one_search_saved_in_two_ways_is_counted_once(ours, make_project):
    other = make_project([{**row, "year": 2020} for row in reversed(unlabelled(20))], name="other")
    screen(other, [1], [1])
    merge(ours.db, other.folder)
    assert decisions(ours) == {"src-20": "include"}
    assert (records.counts(ours.db)["imported"], records.counts(ours.db)["records"]) == (20, 20)


def test_labels_from_a_file_that_both_imported_are_not_doubled(make_project):
    first, second = (make_project(fakes.rows(2, 2, 1), name=name) for name in "ab")
    screen(first, [1])
    assert merge(first.db, second.folder).labels == {}
    merge(second.db, first.folder)
    assert votes(first) == votes(second)
    assert decisions(second)["src-1"] == "exclude"


def test_judgements_of_duplicates_are_followed_unless_we_judged_otherwise(ours, theirs):
    duplicates.accept(theirs.db, [(1, 2), (3, 4)])
    duplicates.reject(ours.db, [(3, 4)])
    merged = merge(ours.db, theirs.folder)
    assert (merged.pairs, merged.disputed, duplicates.unique_id(ours.db, 2)) == (1, [3, 4], 1)
    duplicates.undo(ours.db, [2])
    assert merge(ours.db, theirs.folder).disputed == [1, 2, 3, 4]


def test_a_false_duplicate_that_they_undid_is_parted_here(make_project):
    first = make_project(unlabelled(2) + unlabelled(1))
    with copy_of(first, "second") as second:
        duplicates.undo(second.db, [3])
        screen(second, [1, 3], [3])
        assert merge(first.db, second.folder).conflicts == 0
    assert records.counts(first.db)["records"] == 3


def test_erased_records_do_not_come_back(ours, theirs):
    row = unlabelled(20)[0]
    add(theirs, [{**row, "year": 2020}, *unlabelled(1, 1, 21)], "second.csv")
    labels.decide(theirs.db, 1, "include", picked="known", note="a telling note")
    ours.erase(numbers=[1])
    theirs.erase(numbers=[2])
    for _ in range(2):
        merged = merge(ours.db, theirs.folder)
        assert (merged.skipped, merged.erased_there) == (1, [2])
    stored = b"".join(file.read_bytes() for file in ours.folder.glob("review.db*") if "shm" not in file.name)
    assert row["title"].encode() not in stored
    assert b"a telling note" not in stored
    assert (records.counts(ours.db)["records"], damage(ours.db)) == (20, False)


def test_new_records_that_could_be_an_erased_one_are_refused(ours, make_project):
    other = make_project(unlabelled(20)[::-1], name="other")
    ours.erase(numbers=[1])
    with pytest.raises(PrivacyError, match=r"other\.csv"):
        merge(ours.db, other.folder)
    assert ours.db["records"].count == 20
    other.erase(["src-1"])
    assert merge(ours.db, other.folder).files == {"other.csv": 0}


def test_other_criteria_are_refused_by_name(ours, theirs):
    rules = theirs.folder / "review.toml"
    rules.write_text(rules.read_text().replace("It is a trial", "It is a cohort"))
    theirs.settings()
    screen(theirs, [1])
    with pytest.raises(
        ContractError, match=r'here: inclusion "It is a trial.*there: inclusion "It is a cohort'
    ):
        merge(ours.db, theirs.folder)
    assert decisions(ours) == {}
    assert merge(ours.db, theirs.folder, other_criteria=True).labels == {"": 1}


@pytest.mark.parametrize("passphrase", [None, "their own words"])
@pytest.mark.parametrize("left", ["closed", "log", "log and index"])
@pytest.mark.parametrize("mode", [0o500, 0o700])
def test_a_copy_is_read_whole_and_never_written(ours, make_project, tmp_path, passphrase, left, mode):
    other = make_project(unlabelled(20), name="other", passphrase=passphrase)
    screen(other, [1])
    if left == "closed":
        other.close()
    stick = shutil.copytree(other.folder, tmp_path / "stick #1 é%20")
    if left == "log":
        (stick / "review.db-shm").unlink()
    for file in (*stick.iterdir(), stick):
        file.chmod(mode)
    before = contents(stick)
    if passphrase:
        with pytest.raises(Locked):
            merge(ours.db, stick, passphrase="other words")
    assert merge(ours.db, stick, passphrase=passphrase).labels == {"": 1}
    assert contents(stick) == before
    stick.chmod(0o700)


def test_a_format_1_copy_and_its_upgraded_twin_share_their_labels(ours, tmp_path):
    old = shutil.copytree(FORMAT_1 / "plain", tmp_path / "old")
    before = contents(old)
    with Project.open(shutil.copytree(old, tmp_path / "upgraded")) as upgraded:
        assert merge(upgraded.db, old).labels == {}
        with Project.init(tmp_path / "empty", criteria=tmp_path / "criteria.txt") as empty:
            merge(empty.db, old, other_criteria=True)
            assert votes(empty) == votes(upgraded) != []
            assert merge(empty.db, upgraded.folder, other_criteria=True).labels == {}
    assert contents(old) == before


def _later(file):
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("PRAGMA user_version = 99")


def _foreign(file):
    file.unlink()
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("CREATE TABLE other (a)")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (Path.unlink, "no project"),
        (lambda file: file.write_bytes(b""), "no project"),
        (lambda file: file.write_bytes(b"id,title\n" * 900), "no database"),
        (lambda file: file.write_bytes(file.read_bytes()[:40960]), "cannot be read|damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:-100]), "damaged"),
        (_later, "format 99"),
        (_foreign, "not a localcal project"),
    ],
)
def test_a_bad_copy_is_named(ours, theirs, spoil, cause):
    theirs.close()
    spoil(theirs.folder / "review.db")
    with pytest.raises((InputError, Locked), match=cause):
        merge(ours.db, theirs.folder)


def test_a_project_is_not_merged_into_itself(ours):
    with pytest.raises(InputError, match="this project"):
        merge(ours.db, ours.folder)


def test_a_copy_that_changes_meanwhile_is_refused_whole(ours, theirs, monkeypatch):
    screen(theirs, [1])
    monkeypatch.setattr("localcal.review.merging._samples", lambda _: screen(theirs, [2]))
    with pytest.raises(InputError, match="changed while"):
        merge(ours.db, theirs.folder)
    assert decisions(ours) == {}
