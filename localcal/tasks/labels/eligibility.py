"""Full-text eligibility: each criterion is judged by itself, and the decision follows from them all."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from localcal.core.cases import Case, Value
from localcal.core.errors import InputError
from localcal.core.hashing import digest
from localcal.tasks import criteria, review_toml
from localcal.tasks.contract import Contract
from localcal.tasks.estimates import Figure, Marked
from localcal.tasks.harness import Harness, Output
from localcal.tasks.labels import figures
from localcal.tasks.labels.reading import CONTRADICTED
from localcal.tasks.labels.scorer import LabelTask
from localcal.tasks.labels.variables import Variable, plain
from localcal.tasks.styles import LABELS, clauses, gist, joined, require_criteria
from localcal.tasks.task import Setting
from localcal.tasks.toml_table import Table

FIELD = "eligible"
_SPELLINGS = {
    **dict.fromkeys(("included", "eligible", "yes", "y", "1", "true", "in"), "include"),
    **dict.fromkeys(("excluded", "ineligible", "not eligible", "no", "n", "0", "false", "out"), "exclude"),
    **dict.fromkeys(("unsure", "maybe", "unclear"), ""),
}


class Eligibility(LabelTask):
    sections = ("criteria", "costs")
    job = "judges from its full text whether a study is eligible for a systematic review"
    aliases = {FIELD: ("eligibility", "full text decision", "decision", "label")}  # noqa: RUF012
    needs_full_text = True
    expects_every_column = False
    unanswered = ("include",)  # it goes to a person, and so is not lost

    def __init__(self, contract: Contract, setting: Setting | None = None) -> None:
        super().__init__(contract, setting)
        self.components = {}
        self.choices = {**self.choices, **dict.fromkeys(self.rules, ("yes", "no"))}
        self.fields = tuple(self.choices)

    @classmethod
    def template(cls, text: str) -> str:
        return review_toml.with_criteria(review_toml.template("eligibility.toml"), criteria.parse(text))

    @classmethod
    def read(cls, top: Table) -> dict[str, Any]:
        table = top.table("costs", ("false_exclusion", "false_inclusion"))
        costs = {
            "include": {"exclude": table.number("false_exclusion", 5, 0, math.inf)},
            "exclude": {"include": table.number("false_inclusion", 1, 0, math.inf)},
        }
        return {
            "variables": [
                {"name": FIELD, "about": "", "options": LABELS, "meanings": ("", ""), "costs": costs}
            ]
        }

    @property
    def text(self) -> str:
        return self.contract.criteria

    def start(self) -> Harness:
        require_criteria(self.contract)
        return super().start()

    def described(self) -> dict[str, tuple[str, str]]:
        return {
            name: (rule, f'Does this describe the study: "{gist(rule)}"?')
            for name, rule in self.points().items()
        }

    def points(self) -> Mapping[str, str]:
        return clauses(self.contract)

    def reference(self, cells: Mapping[str, str]) -> dict[str, str]:
        cell = cells.get(FIELD, "")
        decision = super().reference({FIELD: _SPELLINGS.get(plain(cell), cell)})
        answers = {
            name: Variable(name, "", ("yes", "no"), ()).read(cells.get(name, "")) for name in self.rules
        }
        if any(answers.values()) and not decision:
            raise InputError("Criteria are answered, and the decision is missing.", f"Give `{FIELD}` too.")
        return decision | {name: answer for name, answer in answers.items() if answer}

    def stored_as(self, name: str) -> str:
        """An answer belongs to a criterion's wording, and not to its place in the list."""
        return digest("criterion", self.rules[name]) if name in self.rules else name

    def usable(self, reference: Mapping[str, str]) -> dict[str, str]:
        return super().usable(reference) if FIELD in reference else {}

    def gathered(
        self, case: Case, output: Output, odds: Mapping[str, float], quoted: Mapping[str, Value]
    ) -> dict[str, Value]:
        support = {name: -value if name.startswith("exclude") else value for name, value in odds.items()}
        margin = joined(support.values())
        values = {FIELD: Value("", logprobs={"include": margin, "exclude": -margin})}
        for name, value in odds.items():
            answer = replace(
                quoted.get(name, Value("")),
                text="yes" if value > 0 else "no",
                probability=1 / (1 + math.exp(-abs(value))),
                logprobs={"passes": support[name]},
            )
            values[name] = self.flagged(case, output, answer, silent=value <= 0)
        return values

    def backed(self, output: Output, variable: Variable, labels: Sequence[str]) -> Value:
        """The quotation is that of the criterion that the study did worst on."""
        names = [name for name in self.rules if "exclude" in labels or name.startswith("include")]
        weakest = min((output.values[name] for name in names), key=lambda value: value.logprobs["passes"])
        return replace(output.values[FIELD], quote=weakest.quote, page=weakest.page)

    def doubt(self, output: Output, variable: Variable, value: Value) -> str:
        failed = any(output.values[name].logprobs["passes"] < 0 for name in self.rules)
        return "" if failed == (value.text == "exclude") else CONTRADICTED

    def own_figures(self, rows: Sequence[Marked]) -> dict[str, Figure]:
        def wrong(label: str) -> Figure:
            return figures.rate(rows, lambda _, truth, given: truth != given if label in truth else None)

        return {
            "false_exclusions": wrong("include"),
            "false_inclusions": wrong("exclude"),
            "kappa": figures.kappa(rows, lambda one, other: one != other),
        }
