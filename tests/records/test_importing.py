import csv
import hashlib
import json

import pytest

from localcal.core.errors import InputError
from localcal.records.importing import import_files
from localcal.store import imports, records
from tests.records.desk import ABSTRACT, OTHER, TITLE, Desk


def test_the_report_and_what_is_kept(desk):
    content = f"title,abstract,label,Ward\n{TITLE},a,1,3\n{TITLE.upper()},a,,\n{OTHER},,,\n"
    report = desk.add(content, source="Embase")
    assert (report.read, report.new, report.duplicates, report.labelled, report.without_abstract) == (
        3,
        2,
        1,
        1,
        1,
    )
    assert report.sha256 == hashlib.sha256(content.encode()).hexdigest()
    assert imports.sources(desk.db) == {"Embase": 3}
    assert json.loads(desk.db["records"].get(1)["fields"])["other"] == {"Ward": ["3"]}
    assert desk.counts("imported", "duplicates", "records", "included", "without_abstract") == (3, 1, 2, 1, 1)
    assert [record.id for record in records.labelled(desk.db)] == [1]
    assert [record.id for record in records.load(desk.db, [3, 2, 1])] == [1, 3]


def test_a_failed_import_changes_nothing(desk):
    desk.add("title\nOne\n")
    before = list(desk.db.conn.iterdump())
    paths = [
        desk.file("title,label\nOne,1\nTwo,0\n", "good.csv"),
        desk.file("title,label\nThree,1\nFour,7\n", "bad.csv"),
    ]
    with pytest.raises(InputError, match=r"bad\.csv: row 3"):
        import_files(desk.db, paths)
    assert list(desk.db.conn.iterdump()) == before


def test_one_sparse_file_twice_adds_nothing(desk):
    content = "title,year\nEditorial,\nLetter,2020\nLetter,2021\n"
    desk.add(content)
    assert desk.add(content).new == 0
    assert desk.counts("imported", "records") == (3, 3)
    assert desk.add(content.replace(",", ";")).new == 0


def test_a_later_search_adds_only_what_is_new_and_keeps_decisions_and_text(desk):
    desk.add_rows({"title": TITLE, "abstract": ABSTRACT, "label": "1"})
    (before,) = desk.records
    report = desk.add_rows(
        {"title": OTHER, "abstract": ""}, {"title": TITLE + ".", "abstract": ABSTRACT + " (c) 2020"}
    )
    assert (report.new, report.duplicates) == (1, 1)
    assert desk.records[0] == before


@pytest.mark.parametrize("name", [{"id": "a1"}, {"doi": "https://doi.org/10.1000/A"}, {"title": TITLE}])
def test_an_abstract_and_a_label_can_be_supplied_later(desk, name):
    desk.add_rows({"id": "a1", "title": TITLE, "doi": "10.1000/a"})
    desk.add_rows(name | {"label": "no"})
    assert desk.counts("imported", "excluded") == (1, 1)
    desk.add_rows(name | {"abstract": ABSTRACT})
    assert (desk.texts, desk.labels) == ([(TITLE, ABSTRACT)], ["exclude"])
    assert desk.counts("without_abstract") == (0,)


def test_a_label_for_no_record_or_for_two_is_refused(desk):
    desk.add_rows({"id": "1", "title": TITLE})
    desk.add_rows({"id": "1", "title": OTHER})
    with pytest.raises(InputError, match="row 2 has no title and names no record"):
        desk.add("id,label\n9,1\n")
    with pytest.raises(InputError, match="row 2: 2 records of the project have this id"):
        desk.add("id,label\n1,1\n")


def test_another_text_under_a_known_id_is_another_record(desk):
    desk.add_rows({"id": "1", "title": TITLE, "abstract": ABSTRACT})
    assert desk.add_rows({"id": "1", "abstract": "Something else entirely."}).new == 1


def test_a_group_is_public_only_if_the_text_that_is_read_is(desk):
    desk.add_rows({"title": TITLE}, public=True)
    assert desk.records[0].public
    desk.add_rows({"title": TITLE, "abstract": ABSTRACT})
    assert not desk.records[0].public
    desk.add_rows({"title": TITLE, "abstract": ABSTRACT}, public=True)
    assert desk.records[0].public


def test_labels_take_work_in_step_with_their_number(desk, fresh):
    def work(desk, count):
        steps = []
        desk.db.conn.set_progress_handler(lambda: steps.append(1), 100)
        desk.add_rows(*({"id": number, "title": f"Study {number}"} for number in range(count)))
        desk.add_rows(*({"id": number, "label": "0"} for number in range(count)))
        assert len(records.labelled(desk.db)) == count
        desk.export("csv")
        return len(steps)

    assert work(fresh, 800) < 5 * work(desk, 200)


def test_real_exports_match_their_manifest(public_data, tmp_path):
    with (public_data / "formats" / "MANIFEST.tsv").open(encoding="utf-8") as file:
        manifest = list(csv.DictReader(file, delimiter="\t"))
    assert manifest
    for row in manifest:
        desk = Desk(tmp_path / row["file"])
        (report,) = import_files(desk.db, [public_data / "formats" / row["file"]])
        found = (report.new, desk.records[0].title, report.read - report.without_abstract)
        desk.db.close()
        assert found == (int(row["records"]), row["first_title"], int(row["records_with_abstract"])), row[
            "file"
        ]
