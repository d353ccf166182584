import pytest

from localcal.core.errors import InputError
from localcal.records.documents import identity, import_documents, read_document, reading, sort_files
from localcal.store import documents
from tests.records.desk import OTHER, TITLE
from tests.records.pdfs import SCAN, pdf

BODY = "Methods\nWe assigned 120 patients at random.\nResults\nWalking shortened the stay."
DOI, OTHER_DOI = "10.1000/stroke(19)1", "10.1000/sleep.2"


@pytest.fixture
def review(desk):
    desk.add_rows(
        {"id": "57750", "title": TITLE, "doi": DOI, "pmid": "111"},
        {"id": "PMC88", "title": OTHER, "doi": OTHER_DOI, "pmid": ""},
    )
    return desk


def bring(desk, files, **options):
    folder = desk.folder / f"texts{len(list(desk.folder.iterdir()))}"
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return import_documents(desk.db, sort_files([folder]), **options)


def texts(desk):
    return {one: "".join(text.pages) for one, text in documents.load(desk.db, range(10)).items()}


@pytest.mark.parametrize(
    ("name", "content", "record", "how"),
    [
        ("57750.txt", BODY, "57750", "id"),
        ("PMC57750.md", BODY, "57750", "id"),
        ("88.PDF", pdf(BODY), "PMC88", "id"),
        ("pmid_111.md", BODY, "57750", "id"),
        ("localcal-2.md", BODY, "PMC88", "id"),
        ("a.pdf", pdf(f"Journal 2020; https://doi.org/{DOI.upper()}.\n{BODY}"), "57750", "doi"),
        ("10.1000_sleep.2.pdf", pdf(BODY), "PMC88", "doi"),
        ("a.pdf", pdf(f"RESEARCH\n{TITLE[:30].upper()}\n{TITLE[30:]}\nAuthor A\n{BODY}"), "57750", "title"),
        ("a.md", f"# {OTHER}\n\n{BODY}\nReferences\n{TITLE}\ndoi:{DOI}", "PMC88", "title"),
        (f"{OTHER}.md", BODY, "PMC88", "title"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_file_finds_its_record(review, name, content, record, how):
    (one,) = bring(review, {name: content}).attached
    assert (one.record, one.matched_by) == (record, how)
    assert "120 patients" in "".join(texts(review).values())
    assert len(review.records) == 2


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("PMC5775.md", BODY, "fits no record"),
        ("PMC111.md", BODY, "fits no record"),
        ("a.md", f"Correction to:\n{TITLE}\n{BODY}", "fits no record"),
        ("a.md", f"{TITLE}:\na study protocol\n{BODY}", "fits no record"),
        ("a.md", f"{TITLE} with diabetes\n{BODY}", "fits no record"),
        ("a.md", f"A letter\nWe read the trial (doi:{DOI}) with interest.", "fits no record"),
        ("a.md", f"An editorial\ndoi:10.1000/own\nSee also\ndoi:{DOI}", "fits no record"),
        ("a.md", f"{TITLE}\ndoi:10.1101/preprint\n{BODY}", "has another DOI"),
        ("57750.md", f"{OTHER}\n{BODY}", "more than one record"),
        ("a.md", f"{OTHER}\ndoi:{DOI}\n{BODY}", "more than one record"),
    ],
    ids=range(10),
)
def test_a_doubtful_file_is_named_and_left_out(review, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        bring(review, {name: content})
    assert not texts(review)


def test_a_shared_id_needs_the_title_too(review):
    review.add_rows({"id": "57750", "title": "Another database numbers its rows in the same way"})
    with pytest.raises(InputError, match="localcal-1, localcal-3"):
        bring(review, {"57750.md": BODY})
    bring(review, {"57750.md": f"{TITLE}\n{BODY}"})
    assert set(texts(review)) == {1}


def test_two_files_for_one_record_are_both_named_unless_one_has_its_id(review):
    paper, appendix = f"{TITLE}\n{BODY}", f"{TITLE}\nMore tables"
    report = bring(review, {"a.md": paper, "b.md": appendix, "88.md": BODY})
    assert [one.cause for one in report.refused] == [
        "a.md fits record 57750, and so does b.md.",
        "b.md fits record 57750, and so does a.md.",
    ]
    report = bring(review, {"57750.md": paper, "b.md": appendix, "copy.md": paper})
    assert (len(report.refused), report.unchanged, texts(review)[1]) == (1, ["copy.md"], paper)


def test_only_a_file_named_for_the_record_replaces_its_text(review):
    bring(review, {"57750.md": BODY})
    assert bring(review, {"57750.md": BODY}).unchanged == ["57750.md"]
    with pytest.raises(InputError, match=r"which has the full text 57750\.md"):
        bring(review, {"a.md": f"{TITLE}\nMore tables"})
    assert "replaces" in bring(review, {"57750.txt": "Corrected text"}).warnings[0]
    assert texts(review) == {1: "Corrected text"}


def test_files_alone_become_records(desk):
    files = {
        "a.pdf": pdf(f"{TITLE}\n{BODY}", title=TITLE),
        "sub/b.pdf": pdf(BODY, title="Microsoft Word - x"),
    }
    report = bring(
        desk, files | {"x/c.md": "One", "y/c.md": "Two", ".hidden.md": "No", "list.ris": "TY  - JOUR"}
    )
    assert [(one.source_id, one.title) for one in desk.records] == [("a", TITLE), ("b", "b")]
    assert len(report.refused) == 2
    assert "list.ris" in report.warnings[0]
    assert bring(desk, files).unchanged == ["a.pdf", "b.pdf"]
    with pytest.raises(InputError, match="fits no record"):
        bring(desk, {"d.md": BODY}, create=False)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pdf(SCAN, SCAN), "probably a scan"),
        (pdf((SCAN, "Downloaded from a library on 1 May")), "probably a scan"),
        (pdf(BODY, locked=True), "is locked"),
        (pdf(BODY)[:200], "is damaged"),
        (b"<html>Sign in</html>", "is not a PDF"),
        (b"", "is damaged"),
    ],
    ids=range(6),
)
def test_an_unreadable_pdf_is_named_and_the_rest_go_in(review, content, cause):
    report = bring(review, {"57750.pdf": content, "88.md": BODY})
    (refused,) = report.refused
    assert refused.cause.startswith("57750.pdf") and cause in refused.cause
    assert set(texts(review)) == {2}


