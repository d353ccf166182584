import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localcal.core.quoting import RUN, Doubts, quotes

RECORDS = [
    "Gait after stroke\nWe gave the drug to forty adults on Juniper ward, as in trial AB123, using MRI.",
    "Sleep\nChildren slept for longer after the MRI.",
    "睡眠\n患者在手术后第三天出现发热",
]


@pytest.mark.parametrize(
    "text",
    [
        "Was it WE GAVE THE—drug, to “forty”?",
        "Is it about gait after stroke?",
        "Like ab123?",
        "On juniper?",
        "是否在手术后第三天?",
    ],
)
def test_a_run_a_title_or_a_rare_name_is_a_quotation(text):
    assert quotes(text, RECORDS)
    assert not quotes(text, RECORDS, allowed=f"Criteria\n{text}")


@pytest.mark.parametrize(
    "text", ["", "We gave the drug to mice", "Did it use MRI?", "Is it on sleep in adults?"]
)
def test_common_words_are_none(text):
    assert not quotes(text, RECORDS)


def test_allowed_phrases_do_not_excuse_the_words_around_them():
    assert not quotes("we gave the drug to forty", RECORDS, "we gave the\ndrug to forty")
    assert quotes("we gave the drug to forty", RECORDS, "we gave the drug to\nnot forty of them")


def test_a_name_in_two_copies_of_one_record_is_still_rare():
    assert Doubts.about("Like AB123?").source([(7, RECORDS[0]), (7, RECORDS[0]), (8, RECORDS[1])]) == 7


def test_a_text_that_is_accounted_for_reads_no_record():
    assert Doubts.about("Is it a trial?", "is it a trial").source(1 / 0 for _ in RECORDS) is None


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("abé9_", min_size=1), min_size=RUN), st.text(), st.sampled_from([" ", ",\n", " – "]))
def test_a_planted_run_is_always_found(words, around, gap):
    assert quotes(f"{around} {gap.join(words[-RUN:]).upper()} {around}", ["Title\n" + " ".join(words)])
