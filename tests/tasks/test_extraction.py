from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localcal.core.cases import Case, Result
from localcal.core.documents import Document
from localcal.core.errors import ContractError
from localcal.core.prompts import Answer
from localcal.tasks import review_toml
from localcal.tasks.extraction import Extraction, doubt, evidence
from localcal.tasks.numbers import has_number
from localcal.tasks.passages import estimate
from localcal.tasks.task import Setting

PAPER = Document(
    (
        "We randomised older adults to walking (n = 1,061) or rest (n = 63)."
        " The odds ratio for pain scores favoured walking."
        " Pain scores differed at 26 weeks (*P* = 0.04).",
        "Table 1. Pain, sleep and other results\nOutcome Walking Rest\n"
        "Pain score −1·5 (0.8) 2.5 (1.9)\nSleep score 7.1 (1.2) 6.4 (1.3)\n"
        "Falls, n 14 (23%) 70 (43%)\nStay in hours 48 (12) 52 (15)",
    ),
    paged=True,
)
OUTCOMES = '[[outcomes]]\nname = "Stay"\ntype = "continuous"\nunit = "days or d"\n'
ROWS = {
    name: {"outcome": name, "intervention": "walking", "comparator": "rest", "outcome_type": kind}
    for name, kind in [
        ("Pain score", "continuous"),
        ("Sleep score", "continuous"),
        ("Falls", "binary"),
        ("Stay", ""),
    ]
}
PAIN = {"m1i": "-1.5", "sd1i": "0.8", "n1i": "1061", "m2i": "2.5", "sd2i": "1.9", "n2i": "63"}


def make(extra=OUTCOMES, context=4096):
    source = review_toml.assemble(
        "extraction", f"{Extraction.template('Does walking help?')}\n{extra}", "model"
    )
    return Extraction(review_toml.read(source).contract, Setting(context))


TASK = make()
NAMES = {column.metafor or column.name: column.name for column in TASK.schema.columns}


def named(values):
    return {NAMES.get(name, name): text for name, text in values.items()}


def case(outcome="Pain score", document=PAPER, **reference):
    rows = tuple(ROWS.values())
    return Case(
        1, "a", "", "", inputs=ROWS[outcome], reference=named(reference), document=document, siblings=rows
    )


def output(one, **said):
    said = named(said)
    answers = [
        Answer({slot.name: said.get(slot.name, (slot.options or ["null"])[-1]) for slot in ask.slots})
        for ask in TASK.prompt(TASK.start(), one).asks
    ]
    return TASK.output(TASK.start(), one, answers)


def exported(one, values):
    header, row = TASK.formats()[".metafor.csv"]([Result(one, "a", values)])
    return dict(zip(header, row, strict=True))


def test_right_values_carry_their_passage_and_page_into_metafor():
    one = case(**PAIN)
    found = output(one, **PAIN)
    assert TASK.marks([one], [found])[0].score == 1
    row = exported(case(), found.values)
    assert [row[name] for name in PAIN] == [-1.5, 0.8, 1061, 2.5, 1.9, 63]
    assert (row["m1i_quote"], row["m1i_page"], row["n1i_page"]) == ("Pain score −1·5 (0.8) 2.5 (1.9)", 2, 1)
    assert (row["ai"], row["flagged"], row["unconfirmed"]) == (None, "", "n1i; m1i; sd1i; n2i; m2i; sd2i")


@pytest.mark.parametrize(
    ("outcome", "said", "flag"),
    [
        ("Pain score", {"m1i": "1.5"}, evidence.UNSUPPORTED),
        ("Pain score", {"n1i": "61"}, evidence.UNSUPPORTED),
        ("Pain score", {"sd1i": "8"}, evidence.UNSUPPORTED),
        ("Pain score", {"m1i": "7.1"}, evidence.ELSEWHERE),
        ("Pain score", {"m1i": "lower"}, evidence.INVALID),
        ("Pain score", {"m1i": "2.5", "m2i": "2.5"}, evidence.REUSED),
        ("Pain score", {"sd1i": "-1.5"}, evidence.IMPOSSIBLE),
        ("Pain score", {"population": "young adults"}, evidence.UNSUPPORTED),
        (
            "Pain score",
            {"effect_measure": "mean difference", "effect_measure quotation": "it was a mean"},
            evidence.UNSUPPORTED,
        ),
        (
            "Pain score",
            {"effect_measure": "correlation", "effect_measure quotation": "older adults to"},
            evidence.UNSUPPORTED,
        ),
        ("Pain score", {"sd1i": "0.04"}, evidence.UNSUPPORTED),
        ("Pain score", {"n1i": "26"}, evidence.UNSUPPORTED),
        ("Falls", {"ai": "14", "n1i": "14"}, evidence.REUSED),
        ("Falls", {"ai": "23"}, evidence.UNSUPPORTED),
        ("Falls", {"ci": "70", "n2i": "63"}, evidence.IMPOSSIBLE),
        ("Stay", {"m1i": "48"}, evidence.OTHER_UNIT),
    ],
)
def test_a_value_without_support_is_flagged_and_not_exported(outcome, said, flag):
    name, values = next(iter(said)), output(case(outcome), **said).values
    assert values[NAMES[name]].flag == flag
    row = exported(case(outcome), values)
    assert row[name] is None and f"{name}: {flag}" in row["flagged"]


def test_a_row_that_nobody_asked_about_is_another_outcome_too():
    alone = replace(case(), siblings=())
    assert output(alone, m1i="7.1").values["intervention_mean"].flag == evidence.ELSEWHERE


def test_a_model_that_chooses_the_outcome_must_keep_to_it():
    values = output(
        replace(case(), inputs={}, siblings=()), outcome_as_reported="Sleep", m1i="7.1", ai="14"
    ).values
    assert [values[NAMES[name]].flag for name in ("m1i", "ai")] == ["", evidence.ELSEWHERE]


