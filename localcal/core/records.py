"""A record as the model and the calibration see it."""

from dataclasses import dataclass
from typing import Literal

Label = Literal["include", "exclude", "unsure"]

# How a record came to be labelled. Only a random sample can show recall: "ranked" is best-first, "known"
# is a study that the reviewer knew or searched for, and "unstated" is an import that did not say.
Picked = Literal["unstated", "random", "ranked", "known"]


@dataclass(frozen=True, slots=True)
class Record:
    """One unique record, with the people's current decision if they agree on one."""

    id: int
    source_id: str
    title: str
    abstract: str
    public: bool = False
    label: Label | None = None
    picked: Picked | None = None
    reason: str = ""

    @property
    def text(self) -> str:
        return f"{self.title}\n{self.abstract}"
