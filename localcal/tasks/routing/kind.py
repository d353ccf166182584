"""Routing joins two scorers: the tool is a label under a cost matrix, and its arguments are typed fields."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from localcal.core.cases import Case, Value
from localcal.core.errors import InputError
from localcal.core.prompts import Answer, Ask, Message, Prompt, Slot
from localcal.core.text import defuse
from localcal.tasks.contract import Contract
from localcal.tasks.estimates import Figure, Marked, share
from localcal.tasks.field_scores import Marks
from localcal.tasks.harness import Harness, Mark, Output
from localcal.tasks.labels import figures
from localcal.tasks.labels.scorer import LabelTask
from localcal.tasks.routing import menu, rules
from localcal.tasks.routing.arguments import INVALID, Schema
from localcal.tasks.routing.rules import TOOL
from localcal.tasks.task import Fitted, Setting
from localcal.tasks.toml_table import Table

ARGUMENTS = "arguments"


class Routing(LabelTask):
    """Every tool's arguments are asked for, since the decision layer may choose any of them afterwards."""

    sections = ("routing", "tools")
    job = "chooses the tool for a request, and fills in its arguments"
    longest_part = 400
    reads_full_text = asks_questions = expects_every_column = False

    def __init__(self, contract: Contract, setting: Setting | None = None) -> None:
        self._schemas = {
            tool: Schema(tool, contract.spec["arguments"][tool])
            for tool in contract.spec["variables"][0]["options"]
        }
        self._asked = [schema for schema in self._schemas.values() if schema.fields]
        self._weight: float = contract.spec["argument_weight"]
        super().__init__(contract, setting)
        self.fields, self.components = (TOOL, ARGUMENTS), {}
        self._keys = tuple(menu.keywords(self.variables[0]))
        self._choosing = menu.for_choosing(self.variables[0], self._keys, contract.spec["policy"])
        self._filling = menu.for_arguments(self.variables[0], self._asked, contract.spec["policy"])
        self.rounds = 2 if self._asked else 1
        self.aliases = {"abstract": ("request",), TOOL: ("label",), ARGUMENTS: ("args", "parameters")}

    @classmethod
    def template(cls, text: str) -> str:
        return rules.template(text)

    @classmethod
    def read(cls, top: Table) -> dict[str, Any]:
        return rules.read(top)

    @property
    def text(self) -> str:
        (tool,), policy = self.variables, self.contract.spec["policy"]
        tools = [
            f"- {': '.join(filter(None, pair))}" for pair in zip(tool.options, tool.meanings, strict=True)
        ]
        return "\n".join(["Tools:", *tools, *["Policy:"] * bool(policy), *(f"- {line}" for line in policy)])

    def described(self) -> dict[str, tuple[str, str]]:
        parts = {TOOL: ("Choose the tool that the policy calls for", menu.QUESTION)}
        if self._asked:
            parts[ARGUMENTS] = (
                "Each argument has the value that the request gives",
                "Copy each value from the request.",
            )
        return parts

    def reference(self, cells: Mapping[str, str]) -> dict[str, str]:
        given, cell = super().reference(cells), cells.get(ARGUMENTS, "").strip()
        if cell and not given:
            raise InputError(
                "`arguments` is filled in, and `tool` is not.", "Name the tool that they are for."
            )
        if given and (cell or not self._schemas[given[TOOL]].fields):
            given[ARGUMENTS] = self._schemas[given[TOOL]].entered(cell or "{}")
        return given

    def usable(self, reference: Mapping[str, str]) -> dict[str, str]:
        if (tool := reference.get(TOOL)) not in self._schemas:
            return {}
        with suppress(InputError):
            return self.reference(reference)
        return {TOOL: str(tool)}

    def prompt(self, harness: Harness, record: Case) -> Prompt:
        return _about(
            record, self._choosing, [Ask(defuse(harness.parts[TOOL]), (Slot(TOOL, options=self._keys),))]
        )

    def follow_up(self, harness: Harness, record: Case, answers: Sequence[Answer]) -> Prompt:
        return _about(record, self._filling, [one.ask(harness.parts[ARGUMENTS]) for one in self._asked])

    def output(self, harness: Harness, record: Case, answers: Sequence[Answer]) -> Output:
        chances = (min(answers[0].logprobs[TOOL][key], -1e-9) for key in self._keys)
        odds = {
            tool: chance - math.log(-math.expm1(chance))
            for tool, chance in zip(self._schemas, chances, strict=True)
        }
        replies = dict(zip(self._asked, answers[1:], strict=True))
        values = {_of(tool): Value(one.written(replies.get(one))) for tool, one in self._schemas.items()}
        return self.decide({}, record, Output(values={TOOL: Value("", logprobs=odds), **values}))

    def flagged(self, case: Case, output: Output, value: Value, *, silent: bool) -> Value:
        return value

    def decide(self, fitted: Fitted, case: Case, output: Output) -> Output:
        values = super().decide(fitted, case, output).values
        schema = self._schemas[values[TOOL].text]
        written = values[_of(schema.tool)].text
        return replace(
            output, values={**values, ARGUMENTS: Value(written, flag=schema.flag(written, case.text))}
        )

    def _argument_marks(self, case: Case, output: Output) -> Marks | None:
        """Of the arguments for the tool that people chose, if it takes any and they gave them."""
        schema = self._schemas[case.reference[TOOL]]
        if not (output.values and schema.fields and ARGUMENTS in case.reference):
            return None
        return schema.marks(case.reference[ARGUMENTS], output.values[_of(schema.tool)].text, case.text)

    def _mark(self, case: Case, output: Output) -> Mark:
        mark, marks = super()._mark(case, output), self._argument_marks(case, output)
        given = output.values.get(ARGUMENTS)
        right = bool(given) and output.values[TOOL].text == case.reference[TOOL]
        valid = given is not None and given.flag != INVALID
        credit = marks.score if marks else float(valid)
        facts = {"valid": valid, "flagged": int(not given or bool(given.flag))}
        return Mark(
            1 - self._weight * (1 - credit) if right else mark.score,
            f"{mark.feedback} {marks.feedback}" if marks else mark.feedback,
            {**mark.facts, **facts, ARGUMENTS: credit if right and marks else None},
        )

    def trial(self, cases: Sequence[Case], outputs: Sequence[Output]) -> list[Mark]:
        joined = []
        for case, output, mark in zip(cases, outputs, super().trial(cases, outputs), strict=True):
            credit = marks.score if (marks := self._argument_marks(case, output)) else 1.0
            score = mark.score * (1 - self._weight * (1 - credit))
            joined.append(replace(mark, score=score, parts={**mark.parts, ARGUMENTS: credit}))
        return joined

    def figures(self, rows: Sequence[Marked]) -> dict[str, Figure]:
        return {
            "tool_choice": figures.agreement(rows),
            "valid_arguments": share(rows, lambda row: (row.facts["valid"], 1)),
            "argument_score": share(
                rows, lambda row: (row.facts[ARGUMENTS] or 0, row.facts[ARGUMENTS] is not None)
            ),
            "flagged": figures.flagged(rows),
        }


def _about(case: Case, messages: tuple[Message, ...], asks: Sequence[Ask]) -> Prompt:
    return Prompt(messages, "Request:", f" {defuse(case.text.strip())}\n\n", tuple(asks))


def _of(tool: str) -> str:
    return f"{ARGUMENTS} for {tool}"
