"""People's values for a task's fields, from the columns of an imported table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from sqlite_utils import Database

from localcal.core.errors import InputError
from localcal.core.hashing import canonical
from localcal.core.text import one_line
from localcal.records.entries import Entry
from localcal.records.readers.roles import CELL, COLUMNS, NUMBER, Columns
from localcal.store import cases, groups
from localcal.tasks.task import Task

Inputs = Mapping[str, str]
_NUMERAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")


def chosen(task: Task | None, columns: Mapping[str, str]) -> dict[str, str]:
    """The user's own choices, under the roles that the readers know."""
    own = {name.casefold(): name for name in _own(task)}
    for name in _own(task):
        if task and "label" in task.aliases.get(name, ()):
            own["label"] = name
    made = {}
    for role, name in columns.items():
        if role.casefold() not in own and role not in COLUMNS:
            options = ", ".join([*_own(task), *COLUMNS])
            raise InputError(f"A column cannot be read as {role!r}.", f"Choose from {options}.")
        made[f"{CELL}{own[role.casefold()]}" if role.casefold() in own else role] = name
    if not task or task.from_labels:
        return made
    if made.get("label"):
        raise InputError("This task has no field named label.", f"Choose from {', '.join(task.fields)}.")
    return made | {"label": ""}  # a screening decision says nothing of another task


def usual(task: Task | None) -> Columns:
    """The names that the task's columns go by."""
    aliases = task.aliases if task else {}
    bibliographic = {role: names for role, names in aliases.items() if role not in _own(task)}
    return bibliographic | {f"{CELL}{name}": (name, *aliases.get(name, ())) for name in _own(task)}


def _own(task: Task | None) -> tuple[str, ...]:
    return (*task.inputs, *task.fields) if task and not task.from_labels else ()


@dataclass
class Taker:
    """Takes one file's values. `given` counts the rows that had any."""

    db: Database
    task: Task
    import_id: int
    again: bool
    given: int = 0

    def take(self, entry: Entry, record_id: int) -> None:
        # Our own export spells out what is not reported, so there an empty cell says nothing.
        exported = NUMBER in entry.fields["used"]
        cells = {name: text for name, text in entry.cells.items() if text or not exported}
        try:
            values = self.task.reference({name: cells[name] for name in self.task.fields if name in cells})
            inputs = self._case(entry, record_id, bool(values), exported) if self.task.inputs else {}
        except InputError as error:
            raise InputError(f"{entry.place}: {error.cause}", error.remedy) from None
        self.given += bool(values)
        cases.give(
            self.db,
            record_id,
            inputs,
            self._as_held(record_id, inputs, self.task.to_store(values)),
            reviewer=entry.reviewer,
            import_id=self.import_id,
            unless_held=self.again,
        )

    def _as_held(self, record_id: int, inputs: Inputs, values: dict[str, str]) -> dict[str, str]:
        """Spreadsheets save 4.10 as 4.1, which must not dispute it. So a number takes the spelling that stands."""
        numbers = [
            name for name in values if name not in self.task.choices and _NUMERAL.fullmatch(values[name])
        ]
        if not numbers:
            return values
        unique_id = groups.unique_id(self.db, record_id) or record_id
        held = cases.standing(self.db, [unique_id]).get((unique_id, canonical(inputs)), {})
        return values | {
            name: text
            for name in numbers
            for text in held.get(name, ())
            if _NUMERAL.fullmatch(text) and Decimal(text) == Decimal(values[name])
        }

    def _case(self, entry: Entry, record_id: int, has_values: bool, exported: bool) -> Inputs:
        """The inputs of the case that a row is about, which the record is given if it lacks it."""
        names, usual = self.task.inputs, self.task.usual_inputs()
        given = {name: one_line(entry.cells[name]) for name in names if name in entry.cells}
        if not (has_values or any(given.values())):
            return {}
        unique_id = groups.unique_id(self.db, record_id) or record_id
        held = cases.asked_for(self.db, [unique_id]).get(unique_id, usual)
        whole = dict.fromkeys(names, "") | given
        left_blank = given and not any(given.values())
        fits = _fitting(held, whole)[:1] or (usual if left_blank else _fitting(held, given))
        if len(fits) > 1:
            raise InputError(
                f"it fits {len(fits)} of its study's cases, and does not say which {names[0]} it is for.",
                f"Fill in {', '.join(names)}.",
            )
        inputs = fits[0] if fits else whole
        # An export may have only some of a record's cases, and the others stay.
        for one in held if exported and inputs in held else [inputs]:
            cases.ask_for(self.db, record_id, one, self.import_id)
        return inputs


def _fitting(held: Sequence[Inputs], given: Inputs) -> list[Inputs]:
    return [
        one for one in held if all(one.get(name, "").casefold() == given[name].casefold() for name in given)
    ]
