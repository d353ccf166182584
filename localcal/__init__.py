"""Screen sensitive records for a systematic review with a calibrated local model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from localcal.core.version import __version__

if TYPE_CHECKING:
    from localcal.audit.restore import restore
    from localcal.audit.verify import verify
    from localcal.core.errors import LocalcalError
    from localcal.project import Project

__all__ = ["LocalcalError", "Project", "__version__", "restore", "verify"]

_HOMES = {
    "LocalcalError": "localcal.core.errors",
    "Project": "localcal.project",
    "restore": "localcal.audit.restore",
    "verify": "localcal.audit.verify",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'localcal' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
