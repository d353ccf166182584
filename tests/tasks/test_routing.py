import csv
import json
import math
import re
from importlib.resources import files

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localcal import Project
from localcal.core.cases import Case
from localcal.core.errors import ContractError, InputError
from localcal.core.prompts import Answer
from localcal.tasks import review_toml
from localcal.tasks.labels.variables import Variable
from localcal.tasks.routing import Routing, menu
from localcal.tasks.routing.arguments import INVALID, INVENTED

DEMO = files("localcal.demo") / "routing"
RULES = (DEMO / "rules.toml").read_text()
REQUEST = "Get the PDF of record 12"


def routing(rules=RULES):
    return Routing(review_toml.read(review_toml.assemble("routing", rules, "smollm2-135m")).contract)


def reply(ask, key, record):
    """The answer of a model that favours the tool with this keyword."""
    options = ask.slots[0].options
    if ask.slots[0].name == "tool":
        return Answer({"tool": key}, {"tool": {one: math.log(0.7 if one == key else 0.1) for one in options}})
    return Answer({slot.name: slot.options[0] if slot.options else record for slot in ask.slots})


def judged(key, record, task=None):
    task = task or routing()
    case = Case(1, "", "", REQUEST, reference={"tool": "fetch", "arguments": '{"record": 12}'})
    asks = task.prompt(task.start(), case).asks + task.follow_up(task.start(), case, []).asks
    answers = [reply(ask, key, record) for ask in asks]
    output = task.output(task.start(), case, answers)
    return output.values["arguments"], task.marks([case], [output])[0]


@pytest.mark.parametrize(
    ("key", "record", "arguments", "flag", "score"),
    [
        ("fetch", " 12", {"record": 12}, "", 1),
        ("fetch", " 99", {"record": 99}, INVENTED, 0.5),
        ("fetch", " twelve", {"record": None}, INVALID, 0.625),
        ("fetch", " null", {}, INVALID, 0.625),
        ("ask", " 12", {}, "", 0.5),
        ("export", " 12", {"format": "RIS"}, "", 0),
    ],
)
def test_the_score_joins_the_tools_cost_and_its_arguments(key, record, arguments, flag, score):
    value, mark = judged(key, record)
    assert (json.loads(value.text), value.flag, mark.score) == (arguments, flag, score)
    assert mark.facts["valid"] == (flag != INVALID)


def test_a_stated_cost_replaces_the_tools_own():
    task = routing(RULES.replace("[[tools]]", "[routing.costs]\nfetch = { export = 4 }\n[[tools]]", 1))
    assert [judged(key, "12", task)[1].score for key in ("export", "search")] == [0, 0.75]


def test_peoples_arguments_get_one_spelling():
    cells = {"tool": "Search", "arguments": '{"Database": "pubmed", "topic": " gout "}'}
    assert routing().reference(cells) == {
        "tool": "search",
        "arguments": '{"topic": "gout", "database": "PubMed"}',
    }


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("fetch", "record=3", "not a JSON object"),
        ("fetch", '{"record": [3]}', "not a JSON object"),
        ("fetch", '{"page": 3}', "does not take"),
        ("fetch", '{"record": 3.5}', "not a whole number"),
        ("", '{"record": 3}', "`tool` is not"),
        ("delete", "", "not one of its options"),
    ],
)
def test_a_bad_reference_names_its_cause(tool, arguments, cause):
    with pytest.raises(InputError, match=cause):
        routing().reference({"tool": tool, "arguments": arguments})


def test_two_tools_cannot_share_a_name():
    with pytest.raises(ContractError, match="no other tool has"):
        routing(RULES.replace('name = "fetch"', 'name = "Search"'))


def test_prose_gives_the_tools_and_the_policy():
    task = routing(Routing.template("Be careful.\nTools:\n- find: look up papers\n- page: call the nurse\n"))
    assert task.text == "Tools:\n- find: look up papers\n- page: call the nurse\nPolicy:\n- Be careful."
    assert routing(Routing.template("")).choices["tool"] == ("search", "ask_person")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("abé_X", max_size=8), min_size=2, max_size=26))
def test_no_two_keywords_begin_alike(names):
    assert len({word[0] for word in menu.keywords(Variable("", "", names, [""] * len(names)))}) == len(names)


def test_like_names_are_told_apart_by_their_own_words():
    names = ["search_pubmed", "searchEmbase", "get_pdf"]
    assert menu.keywords(Variable("", "", names, ["", "", ""])) == ["pubmed", "embase", "get"]


def test_requests_that_differ_by_a_number_stay_apart_and_are_routed(tmp_path, fake, monkeypatch):
    def answer(prompt, ask):
        return reply(ask, "fetch", re.search(r"\d+", prompt.body)[0])

    monkeypatch.setattr(fake, "_answer", answer)
    request = (
        "Please get the full text of record {} for the second reviewer, who needs it for the meeting today"
    )
    (tmp_path / "requests.csv").write_text(
        "request\n" + "".join(f'"{request.format(n)}"\n' for n in (1, 2, 3))
    )
    with Project.init(tmp_path / "router", criteria=DEMO / "rules.toml", task="routing") as project:
        project.import_files([tmp_path / "requests.csv"])
        project.run()
        project.export(tmp_path / "calls.csv")
    rows = csv.DictReader((tmp_path / "calls.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [(row["tool_model"], row["arguments_model"]) for row in rows] == [
        ("fetch", f'{{"record": {n}}}') for n in (1, 2, 3)
    ]
