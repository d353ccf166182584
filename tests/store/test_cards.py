import pytest

from localcal.store import cards

COLUMNS = ("id", "title", "abstract", "authors", "year", "doi")
ROWS = [
    ("a1", "Falls in winter", "Tai chi was taught by Müller. 100% came.", "Author A", "2019", "10.1000/one"),
    ("a2", "Tai chi for falls", "Chi squared tests.", "Müller, B; Author C", "2020", ""),
    ("a3", "Tai chi for falls", "Chi squared tests.", "Müller, B; Author C", "2020", "10.1000/two"),
    ("falls", "Sleep", "Nothing of the kind.", "", "", ""),
]


@pytest.fixture
def db(make_project):
    return make_project([dict(zip(COLUMNS, row, strict=True)) for row in ROWS]).db


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("MULLER", [2, 1]),
        ("mu\u0308ller, 2020", [2]),
        ('"chi was"', [1]),
        ("was chi", [1]),
        ("https://doi.org/10.1000/TWO", [2]),
        ("falls", [4, 1, 2]),
        ("%", [1]),
        ("' OR 1=1 --", []),
        (' " ', []),
    ],
)
def test_search(db, text, found):
    assert cards.search(db, text) == found


def test_only_a_unique_record_has_a_card(db):
    assert (cards.card(db, 2).authors, cards.card(db, 2).year) == ("Müller, B; Author C", "2020")
    assert cards.card(db, 3) is None and cards.titles(db, [3, 4]) == {4: "Sleep"}
