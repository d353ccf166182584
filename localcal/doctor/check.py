"""One line of the doctor's findings."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    """`fail` means that something is broken, and `warn` that it is slow, exposed or not set up."""

    name: str
    status: Literal["ok", "warn", "fail"]
    finding: str
    remedy: str = ""
