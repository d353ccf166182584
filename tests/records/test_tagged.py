import pytest

RIS = """TY  - JOUR
TI  - Café study
AB  - The “first” abstract.
ER  - 

TY  - JOUR
T1  - Second study
N2  - Another abstract.
ER  - 
"""  # noqa: W291
TEXTS = [("Café study", "The “first” abstract."), ("Second study", "Another abstract.")]

SAVED = {
    "plain, with two vendors' tags": RIS,
    "byte-order mark": "\ufeff" + RIS,
    "CRLF": RIS.replace("\n", "\r\n"),
    "CR": RIS.replace("\n", "\r"),
    "one space": RIS.replace("  - ", " - "),
    "a word processor's dashes": RIS.replace("  - ", "  – "),
    "no last ER": RIS.removesuffix("ER  - \n"),
    "no ER at all": RIS.replace("ER  - \n", "").replace("\n\n", "\n"),
    "counters and links": "1.\n" + RIS.replace("\n\n", "\nNL  - Stray\n\nhttps://example.org/x\n\n2.\n"),
    "a counter and no ER": RIS.replace("ER  - \n\n", "\n2.\n"),
    "a stray title": RIS.replace("\n\n", "\nTI  - Stray\n\n"),
    "joined files": RIS.replace("\n\n", "\n\ufeff"),
    "joined with no line end": RIS.replace("\n\n", ""),
    "TY last": RIS.replace("TY  - JOUR\n", "").replace("ER  -", "TY  - JOUR\nER  -"),
    "one TY missing": RIS.replace("\n\nTY  - JOUR", "\n"),
    "Windows-1252": RIS.encode("cp1252"),
    "UTF-16": RIS.encode("utf-16"),
}


@pytest.mark.parametrize("form", SAVED)
def test_ris_gives_every_record_however_it_was_saved(desk, form):
    desk.add(SAVED[form])
    assert desk.texts == TEXTS


@pytest.mark.parametrize("gap", [" ", "  "])
@pytest.mark.parametrize(
    "line", ["ER visits fell", "ER - positive tumours", "ER", "TY - a yeast element", "TYPE 2"]
)
def test_a_wrapped_line_like_a_tag_stays_in_the_abstract(desk, line, gap):
    desk.add(f"TY{gap}- JOUR\nTI{gap}- One\nAB{gap}- Before\n{line}\nafter.\nER{gap}- \n")
    assert desk.texts == [("One", f"Before {line} after.")]


def test_repeated_abstracts_and_long_notes_survive_export(desk, fresh):
    desk.add(
        "TY  - JOUR\nTI  - One\nAB  - Aims.\nAB  - Results.\nN1  - a\nb\nN1  - c\nAD  - Ward 3\nER  - \n"
    )
    fresh.add(desk.export("ris").read_bytes())
    (row,) = fresh.exported()
    assert (row["abstract"], row["notes"], row["AD"]) == ("Aims. Results.", "a\nb\nc", "Ward 3")


def test_a_number_in_lb_is_a_decision_only_on_request(desk):
    text = "TY  - JOUR\nTI  - One\nLB  - 1\nER  - \n"
    desk.add(text)
    assert desk.labels == [None]
    desk.add(text, columns={"label": "LB"})
    assert desk.labels == ["include"]


def test_medline(desk):
    desk.add(
        "\nPMID- 11\nTI  - A wrapped\n      title.\nLID - S01 [pii]\nLID - 10.1000/a [doi]\nAB  - One\n"
        "      TI  - two.\nFAU - Author, A\nDP  - 2020 Jan\n\nPMID- 12\nBTI - A book\n"
    )
    assert desk.texts == [("A wrapped title.", "One TI - two."), ("A book", "")]
    row = desk.exported()[0]
    assert (row["id"], row["doi"], row["year"], row["authors"]) == ("11", "10.1000/a", "2020", "Author, A")


def test_web_of_science(desk):
    desk.add(
        "FN Web of Science\nVR 1.0\nPT J\nAU Author, A\n   Author, B\nTI A wrapped\n   title\nID KEYWORD\n"
        "AB One\nER visits\n   ER\nBP 3\nEP 9\nUT WOS:1\nER\n\nPT J\nTI Last\n"
    )
    assert desk.texts == [("A wrapped title", "One ER visits ER"), ("Last", "")]
    row = desk.exported()[0]
    assert (row["id"], row["pages"], row["authors"]) == ("WOS:1", "3-9", "Author, A; Author, B")
