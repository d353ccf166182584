"""A task's values as a table. People's and the model's stand in separate columns."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, BinaryIO

from sqlite_utils import Database

from localcal.core.cases import Result, Value
from localcal.core.errors import InputError
from localcal.records import cases
from localcal.records.readers.roles import NUMBER
from localcal.records.writers import Line, Lines, write_csv, write_jsonl, write_xlsx
from localcal.store import exports
from localcal.tasks.names import ENDINGS
from localcal.tasks.task import Task

_TABLES: dict[str, Callable[[BinaryIO, Lines, Sequence[str]], None]] = {
    ".csv": write_csv,
    ".xlsx": write_xlsx,
    ".jsonl": lambda file, lines, _: write_jsonl(file, lines),
}
_DETAILS = ("doi", "authors", "year", "journal", "pmid")
_NUMERAL = re.compile(r"-?(?:0|[1-9]\d{0,14})(\.\d+)?")
_PREDICTED = "predicted-"


def endings(task: Task) -> list[str]:
    return [*task.formats(), *_TABLES]


def write(db: Database, task: Task, file: BinaryIO, ending: str, only: Sequence[str]) -> int:
    """Write the cases that fit any of `only`, or all, and say how many they are."""
    results = [_with_details(db, one) for one in _chosen(task, cases.results(db, task), only)]
    if ending in _TABLES and ending not in task.formats():
        header, rows = _header(task), [_row(task, result) for result in results]
    elif isinstance(made := task.formats()[ending](results), str):
        file.write(made.encode())
        return len(results)
    else:
        header, rows, ending = [str(name) for name in made[0]], [list(row) for row in made[1:]], ".csv"
    lines = [Line(dict(zip(header, row, strict=True)), {}, {}) for row in rows]
    _TABLES[ending](file, lambda: lines, header)
    return len(lines)


def _chosen(task: Task, results: Iterable[Result], only: Sequence[str]) -> list[Result]:
    """A filter is a value of the first field, as people gave it or, until they do, as it was predicted."""
    first = next(iter(task.fields), "")
    options = task.choices.get(first, ())
    known = ["unlabelled", "flagged", *options, *(f"{_PREDICTED}{option}" for option in options)]
    wanted = {name.casefold() for name in only}
    for name in wanted.difference(map(str.casefold, known)):
        raise InputError(f"Records cannot be chosen by {name!r}.", f"Choose from {', '.join(known)}.")

    def kinds(result: Result) -> set[str]:
        given, settled = result.case.reference.get(first), task.settled(result.case)
        found = [f"{'' if given else _PREDICTED}{one}" for one in result.best(first).split("; ")]
        found += ["unlabelled"] * (not settled) + ["flagged"] * (not settled and result.doubtful)
        return set(map(str.casefold, found))

    return [result for result in results if not wanted or wanted & kinds(result)]


def _with_details(db: Database, result: Result) -> Result:
    members = exports.group(db, result.case.id)[2]
    details = {
        role: text
        for one in reversed(members)
        for role, text in {**one.details, "doi": one.doi}.items()
        if text
    }
    return replace(result, details=details)


def _header(task: Task) -> list[str]:
    values = [name + ending for name in task.fields for ending in ENDINGS]
    details = [name for name in _DETAILS if name not in (*task.inputs, *values)]
    return ["id", "title", *task.inputs, *values, "problem", "abstract", *details, NUMBER]


def _row(task: Task, result: Result) -> list[Any]:
    case = result.case
    cells: dict[str, Any] = {**result.details, **case.inputs, "problem": result.problem or ""}
    cells |= {"id": result.name, "title": case.title, "abstract": case.abstract, NUMBER: case.id}
    for name in task.fields:
        value, cell = result.values.get(name, Value("")), str if name in task.choices else _cell
        cells |= {
            name: cell(case.reference.get(name, "")),
            f"{name}_model": cell(result.found(name)),
            f"{name}_probability": None if value.flag else value.probability,
            f"{name}_quote": value.quote,
            f"{name}_page": value.page,
            f"{name}_flag": value.flag,
        }
    return [cells.get(name, "") for name in _header(task)]


def _cell(text: str) -> str | float:
    """A negative number as text would be guarded as a formula. An option, such as 1.10, is no number."""
    numeral = _NUMERAL.fullmatch(text)
    return text if not numeral else float(text) if numeral[1] else int(text)
