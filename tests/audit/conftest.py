import minisign
import pytest

from localcal import Project
from tests import fakes
from tests.audit import bags


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A folder with a review that has been through every step, its signed bundle, and the key."""
    folder, backend = tmp_path_factory.mktemp("finished"), fakes.FakeBackend()
    pair = minisign.KeyPair.generate()
    (folder / "key").write_bytes(bytes(pair.secret_key))
    (folder / "key.pub").write_bytes(bytes(pair.public_key))
    (folder / "criteria.txt").write_text(fakes.CRITERIA)
    with (
        pytest.MonkeyPatch.context() as patch,
        Project.init(folder / "review", criteria=folder / "criteria.txt", model="smollm2-135m") as project,
    ):
        patch.setattr("localcal.calibration.student.open_backend", lambda *args, **options: backend)
        project.import_files([fakes.write_csv(folder / "search.csv", fakes.rows(40, 50, 12))])
        project.calibrate(budget=2)
        project.evaluate()
        project.run()
        project.study(seeds=(1,), budgets=(0,))
        project.bundle(folder / "signed.zip", key=folder / "key")
    return folder


@pytest.fixture
def unsigned(finished):
    """The files of that bundle, less its signature."""
    contents = bags.files(finished / "signed.zip")
    del contents["tagmanifest-sha256.txt.minisig"]
    return contents
