"""`review.toml`: writing it for a reviewer to edit, and reading it back."""

import difflib
import math
import tomllib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from importlib.resources import files
from typing import Any

import tomlkit

from localcal.core.errors import ContractError
from localcal.core.text import one_line
from localcal.tasks.contract import POLICIES, STYLES, TASKS, Contract, Costs, Policy
from localcal.tasks.criteria import Draft

FILE_NAME = "review.toml"
MAX_CHARACTERS = 100_000
MAX_CRITERIA = 50
DEFAULT_CONTEXT = 4096


@dataclass(frozen=True)
class Settings:
    """The contract, and the model that is to apply it. `source` is the file's text."""

    contract: Contract
    model: str
    context: int
    server: str | None
    source: str


def write(draft: Draft, *, task: str, style: str, model: str) -> str:
    document: Any = tomlkit.parse((files("localcal.tasks") / FILE_NAME).read_text(encoding="utf-8"))
    document["task"], document["style"], document["model"]["name"] = task, style, model
    document["criteria"]["topic"] = draft.topic
    for name in ("include", "exclude", "notes"):
        items = tomlkit.array().multiline(True)
        items.extend(getattr(draft, name))
        document["criteria"][name] = items
    return tomlkit.dumps(document)


def read(source: str) -> Settings:
    if len(source) > MAX_CHARACTERS:
        raise ContractError(f"The rules are longer than the limit of {MAX_CHARACTERS:,} characters.")
    try:
        top = _Table("", tomllib.loads(source), ("task", "style", "criteria", "policy", "model"))
    except tomllib.TOMLDecodeError as error:
        raise ContractError(
            f"{FILE_NAME} is not valid TOML: {error}.",
            'Put text in straight "quotes", a comma after each criterion, and / in paths.',
        ) from None
    criteria = top.table("criteria", ("topic", "include", "exclude", "notes"))
    model = top.table("model", ("name", "context", "server"))
    contract = Contract(
        include=criteria.texts("include"),
        exclude=criteria.texts("exclude"),
        notes=criteria.texts("notes"),
        topic=one_line(criteria.text("topic")),
        task=top.choice("task", TASKS),
        style=top.choice("style", STYLES),
        policy=_policy(top.table("policy", [field.name for field in fields(Policy)])),
    )
    if (count := len(contract.include) + len(contract.exclude)) > MAX_CRITERIA:
        raise ContractError(f"There are {count} criteria, and the limit is {MAX_CRITERIA}.", "Join some.")
    if not model.text("name"):
        raise model.wrong("name", "a model's name")
    context = int(model.number("context", DEFAULT_CONTEXT, 256, 1_000_000))
    return Settings(contract, model.text("name"), context, model.text("server") or None, source)


def _policy(table: "_Table") -> Policy:
    usual = Policy()
    costs = table.table("costs", list(asdict(usual.costs)))
    return Policy(
        kind=table.choice("kind", POLICIES),
        recall=table.number("recall", usual.recall, 0.5, 0.999),
        confidence=table.number("confidence", usual.confidence, 0, 0.999),
        false_positive_score=table.number("false_positive_score", usual.false_positive_score, 0, 0.999),
        checks_cap=table.number("checks_cap", usual.checks_cap, 0, 1),
        costs=Costs(
            **{name: costs.number(name, cost, 0, math.inf) for name, cost in asdict(usual.costs).items()}
        ),
    )


class _Table:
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

    def table(self, key: str, known: Sequence[str]) -> "_Table":
        if not isinstance(value := self._values.get(key, {}), dict):
            raise self.wrong(key, f"a section that starts with [{key}]")
        return _Table(key, value, known)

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
