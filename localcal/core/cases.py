"""A unit of work for any task but screening, and the values that the student gives for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from localcal.core.documents import Document
from localcal.core.records import Record


@dataclass(frozen=True, slots=True)
class Case(Record):
    """A record, and the `inputs` that tell its cases apart, such as an outcome. `id` is the record's.

    `reference` has people's value for each field that they gave one for. `siblings` has the inputs of all the
    record's cases, so that one choice of passages can serve them all.
    """

    inputs: Mapping[str, str] = field(default_factory=dict)
    reference: Mapping[str, str] = field(default_factory=dict)
    document: Document | None = None
    siblings: tuple[Mapping[str, str], ...] = ()

    @property
    def text(self) -> str:
        pages = self.document.pages if self.document else ()
        return "\n".join([self.title, self.abstract, *pages, *self.inputs.values()])

    @property
    def characters(self) -> int:
        """An output holds while this is unchanged."""
        return len(self.text)


@dataclass(frozen=True, slots=True)
class Value:
    """One field as the student gave it. A `flag` says why a person must check it, in fixed words.

    `logprobs` is whatever the task's decision layer works from, such as each option's log-probability.
    """

    text: str
    probability: float | None = None
    quote: str = ""
    page: int | None = None
    flag: str = ""
    logprobs: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Result:
    """A case with the model's current `values`. `name` is the record's id in exports."""

    case: Case
    name: str
    values: Mapping[str, Value] = field(default_factory=dict)
    problem: str | None = None
    output_id: int | None = None
    details: Mapping[str, str] = field(default_factory=dict)  # doi, authors, year and so on
    passages: Mapping[str, Any] = field(default_factory=dict)

    @property
    def doubtful(self) -> bool:
        return bool(self.problem) or any(value.flag for value in self.values.values())

    def found(self, name: str) -> str:
        """The model's value, or nothing if it is flagged."""
        value = self.values.get(name)
        return value.text if value and not value.flag else ""

    def best(self, name: str) -> str:
        """People's value, or failing that the one that the model found."""
        return self.case.reference.get(name) or self.found(name)
