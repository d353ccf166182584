"""The review's rules. Only the user changes them, and each version has its own hash."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from localcal.core.hashing import digest
from localcal.core.text import defuse
from localcal.tasks.kinds import KINDS, SCREENING, kind

DEFAULT_CONTEXT = 4096
TASKS = (SCREENING, *KINDS)
STYLES = ("checklist", "paper", "label")
POLICIES = ("recall", "utility", "costs", "student")


@dataclass(frozen=True)
class Costs:
    """What each outcome costs, against 0 for a right answer."""

    missed_include: float = 20.0
    wrong_include: float = 2.0
    unsure_include: float = 1.0
    unsure_exclude: float = 1.0


@dataclass(frozen=True)
class Policy:
    """How a score becomes a label, and how the paper's metrics weigh errors."""

    kind: str = "recall"
    recall: float = 0.95
    confidence: float = 0.0
    false_positive_score: float = 0.4
    checks_cap: float = 0.6
    costs: Costs = field(default_factory=Costs)


@dataclass(frozen=True)
class Contract:
    """`spec` has the rules of any task but screening, as its kind reads them."""

    include: tuple[str, ...]
    exclude: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    topic: str = ""
    task: str = TASKS[0]
    style: str = STYLES[0]
    policy: Policy = field(default_factory=Policy)
    spec: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def from_body(cls, body: Mapping[str, Any]) -> "Contract":
        policy = {**body["policy"], "costs": Costs(**body["policy"]["costs"])}
        lists = {name: tuple(body[name]) for name in ("include", "exclude", "notes")}
        return cls(**{**body, **lists, "policy": Policy(**policy)})

    @property
    def body(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "spec" or value}

    @property
    def hash(self) -> str:
        return digest("contract", self.body)

    @property
    def text(self) -> str:
        """The rules as a model sees them."""
        return self.criteria if self.task == SCREENING else defuse(kind(self.task)(self).text)

    @property
    def criteria(self) -> str:
        lines = [f"Review: {self.topic}"] if self.topic else []
        for heading, items in (
            ("Inclusion criteria", self.include),
            ("Exclusion criteria", self.exclude),
            ("Notes", self.notes),
        ):
            if items:
                lines += [f"{heading}:", *(f"- {item}" for item in items)]
        return defuse("\n".join(lines))
