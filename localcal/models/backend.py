"""What every back end offers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

from localcal.core.prompts import Prompt, Reading

TOO_LONG = "too long for the model's context"


class Backend(Protocol):
    """A model that answers prompts.

    A prompt that does not fit gets `Reading((), problem=TOO_LONG)` and is never shortened. A model that
    cannot answer at all raises `ModelError`.
    """

    @property
    def identity(self) -> Mapping[str, str]:
        """What decides the answers: `backend`, `weights` (a hash or digest) and `template`.

        Stored answers and artefacts are tied to it, so it holds no name, path or address.
        """

    @property
    def details(self) -> Mapping[str, object]:
        """The rest, for the environment record: `name`, `build`, `context`, `sampler`, and a server's `host`."""

    def read(self, prompts: Sequence[Prompt], *, keep: bool = False) -> Iterator[Reading]:
        """Yield one reading per prompt, in order, each as soon as it is ready.

        `keep` says that other asks about the same bodies will follow.
        """

    def close(self) -> None: ...
