"""What this machine can give a model."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from localcal.core.errors import InputError, ModelError

GIGABYTE = 10**9
OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For cgroups 2 and 1: the limit, the use, and the prefix in memory.stat.
_GROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def whole_number(variable: str) -> int | None:
    """A setting from the environment."""
    chosen = os.environ.get(variable, "").strip()
    if chosen and not (chosen.isdecimal() and int(chosen) > 0):
        raise InputError(f"{variable} is {chosen!r}.", "Set it to a whole number above 0.")
    return int(chosen) if chosen else None


def threads() -> int:
    """One thread per physical core that this process may use, unless LOCALCAL_THREADS says otherwise."""
    if chosen := whole_number("LOCALCAL_THREADS"):
        return chosen
    cores: int = psutil.cpu_count(logical=False) or 1
    process = psutil.Process()
    return min(cores, len(process.cpu_affinity())) if hasattr(process, "cpu_affinity") else cores


def free_memory() -> int:
    """What the machine has free, or less under the limit of a container or a batch job."""
    return max(0, min([int(psutil.virtual_memory().available), *_room_in_groups()]))


def resident_memory() -> int:
    return int(psutil.Process().memory_info().rss)


def _room_in_groups() -> Iterator[int]:
    """For each Linux control group around this process that has a limit. Cached files give way, so count as room."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller not in _GROUP_FILES:
            continue
        limit, used, prefix = _GROUP_FILES[controller]
        own = Path(name.lstrip("/"))
        for group in (GROUPS / controller / part for part in (own, *own.parents)):
            with suppress(
                OSError, ValueError, KeyError
            ):  # a group that is out of sight, or whose limit is "max"
                room = int((group / limit).read_text()) - int((group / used).read_text())
                counts = dict(row.split() for row in (group / "memory.stat").read_text().splitlines())
                yield room + sum(int(counts[f"{prefix}{kind}_file"]) for kind in ("active", "inactive"))


def require_memory(name: str, needed: int, instead: str) -> None:
    if needed > (free := free_memory()):
        raise ModelError(
            f"{name} needs about {needed / GIGABYTE:.1f} GB of memory, and {free / GIGABYTE:.1f} GB is free.",
            f"Close other programs, or in review.toml {instead}.",
        )
