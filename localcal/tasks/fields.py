"""Typed fields: how one is declared, asked for and spelt."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from string import ascii_uppercase
from typing import Any

from localcal.core.errors import ContractError, InputError
from localcal.core.prompts import Answer, Slot
from localcal.core.text import defuse, one_line
from localcal.tasks.numbers import numbers
from localcal.tasks.toml_table import FILE_NAME, Table

NOT_REPORTED = "not_reported"
TYPES = ("text", "number", "integer", "choice", "boolean")
KEYS = ("name", "type", "description", "unit", "tolerance", "choices", "weight")

NUMBER_TOKENS = 12
TEXT_TOKENS = 32

_UNKNOWN = "unknown"  # the option for a choice that the text does not make
_ABSENT = re.compile(
    r"\W*(?:not[ _-]?(?:reported|stated|given|provided|mentioned|specified|available|applicable)"
    r"|n[./]?[ra]|null|none|nan|unknown|)\W*",
    re.I,
)
_TRUTHS = {"true": "yes", "y": "yes", "1": "yes", "false": "no", "n": "no", "0": "no"}
_TWO_READINGS = re.compile(r"\W?[1-9]\d{0,2},\d{3}")


def _spelling(text: str) -> str:
    return " ".join(text.casefold().replace("_", " ").split())


@dataclass(frozen=True)
class Field:
    """`tolerance` is the share of the reference by which a number may differ and still be right."""

    name: str
    type: str = "text"
    description: str = ""
    unit: str = ""
    tolerance: float = 0.0
    choices: tuple[str, ...] = ()
    weight: float = 1.0

    @classmethod
    def from_spec(cls, spec: Mapping[str, Any]) -> "Field":
        return replace(cls(**{key: spec[key] for key in KEYS}), choices=tuple(spec["choices"]))

    @property
    def spec(self) -> dict[str, Any]:
        return asdict(self) | {"choices": list(self.choices)}

    @property
    def numeric(self) -> bool:
        return self.type in ("number", "integer")

    @property
    def options(self) -> tuple[str, ...]:
        return ("yes", "no") if self.type == "boolean" else self.choices

    @property
    def expected(self) -> str:
        kinds = {"number": "a number", "integer": "a whole number", "text": "text"}
        return kinds.get(self.type) or f"one of {', '.join(self.options)}"

    def read(self, text: str) -> str | None:
        """The value in its one spelling, or NOT_REPORTED, or None if it is not of this type.

        A number may have its unit after it, but nothing else: "12 (40%)" and "<0.05" are no numbers.
        """
        text = text.strip()
        spelt = _TRUTHS.get(text.lower(), text) if self.type == "boolean" else text
        for option in self.options:
            if _spelling(option) == _spelling(spelt):
                return option
        if _ABSENT.fullmatch(text):
            return NOT_REPORTED
        if not self.numeric:
            return None if self.options else one_line(text)
        text = text.removeprefix("+")
        number = next(numbers(text), None)
        if number is None or number.start or text[number.end :].strip() not in ("", self.unit):
            return None
        return self._number(number.value, text)

    def _number(self, value: Decimal, text: str) -> str | None:
        if self.type == "number":
            return f"{value:f}"
        # 1.000 is a thousand in much of Europe.
        return str(int(value)) if value == int(value) and not re.search(r"\.\d{3}", text) else None

    def entered(self, text: str) -> str:
        """A person's value in its one spelling. Raises `InputError`."""
        if self.type == "number" and _TWO_READINGS.fullmatch(text.strip()):
            raise InputError(
                f"{self.name} is {text.strip()}, whose comma may mark thousands or decimals.",
                "Write it with no comma, and a point for decimals.",
            )
        if (value := self.read(text)) is None:
            raise InputError(f"{self.name} is not {self.expected}.", f"Correct it, or write {NOT_REPORTED}.")
        return value

    @property
    def _keys(self) -> dict[str, str]:
        """What the model picks for each option. A pick goes by its first token, so like beginnings need letters."""
        values = {option: option for option in self.options}
        if _UNKNOWN not in map(_spelling, self.options):
            values[_UNKNOWN] = NOT_REPORTED
        if len({key[0].casefold() for key in values}) == len(values) and "".join(values).isascii():
            return values
        return dict(zip(ascii_uppercase, values.values(), strict=False))

    @property
    def menu(self) -> str:
        """The options as the question must list them, or nothing for a field that has none."""
        listed = [
            key if key in (value, _UNKNOWN) else f"{key} = {value.replace(NOT_REPORTED, _UNKNOWN)}"
            for key, value in self._keys.items()
        ]
        return defuse(", ".join(listed)) if self.options else ""

    def slot(self, lead: str, *, plain: bool = False) -> Slot:
        """The blank for a value in a JSON reply. `lead` ends with the key's colon, and `closing` must follow.

        Where the text's numbers are `plain`, with no commas in them, a number can end at the first comma.
        """
        if self.numeric:
            return Slot(self.name, lead, max_tokens=NUMBER_TOKENS, stop=("\n", "," if plain else ", ", "}"))
        if self.options:
            return Slot(self.name, f'{lead} "', options=tuple(self._keys))
        return Slot(self.name, f'{lead} "', max_tokens=TEXT_TOKENS, stop=('"', "\n"))

    @property
    def closing(self) -> str:
        return "" if self.numeric else '"'

    def answer(self, answer: Answer) -> str | None:
        """What the model put in `slot`, read as `read` does. Its number may have any words after it."""
        text = answer.values[self.name]
        if self.options:
            return self._keys[text]
        if not self.numeric:
            return self.read(text)
        text = text.strip(' ,"').removeprefix("+")
        number = next(numbers(text), None)
        if number is None or number.start:
            return self.read(text)
        percent = self.type == "integer" and text[number.end :].lstrip().startswith("%")
        return None if percent else self._number(number.value, text[: number.end])


def parse_field(table: Table) -> Field:
    """One [[fields]] section, opened with `KEYS` and any keys of the caller's own."""
    name, choices = table.text("name"), table.texts("choices")
    if not re.fullmatch(r"[^\W\d_]\w{0,59}", name):
        raise table.wrong("name", 'one word of letters, digits and underscores, such as "sample_size"')
    kind = table.choice("type", TYPES) if table.text("type") or not choices else "choice"
    distinct = len(set(map(_spelling, choices))) == len(choices)
    if kind == "choice" and not (distinct and 2 <= len(choices) < len(ascii_uppercase)):
        raise table.wrong("choices", "a list of 2 to 25 different texts")
    if choices and kind != "choice":
        raise table.wrong("type", '"choice", since the field has choices')
    return Field(
        name,
        kind,
        one_line(table.text("description")),
        one_line(table.text("unit")),
        table.number("tolerance", 0.0, 0.0, 1.0),
        choices,
        table.number("weight", 1.0, 0.0, math.inf),
    )


def parse_fields(tables: Iterable[Table]) -> list[Field]:
    fields = [parse_field(table) for table in tables]
    names = [field.name.casefold() for field in fields]
    for name in names:
        if names.count(name) > 1:
            raise ContractError(f"{FILE_NAME} has two fields named {name}.", "Rename one.")
    return fields
