"""Every task but screening, in the report and the bundle."""

import json
import shutil

import pytest

from localcal import Project, restore, verify
from localcal.audit.values import figure
from tests import coded, fakes, markers
from tests.audit import bags, marked
from tests.audit.reading import words


@pytest.mark.parametrize("kind", marked.KINDS)
def test_a_kind_is_bundled_without_a_word_then_replayed_and_restored(kind, fake, tmp_path):
    with marked.task(kind, tmp_path) as project:
        status = project.status()
        assert {"outputs", "texts"} & set(markers.tables(project.db, markers.MARK))
        path = project.bundle(tmp_path / "audit.zip").path
        full = project.bundle(tmp_path / "full.zip", with_text=True).path
    assert not markers.holds(path.read_bytes())
    fake.asked.clear()
    result = verify(full, replay=3)
    assert [check.name for check in result.checks if check.status != "passed"] == ["signature"] and fake.asked
    with Project.open(restore(full, tmp_path / "back")) as back:
        assert back.status() == status


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder, backend = tmp_path_factory.mktemp("values"), fakes.FakeBackend()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("localcal.calibration.student.open_backend", lambda *args, **options: backend)
        with marked.task("extraction", folder) as project:
            case = project.awaiting()[0]
            given = dict.fromkeys(case.values, "") | {"site": f"{markers.MARK} ward"}
            project.confirm(case, given, reviewer=f"{markers.MARK} checker")
            project.bundle(folder / "audit.zip")
    return folder


@pytest.fixture
def extracted(made, tmp_path):
    with Project.open(shutil.copytree(made / "review", tmp_path / "review")) as project:
        yield project


def test_the_report_has_the_figures_and_the_counts_of_status(extracted, made):
    text, status = words(extracted), extracted.status()
    result = next(run["result"] for run in extracted.show("runs") if run["kind"] == "evaluate")
    own, base = result["figures"]["not_reported"], result["baseline"]["not_reported"]
    for claim in (
        "Extraction report",
        f"Not reported {own['n']} {figure(own)} {figure(base)}",
        f"With a full text (n = {status['full_texts']})",
        f"Cases in them (n = {status['cases']})",
        f"Awaiting a person (n = {status['awaiting']})",
        f"Flagged, or not judged (n = {status['flagged']})",
        "Confirmed by people (n = 1)",
        "Values were given by 2 named reviewers",
    ):
        assert claim in text
    assert "screened" not in text and not markers.holds((made / "audit.zip").read_bytes())
    names = {row["reviewer"] for row in bags.rows(bags.files(made / "audit.zip"), "tables/reference_values")}
    assert {one["name"] for one in extracted.identify(names)} == {marked.REVIEWER, f"{markers.MARK} checker"}


@pytest.mark.parametrize(
    ("table", "column"),
    [("reference_values", "value"), ("outputs", "found"), ("cases", "inputs"), ("documents", "sha256")],
)
def test_words_that_were_changed_in_the_project_show_though_no_bundle_has_them(
    extracted, tmp_path, table, column
):
    with extracted.db.conn:
        extracted.db.conn.execute(f"UPDATE {table} SET {column} = {column} || ' ' WHERE id = 1")
    assert (
        f"Row 1 of {table} does not fit"
        in verify(extracted.bundle(tmp_path / "b.zip").path).failed["history"]
    )


def test_forgeries_show_with_the_chain_mended(made, tmp_path):
    contents = bags.files(made / "audit.zip")
    trained = next(
        row["record"] for row in bags.rows(contents, "tables/split_members") if row["part"] == "train"
    )
    failed = bags.forged(
        dict(contents), tmp_path, "marks", lambda rows: rows[0].update(score=1.0, record=trained)
    )
    assert "figures score" in failed["figures"] and "used in calibration" in failed["splits"]
    failed = bags.forged(
        contents, tmp_path, "reference_values", lambda rows: [r.update(import_id=1) for r in rows]
    )
    assert "values that no one gave" in failed["records"]


def test_a_task_in_which_no_model_ran(tmp_path):
    with coded.project(tmp_path, coded.rows()) as project:
        text = words(project)
        assert "No language model read them" in text and "values of 36 themselves" in text
        assert verify(project.bundle(tmp_path / "b.zip").path).failed == {}


@pytest.mark.parametrize("kind", ["eligibility", "query"])
def test_a_project_with_no_rules_or_records_yet(kind, tmp_path):
    with Project.init(tmp_path / "new", task=kind) as project:
        assert verify(project.bundle(tmp_path / "b.zip").path).failed == {}


def test_a_replay_fails_on_other_values(fake, tmp_path):
    with coded.project(tmp_path, coded.rows()) as project:
        coded.lean(fake, "trial")
        project.run()
        path = project.bundle(tmp_path / "b.zip").path
    coded.lean(fake, "audit")
    assert "6 of 12 values are the same" in verify(path, replay=6, project=project.folder).failed["replay"]


def test_a_python_metric_is_given_for_reading_and_never_run(fake, tmp_path):
    def plain(reference, values):
        calls.append(1)
        return 0.25

    def quoting(reference, values):
        return 1.0  # as for Zqxmark7

    calls, rows = [], coded.rows()
    rows[-1]["abstract"] += " It was at Zqxmark7."
    with coded.project(tmp_path, rows) as project:
        project.calibrate(budget=0, metric=plain)
        for metric in (quoting, plain):
            project.evaluate(metric=metric)
        calls.clear()
        path = project.bundle(tmp_path / "b.zip").path
        assert "the authors' own metric was 0.250" in words(project)
        assert verify(path, replay=2, project=project.folder).failed == {} and not calls
        project.erase(numbers=[len(rows)])
        assert markers.found(project.folder) == []
    contents = bags.files(path)
    first, second = bags.rows(contents, "metrics")
    assert "return 0.25" in first["source"] and second["source"] is None
    ran = tmp_path / "ran"
    bags.put(contents, "metrics", [first | {"source": f"open({json.dumps(str(ran))}, 'w')"}])
    failed = verify(bags.pack(tmp_path / "forged.zip", bags.mend_checksums(contents))).failed
    assert "source was changed" in failed["contracts"] and not ran.exists()


def test_wording_that_quotes_a_full_text_is_withheld(extracted, fake, tmp_path):
    (tmp_path / "own.toml").write_text('instructions = "Note that falls were recorded in monthly diaries."')
    extracted.calibrate(harness=tmp_path / "own.toml")
    made = extracted.bundle(tmp_path / "b.zip")
    assert made.withheld == 1 and not markers.holds(made.path.read_bytes(), "monthly diaries")
