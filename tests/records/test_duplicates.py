import pytest

from localcal.core.errors import InputError
from localcal.records import conflicts, duplicates
from scripts.benchmarks.dedupe import measure
from tests.records.desk import ABSTRACT, OTHER, TITLE

CITED = {
    "title": TITLE, "authors": "Müller, Anna; Author, B", "year": "2020", "journal": "Journal of Stroke Care",
    "volume": "12", "pages": "101-109",
}  # fmt: skip
UNPAGED = {"volume": "", "pages": ""}


@pytest.mark.parametrize(
    "change",
    [
        {"title": f"[{TITLE.upper()}]."},
        {"title": TITLE.replace("mobilisation", "<i>mobilization</i>")},
        {"title": f"{TITLE}. [German] [12 refs]"},
        {"title": f"{TITLE}.[Erratum appears in J Stroke Care. 2021;13:5]"},
        {"title": f"{TITLE}: a randomised trial"},
        {"authors": "A. Muller", "journal": "J Stroke Care", "pages": "101-9"},
        {"year": "2019"},
        UNPAGED,
    ],
)
def test_one_publication_as_two_databases_give_it_merges(desk, change):
    assert desk.add_rows(CITED, CITED | change).duplicates == 1


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            {"title": f"{TITLE}: Part I", "doi": "10.1000/a"},
            {"title": f"{TITLE}: Part II", "doi": "10.1000/b"},
        ),
        ({"title": f"{TITLE}: Part I"}, {"title": f"{TITLE}: Part II"}),
        ({"title": f"{TITLE} in men"}, {"title": f"{TITLE} in women"}),
        ({"title": f"{TITLE} with hypertension"}, {"title": f"{TITLE} with hypotension"}),
        ({"title": f"{TITLE} at 6 months"}, {"title": f"{TITLE} at 12 months"}),
        ({"title": f"{TITLE} [cohort A]"}, {"title": f"{TITLE} [cohort B]"}),
        ({}, {"title": f"Erratum: {TITLE}"}),
        ({}, {"authors": "Author, C"}),
        ({}, {"journal": "Neurology Abstracts", "volume": "3", "pages": "S4"}),
        ({"doi": "10.1000/a"}, {"doi": "10.1000/b"}),
        ({"doi": "10.1000/meeting"}, {"doi": "10.1000/meeting", "title": OTHER}),
        ({"title": "Editorial"} | UNPAGED, {"title": "Editorial", "year": ""} | UNPAGED),
        ({"abstract": ABSTRACT} | UNPAGED, {"abstract": "A survey of nurses."} | UNPAGED),
    ],
)
def test_two_publications_that_look_alike_stay_two(desk, first, second):
    assert desk.add_rows(CITED | first, CITED | second).new == 2


def test_a_sparse_record_does_not_tie_two_others_together(desk):
    desk.add_rows({"title": TITLE}, CITED | {"doi": "10.1000/a"}, CITED | {"doi": "10.1000/b"})
    assert desk.counts("records") == (2,)


def test_a_merge_loses_no_field_and_undoing_it_gives_each_record_back(desk):
    desk.add_rows(CITED | {"id": "a", "label": "1", "Ward": "3"})
    desk.add_rows(
        {"id": "b", "title": TITLE, "abstract": ABSTRACT, "doi": "10.1000/a", "label": "0", "Ward": "4"}
    )
    (row,) = desk.exported()
    assert (row["abstract"], row["doi"], row["volume"], row["Ward"]) == (ABSTRACT, "10.1000/a", "12", "3; 4")
    assert desk.counts("duplicates", "conflicts", "included", "excluded") == (1, 1, 0, 0)
    conflicts.settle(desk.db, 1, "include")
    assert desk.labels == ["include"]

    duplicates.undo(desk.db, [2])
    assert (desk.texts, desk.labels) == ([(TITLE, ""), (TITLE, ABSTRACT)], ["include", "exclude"])
    desk.add(desk.export("ris").read_bytes())
    assert desk.counts("imported", "records", "doubtful", "conflicts") == (2, 2, 0, 0)


def test_an_undone_merge_stays_undone_in_a_new_project(desk, fresh):
    desk.add_rows(CITED | {"id": "a"}, CITED | {"id": "b"})
    duplicates.undo(desk.db, [2])
    assert fresh.add(desk.export("csv").read_bytes()).new == 2


def test_doubtful_pairs_wait_for_a_person_and_groups_never_chain(desk):
    desk.add_rows(*(CITED | {"doi": f"10.1000/{name}"} for name in "abc"))
    assert [(pair.first.number, pair.second.number) for pair in duplicates.doubtful(desk.db)] == [
        (1, 2), (1, 3), (2, 3),
    ]  # fmt: skip
    duplicates.accept(desk.db, [(3, 2)])
    duplicates.reject(desk.db, [(1, 3)])
    assert desk.counts("records", "doubtful") == (2, 0)
    duplicates.accept(desk.db, [(1, 3)])
    assert [row["duplicate_of"] for row in desk.db["records"].rows] == [None, 1, 1]
    duplicates.undo(desk.db, [2])
    assert [row["duplicate_of"] for row in desk.db["records"].rows] == [None, None, 2]
    with pytest.raises(InputError, match="no record 9"):
        duplicates.accept(desk.db, [(1, 2), (1, 9)])
    assert desk.counts("records") == (2,)


@pytest.mark.parametrize(
    ("name", "peer"), [("stroke", 0.9936), ("respiratory", 0.9358), ("digital_work", 0.9973)]
)
def test_accuracy_on_real_searches(public_data, name, peer):
    result = measure(public_data / "dedupe" / name, None)
    assert result["sure"]["specificity"] >= 0.999
    assert result["sure"]["sensitivity"] >= 0.90
    assert result["all_accepted"]["sensitivity"] >= peer
