"""A bundle's data, read into memory and held against the hash chain.

The report is made from this alone, whether it comes from a project or from a bundle.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from sys import intern
from typing import NamedTuple

from jinja2 import UndefinedError

from localcal.audit import layout, reviewing
from localcal.core.errors import StoreError
from localcal.store import history
from localcal.store.evidence import Entry
from localcal.store.rows import Row
from localcal.store.shareable import FORMAT_1, TABLES
from localcal.tasks.contract import Contract
from localcal.tasks.estimates import Marked

Lines = Callable[[str], Iterable[str]]

MOST_FAULTS = 100
# What data of the wrong shape raise, wherever they are met.
MALFORMED = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    UndefinedError,
)


class Prediction(NamedTuple):
    id: int
    run_id: int
    artefact_id: int
    record: str
    label: str
    score: float | None
    problem: str | None


class CaseState(NamedTuple):
    """One case as it stands. People have `given` some values, or `settled` all, perhaps `confirmed` in `review`."""

    record: str
    given: int
    settled: int
    confirmed: int
    output_id: int | None


@dataclass(frozen=True)
class Evidence:
    """`faults` says where the rows and the chain disagree."""

    about: Row
    tables: dict[str, list[Row]]
    predictions: list[Prediction]
    records: list[Entry]
    cases: list[CaseState]
    harnesses: dict[str, Row]
    metrics: list[Row]
    faults: list[str]

    @cached_property
    def runs(self) -> dict[int, Row]:
        """Each with its `result`, which is None until it has finished."""
        results = {row["run_id"]: row["result"] for row in self.tables["run_results"]}
        return {row["id"]: {**row, "result": results.get(row["id"])} for row in self.tables["runs"]}

    def finished(self, *kinds: str) -> list[Row]:
        return [run for run in self.runs.values() if run["kind"] in kinds and run["result"]]

    @cached_property
    def artefacts(self) -> dict[int, Row]:
        return {row["id"]: row for row in self.tables["artefacts"]}

    @cached_property
    def contracts(self) -> dict[str, Contract]:
        """By the hash of their content. A study also runs each version in the label style."""
        versions = [Contract.from_body(row["body"]) for row in self.tables["contracts"]]
        return {one.hash: one for version in versions for one in (version, replace(version, style="label"))}

    @cached_property
    def contract(self) -> Contract:
        """The present rules."""
        return Contract.from_body(self.tables["contracts"][-1]["body"])

    @cached_property
    def review(self) -> reviewing.Review:
        return reviewing.work_out(self.tables, self.records, self.contract.policy.recall)

    @cached_property
    def outputs(self) -> dict[int, Row]:
        return {row["id"]: row for row in self.tables["outputs"]}

    @cached_property
    def marks(self) -> dict[tuple[int, int], list[Marked]]:
        """By evaluation and artefact."""
        found: dict[tuple[int, int], list[Marked]] = defaultdict(list)
        for row in self.tables["marks"]:
            found[row["run_id"], row["artefact_id"]].append(Marked(row["record"], row["score"], row["facts"]))
        return dict(found)

    @cached_property
    def held_out(self) -> dict[int, set[str]]:
        """The records of each look at a test set, whatever the task."""
        found: dict[int, set[str]] = defaultdict(set)
        for row in (*self.tables["truths"], *self.tables["marks"]):
            found[row["run_id"]].add(row["record"])
        return dict(found)

    @cached_property
    def in_use(self) -> Row | None:
        adopted = (self.artefacts[row["artefact_id"]] for row in reversed(self.tables["adoptions"]))
        return next((one for one in adopted if one["contract"] == self.tables["contracts"][-1]["hash"]), None)

    @cached_property
    def truths(self) -> dict[int, dict[str, bool]]:
        """For each evaluation, whether people included each test record."""
        found: dict[int, dict[str, bool]] = defaultdict(dict)
        for row in self.tables["truths"]:
            found[row["run_id"]][row["record"]] = row["label"] == "include"
        return dict(found)

    @cached_property
    def _tested(self) -> dict[tuple[int, int, str], Prediction]:
        return {one[1:4]: one for one in self.predictions if one.run_id in self.truths}

    def tested(self, run_id: int, artefact_id: int) -> list[Prediction]:
        """An artefact's predictions in an evaluation, in the order of its `truths`."""
        return [self._tested[run_id, artefact_id, record] for record in self.truths[run_id]]

    @cached_property
    def groups(self) -> dict[str, str]:
        """The record that stands for each record's duplicates now."""
        return {entry.record: entry.duplicate_of or entry.record for entry in self.records}

    @cached_property
    def date(self) -> str:
        """Of the last thing that happened, so that the same state always has the same date."""
        return str(max(rows[-1]["at"] for rows in self.tables.values() if rows and "at" in rows[-1]))[:10]


