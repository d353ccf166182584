"""From a model's name to the back end that runs it. Each back end is imported only when it is chosen."""

from localcal.core.errors import ModelError
from localcal.models.backend import Backend
from localcal.models.catalogue import EMBEDDER

OLLAMA = "ollama:"


def open_backend(model: str, *, context: int = 4096, server: str | None = None) -> Backend:
    """`ollama:NAME` runs in Ollama. Any other model runs on `server` if there is one, else in process.

    Naming a `server` trusts it with the records.
    """
    if model.startswith(OLLAMA):
        from localcal.models.ollama import OllamaBackend

        return OllamaBackend(model.removeprefix(OLLAMA), context=context, server=server)
    if server:
        from localcal.models.server import ServerBackend

        return ServerBackend(model, server)
    if model == EMBEDDER:
        raise ModelError(
            f"{model} is the embedding model, and cannot answer questions.",
            "Choose a student from `localcal models list`.",
        )

    from localcal.models.library import locate
    from localcal.models.llama import LlamaBackend

    return LlamaBackend(locate(model), context=context)
