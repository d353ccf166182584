"""Screening by people, in the report and the bundle."""

import json
import shutil
from dataclasses import asdict

import pytest

from localcal import Project, verify
from localcal.records import duplicates
from localcal.store import labels
from tests import fakes, markers
from tests.audit import bags, marked
from tests.audit.reading import words


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A folder with a review in which no model ran, and its bundle."""
    folder, rows = tmp_path_factory.mktemp("people"), markers.rows(24, 76, 0)
    (folder / "criteria.txt").write_text(fakes.CRITERIA)
    with Project.init(folder / "review", criteria=folder / "criteria.txt", model="fake") as project:
        project.import_files([fakes.write_csv(folder / "search.csv", [row | {"label": ""} for row in rows])])
        marked.reviewed(project, {number: row["label"] for number, row in enumerate(rows, 1)})
        project.bundle(folder / "audit.zip")
    return folder


@pytest.fixture
def reviewed(made, tmp_path):
    with Project.open(shutil.copytree(made / "review", tmp_path / "review")) as project:
        yield project


def same_figures(project, path):
    stated = json.loads(bags.files(path)["data/review.json"])
    own, agreed = project.agreement(), stated["agreement"]
    assert stated["stopping"] == asdict(project.stopping())
    assert stated["samples"] == list(map(asdict, project.samples()))
    assert {
        project.identify([name])[0]["name"]: n for name, n in agreed["reviewers"].items()
    } == own.reviewers
    assert (agreed["twice"], agreed["conflicts"], agreed["settled"]) == (
        own.twice,
        own.conflicts,
        own.settled,
    )
    assert [pair["kappa"] for pair in agreed["pairs"]] == pytest.approx([pair.kappa for pair in own.pairs])
    assert verify(path).failed == {} and not markers.holds(path.read_bytes())


def test_a_bundle_has_the_projects_own_figures_and_no_word(reviewed, made):
    same_figures(reviewed, made / "audit.zip")


def test_they_still_agree_after_an_import_merged_duplicates_and_an_erasure(reviewed, tmp_path):
    reviewed.import_files([fakes.write_csv(tmp_path / "more.csv", fakes.rows(0, 0, 2, seed=3, first_id=500))])
    # A group whose earliest record is not in the sample takes the place of its next.
    frame = json.loads(reviewed.db.execute("SELECT frame FROM samples").fetchone()[0])
    duplicates.accept(reviewed.db, [(60, frame[0]), (60, frame[-1])])
    reviewed.erase(numbers=[5, frame[1]])
    same_figures(reviewed, reviewed.bundle(tmp_path / "b.zip").path)


def test_the_report_of_a_review_with_no_model(reviewed):
    text, stop = words(reviewed), reviewed.stopping()
    assert stop.passes and stop.unread == 9
    for claim in (
        "The stopping test supports the target of 95% recall",
        "No language model screened them",
        "People screened 88 records in order of likely relevance",
        "on the words of titles and abstracts.",
        f"It passes (p = {stop.p:.2g}), with 23 includes found and 9 records not read by a person",
        "(12; seed 10), people read 3 and kept 0",
        "made by 2 named reviewers. Of the 91 screened, 30 were screened twice or more (33%)",
        f"agreed on 28 (Cohen's kappa {reviewed.agreement().pairs[0].kappa:.2f},",
        "settled 1 record, and 1 conflict is still open",
        "brought 30 decisions, in 1 merge.",
        "Decisions that were undone: 1",
        "In a random sample (n = 3)",
    ):
        assert claim in text
    assert markers.MARK not in text


def test_an_unfinished_review_claims_nothing(project):
    labels.decide(project.db, 61, "include", picked="ranked")
    text = words(project)
    assert "Screening is unfinished" in text and "It does not pass" in text and "supports" not in text


def test_an_audit_of_exclusions_shows_recall_only_once_the_kept_records_are_read(project):
    project.calibrate(budget=0, metric="paper")
    project.run()
    project.draw_sample(12, pool="excluded")
    for number in project.sample_queue().records:
        labels.decide(project.db, number, "exclude", picked="known")
    assert project.samples()[0].enough and "A random sample supports" not in words(project)
    assert "provided that people read all that the model kept" in words(project)


def test_the_model_as_second_screener(make_project, fake, tmp_path):
    rows = markers.rows()
    rows[0]["label"] = "exclude"
    project = make_project(rows)
    doubted = [one.number for one in project.doubts().doubted]
    labels.decide(project.db, 1, "include", picked="known", settles=True)
    said = f"checked 37 of people's 37 exclusions and doubted {len(doubted)}; people decided 1 again, and included 1."
    assert 1 in doubted and said in words(project)
    path = project.bundle(tmp_path / "b.zip").path
    assert verify(path).failed == {} and not markers.holds(path.read_bytes())


@pytest.mark.parametrize(
    ("table", "change", "cause"),
    [
        ("label_origins", lambda rows: [row.update(horizon=0) for row in rows], "stopping p"),
        ("samples", lambda rows: rows[0]["frame"].reverse(), "samples read"),
        ("label_origins", lambda rows: [row.update(settles=0) for row in rows], "agreement settled"),
        ("labels", lambda rows: rows[0].update(label="maybe"), "cannot be read"),
    ],
)
def test_a_forgery_shows_with_the_chain_mended(made, tmp_path, table, change, cause):
    assert cause in bags.forged(bags.files(made / "audit.zip"), tmp_path, table, change)["figures"]


def test_an_undo_that_was_slipped_into_the_project_shows(reviewed, tmp_path):
    with reviewed.db.conn:
        reviewed.db.conn.execute("INSERT INTO withdrawals VALUES (3, '2000-01-01')")
    assert "withdrawals has no link" in verify(reviewed.bundle(tmp_path / "b.zip").path).failed["history"]


def test_simulations_are_reported_and_worked_out_again(make_project, fake, tmp_path):
    project = make_project(markers.rows(10, 40, 0))
    alone, helped = project.simulate(student=False), project.simulate()
    text = words(project)
    assert f"Words 10 50 10 {alone.loss:.3f} {alone.wss_95:.3f} {alone.stopped_at} " in text
    assert f"Words, fake ({helped.read} read)" in text and "No language model screened them" in text
    path = project.bundle(tmp_path / "b.zip").path
    assert verify(path).failed == {} and not markers.holds(path.read_bytes())
    late = [*alone.found_at[:-1], 50]
    failed = bags.forged(
        bags.files(path), tmp_path, "run_results", lambda rows: rows[0]["result"].update(found_at=late)
    )
    assert all(
        f"Simulation 1 reports {name} as" in failed["figures"] for name in ("loss", "wss_95", "stopped_at")
    )
