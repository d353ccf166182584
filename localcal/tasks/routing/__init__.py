"""The `routing` kind: which tool a request calls for, and with what arguments. No tool is ever run."""

from localcal.tasks.routing.kind import Routing

__all__ = ["Routing"]
