"""Records' caches, held outside the context for later asks while memory allows."""

from localcal.models import machine
from localcal.models.llama_context import Snapshot

SHARE = 0.5  # of the memory that is free once the model is loaded
CEILING = 9 * machine.GIGABYTE  # for the whole process, so that a 16 GB laptop stays usable
FLOOR = 2 * machine.GIGABYTE  # for a model that is near the ceiling by itself
RESERVE = machine.GIGABYTE  # always left free

Tokens = tuple[int, ...]


def affordable(size: int) -> bool:
    """Asked each time, since other programs come and go."""
    return machine.free_memory() - size > RESERVE


class Kept:
    """Nothing is evicted: records come round in a cycle, where that would mean never finding one again."""

    def __init__(self) -> None:
        self.states: dict[tuple[Tokens, Tokens], tuple[Snapshot, bytes | None]] = {}
        self.size = 0
        self._allowance = machine.free_memory() * SHARE

    def has_room(self, size: int) -> bool:
        modest = self.size + size <= FLOOR or machine.resident_memory() + size <= CEILING
        return modest and self.size + size <= self._allowance and affordable(size)

    def add(self, prefix: Tokens, body: Tokens, snapshot: Snapshot, state: bytes | None) -> None:
        self.states[prefix, body] = snapshot, state
        self.size += snapshot.data.nbytes
