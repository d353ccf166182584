import numpy as np
import pytest

from localcal.models import machine
from localcal.models.kept import Kept
from localcal.models.llama_context import Snapshot

GB = machine.GIGABYTE
RECORD = Snapshot(np.broadcast_to(np.uint8(0), GB // 10), bare=True)  # takes no memory


@pytest.mark.parametrize(
    ("model", "free", "taken_later", "expected"),
    [(5.5, 60, 0, 3.5), (5.5, 4, 0, 2), (5.5, 4, 2.45, 0.5), (5.5, 0.9, 0, 0), (20, 40, 0, 2)],
)
def test_the_cache_fits_the_ceiling_and_the_memory_that_is_free(
    monkeypatch, model, free, taken_later, expected
):
    monkeypatch.setattr(machine, "free_memory", lambda: free * GB)
    kept = Kept()
    monkeypatch.setattr(machine, "free_memory", lambda: (free - taken_later) * GB - kept.size)
    monkeypatch.setattr(machine, "resident_memory", lambda: model * GB + kept.size)
    while kept.has_room(RECORD.data.nbytes):
        kept.add((), (len(kept.states),), RECORD, None)
    assert kept.size == expected * GB
