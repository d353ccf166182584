"""Every kind of task but screening. Each is imported only when a project uses it."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from localcal.tasks.task import Task

SCREENING = "screening"
KINDS = {
    "eligibility": "localcal.tasks.labels.eligibility:Eligibility",
    "extraction": "localcal.tasks.extraction:Extraction",
    "risk-of-bias": "localcal.tasks.labels.risk_of_bias:RiskOfBias",
    "coding": "localcal.tasks.labels.coding:Coding",
    "mapping": "localcal.tasks.labels.mapping:Mapping",
    "query": "localcal.tasks.query:Query",
    "routing": "localcal.tasks.routing:Routing",
    "custom": "localcal.tasks.labels.custom:Custom",
}


def kind(name: str) -> "type[Task]":
    found: type[Task] = resolve_name(KINDS[name])
    return found