@contextmanager
def relying_on(data: Evidence) -> Iterator[None]:
    """Name the altered row, if the block fails on data that no longer fit together."""
    try:
        yield
    except MALFORMED:
        if not data.faults:
            raise
        raise StoreError(
            f"The project's history was altered. {data.faults[0]}", "Restore review.db from a backup."
        ) from None


def load(lines: Lines) -> Evidence:
    """`lines` gives a data file's lines, without their endings."""
    about = json.loads("\n".join(lines(layout.ABOUT)))
    chain = _Chain(lines(layout.HISTORY))
    later = lines if about["format"] > 1 else lambda name: ()  # for the files that format 1 lacks
    tables = {
        name: [
            chain.row(name, at, line)
            for at, line in enumerate((lines if name in FORMAT_1 else later)(layout.table(name)), 1)
        ]
        for name in TABLES
        if name != "predictions"
    }
    rows = (
        chain.row("predictions", at, line) for at, line in enumerate(lines(layout.table("predictions")), 1)
    )
    predictions = [Prediction(*map(row.__getitem__, Prediction._fields)) for row in rows]
    chain.finish(about["history"])
    records = [_entry(*line.split(",")) for line in islice(lines(layout.RECORDS), 1, None)]
    harnesses = {row["hash"]: row for row in map(json.loads, lines(layout.HARNESSES))}
    cases = [_case(*line.split(",")) for line in islice(later(layout.CASES), 1, None)]
    metrics = list(map(json.loads, later(layout.METRICS)))
    return Evidence(about, tables, predictions, records, cases, harnesses, metrics, chain.faults)


def _case(record: str, given: str, settled: str, confirmed: str, output: str) -> CaseState:
    return CaseState(
        intern(record), int(given), int(settled), int(confirmed), int(output) if output else None
    )


def _entry(*cells: str) -> Entry:
    record, first, source, counted, erased, label, picked, number, prediction, score, *others = cells
    return Entry(
        intern(record),
        first,
        int(source),
        int(counted),
        int(erased),
        intern(label),
        intern(picked),
        int(number) if number else None,
        intern(prediction),
        float(score) if score else None,
        *map(int, others),
    )


class _Chain:
    def __init__(self, lines: Iterable[str]) -> None:
        self.faults: list[str] = []
        self._hashes, self._unmet = {0: history.START}, dict[int, str]()
        for line in islice(lines, 1, None):
            number, name, value = line.split(",")
            self._hashes[int(number)], self._unmet[int(number)] = bytes.fromhex(value), intern(name)

    def _fault(self, text: str) -> None:
        if len(self.faults) < MOST_FAULTS:
            self.faults.append(text)

    def row(self, name: str, at: int, line: str) -> Row:
        # Rows are many and alike, so they share their keys and words.
        row: Row = {intern(k): intern(v) if isinstance(v, str) else v for k, v in json.loads(line).items()}
        number = row.pop("link")
        if self._unmet.pop(number, None) is None:
            self._fault(f"Row {at} of {name} has no link in the history, so localcal did not add it.")
        elif history.link(self._hashes.get(number - 1, b""), name, line) != self._hashes[number]:
            self._fault(
                f"Row {at} of {name} does not fit link {number}: it was changed after it was recorded."
            )
        return row

    def finish(self, stated: Row) -> None:
        for number, name in self._unmet.items():
            self._fault(f"The row of {name} that link {number} recorded is missing.")
        last = len(self._hashes) - 1
        if stated != {"links": last, "head": self._hashes.get(last, b"").hex()}:
            self._fault("The history does not end where it should: links were removed or added.")
