from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localcal.calibration import replies
from localcal.core.errors import InputError


@pytest.mark.parametrize(
    "reply",
    [
        "Was it a trial?",
        "```\nWas it a trial?\n```",
        'Reply: "New question: Was it a trial?"',
        "Shall I?\n\n### New Question:\n\n> *Was it\na trial?*\n\nWant another?",
        "**New question**: Was it a trial? (4 words)\nSo, new question: Was it a trial?",
        "<think>New question: Is it odd?</think>New question: Was it a trial?",
    ],
)
def test_a_question_is_found(reply):
    assert replies.wording(reply, "r", is_question=True, longest=99) == "New question: Was it a trial?"


@pytest.mark.parametrize(
    "reply",
    [
        "New question: ...?",
        "New question: Was it a trial.\nWant another?",
        "New question: Was it a trial\n\nWant another?",
        "Sure.\nWas it a trial?\nWant another?",
        "New question: Was it a trial?\nNew question: Was it random?",
    ],
)
def test_a_doubtful_question_is_refused(reply):
    with pytest.raises(InputError):
        replies.question(reply, "r")


@pytest.mark.parametrize(
    "reply", ["Keep trials.", "```\nKeep trials.", "```\nA\n```\nor\n```\nB\n```", "```\n```"]
)
def test_doubtful_instructions_are_refused(reply):
    with pytest.raises(InputError):
        replies.instructions(reply, "r")


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["New question:", "```", "\n", "?", "Is it", " ", "*", ".", "\x1b"])),
    st.booleans(),
)
def test_any_reply_is_refused_or_settles(pieces, is_question):
    with suppress(InputError):
        tidy = replies.wording("".join(pieces), "r", is_question=is_question, longest=300)
        assert "\x1b" not in tidy
        assert replies.wording(tidy, "r", is_question=is_question, longest=300) == tidy
