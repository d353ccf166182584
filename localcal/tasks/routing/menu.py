"""How the student is shown the tools."""

import re
from collections.abc import Sequence
from string import ascii_lowercase

from localcal.core.prompts import Message
from localcal.core.text import defuse
from localcal.tasks.labels.variables import Variable
from localcal.tasks.routing.arguments import Schema

QUESTION = "Which tool should handle it?"

_ROLE = "You pass each request to the one tool that should handle it."
_WORD = re.compile(r"[A-Za-z][a-z]{2,}")


def keywords(tools: Variable) -> list[str]:
    """The word by which the student picks each tool. A pick goes by its first token, so no two begin alike.

    A small model picks a telling word far better than a letter, so a letter is the last resort.
    """
    named = [[word.lower() for word in _WORD.findall(name)] for name in tools.options]
    chosen: list[str] = []
    for own, meaning in zip(named, tools.meanings, strict=True):
        words = [*own, *(word.lower() for word in _WORD.findall(meaning) if len(word) > 3)]
        words = [word for word in words if not any(word in other for other in named if other is not own)]
        taken = {word[0] for word in chosen}
        chosen.append(next(word for word in (*words, *ascii_lowercase) if word[0] not in taken))
    return chosen


def for_choosing(tools: Variable, keys: Sequence[str], policy: Sequence[str]) -> tuple[Message, ...]:
    """The tools and the policy, then each tool's description as a request that it answers."""
    lines, examples = [], []
    for key, name, meaning in zip(keys, tools.options, tools.meanings, strict=True):
        about = defuse(meaning or name.replace("_", " ")).rstrip(".")
        lines.append(f"- {key}{f' ({name})' * (key != name)}: {about}")
        examples += [Message("user", f"Request: {about}.\n\n{QUESTION}"), Message("assistant", key)]
    return _system(_ROLE, lines, policy), *examples


def for_arguments(tools: Variable, schemas: Sequence[Schema], policy: Sequence[str]) -> tuple[Message, ...]:
    """The schemas come ahead of the request, or a small model copies their descriptions for values."""
    meanings = dict(zip(tools.options, tools.meanings, strict=True))
    lines = [line for one in schemas for line in (f"{one.tool}: {meanings[one.tool]}", *one.lines)]
    return (_system("You fill in a tool's arguments from a request, as JSON.", lines, policy),)


def _system(role: str, tools: Sequence[str], policy: Sequence[str]) -> Message:
    lines = [role, "", "Tools:", *tools, *["Policy:"] * bool(policy), *(f"- {line}" for line in policy)]
    return Message("system", defuse("\n".join(lines)))
