"""One tool's arguments: how they are asked for, spelt as JSON, checked and scored."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from localcal.core.errors import InputError
from localcal.core.prompts import Answer, Ask
from localcal.core.text import defuse
from localcal.tasks.field_scores import Marks, score_fields
from localcal.tasks.fields import NOT_REPORTED, Field
from localcal.tasks.numbers import has_number
from localcal.tasks.quotations import words_of

INVALID = "an argument is missing, or is not of its type"
INVENTED = "an argument is not in the request"


class Schema:
    """Arguments are held as one JSON object, in the schema's order, without those that have no value."""

    def __init__(self, tool: str, specs: Sequence[Mapping[str, Any]]) -> None:
        self.tool, self.fields = tool, [Field.from_spec(spec) for spec in specs]
        self._required = {spec["name"] for spec in specs if spec["required"]}

    @property
    def lines(self) -> list[str]:
        """Each argument, as the student is told of it."""
        lines = []
        for field in self.fields:
            kind = field.menu or field.expected * field.numeric
            absent = "unknown if not given" * (field.name not in self._required)
            lines.append(
                f"- {field.name}: {'; '.join(filter(None, [field.description, kind, field.unit, absent]))}"
            )
        return lines

    def ask(self, wording: str) -> Ask:
        openings = ["{", *(f"{field.closing}, " for field in self.fields)]
        slots = (
            one.slot(f'{before}"{one.name}":') for before, one in zip(openings, self.fields, strict=False)
        )
        return Ask(defuse(f"{wording}\nArguments for {self.tool}?"), tuple(slots))

    def written(self, answer: Answer | None) -> str:
        """The model's arguments, with null for one that is not of its type."""
        return self._json({field.name: field.answer(answer) for field in self.fields} if answer else {})

    def flag(self, written: str, request: str) -> str:
        """Why a call with these arguments needs a person, if it does."""
        given = self._read(written)
        if None in json.loads(written).values() or not self._required <= given.keys():
            return INVALID
        return INVENTED if self._invented(given, request) else ""

    def _invented(self, given: Mapping[str, str], request: str) -> list[str]:
        def stated(field: Field, text: str) -> bool:
            if field.numeric:
                return has_number(request, text)
            return bool(field.options) or set(words_of(text)) <= set(words_of(request))

        return [one.name for one in self.fields if one.name in given and not stated(one, given[one.name])]

    def entered(self, cell: str) -> str:
        """A person's arguments in their one spelling. Raises `InputError`."""
        return self._json(self._read(cell))

    def _read(self, cell: str) -> dict[str, str]:
        try:
            given = json.loads(cell, parse_float=str, parse_int=str)
        except (ValueError, RecursionError):
            given = None
        if not isinstance(given, dict) or any(isinstance(one, dict | list) for one in given.values()):
            raise InputError(
                "`arguments` is not a JSON object of single values.",
                'Write it like {"topic": "gout", "year": 2020}, with straight quotes.',
            )
        known = {field.name.casefold(): field for field in self.fields}
        if not known.keys() >= set(map(str.casefold, given)):
            raise InputError(
                f"`arguments` names one that {self.tool} does not take.",
                f"It takes {', '.join(field.name for field in self.fields) or 'none'}.",
            )
        values = {
            known[name.casefold()].name: known[name.casefold()].entered(str(one))
            for name, one in given.items()
            if one is not None
        }
        return {name: text for name, text in values.items() if text != NOT_REPORTED}

    def _json(self, values: Mapping[str, str | None]) -> str:
        def literal(field: Field, text: str | None) -> str:
            if text and field.numeric:
                return text
            return json.dumps(text == "yes" if text and field.type == "boolean" else text, ensure_ascii=False)

        given = [field for field in self.fields if values.get(field.name, NOT_REPORTED) != NOT_REPORTED]
        return "{" + ", ".join(f'"{one.name}": {literal(one, values[one.name])}' for one in given) + "}"

    def marks(self, reference: str, written: str, request: str) -> Marks:
        gold = dict.fromkeys((field.name for field in self.fields), NOT_REPORTED) | self._read(reference)
        given = self._read(written)
        return score_fields(self.fields, gold, given, unsupported=self._invented(given, request))
