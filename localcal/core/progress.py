"""What long work tells its caller. The library itself never prints."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """How far one stage has come. `unit` is "bytes" or a plural noun."""

    stage: str
    done: int
    total: int
    unit: str = "records"


@dataclass(frozen=True)
class Notice:
    """A sentence for the user."""

    text: str


@dataclass(frozen=True)
class Scored:
    """A candidate harness has its validation score."""

    number: int
    parent: int | None
    component: str
    score: float


Event = Step | Notice | Scored
Progress = Callable[[Event], None]


def silent(event: Event) -> None:
    """The default listener."""
