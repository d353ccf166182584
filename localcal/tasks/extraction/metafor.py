"""One row for each comparison, under the names of escalc's arguments. Nothing is derived or pooled."""

from collections.abc import Sequence

from localcal.core.cases import Result
from localcal.tasks.extraction.schema import INPUTS, Column, Schema
from localcal.tasks.fields import NOT_REPORTED
from localcal.tasks.task import Sheet

Cell = str | float | None


def _value(result: Result, column: Column) -> Cell:
    """An empty cell is R's NA."""
    text = result.best(column.name)
    if text in ("", NOT_REPORTED):
        return None
    return int(text) if column.field.type == "integer" else float(text) if column.field.numeric else text


def _row(schema: Schema, result: Result) -> list[Cell]:
    outcome = schema.outcome(result.case.inputs)
    names = {one.name: one.metafor or one.name for one in schema.columns}
    own = {name: value for name, value in result.values.items() if not result.case.reference.get(name)}
    unconfirmed = [name for name, value in own.items() if value.quote and not value.flag]
    flags = [f"{names[name]}: {value.flag}" for name, value in own.items() if value.flag]
    if not (result.values or result.case.reference):
        flags = [result.problem or "not yet read"]
    cells: list[Cell] = [result.name, result.case.title, result.details.get("year")]
    cells += [outcome.name, outcome.intervention, outcome.comparator, outcome.type]
    cells += [_value(result, column) for column in schema.columns]
    cells += ["; ".join(names[name] for name in unconfirmed), "; ".join(flags)]
    for column in schema.columns:
        value = result.values.get(column.name)
        same = value and value.quote and value.text == result.best(column.name)
        cells += [value.quote, value.page] if value and same else [None, None]
    return cells


def sheet(schema: Schema, results: Sequence[Result]) -> Sheet:
    """People's values come first. `unconfirmed` names the model's, and `flagged` those that were left out."""
    names = [column.metafor or column.name for column in schema.columns]
    evidence = [f"{name}_{part}" for name in names for part in ("quote", "page")]
    year = "record_year" if "year" in names else "year"
    header = ["study", "title", year, *INPUTS, *names, "unconfirmed", "flagged", *evidence]
    return [header, *(_row(schema, result) for result in results)]
