"""The extraction contract: fields, units and outcome definitions."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from localcal.core.errors import ContractError
from localcal.core.text import one_line
from localcal.tasks.fields import KEYS, Field, parse_fields
from localcal.tasks.names import check_names
from localcal.tasks.toml_table import FILE_NAME, Table

GROUPS = ("intervention", "comparator")
INPUTS = ("outcome", *GROUPS, "outcome_type")
OUTCOME_TYPES = ("binary", "continuous")
MAX_FIELDS = 100

_SYNONYMS = {"dichotomous": "binary"}
_OWN_KEYS = ("per", "group", "outcomes", "anywhere", "names_outcome", "metafor")


@dataclass(frozen=True)
class Column:
    """A field, and its place in a row. `anywhere` frees it from being printed beside the outcome."""

    field: Field
    per: str
    group: str
    outcomes: str
    anywhere: bool
    names_outcome: bool
    metafor: str

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def label(self) -> str:
        """What the model is asked for."""
        field = self.field
        return (field.description or field.name.replace("_", " ")) + f" ({field.unit})" * bool(field.unit)


@dataclass(frozen=True)
class Outcome:
    """What one row is about. Any part may be empty."""

    name: str = ""
    definition: str = ""
    type: str = ""
    unit: str = ""
    intervention: str = ""
    comparator: str = ""

    @property
    def words(self) -> str:
        return f"{self.name} {self.definition}".strip()

    def group(self, side: str) -> str:
        return self.intervention if side == GROUPS[0] else self.comparator


@dataclass(frozen=True)
class Schema:
    question: str
    conventions: tuple[str, ...]
    columns: tuple[Column, ...]
    outcomes: tuple[Outcome, ...]

    @classmethod
    def from_spec(cls, spec: Mapping[str, Any]) -> "Schema":
        columns = (Column(**one | {"field": Field.from_spec(one["field"])}) for one in spec["columns"])
        outcomes = (Outcome(**one) for one in spec["outcomes"])
        return cls(spec["question"], tuple(spec["conventions"]), tuple(columns), tuple(outcomes))

    def outcome(self, inputs: Mapping[str, str]) -> Outcome:
        """A row's own inputs, completed from the outcome of that name in the contract."""
        name, first, second, kind = (one_line(inputs.get(key, "")) for key in INPUTS)
        named = [one for one in self.outcomes if one.name.casefold() == name.casefold()]
        exact = [one for one in named if (one.intervention, one.comparator) == (first, second)]
        known = next(iter(exact or named), Outcome())
        kind = _SYNONYMS.get(kind.lower(), kind.lower())
        return Outcome(
            name,
            known.definition,
            kind if kind in OUTCOME_TYPES else known.type,
            known.unit,
            first or known.intervention,
            second or known.comparator,
        )

    def asked(self, outcome: Outcome) -> list[Column]:
        return [one for one in self.columns if not outcome.type or one.outcomes in ("", outcome.type)]


def _optional(table: Table, key: str, options: tuple[str, ...]) -> str:
    return table.choice(key, options) if table.text(key) else ""


def _column(table: Table, field: Field) -> Column:
    metafor = table.text("metafor")
    if metafor and not (field.numeric and re.fullmatch(r"[a-z][a-z0-9]*i", metafor)):
        raise table.wrong("metafor", 'an argument of escalc, such as "n1i", on a field that is a number')
    per, group = table.choice("per", ("outcome", "study")), _optional(table, "group", GROUPS)
    if group and per == "study":
        raise table.wrong("per", '"outcome", since the field has a group')
    anywhere = table.switch("anywhere") or per == "study"
    outcomes = _optional(table, "outcomes", OUTCOME_TYPES)
    return Column(field, per, group, outcomes, anywhere, table.switch("names_outcome"), metafor)


def _outcome(table: Table) -> Outcome:
    if not table.text("name"):
        raise table.wrong("name", "the outcome's name")
    texts = {key: one_line(table.text(key)) for key in asdict(Outcome())}
    return Outcome(**texts | {"type": _optional(table, "type", OUTCOME_TYPES)})


def read(top: Table) -> dict[str, Any]:
    own = top.table("extraction", ("question", "conventions"))
    tables = top.tables("fields", (*KEYS, *_OWN_KEYS))
    if len(tables) > MAX_FIELDS:
        raise ContractError(f"There are {len(tables)} fields, and the limit is {MAX_FIELDS}.", "Remove some.")
    columns = tuple(map(_column, tables, parse_fields(tables)))
    check_names(
        [one.name for one in columns], "fields", ("label", "study", "unconfirmed", "flagged", *INPUTS)
    )
    outcomes = tuple(map(_outcome, top.tables("outcomes", list(asdict(Outcome())))))
    for what, keys in (
        ("fields with the same `metafor` or `name`", [one.metafor or one.name for one in columns]),
        (
            "outcomes with the same name and groups",
            [(o.name, o.intervention, o.comparator) for o in outcomes],
        ),
    ):
        if len(set(keys)) < len(keys):
            raise ContractError(f"{FILE_NAME} has two {what}.", "Change one.")
    return asdict(Schema(one_line(own.text("question")), own.texts("conventions"), columns, outcomes))
