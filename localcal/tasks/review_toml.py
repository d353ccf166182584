"""`review.toml`: writing it for a reviewer to edit, and reading it back."""

import json
import math
import tomllib
from dataclasses import asdict, dataclass, fields, replace
from importlib.resources import files
from typing import Any

import tomlkit

from localcal.core.errors import ContractError
from localcal.core.hashing import canonical
from localcal.core.text import one_line
from localcal.tasks.contract import DEFAULT_CONTEXT as DEFAULT_CONTEXT
from localcal.tasks.contract import POLICIES, STYLES, TASKS, Contract, Costs, Policy
from localcal.tasks.criteria import Draft
from localcal.tasks.kinds import SCREENING, kind
from localcal.tasks.toml_table import FILE_NAME as FILE_NAME
from localcal.tasks.toml_table import Table

MAX_CHARACTERS = 100_000
MAX_CRITERIA = 50


@dataclass(frozen=True)
class Settings:
    """The contract, and the model that is to apply it. `source` is the file's text."""

    contract: Contract
    model: str
    context: int
    server: str | None
    source: str


def template(name: str) -> str:
    """A commented starter from the `templates` folder."""
    return (files("localcal.tasks") / "templates" / name).read_text(encoding="utf-8")


def with_criteria(source: str, draft: Draft) -> str:
    document: Any = tomlkit.parse(source)
    document["criteria"]["topic"] = draft.topic
    for name in ("include", "exclude", "notes"):
        items = tomlkit.array().multiline(True)
        items.extend(getattr(draft, name))
        document["criteria"][name] = items
    return tomlkit.dumps(document)


def assemble(task: str, rules: str, model: str) -> str:
    """The whole file, around the sections that are the task's own."""
    head, tail = template("frame.toml").split("# RULES\n")
    head = head.replace('task = ""', f'task = "{task}"')
    tail = tail.replace('name = ""', f"name = {tomlkit.string(model).as_string()}")
    return f"{head}{rules.strip()}\n{tail}"


def write(draft: Draft, *, task: str, style: str, model: str) -> str:
    rules = template("screening.toml").replace('style = "checklist"', f'style = "{style}"')
    return assemble(task, with_criteria(rules, draft), model)


def read(source: str) -> Settings:
    if len(source) > MAX_CHARACTERS:
        raise ContractError(f"The rules are longer than the limit of {MAX_CHARACTERS:,} characters.")
    try:
        values = tomllib.loads(source)
    except tomllib.TOMLDecodeError as error:
        raise ContractError(
            f"{FILE_NAME} is not valid TOML: {error}.",
            'Put text in straight "quotes", a comma after each criterion, and / in paths.',
        ) from None
    task = Table("", values, [key.lower() for key in values]).choice("task", TASKS)
    sections = ("style", "criteria", "policy") if task == SCREENING else kind(task).sections
    top = Table("", values, ("task", *sections, "model"))
    model = top.table("model", ("name", "context", "server"))
    contract = Contract((), task=task)
    if "criteria" in sections:
        contract = _criteria(top.table("criteria", ("topic", "include", "exclude", "notes")), task)
    if task == SCREENING:
        policy = _policy(top.table("policy", [field.name for field in fields(Policy)]))
        contract = replace(contract, style=top.choice("style", STYLES), policy=policy)
    else:  # as it will come back from the database
        contract = replace(contract, spec=json.loads(canonical(kind(task).read(top))))
    if not model.text("name"):
        raise model.wrong("name", "a model's name")
    context = int(model.number("context", DEFAULT_CONTEXT, 256, 1_000_000))
    return Settings(contract, model.text("name"), context, model.text("server") or None, source)


def _criteria(table: Table, task: str) -> Contract:
    include, exclude, notes = map(table.texts, ("include", "exclude", "notes"))
    if (count := len(include) + len(exclude)) > MAX_CRITERIA:
        raise ContractError(f"There are {count} criteria, and the limit is {MAX_CRITERIA}.", "Join some.")
    return Contract(include, exclude, notes, one_line(table.text("topic")), task)


def _policy(table: Table) -> Policy:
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
