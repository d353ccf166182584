import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localcal.store.search import searcher
from localcal.tasks.query.boolean import Block, Boolean, Finder
from localcal.tasks.query.terms import Term, distinct, spelled, spellings

HOSTILE = [
    'x" OR "stroke',
    "x) OR (stroke",
    "title:x stroke",
    "NEAR(x stroke)",
    'x"[mh] OR stroke',
    "x\0 OR stroke",
]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Older Adults", ['"older adult*"[tiab]']),
        ("randomised", ['"random*"[tiab]']),
        ("therapies", ['"therap*"[tiab]']),
        ("exercis*", ['"exercis*"[tiab]']),
        ("stress", ['"stress*"[tiab]']),
        ("rats", ['"rat"[tiab]', '"rats"[tiab]']),
        ("COVID-19", ['"covid 19"[tiab]']),
        ("the study of", []),
    ],
)
def test_a_phrase_finds_its_usual_endings(text, expected):
    assert [term.pubmed for term in spelled([text])] == expected


def test_a_term_that_another_covers_is_dropped():
    terms = spelled(["music therapy", "music", "rat", "ratio", "amusic"])
    assert [term.phrase for term in distinct(terms)] == ["music", "rat", "rats", "ratio", "amusic"]


def test_syntax_in_a_term_is_searched_for_as_words(project):
    finder = Finder(searcher(project.db))
    assert finder.term(Term("stroke"))
    for text in HOSTILE:
        assert not finder.block(Block(text, tuple(spellings(text))))


def test_any_text_makes_a_query_that_parses(project):
    finder = Finder(searcher(project.db))

    @settings(derandomize=True, max_examples=150, deadline=None)
    @given(st.lists(st.text() | st.text('ab "*()[]:^-＂'), max_size=3))
    def check(texts):
        query = Boolean((Block("one", (Term("stroke"), *spelled(texts))),))
        assert finder.query(query) >= finder.term(Term("stroke"))
        term = r'"[^"*()\[\]:\n]+\*?"\[tiab\]'
        assert re.fullmatch(rf"\({term}(?: OR {term})*\)", query.pubmed)

    check()
