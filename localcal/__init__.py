"""Screen sensitive records for a systematic review with a calibrated local model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from localcal.core.errors import LocalcalError
    from localcal.project import Project

__version__ = "0.1.0"
__all__ = ["LocalcalError", "Project", "__version__"]

_HOMES = {"LocalcalError": "localcal.core.errors", "Project": "localcal.project"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'localcal' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
