"""The environment record: what produced a run's answers. It names no user, machine or folder."""

import platform
import sqlite3
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

from localcal.core.version import __version__
from localcal.models.backend import Backend


def describe(backend: Backend | None) -> dict[str, Any]:
    return {
        "localcal": __version__,
        "python": platform.python_version(),
        "sqlite": sqlite3.sqlite_version,
        "os": f"{platform.system()} {platform.release()}",
        "cpu": {
            "name": _processor(),
            "architecture": platform.machine(),
            "cores": psutil.cpu_count(logical=False),
        },
        "memory_gb": round(psutil.virtual_memory().total / 10**9),
        "packages": _packages(),
        "model": {**backend.identity, **backend.details} if backend else {},
    }


def _packages() -> dict[str, str]:
    """The installed versions of localcal's own dependencies."""
    from packaging.requirements import Requirement

    wanted = (Requirement(line) for line in metadata.requires("localcal") or ())
    return {need.name: metadata.version(need.name) for need in wanted if need.marker is None}


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return (
        next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), None)
        or platform.processor()
    )
