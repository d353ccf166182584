"""The model's values that await a person, and what the person makes of them."""

from collections.abc import Mapping

from sqlite_utils import Database

from localcal.core.cases import Result
from localcal.core.errors import InputError
from localcal.records import cases
from localcal.store import cases as stored
from localcal.store.connection import transaction


def awaiting(db: Database) -> list[Result]:
    """The outputs that no one has confirmed. Those with a flag or a problem come first."""
    task = cases.task(db)
    if task is None or not task.confirmable:
        return []
    found = [one for one in cases.results(db, task) if one.output_id and not task.settled(one.case)]
    return sorted(found, key=lambda one: not one.doubtful)


def confirm(
    db: Database, result: Result, corrections: Mapping[str, str] | None = None, *, reviewer: str = ""
) -> dict[str, str]:
    """Make the values, as corrected, a reference example, and return them. The model's row stays as it is.

    A person who confirms a flagged value vouches for it. To change a confirmation, confirm again.
    """
    task = cases.task(db)
    if task is None or not task.confirmable:
        raise InputError("This task has no values to confirm.")
    for name in (corrections or {}).keys() - task.fields:
        raise InputError(f"There is no field named {name!r}.", f"The fields are {', '.join(task.fields)}.")
    case = result.case
    shown = {name: value.text for name, value in result.values.items() if name in task.fields}
    values = task.reference({**shown, **case.reference, **(corrections or {})})
    if not values:
        raise InputError("There is no value to confirm.", f"Give one for {task.fields[0]}.")
    seen = result.output_id if result.values else None
    with transaction(db):
        # The case stays, even if the rules later give the record others.
        for inputs in case.siblings if task.inputs else ():
            stored.ask_for(db, case.id, inputs, None)
        stored.give(db, case.id, case.inputs, task.to_store(values), reviewer=reviewer, output_id=seen)
    return values
