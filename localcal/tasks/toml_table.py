"""Settings read from `review.toml`, with errors that name the place."""

import difflib
import math
from collections.abc import Sequence
from typing import Any

from localcal.core.errors import ContractError
from localcal.core.text import one_line

FILE_NAME = "review.toml"


class Table:
    """One table of the file. A key that it does not know is an error, so a misspelt rule is never ignored."""

    def __init__(self, name: str, values: dict[str, Any], known: Sequence[str]) -> None:
        self._place = f"{FILE_NAME}{f', [{name}]' if name else ''}"
        self._values = {key.lower(): value for key, value in values.items()}
        if len(self._values) < len(values):
            raise ContractError(
                f"{self._place} has a setting twice, in different letter case.", "Remove one."
            )
        for key in self._values.keys() - known:
            close = difflib.get_close_matches(key, known, 1)
            remedy = f"Did you mean `{close[0]}`?" if close else f"The settings here are {', '.join(known)}."
            raise ContractError(f"{self._place} has an unknown setting, `{key}`.", remedy)

    def wrong(self, key: str, wanted: str) -> ContractError:
        found = f"is {self._values[key]!r}" if key in self._values else "is missing"
        return ContractError(f"{self._place}: `{key}` {found}.", f"It must be {wanted}.")

    def table(self, key: str, known: Sequence[str]) -> "Table":
        if not isinstance(value := self._values.get(key, {}), dict):
            raise self.wrong(key, f"a section that starts with [{key}]")
        return Table(key, value, known)

    def tables(self, key: str, known: Sequence[str]) -> list["Table"]:
        """The sections that start with [[key]]."""
        items = self._values.get(key, [])
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise self.wrong(key, f"one or more sections that start with [[{key}]]")
        return [Table(f"{key} {number}", item, known) for number, item in enumerate(items, 1)]

    def raw(self, key: str, default: Any = None) -> Any:
        return self._values.get(key, default)

    def switch(self, key: str, default: bool = False) -> bool:
        if not isinstance(value := self._values.get(key, default), bool):
            raise self.wrong(key, "true or false")
        return value

    def text(self, key: str) -> str:
        if not isinstance(value := self._values.get(key, ""), str):
            raise self.wrong(key, "text in quotes")
        return value.strip()

    def texts(self, key: str) -> tuple[str, ...]:
        items = self._values.get(key, [])
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            raise self.wrong(key, 'a list of texts, such as ["Adults", "A randomised trial"]')
        return tuple(filter(None, map(one_line, items)))

    def choice(self, key: str, options: Sequence[str]) -> str:
        if (value := self.text(key).lower() or options[0]) not in options:
            raise self.wrong(key, f"one of {', '.join(options)}")
        return value

    def number(self, key: str, default: float, low: float, high: float) -> float:
        value = self._values.get(key, default)
        if type(value) not in (int, float) or not low <= value <= high or not math.isfinite(value):
            raise self.wrong(key, f"a number from {low:g}" + (f" to {high:g}" if high < math.inf else " up"))
        return float(value)
