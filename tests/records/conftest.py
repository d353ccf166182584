from pathlib import Path

import pytest

from tests.records.desk import Desk


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path / "first")
    yield desk
    desk.db.close()


@pytest.fixture
def fresh(tmp_path):
    desk = Desk(tmp_path / "second")
    yield desk
    desk.db.close()


@pytest.fixture
def public_data():
    folder = Path(__file__).parents[3] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data is not beside the repository")
    return folder
