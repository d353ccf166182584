import pytest

from localcal.core.errors import ContractError, InputError
from localcal.core.prompts import Answer
from localcal.tasks.field_scores import score_fields
from localcal.tasks.fields import KEYS, NOT_REPORTED, Field, parse_fields
from localcal.tasks.toml_table import Table

MEAN, SIZE = Field("mean", "number", unit="kg", tolerance=0.01), Field("size", "integer")
WHO, BLIND = Field("who"), Field("blind", "boolean")
MEASURE = Field("measure", "choice", choices=("risk ratio", "risk difference"))


@pytest.mark.parametrize(
    ("field", "text", "value"),
    [
        (MEAN, " −0·70 kg", "-0.70"),
        (MEAN, "0,5", "0.5"),
        (MEAN, "5 lb", None),
        (MEAN, "<0.05", None),
        (MEAN, "N/A", NOT_REPORTED),
        (SIZE, "1,525", "1525"),
        (SIZE, "30.0", "30"),
        (SIZE, "1.000", None),
        (SIZE, "12 (40%)", None),
        (BLIND, "TRUE", "yes"),
        (MEASURE, "Risk_Ratio", "risk ratio"),
        (MEASURE, "odds ratio", None),
        (WHO, "Not reported", NOT_REPORTED),
    ],
)
def test_a_value_has_one_spelling(field, text, value):
    assert field.read(text) == value


def test_a_persons_ambiguous_number_is_refused():
    with pytest.raises(InputError, match="thousands or decimals"):
        MEAN.entered("1,234")


def test_the_models_answer_is_held_to_the_type():
    def answer(field, text):
        return field.answer(Answer({field.name: text}))

    assert [answer(SIZE, text) for text in (' "12 patients"', " 40%", " 2.5", " null")] == [
        "12", None, None, NOT_REPORTED
    ]  # fmt: skip
    assert MEASURE.slot("").options == ("A", "B", "C") and "B = risk difference" in MEASURE.menu
    assert [answer(MEASURE, "B"), answer(BLIND, "unknown")] == ["risk difference", NOT_REPORTED]


@pytest.mark.parametrize(
    "tables",
    [
        [{"name": "two words"}],
        [{"name": "a", "type": "date"}],
        [{"name": "a", "type": "choice"}],
        [{"name": "a", "type": "number", "choices": ["x", "y"]}],
        [{"name": "a"}, {"name": "A"}],
    ],
)
def test_a_bad_field_is_refused(tables):
    with pytest.raises(ContractError):
        parse_fields(Table("fields", table, KEYS) for table in tables)


def test_an_invented_value_costs_more_than_a_wrong_one_and_that_more_than_a_gap():
    def score(mean, **doubts):
        return score_fields(
            [MEAN, SIZE], {"mean": "50", "size": "9"}, {"mean": mean, "size": "9"}, **doubts
        ).score

    assert score("50.0") == score("50.5") == 1
    assert 1 > score("50", unsupported=["mean"]) > score(NOT_REPORTED) > score("50.6") == score(None)
    assert score("50.6") > score("7", unsupported=["mean"]) == score("7", misplaced=["mean"]) == 0
    assert score("50", wrong_outcome=True) == 0


def test_not_reported_and_partial_text_are_judged_and_feedback_holds_no_value():
    gold = {"mean": NOT_REPORTED, "size": NOT_REPORTED, "who": "adults with stroke"}
    marks = score_fields([MEAN, SIZE, WHO, BLIND], gold, {"size": "987", "who": "frail adults with a stroke"})
    assert marks.verdicts == {"mean": "absent", "size": "spurious", "who": "partly right"}
    assert marks.score == 0.5
    assert "987" not in marks.feedback and "stroke" not in marks.feedback
