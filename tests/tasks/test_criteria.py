import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localcal.tasks.criteria import parse

FORMS = {
    "bullets": "Inclusion criteria:\n- adults\n- a trial\nExclusion criteria:\n- animals\n- reviews\n",
    "markdown": "## Inclusion criteria\n\n* adults\n* a trial\n\n**Exclusion criteria**\n\n* animals\n* reviews",
    "word": "INCLUSION\r\n•\tadults; AND\r\n•\ta trial.\r\nEXCLUSION\r\n•\tanimals, or\r\n•\treviews\r\n",
    "numbered": "Studies were eligible if:\n1. adults\n2) a trial\nWe excluded:\n(a) animals\n(b) reviews",
    "bare lines": "Inclusion criteria\nadults\nA trial\n\nExclusion criteria\nanimals\nReviews",
    "inline": "Inclusion criteria were: (1) adults, and (2) a trial. Exclusion criteria were 1) animals; 2) reviews.",
    "prose": "We included adults. Include a trial. We excluded animals. Studies were excluded if reviews.",
    "wrapped": "Include if all hold:\n- adults\n- a\n  trial\nExclude if:\n- animals\n- reviews",
    "exclusions first": "Exclusion criteria:\n- animals\n- reviews\nInclusion criteria:\n- adults\n- a trial",
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_each_way_of_writing_gives_the_same_lists(text):
    draft = parse(text)
    assert [item.lower() for item in draft.include] == ["adults", "a trial"]
    assert [item.lower() for item in draft.exclude] == ["animals", "reviews"]
    assert draft.notes == []


def test_a_sentence_that_states_no_rule_is_a_note():
    draft = parse(
        "Review: falls.\nWe included trials, e.g. Cluster ones. Age was not an exclusion criterion."
    )
    assert (draft.topic, draft.include, draft.exclude) == ("falls", ["trials, e.g. Cluster ones"], [])
    assert draft.notes == ["Age was not an exclusion criterion"]


def test_a_bullet_stays_under_its_heading_whatever_its_first_word():
    draft = parse("Inclusion:\n- excluded smokers\nExclusion:\n- included only children")
    assert (draft.include, draft.exclude) == (["excluded smokers"], ["included only children"])


def test_what_an_introduction_says_is_kept():
    draft = parse("We included aspirin trials in (1) adults, (2) children.")
    assert (draft.include, draft.notes) == (["adults", "children"], ["We included aspirin trials in"])


def test_a_negated_inclusion_is_an_exclusion():
    draft = parse("Trials of aspirin are eligible. Case reports were not included.")
    assert draft.exclude == ["Case reports were not included"]


def test_text_with_no_cue_is_what_to_include():
    assert parse("Trials of aspirin in adults.").include == ["Trials of aspirin in adults"]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(
        st.sampled_from(["- ", "1. ", "(2) ", "\n", ". ", "Exclude ", "We included ", "; ", None]),
        max_size=20,
    )
)
def test_no_word_of_substance_is_lost(pieces):
    text = "".join(piece or f"Word{at}x " for at, piece in enumerate(pieces))
    draft = parse(text)
    kept = " ".join([draft.topic, *draft.include, *draft.exclude, *draft.notes])
    assert sorted(re.findall(r"Word\d+x", kept)) == sorted(re.findall(r"Word\d+x", text))