def test_a_partly_scanned_pdf_keeps_its_page_numbers(review):
    report = bring(review, {"57750.pdf": pdf(BODY, SCAN, SCAN, "They were ran-\ndomised.", SCAN)})
    assert "pages 2-3, 5" in report.warnings[0]
    document = documents.load(review.db, [1])[1]
    assert (document.paged, document.blank, document.pages[3]) == (
        True,
        (2, 3, 5),
        "They were ran-\ndomised.",
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_is_the_same_however_it_was_saved(desk, encoding):
    path = desk.file("Café: 5 ± 2\r\nNext\fPage two\f".encode(encoding))
    assert read_document(path).pages == ("Café: 5 ± 2\nNext", "Page two")


@pytest.mark.parametrize("limit", ["MAX_PAGES", "MAX_CHARACTERS", "MAX_BYTES"])
def test_limits_are_named(desk, monkeypatch, limit):
    monkeypatch.setattr(reading, limit, 1)
    with pytest.raises(InputError, match=r"a\.pdf has more than the limit of 1 "):
        read_document(desk.file(pdf(BODY, BODY), "a.pdf"))


@pytest.mark.parametrize(
    ("content", "export"),
    [
        ("TY  - JOUR\nTI  - A\nER  - \n", True),
        ("PMID- 1\nTI  - A\n", True),
        ("title\tabstract\nA\tB\n", True),
        (f"Title\n{TITLE}\n{OTHER}\n", True),
        ("Name;Words\nA;B\n", True),
        ("1. A.\nPMID: 1\n\n2. B.\nPMID: 2\n", True),
        (f"Abstract\nA trial.\n{BODY}", False),
        (f"{TITLE}\nAuthor A, Author B\nWe assigned them, at random.", False),
    ],
    ids=range(8),
)
def test_a_txt_file_is_an_export_if_its_content_is(desk, content, export):
    files = sort_files([desk.file(content)])
    assert (len(files.exports), len(files.texts)) == (export, not export)


def test_real_exports_stay_exports_and_real_papers_are_papers(public_data, tmp_path):
    exports = [path for path in (public_data / "formats").iterdir() if path.suffix == ".txt"]
    assert exports and not sort_files(exports).texts
    for path in (public_data / "extraction" / "texts").iterdir():
        (tmp_path / f"{path.stem}.txt").write_bytes(path.read_bytes())
    assert len(sort_files([tmp_path]).texts) == 120


def test_half_a_doi_is_no_doi(tmp_path):
    (path := tmp_path / "a.md").write_text("See [https://doi.org/10.1234/](#) for more.")
    assert not identity.front_of(path, reading.read_source(path)).dois
