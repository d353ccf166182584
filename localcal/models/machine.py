"""What this machine can give a model."""

import os

import psutil

from localcal.core.errors import InputError, ModelError

GIGABYTE = 10**9


def threads() -> int:
    """One thread per physical core that this process may use, unless LOCALCAL_THREADS says otherwise."""
    if chosen := os.environ.get("LOCALCAL_THREADS"):
        if not chosen.isdecimal() or int(chosen) < 1:
            raise InputError(f"LOCALCAL_THREADS is {chosen!r}.", "Set it to a whole number above 0.")
        return int(chosen)
    cores: int = psutil.cpu_count(logical=False) or 1
    process = psutil.Process()
    return min(cores, len(process.cpu_affinity())) if hasattr(process, "cpu_affinity") else cores


def free_memory() -> int:
    return int(psutil.virtual_memory().available)


def require_memory(name: str, needed: int) -> None:
    if needed > (free := free_memory()):
        raise ModelError(
            f"{name} needs about {needed / GIGABYTE:.1f} GB of memory, and {free / GIGABYTE:.1f} GB is free.",
            "Close other programs, or in review.toml lower `context` or choose a smaller model.",
        )
