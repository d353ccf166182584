import io

import pytest
from xlsxwriter import Workbook

from localcal.core.errors import InputError
from localcal.records import text

TEXTS = [("Café, one", 'Said "yes"'), ("Two", "")]
CSV = 'id,title,abstract\n1,"Café, one","Said ""yes"""\n2,Two,\n'
SAVED = {
    "plain": CSV,
    "semicolons": 'sep=;\nid;title;abstract\n1;Café, one;"Said ""yes"""\n2;Two;\n',
    "quoted tabs": 'id\ttitle\tabstract\n1\t"Café,\tone"\t"Said ""yes"""\n2\tTwo\n',
    "bare tabs": 'PT\tTI\tAB\tID\nJ\tCafé, one\tSaid "yes"\t"open\t\nJ\tTwo\t\tclose"\t\n',
    "title rows": "Title,My search\n-----\n\n" + CSV,
    "empty rows": CSV.replace("\n", "\n,,\n\n"),
    "header twice": CSV.replace("2,Two", "id,title,abstract\n2,Two"),
    "vendor's names": CSV.replace("id,title,abstract", "Key, ARTICLE  Title ,abstract_note"),
    "a placeholder": CSV.replace("Two,", "Two,[No abstract available]"),
    "Windows-1252": CSV.encode("cp1252"),
    "UTF-16": CSV.encode("utf-16"),
    "JSONL": '{"Title": "Café, one", "abstract": "Said \\"yes\\""}\n\n{"title": "Two", "abstract": NaN}\n',
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(desk, form):
    desk.add(SAVED[form])
    assert desk.texts == TEXTS


def test_one_column_is_not_split_at_its_commas(desk):
    desk.add("Title\nMice, men; and more\n")
    assert desk.texts == [("Mice, men; and more", "")]


def test_a_cell_that_looks_like_ris_leaves_the_file_a_table(desk):
    assert desk.add('title,abstract\nOne,"x\nTY  - JOUR\nTI  - y"\n').format == "table"


def test_every_sheet_with_records_is_read(desk):
    data = io.BytesIO()
    with Workbook(data) as book:
        book.add_worksheet().write_column(0, 0, ["About", "Title", "My review"])
        for number in (1, 2):
            sheet = book.add_worksheet()
            sheet.write_row(2, 1, ["ID", "Title", "Included"])
            sheet.write_row(4, 1, [number, f"Study {number}", number == 1])
    desk.add(data.getvalue())
    assert [(r.source_id, r.title, r.label) for r in desk.records] == [
        ("1", "Study 1", "include"),
        ("2", "Study 2", "exclude"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("title,abstract\nOne,a\nTwo,b,c\n", "row 3 has 3 cells"),
        ('title,abstract\nOne,"a\nTwo,b\n', "row 2: a quotation mark"),
        ("title,label\nOne,1\nTwo,perhaps\n", "row 3: 'perhaps' is not a label"),
        ("title,label,included\nOne,1,0\n", "row 2: the labels in 'label' and 'included' disagree"),
        ("title,label\nOne,1\nTwo,-1\n", "row 3: -1 may mean"),
        ("name,body\nOne,a\n", "no title column was found among 'name', 'body'"),
        ("TITLE,One\nABSTRACT,a\n", "each field is on a row of its own"),
        ("title,abstract\n", "no records"),
        ("", "it is empty"),
        ('{"title": "One"}\n{"title": \n', "line 2 is not a JSON object"),
        ("title\nOne\n".encode("utf-16-le"), "neither text nor a spreadsheet"),
        (b"title\n\x81\xff\n", "is not text in UTF-8"),
        (b"PK\x03\x04 cut short", "cannot be read as a spreadsheet"),
    ],
)
def test_what_is_ambiguous_is_named(desk, content, message):
    with pytest.raises(InputError, match=rf"input\.txt.*{message}"):
        desk.add(content)
    assert desk.counts("imported") == (0,)


def test_an_option_maps_or_drops_a_column(desk):
    content = "name,body,label,Vote\nOne,a,Box 3,yes\n"
    with pytest.raises(InputError, match="no column 'bdy'"):
        desk.add(content, columns={"title": "name", "abstract": "bdy", "label": ""})
    desk.add(content, columns={"title": "NAME", "abstract": "body", "label": "vote"})
    assert (desk.texts, desk.labels) == ([("One", "a")], ["include"])


def test_what_is_left_unread_is_reported(desk):
    report = desk.add("id,title,Screening result\n1,One,yes\nTotal: 1\n")
    assert report.read == 1
    assert "row 3" in report.warnings[0]
    assert "Screening result" in report.warnings[1]


@pytest.mark.parametrize("form", ["title,abstract\nOne,{}\n", "TY  - JOUR\nAB  - {}\n"])
def test_a_field_past_the_limit_is_refused(desk, form):
    with pytest.raises(InputError, match="limit of 5,000,000"):
        desk.add(form.format("a" * (text.MAX_FIELD_CHARACTERS + 1)))


def test_a_file_past_the_limit_is_refused(desk, monkeypatch):
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="more than the limit"):
        desk.add(CSV)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_sample_for_the_encoding_never_ends_inside_a_character(desk, monkeypatch, encoding):
    content = "é ≤ 𝛽 x" * 30
    for size in range(60, 80):
        monkeypatch.setattr(text, "_SAMPLE_BYTES", size)
        assert text.read_text(desk.file(content.encode(encoding))) == content
