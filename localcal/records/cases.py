"""A project's cases, with people's values and the model's."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from sqlite_utils import Database

from localcal.core.cases import Case, Result, Value
from localcal.core.documents import Document
from localcal.core.hashing import canonical
from localcal.core.records import Record
from localcal.records.entries import name_of
from localcal.store import cases as stored
from localcal.store import contracts, documents, outputs, records, reviewers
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
    loaded = [record.id for record in found]
    chosen, texts = (
        None if ids is None else loaded,
        documents.load(db, loaded) if task.reads_full_text else {},
    )
    return list(_cases(task, found, stored.asked_for(db, chosen), stored.standing(db, chosen), texts))


def _cases(
    task: Task,
    found: Iterable[Record],
    asked: Mapping[int, Sequence[Mapping[str, str]]],
    standing: Mapping[stored.Key, Mapping[str, set[str]]],
    texts: Mapping[int, Document],
) -> Iterator[Case]:
    usual, names = task.usual_inputs(), {task.stored_as(name): name for name in task.fields}
    for record in found:
        siblings = tuple(asked.get(record.id) or usual)
        for inputs in siblings:
            said = standing.get((record.id, canonical(inputs)), {})
            agreed = {names.get(name, name): min(values) for name, values in said.items() if len(values) == 1}
            if task.from_labels:
                agreed = {task.fields[0]: "yes"} if record.label == "include" else {}
            own = (getattr(record, name) for name in Record.__match_args__)
            yield Case(*own, inputs, task.usable(agreed), texts.get(record.id), siblings)  # type: ignore[call-arg]


def counts(db: Database, task: Task) -> dict[str, int]:
    """What `results` would show, counted without reading any text."""
    asked, standing = stored.asked_for(db), stored.standing(db)
    said = reviewers.seen(db) if task.from_labels else dict.fromkeys(one for one, _ in standing)
    blank = (Record(one, "", "", "", label=label) for one, label in said.items())
    given = list(_cases(task, blank, asked, standing, {}))
    tally = partial(outputs.tally, db, full_texts=task.reads_full_text)
    every = tally(((one, inputs) for one, own in asked.items() for inputs in own), task.usual_inputs())
    settled = tally((case.id, case.inputs) for case in given if task.settled(case))
    return {
        "full_texts": len(documents.having(db)),
        "cases": every.cases,
        "references": sum(bool(case.reference) for case in given),
        "disputed": stored.disputed(standing),
        "predicted": every.predicted,
        "awaiting": every.predicted - settled.predicted if task.confirmable else 0,
        "flagged": every.flagged - settled.flagged if task.confirmable else 0,
    }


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
    found, made = load(db, task, ids), []
    latest = outputs.latest(db, None if ids is None else {case.id for case in found})
    for case in found:
        name, row = name_of(case.source_id, case.id), latest.get(key(case))
        if row and row["characters"] == case.characters:
            order = [*task.fields, *row["found"]]
            values = {one: Value(**row["found"][one]) for one in order if one in row["found"]}
            made.append(Result(case, name, values, row["problem"], row["id"], passages=row["passages"]))
        else:
            made.append(Result(case, name))
    return made
