import pytest

from localcal import demo, verify
from localcal.core.errors import InputError, ModelError
from tests import fakes


def test_a_replay_asks_the_model_again_and_stores_nothing(project, fake, tmp_path):
    project.calibrate(budget=0)
    project.run()
    path, calls = project.bundle(tmp_path / "b.zip").path, project.db["calls"].count
    fake.asked.clear()
    result = verify(path, replay=5, project=project.folder)
    assert result.ok
    assert result.checks[-1].detail.startswith("5 of 5 labels")
    assert (len({body for body, _ in fake.asked}), project.db["calls"].count) == (5, calls)
    fake.odds = lambda prompt, ask: -fakes.FakeBackend.odds(fake, prompt, ask)
    assert "largest change" in verify(path, replay=12, project=project.folder).failed["replay"]
    fake.weights = "other"
    with pytest.raises(ModelError, match="not the one"):
        verify(path, replay=5, project=project.folder)


def test_a_replay_needs_this_bundles_records(project, make_project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="no current prediction"):
        verify(project.bundle("b.zip").path, replay=2)
    project.run(limit=2)
    with pytest.raises(InputError, match="needs the records"):
        verify(project.bundle("b.zip").path, replay=2)
    with pytest.raises(InputError, match="does not hold"):
        verify("b.zip", replay=2, project=make_project(name="other").folder)


@pytest.mark.model
def test_a_real_model_agrees_with_its_full_bundle(make_project, tmp_path):
    project = make_project(fakes.rows(0, 0, 2))
    project.run()
    path = project.bundle(tmp_path / "full.zip", with_text=True).path
    before = set(tmp_path.iterdir())
    result = verify(path, replay=2)
    assert (result.checks[-1].name, result.checks[-1].status, result.ok) == ("replay", "passed", True)
    assert set(tmp_path.iterdir()) == before


@pytest.mark.model
def test_a_real_model_gives_a_tasks_values_again(tmp_path):
    with demo.start(tmp_path / "review", task="extraction", model="smollm2-135m") as project:
        project.run()
        result = verify(project.bundle(tmp_path / "b.zip").path, replay=2, project=project.folder)
    assert (result.checks[-1].name, result.failed) == ("replay", {})
