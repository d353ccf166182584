import re
from dataclasses import asdict
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localcal import Project
from localcal.audit import charts, flow
from localcal.audit.evidence import Prediction
from localcal.audit.words import percent
from localcal.store import labels
from localcal.store.evidence import Entry
from tests import fakes
from tests.audit.reading import words


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names, self.links = [], set()
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.names.append(tag)
        self.links |= {value for name, value in attributes if name.endswith(("href", "src"))}


def test_a_finished_review_has_every_section_and_makes_no_request(finished, tmp_path):
    with Project.open(finished / "review") as project:
        page = project.report(tmp_path / "r.html").read_text(encoding="utf-8")
        result = next(run["result"] for run in project.show("runs") if run["kind"] == "evaluate")
    assert re.findall("<h2>(.*)</h2>", page) == [
        "Held-out figures", "Calibration", "Criteria and harness", "Study of fake", "Missed includes",
        "Flow of records", "Cost", "Reproducibility checklist", "Methods paragraph",
    ]  # fmt: skip
    assert f"<td>{result['baseline']['auc']:.3f} " in page
    tags = Tags(page)
    assert tags.names.count("svg") == 4
    assert all(link.startswith(("#", "data:")) for link in tags.links)
    assert not re.search(r"<script|@import|url\((?!#)", page)
    assert (tmp_path / "r-flow.svg").read_text(encoding="utf-8") in page


def test_markup_in_a_title_a_criterion_or_a_source_stays_text(make_project, fake, tmp_path):
    markup = "<script>alert(1)</script><img src=x>"
    records = [row | {"title": f"{markup} {row['title']}"} for row in fakes.rows()]
    project = make_project(records)
    project.import_files(
        [fakes.write_csv(tmp_path / "b.csv", fakes.rows(0, 0, 1, 5))], source="<img src=x> $_$"
    )
    rules = project.folder / "review.toml"
    rules.write_text(rules.read_text().replace("It is a trial", markup))
    fake.odds = lambda prompt, ask: -9.0
    project.calibrate(budget=0, metric="paper")
    project.evaluate()
    assert f"{markup} " + next(r["title"] for r in fakes.rows() if r["id"] == first_missed(project)) in words(
        project, with_text=True
    )
    assert not {"script", "img"} & set(
        Tags((project.folder / "report.html").read_text(encoding="utf-8")).names
    )
    assert "<img src=x> $_$ (n = 1)" in words(project)


def first_missed(project):
    return f"src-{project.db.execute('SELECT min(record_id) FROM truths').fetchone()[0]}"


def test_it_claims_nothing_before_a_test_or_after_a_new_calibration(project):
    assert "No model has screened" in words(project)
    project.run()
    text = words(project)
    assert "has not been tested" in text
    assert "It was not calibrated on this review" in text
    assert "no record excluded on its word alone" in text
    project.calibrate(budget=0)
    project.evaluate()
    text = words(project)
    assert "excluded nothing" in text
    assert "(recall" not in text
    project.calibrate(budget=0, metric="paper")
    project.run()
    text = words(project)
    assert "has not been tested" in text
    assert "artefact 3, which is no longer in use" in text
    assert "No test shows how many relevant records" in text
    assert "AUC was" not in text


@pytest.mark.parametrize(
    ("includes", "picked", "bias", "headline"),
    [
        (80, "random", 0, "The test supports the target of 95% recall."),
        (
            6,
            "random",
            0,
            "neither confirms nor rules out the target of 95% recall: it could be as low as 39.8%",
        ),
        (80, "ranked", 0, "not a random sample"),
        (20, "random", -9, "falls short"),
    ],
)
def test_the_verdict_follows_the_interval(make_project, fake, tmp_path, includes, picked, bias, headline):
    project = make_project(fakes.rows(0, 0, 1, 9, 900))
    project.import_files(
        [fakes.write_csv(tmp_path / "l.csv", fakes.rows(includes, includes, 0))], picked=picked
    )
    fake.noise = 0
    fake.odds = lambda prompt, ask: bias + fakes.FakeBackend.odds(fake, prompt, ask)
    project.split(train=2, val=2)
    project.calibrate(budget=0, metric="paper")
    project.evaluate()
    text = words(project)
    assert headline in text
    assert ("(recall" in text) == (picked == "random")


def test_the_flow_keeps_machine_and_people_apart(project, tmp_path):
    project.import_files(
        [
            fakes.write_csv(
                tmp_path / "again.csv",
                [r | {"id": ""} for r in fakes.rows()[:3]] + fakes.rows(0, 0, 4, 7, 500),
            )
        ]
    )
    project.calibrate(budget=0, metric="paper")
    ran = project.run(limit=10)
    overruled = project.db.execute("SELECT record_id FROM predictions WHERE label = 'exclude'").fetchone()[0]
    labels.decide(project.db, overruled, "unsure", picked="ranked")
    text = words(project)
    for name, n in {
        "Records identified": 79,
        "Duplicate records": 3,
        "Excluded by the model alone": ran.exclude - 1,
        "Kept by the model": 10 - ran.exclude,
        "With no current prediction": 6,
        "Excluded by people": 36,
        "Unsure or in conflict": 1,
        "Reports to seek for retrieval": 24,
    }.items():
        assert f"{name} (n = {n})" in text


@settings(derandomize=True, max_examples=50)
@given(
    st.lists(
        st.builds(
            Entry,
            source=st.integers(1, 12),
            counted=st.booleans(),
            erased=st.booleans(),
            duplicate_of=st.sampled_from(["", "r1"]),
            label=st.sampled_from(["", "include", "exclude", "unsure", "conflict"]),
            prediction=st.sampled_from(["", "include", "exclude", "unsure"]),
        )
    )
)
def test_every_record_is_in_one_box(entries):
    counts = flow.count(entries)
    assert counts.identified == sum(n for name, n in asdict(counts).items() if name != "sources")
    assert counts.identified == counts.unique + counts.duplicates + counts.erased


def test_the_curve_reads_the_unjudged_first_and_ties_together():
    tested = [
        Prediction(0, 0, 0, "", "", *rest)
        for rest in ((0.9, None), (0.1, "no abstract"), (0.5, None), (0.5, None))
    ]
    assert charts.recall_curve([False, True, True, False], tested) == ([0, 0.25, 0.5, 1], [0, 0.5, 0.5, 1])


def test_a_share_is_not_rounded_to_certainty():
    assert [percent(share) for share in (0.9999, 1, 0.95, 0.0001)] == ["99.9%", "100%", "95%", "0.1%"]
