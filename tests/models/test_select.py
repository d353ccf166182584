import subprocess
import sys

import pytest

from localcal.core.errors import LocalcalError, ModelError
from localcal.models.select import open_backend
from tests.servers import Reply, stand_in


@pytest.fixture
def server():
    with stand_in(lambda request: Reply({"models": [], "data": []})) as running:
        yield running


@pytest.mark.parametrize(("model", "path"), [("ollama:student", "/api/tags"), ("student", "/v1/models")])
def test_the_name_says_what_kind_of_server_it_is(model, path, server):
    with stand_in(lambda request: Reply(status=500)) as other, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OLLAMA_HOST", other.url)
        with pytest.raises(ModelError, match="student"):
            open_backend(model, server=server.url)
    assert ([request.path for request in server.received], other.received) == ([path], [])


def test_without_a_server_a_name_is_looked_up_in_the_store(tmp_path, monkeypatch):
    monkeypatch.setenv("LOCALCAL_HOME", str(tmp_path))
    with pytest.raises(LocalcalError, match="models pull"):
        open_backend("smollm2-135m")


def test_no_back_end_is_loaded_until_it_is_chosen():
    code = "import sys, localcal.models.select; print({'ollama', 'httpx', 'llama_cpp'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
