import csv
import json
from pathlib import Path

import pytest

from localcal import Project
from localcal.core.errors import ContractError, InputError
from localcal.records import cases
from localcal.tasks.harness import Output
from localcal.tasks.labels.reading import CONTRADICTED, NO_FULL_TEXT, NOT_ALL_READ
from tests import coded, fakes

SAMPLE = Path(__file__).parents[4] / "shared" / "data" / "risk-of-bias" / "risk_level_small_test.json"
FILLER = " ".join(f"Ward number {at} was painted blue in the spring." for at in range(900))


def begun(folder, task, prose=None, **texts):
    if prose:
        (folder / "rules.txt").write_text(prose, encoding="utf-8")
    project = Project.init(
        folder / "review", task=task, criteria=prose and folder / "rules.txt", model="fake"
    )
    for name, text in texts.items():
        (folder / f"{name}.md").write_text(text, encoding="utf-8")
        project.import_files([folder / f"{name}.md"])
    return project


def values(project):
    project.run()
    return {case["id"]: case["values"] or case["problem"] for case in project.show("values")["cases"]}


def robvis(project):
    project.export(path := project.folder / "out.robvis.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_eligibility_judges_each_clause_and_leaves_the_unread_to_a_person(fake, tmp_path):
    fake.noise = 0
    texts = {
        "a": "This was a stroke trial in adults.",
        "b": "This stroke trial used only animals as subjects.",
    }
    with begun(tmp_path, "eligibility", fakes.CRITERIA, **texts) as project:
        rows = [{"id": "c", "title": "Gout", "abstract": "A survey of gout."}, {"id": "d", "title": "Flu"}]
        project.import_files([fakes.write_csv(tmp_path / "more.csv", rows)])
        found = values(project)
    assert [found["a"][name].text for name in ("eligible", "include_1", "exclude_1")] == [
        "include",
        "yes",
        "no",
    ]
    assert (found["b"]["eligible"].text, found["b"]["eligible"].quote) == ("exclude", texts["b"])
    assert not (found["a"]["eligible"].flag or found["b"]["eligible"].flag)
    assert found["c"]["eligible"].flag == found["d"] == NO_FULL_TEXT


def test_an_include_that_failed_a_criterion_is_flagged(fake, tmp_path):
    fake.odds = lambda prompt, ask: {"stroke": 5, "trial": -0.1, "animals": -5}[
        ask.text.split()[-1].strip('"?')
    ]
    with begun(tmp_path, "eligibility", fakes.CRITERIA, a="This was a stroke study in adults.") as project:
        decision = values(project)["a"]["eligible"]
    assert (decision.text, decision.flag) == ("include", CONTRADICTED)


def test_silence_needs_no_quotation_unless_some_text_went_unread(fake, tmp_path):
    fake.odds = lambda prompt, ask: 2.0 if "not described" in ask.text else -2.0
    fake.quote = lambda prompt, ask: ""
    with begun(tmp_path, "risk-of-bias", short="Patients were put in two groups.", long=FILLER) as project:
        found = {name: one["Random sequence"] for name, one in values(project).items()}
        assert not project.show("values", 2)["cases"][0]["passages"]["whole"]
    assert (found["short"].text, found["short"].flag, found["long"].flag) == ("unclear", "", NOT_ALL_READ)


def test_a_layer_cannot_vouch_for_silence(fake, tmp_path):
    fake.odds = lambda prompt, ask: 2.0 if "computer" in ask.text else -2.0
    layer = {
        "centre": [0] * 3,
        "spread": [1] * 3,
        "slope": 0,
        "shared": 0,
        "offsets": [-9, 9, -9],
        "shares": [],
    }
    with begun(tmp_path, "risk-of-bias", a="A computer made the sequence.") as project:
        project.run()
        task, (result,) = cases.task(project.db), project.awaiting()
    output = Output(values=result.values, passages=result.passages)
    value = task.decide({"Random sequence": layer}, result.case, output).values["Random sequence"]
    assert (value.text, value.flag) == ("unclear", CONTRADICTED)


def test_robvis_gets_an_overall_rating_only_where_it_is_certain(fake, tmp_path):
    with begun(tmp_path, "risk-of-bias", "- Sequence\n- Blinding: who knew the groups") as project:
        table = "id,sequence,blinding\na,Low risk,unclear\nb,HIGH RISK OF BIAS,\nc,low,\nd,,\n"
        (tmp_path / "ratings.csv").write_text(table)
        project.import_files([tmp_path / "ratings.csv"])
        assert robvis(project) == [
            ["Study", "Sequence", "Blinding", "Overall", "Weight"],
            ["a", "Low", "Unclear", "Unclear", "1"],
            ["b", "High", "", "High", "1"],
            ["c", "Low", "", "", "1"],
        ]


@pytest.mark.skipif(not SAMPLE.exists(), reason="needs the RoBBR sample")
def test_the_robbr_sample_goes_through(fake, tmp_path):
    judgements = list(json.loads(SAMPLE.read_text(encoding="utf-8")).values())
    papers = {one["paper_doi"]: one["full_paper"] for one in judgements}
    ids = {doi: f"paper{at}" for at, doi in enumerate(papers)}
    domains = list(dict.fromkeys(one["bias"] for one in judgements))
    texts = {ids[doi]: text for doi, text in papers.items()}
    rows = {name: {"id": name, **dict.fromkeys(domains, "")} for name in texts}
    for one in judgements:
        rows[ids[one["paper_doi"]]][one["bias"]] = one["label"]
    with begun(tmp_path, "risk-of-bias", "\n".join(f"- {name}" for name in domains), **texts) as project:
        quoted = [(name, value.quote) for name, found in values(project).items() for value in found.values()]
        assert any(quote for _, quote in quoted)
        assert all("".join(quote.split()) in "".join(texts[name].split()) for name, quote in quoted)
        project.import_files([fakes.write_csv(tmp_path / "ratings.csv", list(rows.values()))])
        assert project.evaluate().figures["agreement"].n == len(judgements)
        header, *table = robvis(project)
    for row in table:
        rated = dict(zip(header, row, strict=True))
        assert all(
            rated[name].lower() == label for name, label in rows[row[0]].items() if label and name != "id"
        )


@pytest.mark.parametrize(
    ("task", "prose", "choices"),
    [
        (
            "coding",
            "Our manual\n\nSetting: place\n- ward: in hospital\n- home",
            {"Setting": ("ward", "home")},
        ),
        ("custom", "# Tone\n* warm\n* cold", {"Tone": ("warm", "cold")}),
        ("mapping", "Domains:\n1. diet: food\n2. sleep", {"domains": ("diet", "sleep")}),
    ],
)
def test_rules_can_be_given_as_prose(tmp_path, task, prose, choices):
    with begun(tmp_path, task, prose) as project:
        assert cases.task(project.db).choices == choices


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ('name = "a"\noptions = ["x"]', "two or more"),
        ('name = "a"\noptions = ["x", "X"]', "two or more"),
        ('name = "title"\noptions = ["x", "y"]', "cannot be a name"),
        ('name = "a"\noptions = ["x", "y"]\ncosts.x = { z = 1 }', "unknown setting, `z`"),
        ('name = "a"\noptions = ["x", "y"]\ncosts.x = { y = -1 }', "`y` is -1"),
        ('name = "a"\noptions = ["x", "y"]\nsilent = "z"', "one of the options"),
    ],
)
def test_bad_rules_are_named(tmp_path, rules, cause):
    with pytest.raises(ContractError, match=cause):
        coded.project(tmp_path, task="custom", rules=f"[[fields]]\n{rules}")
    assert not (tmp_path / "review").exists()


