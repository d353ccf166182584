"""One thing to label: its options, what each mistake costs, and how people spell the options."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from localcal.core.errors import ContractError, InputError
from localcal.core.text import one_line
from localcal.tasks.names import check_names
from localcal.tasks.toml_table import FILE_NAME, Table

JOINT = "; "  # between several labels
MAX_QUESTIONS = 500

_NOTHING = ("", "na", "n/a", "#n/a", "nan", "null", "?")
_SYNONYMS = {"yes": ("y", "1", "true"), "no": ("n", "0", "false")}
_BULLET = re.compile(r"\s*(?:[-*+•–]|\d+[.)])\s+")


def plain(text: str) -> str:
    """A minus sign stays, or -1 would be read as 1."""
    text = re.sub(r"^[-–−](?=\d)", "−", text.strip())
    return one_line(re.sub(r"[-_–]", " ", text)).casefold().strip(". ")


def slug(text: str) -> str:
    return re.sub(r"[\W_]+", "_", text.casefold()).strip("_")


@dataclass(frozen=True)
class Variable:
    """`costs[truth][given]` is 1 where it is not stated. A text that is silent on the point gets `silent`."""

    name: str
    about: str
    options: Sequence[str]
    meanings: Sequence[str]
    several: bool = False
    costs: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    silent: str = ""

    def cost(self, truth: str, given: str) -> float:
        return 0.0 if truth == given else self.costs.get(truth, {}).get(given, 1.0)

    @cached_property
    def dearest(self) -> float:
        return max(self.cost(truth, given) for truth in self.options for given in self.options) or 1.0

    def loss(self, truth: Sequence[str], given: Sequence[str]) -> float:
        """The mean, over both sides' labels, of the cost of the nearest label on the other side."""
        if not given:
            return self.dearest
        missed = sum(min(self.cost(one, other) for other in given) for one in truth)
        added = sum(min(self.cost(other, one) for other in truth) for one in given)
        return (missed + added) / (len(truth) + len(given))

    def score(self, truth: Sequence[str], given: Sequence[str]) -> float:
        return 1 - self.loss(truth, given) / self.dearest

    @cached_property
    def _spellings(self) -> dict[str, str]:
        others = {word: one for one in self.options for word in _SYNONYMS.get(plain(one), ())}
        return others | {plain(option): option for option in self.options}

    def read(self, cell: str) -> str:
        """A person's cell in its one spelling, or nothing if it is empty."""
        known = self._spellings
        if plain(cell) in known or plain(cell) in _NOTHING:
            return known.get(plain(cell), "")
        parts = [
            plain(piece)
            for part in re.split(r"[;|\n]", cell)
            for piece in ([part] if plain(part) in known else part.split(","))
            if plain(piece)
        ]
        found = {known.get(part) for part in parts}
        if None in found or (len(found) > 1 and not self.several):
            wanted = "any of these, with semicolons between them" if self.several else "one of these"
            raise InputError(
                f"`{self.name}` has a value that is not one of its options.",
                f"Leave it empty, or write {wanted}: {', '.join(self.options)}.",
            )
        return JOINT.join(option for option in self.options if option in found)


def read_options(table: Table, key: str) -> dict[str, list[str]]:
    """A list of names, or a table that gives each name its meaning."""
    given = table.raw(key, [])
    if isinstance(given, dict) and all(isinstance(meaning, str) for meaning in given.values()):
        pairs = [(one_line(name), one_line(meaning)) for name, meaning in given.items()]
    else:
        pairs = [(name, "") for name in table.texts(key)]
    names = [name for name, _ in pairs]
    if len(set(map(plain, names))) < max(len(names), 2) or any(
        not plain(n) or ";" in n or "|" in n for n in names
    ):
        raise table.wrong(key, "two or more different names, none with ; or | in it")
    return {"options": names, "meanings": [meaning for _, meaning in pairs]}


def read_costs(table: Table, options: Sequence[str]) -> dict[str, dict[str, float]]:
    """One line for each true option, with the cost of giving each of the others."""
    spelt = {option.lower(): option for option in options}
    rows = table.table("costs", list(spelt))
    cells = {truth: rows.table(truth, [given for given in spelt if given != truth]) for truth in spelt}
    costs = {
        spelt[truth]: {
            spelt[one]: row.number(one, 1, 0, math.inf) for one in spelt if row.raw(one) is not None
        }
        for truth, row in cells.items()
    }
    return {truth: row for truth, row in costs.items() if row}


def checked(
    variables: Sequence[dict[str, Any]], section: str, taken: Sequence[str] = ()
) -> Sequence[dict[str, Any]]:
    check_names([one["name"] for one in variables], section, taken)
    if not 0 < (count := sum(len(one["options"]) for one in variables)) <= MAX_QUESTIONS:
        raise ContractError(
            f"{FILE_NAME} has {count} options under [[{section}]].", f"It needs from 2 to {MAX_QUESTIONS}."
        )
    return variables


def outline(text: str) -> Iterator[tuple[bool, str, str]]:
    """For each line of prose: whether it is a bullet, and what stands before and after its colon."""
    for line in text.replace("**", "").splitlines():
        bullet = _BULLET.match(line)
        name, _, meaning = line[bullet.end() if bullet else 0 :].lstrip("# \t").partition(":")
        if name.strip():
            yield bool(bullet), one_line(name), one_line(meaning)