def test_a_quotation_that_names_another_choice_is_no_support():
    said = {"effect_measure": "risk ratio", "effect_measure quotation": "The odds ratio for"}
    assert output(case(), **said).values["effect_measure"].flag == evidence.UNSUPPORTED


def test_text_and_choices_are_quoted_from_the_source():
    said = {
        "population": "Older adults",
        "effect_measure": "odds ratio",
        "effect_measure quotation": "the odds ratio fo",
    }
    row = exported(case(), output(case(), **said).values)
    assert (row["population"], row["effect_measure"]) == ("Older adults", "odds ratio")
    assert row["effect_measure_quote"] == "The odds ratio for pain scores favoured walking."


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.fixed_dictionaries(
        dict.fromkeys(PAIN, st.sampled_from([*PAIN.values(), "5", "1", "7.1", "061", "-", "9"]))
    )
)
def test_every_exported_number_is_in_its_quotation(said):
    row = exported(case(), output(case(), **said).values)
    assert all(row[name] is None or has_number(row[f"{name}_quote"], str(row[name])) for name in PAIN)


def test_peoples_values_come_before_the_models():
    row = exported(case(m1i="-1.4", sd1i="not_reported"), output(case(), **PAIN).values)
    assert (row["m1i"], row["m1i_quote"], row["sd1i"], row["m2i"]) == (-1.4, None, None, 2.5)


def test_swapped_groups_score_as_the_wrong_outcome():
    swapped = PAIN | {"m1i": "2.5", "m2i": "-1.5"}
    mark = TASK.marks([case(**PAIN)], [output(case(), **swapped)])[0]
    assert mark.facts["fields"]["intervention_mean"][0] == "wrong outcome"
    assert "2.5" not in mark.feedback + str(mark.facts)


def test_all_rows_and_harnesses_share_one_body_that_fits():
    long = Document((*PAPER.pages, "The ward kept its routine. " * 2000), paged=True)
    other = replace(TASK.start(), parts={"instructions": "Be very exact. " * 16})
    prompts = [TASK.prompt(harness, case(name, long)) for name in ROWS for harness in (TASK.start(), other)]
    assert len({(one.messages, one.opening, one.body) for one in prompts}) == 1
    assert "-1.5 (0.8)" in prompts[0].body and estimate(prompts[0].body) < 4096
    # With no room the back end refuses the prompt, which `run` tries again once the context has changed.
    cramped = make(context=300)
    assert not cramped.unreadable(case(document=long))
    assert "-1.5 (0.8)" in cramped.prompt(TASK.start(), case(document=long)).body


@pytest.mark.parametrize("document", [replace(PAPER, blank=(3,)), Document(("Word. " * 9000,)), None])
def test_not_reported_is_flagged_unless_all_of_the_paper_was_read(document):
    one = replace(case(document=document), abstract="Pain fell.")
    assert output(one).values["intervention_mean"].flag == evidence.UNREAD
    assert output(case()).values["intervention_mean"].flag == ""
    assert TASK.unreadable(case(document=None)) == "no full text"


def test_the_decision_layer_holds_back_what_was_wrong_in_training():
    cases = [case(**PAIN)] * 20
    outputs = [output(case(), **PAIN | {"n1i": "14", "n2i": "48"}), output(case(), **PAIN)] * 10
    fitted = TASK.fit(cases, outputs)
    wrong, right = (TASK.decide(fitted, cases[0], one).values for one in outputs[:2])
    assert [wrong[NAMES[name]].flag for name in ("n1i", "m1i")] == [doubt.DOUBTFUL, ""]
    assert not any(value.flag for value in right.values())
    assert TASK.fit(cases[:1], outputs[:1]) is None


def test_an_empty_cell_is_not_reported_unless_the_row_is_empty():
    assert TASK.reference(named({"m1i": "", "n1i": " "})) == {}
    assert TASK.reference(named({"m1i": "", "n1i": "1,061"})) == named({"m1i": "not_reported", "n1i": "1061"})


@pytest.mark.parametrize(
    "extra",
    [
        '[[fields]]\nname = "outcome"',
        '[[fields]]\nname = "ci"',
        '[[fields]]\nname = "flagged"',
        '[[fields]]\nname = "population_model"',
        '[[fields]]\nname = "effectvalue"',
        '[[fields]]\nname = "x"\nmetafor = "yi"',
        '[[fields]]\nname = "x"\ntype = "number"\nmetafor = "n1i"',
        '[[outcomes]]\ndefinition = "no name"',
        OUTCOMES * 2,
    ],
)
def test_bad_rules_are_refused(extra):
    with pytest.raises(ContractError):
        make(extra)


def test_a_field_named_year_has_its_own_column_for_metafor():
    one = Result(case(year="1999"), "a", details={"year": "2004"})
    header, row = make('[[fields]]\nname = "year"\ntype = "integer"').formats()[".metafor.csv"]([one])
    assert [row[header.index(name)] for name in ("year", "record_year")] == [1999, "2004"]


@pytest.mark.parametrize("kind", ['choices = ["yes", "no"]', 'type = "text"'])
def test_the_word_no_is_no_support_for_that_answer(kind):
    task = make(f'[[fields]]\nname = "blinded"\nper = "study"\n{kind}')
    one = case(document=Document(("There were no deaths on the ward.",)))
    answers = [
        Answer(
            {
                slot.name: "no" if slot.name == "blinded" else (slot.options or ["null"])[-1]
                for slot in ask.slots
            }
        )
        for ask in task.prompt(task.start(), one).asks
    ]
    assert task.output(task.start(), one, answers).values["blinded"].flag == evidence.UNSUPPORTED