def test_a_manual_with_no_options_is_refused(tmp_path):
    with pytest.raises(InputError, match="no variable with options"):
        begun(tmp_path, "coding", "Code the design.")


def test_robvis_keeps_an_overall_rating_that_people_gave(fake, tmp_path):
    with begun(tmp_path, "risk-of-bias", "- Overall\n- Sequence\n- Blinding") as project:
        (tmp_path / "ratings.csv").write_text(
            "id,overall,sequence,blinding\na,high,unclear,unclear\nb,low,low,high\n"
        )
        project.import_files([tmp_path / "ratings.csv"])
        assert robvis(project) == [
            ["Study", "Sequence", "Blinding", "Overall", "Weight"],
            ["a", "Unclear", "Unclear", "High", "1"],
            ["b", "Low", "High", "Low", "1"],
        ]


def test_minus_one_is_not_one(tmp_path):
    with begun(tmp_path, "eligibility", fakes.CRITERIA) as project, pytest.raises(InputError, match="row 2"):
        project.import_files([fakes.write_csv(tmp_path / "a.csv", [{"title": "Gout", "label": "-1"}])])
    rules = '[[variables]]\nname = "direction"\noptions = ["-1", "0", "1"]'
    with coded.project(
        tmp_path, [{"title": "Gout", "direction": "−1"}], rules=rules, name="signs"
    ) as project:
        assert project.show("values")["cases"][0]["reference"] == {"direction": "-1"}


def test_a_name_may_not_take_another_fields_column(tmp_path):
    with pytest.raises(ContractError, match="'design model' cannot be a name"):
        coded.project(tmp_path, rules=coded.RULES.replace("Age group", "design model"))
