import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localcal.models.served_options import Token, normalised, weigh


def chances(options, lists):
    """`lists` maps the text added to the reply to the probabilities of the next token."""
    found = weigh(options, lambda text: [Token(t, math.log(p)) for t, p in lists[text].items()])
    return found and [math.exp(logprob) for logprob in found]


def test_spellings_add_up_and_other_words_do_not():
    listing = {"No": 0.3, "Yes": 0.25, " yes": 0.15, "Yesterday": 0.1, "None": 0.1}
    assert chances(("Yes", "No"), {"": listing}) == pytest.approx([0.4, 0.3])


def test_an_unlisted_option_gets_the_last_listed_probability():
    assert chances(("Yes", "No"), {"": {"No": 0.9, "The": 0.01}}) == pytest.approx([0.01, 0.9])


@pytest.mark.parametrize("listing", [{}, {"The": 0.9}, {"The": 0.5, "No": 0.02, "A": 0.01}])
def test_a_list_that_leaves_doubt_gives_no_answer(listing):
    assert chances(("Yes", "No"), {"": listing}) is None


def test_an_option_of_several_tokens_is_followed():
    lists = {"": {"ex": 0.8, "include": 0.1, " exclude": 0.01}, "ex": {"clude": 0.5, "ample": 0.5}}
    assert chances(("include", "exclude"), lists) == pytest.approx([0.1, 0.41])


def test_a_word_that_only_begins_like_an_option_does_not_count():
    lists = {"": {"In": 0.8, "exclude": 0.1, "A": 0.001}, "In": {" this": 0.9, " the": 0.01}}
    assert chances(("include", "exclude"), lists) == pytest.approx([0.008, 0.1])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(0.001, 1), min_size=10, max_size=10), st.integers(1, 10))
def test_a_short_list_never_crowns_an_unlisted_option_or_beats_one_wrongly(weights, length):
    tokens = ["Yes", "No", " No", "no", " no", "A", "B", "C", "D", "E"]
    full = {token: weight / sum(weights) for token, weight in zip(tokens, weights, strict=True)}
    listed = dict(sorted(full.items(), key=lambda item: -item[1])[:length])
    found = chances(("Yes", "No"), {"": listed})
    if found and not listed.keys() & tokens[1:5]:
        assert found[0] > found[1] and full["Yes"] > sum(full[token] for token in tokens[1:5])
    if found and "Yes" not in listed:
        assert found[1] > found[0] >= full["Yes"] * (1 - 1e-9)


def test_normalising_survives_tiny_probabilities():
    assert normalised(("a", "b"), [-9999, -9999 - math.log(3)])["a"] == pytest.approx(math.log(0.75))
