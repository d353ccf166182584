import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localcal.core.errors import ContractError
from localcal.core.text import one_line
from localcal.tasks import review_toml
from localcal.tasks.contract import Contract, Policy
from localcal.tasks.criteria import Draft


def source(include=("adults",)):
    return review_toml.write(
        Draft("falls", list(include), ["animals"]), task="screening", style="checklist", model="m"
    )


def test_accents_and_spaces_have_one_spelling():
    assert review_toml.read(source(["cafe\u0301\u00a0 trial\0"])).contract.include == ("caf\u00e9 trial",)


def test_the_written_file_has_the_default_policy():
    read = review_toml.read(source())
    assert read.contract == Contract(("adults",), ("animals",), topic="falls", policy=Policy())
    assert (read.model, read.context, read.server) == ("m", 4096, None)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text(min_size=1).filter(one_line))
def test_any_criterion_survives_the_file(text):
    contract = review_toml.read(source([text])).contract
    assert contract.include == (one_line(text),)
    assert Contract.from_body(contract.body) == contract


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("# The rules", "# My rules"),
        ('"checklist"', '"Checklist"'),
        ("[model]", "[Model]"),
        ("= 20", "= 20.0"),
        ('"m"', '"other"'),
    ],
)
def test_the_hash_ignores_what_is_not_a_rule(old, new):
    assert (
        review_toml.read(source().replace(old, new)).contract.hash == review_toml.read(source()).contract.hash
    )


@pytest.mark.parametrize(
    ("old", "new"), [("adults", "children"), ("recall = 0.95", "recall = 0.9"), ('"checklist"', '"paper"')]
)
def test_the_hash_follows_each_rule(old, new):
    assert (
        review_toml.read(source().replace(old, new)).contract.hash != review_toml.read(source()).contract.hash
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("recall = 0.95", "recal = 0.95", "Did you mean `recall`"),
        ("recall = 0.95", "recall = 95", "from 0.5 to 0.999"),
        ("recall = 0.95", "recall = nan", "from 0.5 to 0.999"),
        ("recall = 0.95", "recall = 0,95", "not valid TOML.*line"),
        ('"adults"', "“adults”", "straight"),
        ('"checklist"', '"essay"', "one of checklist, paper, label"),
        ("notes = [", "notes = [3,", "list of texts"),
        ('name = "m"', "", "`name` is missing"),
        ('"adults"', ",".join(f'"c{at}"' for at in range(60)), "limit is 50"),
        ("adults", "a" * 100_001, "limit of 100,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_setting_is_named(old, new, message):
    with pytest.raises(ContractError, match=message):
        review_toml.read(source().replace(old, new))
