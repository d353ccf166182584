"""The part of the prompt that calibration may change, and what the student makes of a record under it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from localcal.core.cases import Value
from localcal.core.hashing import digest
from localcal.core.records import Label


@dataclass(frozen=True)
class Demo:
    """A labelled record that is shown to the student as a worked example."""

    record_id: int
    title: str
    abstract: str
    checks: str
    label: str


@dataclass(frozen=True)
class Harness:
    """`parts` maps each component's name to its wording."""

    parts: Mapping[str, str]
    demos: tuple[Demo, ...] = ()

    @classmethod
    def from_body(cls, body: Mapping[str, Any]) -> "Harness":
        return cls(body["parts"], tuple(Demo(**demo) for demo in body["demos"]))

    @property
    def body(self) -> dict[str, Any]:
        return {"parts": dict(self.parts), "demos": [asdict(demo) for demo in self.demos]}

    @property
    def hash(self) -> str:
        return digest("harness", self.body)


@dataclass(frozen=True)
class Output:
    """The student's own view of a record, before the decision layer.

    `odds` has each question's log-odds of yes, and `margin` joins them into log-odds of include. With a
    `problem`, the record goes to a person; if it could not be read at all, `odds` is empty too.
    Every task but screening gives `values` in their place, and in `passages` the places that were read (JSON).
    """

    odds: Mapping[str, float] = field(default_factory=dict)
    margin: float = 0.0
    label: Label = "unsure"
    checks: str = ""
    state: bytes | None = None
    problem: str | None = None
    values: Mapping[str, Value] = field(default_factory=dict)
    passages: Mapping[str, Any] = field(default_factory=dict)

    @property
    def answered(self) -> bool:
        return bool(self.odds or self.values)


@dataclass(frozen=True)
class Mark:
    """One case's score.

    `feedback` may go to a remote reflector, and `facts` (JSON) into a bundle, so both hold only numbers and the
    contract's own words. `detail` may quote the case, and stays on this machine. `parts` has the score of each
    component of the harness that can be scored by itself.
    """

    score: float
    feedback: str
    facts: Mapping[str, Any] = field(default_factory=dict)
    detail: str = ""
    parts: Mapping[str, float] = field(default_factory=dict)
