"""The [query] section of `review.toml`."""

import re
from typing import Any

import tomlkit

from localcal.core.errors import ContractError
from localcal.core.text import one_line
from localcal.tasks import review_toml
from localcal.tasks.query.terms import words
from localcal.tasks.toml_table import Table

MOST_CONCEPTS = 8
MOST_TERMS = 200  # of the user's, for one concept

_CONCEPTS = re.compile(r"^[#*\s]*(?:key |search )?concepts[*\s]*(?::[* \t]*|$)", re.I | re.M)
_MARK = re.compile(r"^(?:[-*+•]|\d+[.)])\s*|^[#*\s]*objective[*\s]*(?::[*\s]*|$)", re.I)


def template(text: str) -> str:
    """The text is the objective, up to any line "Concepts:". After it, a line is a concept and its terms."""
    objective, *listed = _CONCEPTS.split(text, maxsplit=1)
    lines = [_MARK.sub("", line.strip()) for line in re.split(r"[;\n]", "".join(listed))]
    groups = [[one_line(term) for term in re.split("[,:]", line) if words(term)] for line in lines]
    document: Any = tomlkit.parse(review_toml.template("query.toml"))
    document["query"]["objective"] = _MARK.sub("", one_line(objective))
    document["query"]["concepts"] = [group if group[1:] else group[0] for group in groups if group]
    return tomlkit.dumps(document)


def read(top: Table) -> dict[str, Any]:
    table = top.table("query", ("objective", "concepts", "recall", "recall_weight"))
    listed = table.raw("concepts", [])
    groups = [item if isinstance(item, list) else [item] for item in listed] if type(listed) is list else [[]]
    if not all(group and all(isinstance(term, str) and words(term) for term in group) for group in groups):
        raise table.wrong("concepts", 'a list of words, or of lists of them: ["falls", ["exercise", "yoga"]]')
    if len(groups) > MOST_CONCEPTS or any(len(group) > MOST_TERMS for group in groups):
        raise ContractError(
            f"The limits are {MOST_CONCEPTS} concepts, and {MOST_TERMS} terms for each.",
            "A record must match every concept, so put synonyms together in one list.",
        )
    return {
        "objective": one_line(table.text("objective")),
        "concepts": [[one_line(term) for term in group] for group in groups],
        "recall": table.number("recall", 0.95, 0, 1),
        "recall_weight": table.number("recall_weight", 0.8, 0.5, 1),
    }
