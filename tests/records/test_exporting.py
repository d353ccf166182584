import csv
import json
import os
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localcal.core.errors import InputError
from localcal.records import writers
from localcal.records.exporting import export
from tests.records.desk import ABSTRACT, TITLE, Desk, as_csv

FORMATS = ["csv", "xlsx", "jsonl", "ris"]
TRICKS = [
    "=1+1",
    "'=x",
    "@a",
    "-",
    '"',
    ",",
    ";",
    "\t",
    "\n",
    "\nER  - \n",
    "_x000D_",
    "<r>",
    "</r>",
    "\x07",
    "𝛽",
]
TEXT = st.lists(st.sampled_from(TRICKS) | st.text(max_size=6), max_size=5).map("".join)
ROW = st.fixed_dictionaries(
    {
        "id": st.sampled_from(["", "1", "007", "-3"]),
        "title": TEXT.map("{} title".format),
        "abstract": TEXT,
        "label": st.sampled_from(["", "include", "exclude", "unsure"]),
        "picked": st.sampled_from(["", "random", "ranked"]),
        "reason": st.sampled_from(["", "=wrong, drug", 'two\n"lines"']),
    }
)


def kept(desk):
    return [(r.source_id, r.title, r.abstract.split(), r.label, r.picked, r.reason) for r in desk.records]


def predict(desk, *predictions):
    """Stands in for the view that a model's run fills."""
    desk.db.execute(
        "CREATE TEMP TABLE IF NOT EXISTS current_predictions (record_id, label, score, checks, problem)"
    )
    for row in predictions:
        desk.db.execute("INSERT INTO current_predictions VALUES (?, ?, ?, 'ASReview_relevant', ?)", row)


@pytest.mark.parametrize("suffix", FORMATS)
@settings(derandomize=True, max_examples=15, deadline=None, database=None)
@given(rows=st.lists(ROW, min_size=1, max_size=6), everything=st.booleans())
def test_export_then_import_keeps_records_and_decisions(tmp_path_factory, suffix, rows, everything):
    first, second = (Desk(tmp_path_factory.mktemp("project")) for _ in range(2))
    first.add("\n".join(map(json.dumps, rows)))
    before, imported = kept(first), first.counts("imported")
    content = first.export(suffix, everything=everything).read_bytes()
    second.add(content)
    first.add(content)
    assert kept(second) == kept(first) == before
    assert first.counts("imported") == imported
    first.db.close()
    second.db.close()


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_prediction_never_comes_back_as_a_label(desk, fresh, suffix):
    desk.add("title,label\nOne,\nTwo,exclude\n")
    predict(desk, (1, "include", 0.9, None), (2, "include", 0.8, None))
    content = desk.export(suffix).read_bytes()
    desk.add(content)
    fresh.add(content)
    assert desk.labels == fresh.labels == [None, "exclude"]
    assert fresh.exported()[0]["prediction"] == ""


def test_labels_typed_into_an_export_come_back(desk):
    desk.add("title\nEditorial\nLetter\n")
    rows = desk.exported()
    rows[1]["label"] = "Yes"
    desk.add(as_csv(*rows))
    desk.add(as_csv({"id": rows[0]["id"], "label": "no"}))
    assert (desk.labels, desk.counts("imported")) == (["exclude", "include"], (2,))


def test_filters_and_rank_order(desk):
    desk.add("id,title,label\na,One,\nb,Two,include\nc,Three,\nd,Four,\ne,Five,\n")
    predict(desk, (1, "exclude", 0.1, None), (2, "exclude", 0.2, None), (3, "include", 0.9, None))
    predict(desk, (5, "unsure", None, "no abstract"))

    def ids(**options):
        return "".join(row["id"] for row in desk.exported(**options))

    assert ids(ranked=True) == "ecbad"
    assert ids(only=["include", "predicted-include"]) == "bc"
    assert ids(only=["predicted-exclude"]) == "a"
    assert ids(only=["unlabelled"]) == "acde"


def test_all_adds_the_duplicates(desk):
    desk.add_rows(
        {"id": "a", "title": TITLE, "label": "1"}, {"id": "b", "title": TITLE, "abstract": ABSTRACT}
    )
    rows = desk.exported(everything=True)
    assert [(row["id"], row["duplicate_of"], row["label"], row["asreview_label"]) for row in rows] == [
        ("a", "", "include", "1"),
        ("b", "a", "include", "1"),
    ]


def test_the_table_for_asreview_has_its_labels_and_none_of_its_reserved_names(desk, fresh):
    desk.add("title,label,group_id\nOne,include,4\nTwo,unsure,5\n")
    text = desk.export("asreview.csv").read_text(encoding="utf-8-sig")
    rows = list(csv.DictReader(text.splitlines()))
    assert [row["asreview_label"] for row in rows] == ["1", ""]
    assert rows[0].keys().isdisjoint({"duplicate_of", "group_id"})
    fresh.add(text)
    assert fresh.labels == ["include", "unsure"]


def test_no_cell_becomes_a_formula(desk):
    desk.add_rows({"id": "@a", "title": "=1+1", "abstract": "-2 fell", "=name": "+3"})
    assert (
        desk.export("csv")
        .read_bytes()
        .startswith(b"\xef\xbb\xbfid,title,abstract,doi,label,prediction,score")
    )
    (row,) = desk.exported()
    assert (row["id"], row["title"], row["abstract"], row["'=name"]) == ("'@a", "'=1+1", "'-2 fell", "'+3")
    with zipfile.ZipFile(desk.export("xlsx")) as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize(
    "abstract", ["A bell\x07 and a form\x0cfeed", "long text" * 9000, "<r><t>a</t></r>"], ids=len
)
def test_xlsx_keeps_what_a_cell_cannot_plainly_hold(desk, fresh, abstract):
    desk.add_rows({"title": "One", "abstract": abstract})
    fresh.add(desk.export("xlsx").read_bytes())
    assert fresh.texts == [("One", abstract)]


def test_the_projects_own_files_are_never_overwritten(desk):
    own = desk.file("rules", "rules.csv")
    os.link(own, desk.folder / "link.csv")
    for name in ("rules.csv", "link.csv", "../first/rules.csv"):
        with pytest.raises(InputError, match="project's own"):
            export(desk.db, desk.folder / name, protected=[own])
    assert own.read_text() == "rules"


def test_a_failed_export_leaves_the_old_file_and_no_other(desk, monkeypatch):
    def full(file, lines):
        file.write(b"half")
        raise OSError("No space left on device")

    desk.add("title\nOne\n")
    path = desk.export("csv")
    assert os.name == "nt" or path.stat().st_mode & 0o077 == 0
    before, files = path.read_bytes(), set(desk.folder.iterdir())
    monkeypatch.setitem(writers.WRITERS, ".csv", full)
    with pytest.raises(OSError, match="No space"):
        desk.export("csv")
    assert (path.read_bytes(), set(desk.folder.iterdir())) == (before, files)
