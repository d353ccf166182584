"""The `extraction` task."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import tomlkit

from localcal.core.cases import Case
from localcal.core.documents import Document
from localcal.core.errors import ContractError
from localcal.core.prompts import Answer, Message, Prompt
from localcal.core.text import defuse, one_line
from localcal.tasks import review_toml
from localcal.tasks.contract import Contract
from localcal.tasks.estimates import Figure, Marked
from localcal.tasks.extraction import asking, doubt, metafor, schema, scoring
from localcal.tasks.extraction.evidence import Row
from localcal.tasks.extraction.schema import INPUTS, Column, Outcome, Schema
from localcal.tasks.field_scores import agreement
from localcal.tasks.harness import Harness, Mark, Output
from localcal.tasks.numbers import plainly
from localcal.tasks.passages import Excerpt, estimate, select
from localcal.tasks.task import Fitted, Format, Setting, Task
from localcal.tasks.toml_table import Table

INSTRUCTIONS = "instructions"
NO_TEXT = "no full text"
TEMPLATE_TOKENS = 48  # for the chat template's own
FEWEST_TOKENS = 200


class Extraction(Task):
    sections = ("extraction", "outcomes", "fields")
    job = "copies values from a study report into a form"
    inputs = INPUTS
    reads_full_text = True
    shares_reading = True
    longest_part = 240

    def __init__(self, contract: Contract, setting: Setting | None = None) -> None:
        super().__init__(contract, setting)
        self.schema = Schema.from_spec(contract.spec)
        self._fields = {column.name: column.field for column in self.schema.columns}
        self.fields = tuple(self._fields)
        self.choices = {name: field.options for name, field in self._fields.items() if field.options}
        self.aliases = {"id": ("pmcid", "id", "study"), "comparator": ("control",)}
        self.rules = {INSTRUCTIONS: "Give only values that the report states for this outcome and group."}
        self._system = Message("system", defuse(f"{asking.ROLE}\n{self.text}".strip()))
        self._excerpt_for = lru_cache(64)(self._select)

    @classmethod
    def template(cls, text: str) -> str:
        question = f"question = {tomlkit.string(one_line(text)).as_string()}"
        return review_toml.template("extraction.toml").replace('question = ""', question)

    @classmethod
    def read(cls, top: Table) -> dict[str, Any]:
        return schema.read(top)

    @property
    def text(self) -> str:
        return asking.rules_text(self.schema)

    def start(self) -> Harness:
        if not self.fields:
            raise ContractError("The review has no fields to extract.", "Add [[fields]] to review.toml.")
        return Harness({INSTRUCTIONS: asking.START})

    def usual_inputs(self) -> Sequence[Mapping[str, str]]:
        rows = ((one.name, one.intervention, one.comparator, one.type) for one in self.schema.outcomes)
        return [{key: text for key, text in zip(INPUTS, row, strict=True) if text} for row in rows] or [{}]

    def reference(self, cells: Mapping[str, str]) -> dict[str, str]:
        """An empty cell is a value that is not reported, unless the whole row is empty."""
        own = {name: cells[name] for name in self.fields if name in cells}
        if not any(map(str.strip, own.values())):
            return {}
        return {name: self._fields[name].entered(text) for name, text in own.items()}

    def usable(self, reference: Mapping[str, str]) -> dict[str, str]:
        """A field's type may have changed since its value was stored."""
        read = {
            name: field.read(reference[name]) for name, field in self._fields.items() if name in reference
        }
        return {name: text for name, text in read.items() if text is not None}

    def settled(self, case: Case) -> bool:
        return all(column.name in case.reference for column in self._columns(case))

    def _columns(self, case: Case) -> list[Column]:
        return self.schema.asked(self.schema.outcome(case.inputs))

    def _outcomes(self, case: Case) -> tuple[Outcome, ...]:
        return tuple(map(self.schema.outcome, case.siblings or (case.inputs,)))

    def _select(self, document: Document, outcomes: tuple[Outcome, ...]) -> Excerpt:
        """The room depends on no harness, so every candidate reads the same body.

        With too little room, the back end finds the prompt too long, and a larger context earns it another try.
        """
        asks = [
            asking.ask("", columns, outcome, "")
            for outcome in outcomes
            for columns in asking.batches(self.schema.asked(outcome))
        ]
        fixed = estimate(self._system.text) + TEMPLATE_TOKENS + self.longest_part // 3 + asking.FOCUS_TOKENS
        room = self.setting.context - fixed - max(map(asking.size, asks), default=0)
        return select(document, asking.topics(self.schema, outcomes), max(room, FEWEST_TOKENS), figures=True)

    def _excerpt(self, case: Case) -> Excerpt:
        """Without a full text, the abstract is read as a part of one."""
        document = case.document or Document((f"{case.title}\n\n{case.abstract}",))
        return self._excerpt_for(document, self._outcomes(case))

    def unreadable(self, record: Case) -> str | None:
        if not (record.document or record.abstract.strip()):
            return NO_TEXT
        return None if self._columns(record) else "no field is for this type of outcome"

    def prompt(self, harness: Harness, record: Case) -> Prompt:
        excerpt, outcome = self._excerpt(record), self.schema.outcome(record.inputs)
        near = asking.focus(excerpt, outcome).text
        asks = tuple(
            asking.ask(harness.parts[INSTRUCTIONS], columns, outcome, near)
            for columns in asking.batches(self._columns(record))
        )
        return Prompt((self._system,), asking.OPENING, plainly(excerpt.text), asks)

    def output(self, harness: Harness, record: Case, answers: Sequence[Answer]) -> Output:
        excerpt, columns = self._excerpt(record), self._columns(record)
        given, words = {}, {}
        for batch, answer in zip(asking.batches(columns), answers, strict=True):
            for column in batch:
                given[column.name] = column.field.answer(answer)
                words[column.name] = answer.values.get(asking.quote_slot(column.name), "")
        complete = excerpt.whole and record.document is not None and not record.document.blank
        outcome = self.schema.outcome(record.inputs)
        row = Row(excerpt, outcome, self._outcomes(record), columns, given, words, complete)
        source = "full text" if record.document else "abstract"
        return Output(values=row.checked(), passages=excerpt.trace | {"source": source})

    def marks(self, cases: Sequence[Case], outputs: Sequence[Output]) -> list[Mark]:
        return [
            scoring.mark(self._columns(case), case.reference, output.values)
            for case, output in zip(cases, outputs, strict=True)
        ]

    def figures(self, rows: Sequence[Marked]) -> dict[str, Figure]:
        return scoring.figures(rows)

    def fit(self, cases: Sequence[Case], outputs: Sequence[Output]) -> Fitted | None:
        return doubt.fit(
            (column, value, agreement(column.field, case.reference[column.name], value.text) == 1)
            for case, output in zip(cases, outputs, strict=True)
            for column in self._columns(case)
            if (value := output.values.get(column.name)) and value.quote and column.name in case.reference
        )

    def decide(self, fitted: Fitted, case: Case, output: Output) -> Output:
        columns = {column.name: column for column in self.schema.columns}
        values = {name: doubt.weigh(fitted, columns[name], value) for name, value in output.values.items()}
        return replace(output, values=values)

    def formats(self) -> Mapping[str, Format]:
        return {".metafor.csv": partial(metafor.sheet, self.schema)}
