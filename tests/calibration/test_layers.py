"""Calibrating a task other than screening."""

import zlib

import pytest

from localcal import Project
from localcal.calibration import splits
from localcal.calibration.remote_reflector import RemoteReflector
from localcal.core.errors import InputError, ModelError, PrivacyError
from localcal.tasks.labels.coding import Coding
from tests import coded, fakes, remote


@pytest.fixture
def project(fake, tmp_path):
    coded.lean(fake)
    with coded.project(tmp_path, coded.rows()) as made:
        yield made


def test_the_layer_takes_out_a_leaning(project):
    assert project.calibrate(budget=0).decision["basis"] == "layer"
    seen = project.evaluate()
    assert seen.baseline["agreement: design"].value == pytest.approx(1 / 3)
    assert seen.figures["agreement: design"].value == 1
    assert seen.gain.interval[0] > 0


def test_a_layer_that_does_harm_in_validation_is_dropped(project, fake, monkeypatch):
    coded.lean(fake, by=0)
    fit = Coding.fit

    def backwards(self, cases, outputs):
        return {name: {**one, "slope": -one["slope"]} for name, one in fit(self, cases, outputs).items()}

    monkeypatch.setattr(Coding, "fit", backwards)
    assert "was dropped" in project.calibrate(budget=0).decision["explanation"]
    assert project.evaluate().figures["agreement"].value == 1


def test_a_truly_better_question_wins_and_no_test_record_is_read(fake, tmp_path):
    rules = '[[variables]]\nname = "Age group"\noptions = ["children", "adults"]'
    fake.proposals = ["Are they young?"]
    # Nothing but the proposal, put in the place of the question about children, tells the classes apart.
    fake.odds = lambda prompt, ask: (
        3.0 * ("young" in ask.text and "children" in prompt.body) + zlib.crc32(prompt.body.encode()) % 7 / 100
    )
    with coded.project(tmp_path, coded.rows(), rules=rules) as project:
        result = project.calibrate(budget=8)
        assert result.winner > 0 and project.show("harness")["parts"][0]["text"] == "Are they young?"
        read = " ".join(body for body, _ in fake.asked)
        assert not [case for case in splits.current(project.db, 10).test if case.abstract in read]


def test_a_calibration_that_was_cut_short_resumes(project, fake):
    fake.lives = 30
    with pytest.raises(ModelError):
        project.calibrate(budget=2)
    fake.lives = 10**6
    assert project.calibrate(budget=2).run_id == 1
    assert len(fake.asked) == len(set(fake.asked))


def test_splits_keep_the_classes_in_proportion(project):
    split = splits.current(project.db, 3)
    for part in (split.train, split.val, split.test):
        assert sorted(case.reference["design"] for case in part) == sorted(coded.DESIGNS * 4)


def test_a_remote_reflector_sees_public_abstracts_and_never_a_full_text(project, tmp_path):
    public = coded.rows(marker=remote.PUBLIC, first=100)
    (texts := tmp_path / "texts").mkdir()
    for row in public:
        (texts / f"{row['id']}.md").write_text(
            f"Ward {row['id']} of the {remote.PRIVATE} unit ran a long trial here."
        )
    project.import_files([fakes.write_csv(tmp_path / "public.csv", public)], public=True)
    project.import_files([texts])
    with remote.api() as api:
        reflector = RemoteReflector("strong", api.url, allow_remote=True)
        project.calibrate(budget=2, reflector=reflector)
        sent = " ".join(one.body.decode() for one in api.received)
        assert remote.PUBLIC in sent and remote.PRIVATE not in sent
        parts = [part["name"] for part in project.show("harness")["parts"]]
        wording = "".join(
            f'{name} = "Was it the {remote.PRIVATE} unit ran a long trial?"\n' for name in parts
        )
        (tmp_path / "harness.toml").write_text(wording)
        with pytest.raises(PrivacyError, match="private text"):
            project.calibrate(budget=2, reflector=reflector, harness=tmp_path / "harness.toml")


def test_an_own_metric_is_used_and_stored_and_never_run_from_the_store(project):
    seen = []

    def design_alone(reference, values):
        seen.append(values)
        return float(reference["design"] == values["design"]), "Only the design counts."

    name = project.calibrate(budget=1, metric=design_alone).metric
    assert project.evaluate(metric=design_alone).baseline["score"].value == pytest.approx(1 / 3)
    (stored,) = project.show("metrics")
    assert stored["hash"] == name and "Only the design counts." in stored["source"]
    calls = len(seen)
    with Project.open(project.folder) as again:
        assert again.evaluate().metric == "coding" and len(seen) == calls
    with pytest.raises(InputError, match="no score from 0 to 1"):
        project.calibrate(budget=0, metric=lambda reference, values: 2)


@pytest.mark.parametrize("options", [{"metric": "paper"}, {"few_shot": 2}])
def test_screenings_options_are_refused(project, options):
    with pytest.raises(InputError):
        project.calibrate(**options)
