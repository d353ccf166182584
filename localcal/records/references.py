"""People's values for a task's fields, from the columns of an imported table."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlite_utils import Database

from localcal.core.errors import InputError
from localcal.core.text import one_line
from localcal.records.entries import Entry
from localcal.records.readers.roles import CELL, COLUMNS, Columns
from localcal.store import cases
from localcal.tasks.task import Task


def chosen(task: Task | None, columns: Mapping[str, str]) -> dict[str, str]:
    """The user's own choices, under the roles that the readers know."""
    own = {name.casefold(): name for name in _own(task)}
    made = {}
    for role, name in columns.items():
        if role.casefold() not in own and role not in COLUMNS:
            options = ", ".join([*own.values(), *COLUMNS])
            raise InputError(f"A column cannot be read as {role!r}.", f"Choose from {options}.")
        made[f"{CELL}{own[role.casefold()]}" if role.casefold() in own else role] = name
    # A screening decision says nothing of another task.
    return made | {"label": ""} if task and not task.from_labels else made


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
        task, cells = self.task, entry.cells
        try:
            values = task.reference({name: cells[name] for name in task.fields if name in cells})
        except InputError as error:
            raise InputError(f"{entry.place}: {error.cause}", error.remedy) from None
        inputs = {name: one_line(cells.get(name, "")) for name in task.inputs}
        if any(inputs.values()):
            cases.ask_for(self.db, record_id, inputs, self.import_id)
        elif values:
            first, *others = [*task.usual_inputs()] or [{}]
            if others or (task.inputs and not task.usual_inputs()):
                raise InputError(
                    f"{entry.place} has values, and does not say which {task.inputs[0]} they are for.",
                    f"Fill in {', '.join(task.inputs)}.",
                )
            inputs = dict(first)
            if task.inputs:
                cases.ask_for(self.db, record_id, inputs, self.import_id)
        self.given += bool(values)
        cases.give(
            self.db,
            record_id,
            inputs,
            values,
            reviewer=entry.reviewer,
            import_id=self.import_id,
            unless_held=self.again,
        )
