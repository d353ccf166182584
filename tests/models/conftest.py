"""The real model, and real servers that hold it."""

import pytest

from localcal.models import library
from tests import servers


@pytest.fixture(scope="session")
def gguf():
    return library.locate("smollm2-135m").path


@pytest.fixture(scope="session")
def ollama_server(gguf):
    with servers.ollama(gguf) as server:
        yield server


@pytest.fixture(scope="session")
def llama_server(gguf):
    with servers.llama_server(gguf, context=512) as server:
        yield server
