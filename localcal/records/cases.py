"""A project's cases, with people's values and the model's."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from sqlite_utils import Database

from localcal.core.cases import Case, Result, Value
from localcal.core.hashing import canonical
from localcal.core.records import Record
from localcal.records.entries import STAND_IN
from localcal.store import cases as stored
from localcal.store import contracts, documents, outputs, records
from localcal.tasks.contract import DEFAULT_CONTEXT, Contract
from localcal.tasks.kinds import SCREENING, kind
from localcal.tasks.styles import Style, style_of
from localcal.tasks.task import Setting, Task


def at_work(db: Database, contract: Contract, context: int = DEFAULT_CONTEXT) -> Style[Any]:
    """The contract's style, with the project's records within its reach."""
    if contract.task == SCREENING:
        return style_of(contract)
    from localcal.store.search import searcher

    return kind(contract.task)(contract, Setting(context, partial(records.load, db), searcher(db)))


def task(db: Database) -> Task | None:
    """The project's task, under the rules as they were last read. None is screening."""
    last = contracts.latest(db)
    if not last or last["body"]["task"] == SCREENING:
        return None
    found = at_work(db, Contract.from_body(last["body"]))
    assert isinstance(found, Task)
    return found


def key(case: Case) -> stored.Key:
    return case.id, canonical(case.inputs)


def load(db: Database, task: Task, ids: Iterable[int] | None = None) -> list[Case]:
    """The cases of all records, or of these. A record's cases stand together."""
    found = records.load(db, ids)
    asked, standing = stored.asked_for(db), stored.standing(db)
    texts = documents.load(db, [record.id for record in found]) if task.reads_full_text else {}
    cases = []
    for record in found:
        siblings = tuple(asked.get(record.id) or task.usual_inputs())
        for inputs in siblings:
            said = standing.get((record.id, canonical(inputs)), {})
            agreed = {name: min(values) for name, values in said.items() if len(values) == 1}
            if task.from_labels:
                agreed = {task.fields[0]: "yes"} if record.label == "include" else {}
            own = (getattr(record, name) for name in Record.__match_args__)
            cases.append(Case(*own, inputs, task.usable(agreed), texts.get(record.id), siblings))  # type: ignore[call-arg]
    return cases


def examples(db: Database, task: Task) -> list[Case]:
    """The cases that people have given values for."""
    given = [record.id for record in records.labelled(db)] if task.from_labels else []
    ids = {*given, *(record_id for record_id, _ in stored.standing(db))}
    return [case for case in load(db, task, ids) if case.reference]


def labelled(db: Database) -> list[Record]:
    """What there is to calibrate and test on, whatever the task."""
    found = task(db)
    return [*examples(db, found)] if found else records.labelled(db)


def results(db: Database, task: Task, ids: Iterable[int] | None = None) -> list[Result]:
    """Every case, with its output under the artefact in use if that is of the present text."""
    latest, made = outputs.latest(db), []
    for case in load(db, task, ids):
        name, row = case.source_id or f"{STAND_IN}{case.id}", latest.get(key(case))
        if row and row["characters"] == case.characters:
            order = [*task.fields, *row["found"]]
            values = {one: Value(**row["found"][one]) for one in order if one in row["found"]}
            made.append(Result(case, name, values, row["problem"], row["id"], passages=row["passages"]))
        else:
            made.append(Result(case, name))
    return made
