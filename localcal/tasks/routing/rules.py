"""The [routing] and [[tools]] sections of `review.toml`."""

import math
from typing import Any

import tomlkit

from localcal.core.errors import ContractError
from localcal.core.text import one_line
from localcal.tasks import review_toml
from localcal.tasks.fields import KEYS, parse_fields
from localcal.tasks.labels.variables import outline, plain, read_costs, slug
from localcal.tasks.toml_table import FILE_NAME, Table

TOOL = "tool"
MOST_TOOLS = 26  # one for each initial letter
MOST_ARGUMENTS = 20


def template(text: str) -> str:
    """Each bullet of the text is a tool, as "name: what it does". The other lines are the policy."""
    document: Any = tomlkit.parse(review_toml.template("routing.toml"))
    lines = list(outline(text))
    tools = [{"name": name, "description": about} for bullet, name, about in lines if bullet and about]
    policy = [(name, about) for bullet, name, about in lines if not (bullet and about)]
    document["routing"]["policy"] = [
        ": ".join(filter(None, pair))
        for pair in policy
        if ": ".join(pair).lower() not in ("tools: ", "policy: ")
    ]
    if tools:
        document["tools"] = tools
    return tomlkit.dumps(document)


def read(top: Table) -> dict[str, Any]:
    routing = top.table("routing", ("policy", "argument_weight", "costs"))
    tools = top.tables("tools", ("name", "description", "cost", "arguments"))
    names = [one_line(tool.text("name")) for tool in tools]
    if not 2 <= len(tools) <= MOST_TOOLS:
        raise ContractError(
            f"{FILE_NAME} needs from 2 to {MOST_TOOLS} [[tools]] sections, and has {len(tools)}.",
            "Give each tool one, with a name and a description.",
        )
    for tool, name in zip(tools, names, strict=True):
        if not slug(name) or ";" in name or "|" in name or [*map(plain, names)].count(plain(name)) > 1:
            raise tool.wrong("name", "a name that no other tool has, with no ; or | in it")
    usual = {name: tool.number("cost", 1, 0, math.inf) for name, tool in zip(names, tools, strict=True)}
    stated = read_costs(routing, names)
    costs = {
        truth: {given: cost for given, cost in usual.items() if given != truth} | stated.get(truth, {})
        for truth in names
    }
    meanings = [one_line(tool.text("description")) for tool in tools]
    return {
        "policy": list(routing.texts("policy")),
        "argument_weight": routing.number("argument_weight", 0.5, 0, 1),
        "variables": [{"name": TOOL, "about": TOOL, "options": names, "meanings": meanings, "costs": costs}],
        "arguments": {name: _arguments(tool) for name, tool in zip(names, tools, strict=True)},
    }


def _arguments(tool: Table) -> list[dict[str, Any]]:
    tables = tool.tables("arguments", (*KEYS, "required"))
    if len(tables) > MOST_ARGUMENTS:
        raise ContractError(f"{tool.text('name')} has more than the limit of {MOST_ARGUMENTS} arguments.")
    return [
        field.spec | {"required": table.switch("required", True)}
        for field, table in zip(parse_fields(tables), tables, strict=True)
    ]
