"""The scorer for labels: people's values, the cost matrix, and the figures that every such kind gives."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from localcal.core.cases import Case
from localcal.tasks.contract import Contract
from localcal.tasks.estimates import Figure, Marked
from localcal.tasks.harness import Mark, Output
from localcal.tasks.labels import figures
from localcal.tasks.labels.reading import Reader, odds_of
from localcal.tasks.labels.variables import JOINT, Variable
from localcal.tasks.task import Fitted, Setting


class LabelTask(Reader):
    expects_every_column = layer_must_gain = True
    unanswered: Sequence[str] = ()  # what a case that could not be read counts as

    def __init__(self, contract: Contract, setting: Setting | None = None) -> None:
        super().__init__(contract, setting)
        self.rules = {name: rule for name, (rule, _) in self.described().items()}
        self.choices = {one.name: tuple(one.options) for one in self.variables}
        self.fields = tuple(self.choices)
        if len(self.fields) == 1 and not self.aliases:
            self.aliases = {self.fields[0]: ("label", "labels")}

    def spelt(self, variable: Variable, cell: str) -> str:
        return variable.read(cell)

    def reference(self, cells: Mapping[str, str]) -> dict[str, str]:
        return {
            one.name: text for one in self.variables if (text := self.spelt(one, cells.get(one.name, "")))
        }

    def usable(self, reference: Mapping[str, str]) -> dict[str, str]:
        known = super().usable(reference).items()
        return {name: text for name, text in known if set(text.split(JOINT)) <= set(self.choices[name])}

    def settled(self, case: Case) -> bool:
        return all(one.name in case.reference for one in self.variables)

    def stratum(self, record: Case) -> str:
        return record.reference.get(self.fields[0], "").split(JOINT)[0]

    def marks(self, cases: Sequence[Case], outputs: Sequence[Output]) -> list[Mark]:
        return [self._mark(case, output) for case, output in zip(cases, outputs, strict=True)]

    def _mark(self, case: Case, output: Output) -> Mark:
        labels, scores, notes, flagged = {}, {}, [], 0
        for one in (one for one in self.variables if one.name in case.reference):
            truth, value = case.reference[one.name].split(JOINT), output.values.get(one.name)
            given = value.text.split(JOINT) if value else list(self.unanswered)
            labels[one.name], scores[one.name] = [truth, given], one.score(truth, given)
            flagged += not value or bool(value.flag)
            outcome = (
                "the model agreed" if truth == given else f"the model gave {JOINT.join(given) or 'nothing'}"
            )
            notes.append(f"For {one.name}, people gave {JOINT.join(truth)} and {outcome}.")
        facts = {"labels": labels, "scores": scores, "flagged": flagged}
        return Mark(fmean(scores.values()), " ".join(notes), facts)

    def _known(
        self, variable: Variable, cases: Sequence[Case], outputs: Sequence[Output]
    ) -> tuple[list[int], list[list[float]], list[list[str]]]:
        """The places, log-odds and true labels of the cases that have both."""
        places = [
            at for at, case in enumerate(cases) if variable.name in case.reference and outputs[at].values
        ]
        odds = [odds_of(variable, outputs[at]) for at in places]
        return places, odds, [cases[at].reference[variable.name].split(JOINT) for at in places]

    def trial(self, cases: Sequence[Case], outputs: Sequence[Output]) -> list[Mark]:
        """The expected score once each question's leaning is out, as the decision layer will take it out.

        So a wording gains nothing by making the student say yes, or no, to everything.
        """
        from localcal.tasks.labels import offsets

        scores: list[list[float]] = [[] for _ in cases]
        parts: list[dict[str, float]] = [{} for _ in cases]
        for one in self.variables:
            places, odds, truths = self._known(one, cases, outputs)
            sizes = Counter(truth[0] for truth in truths)
            for at, chances, truth in zip(
                places, offsets.unbiased(odds) if odds else (), truths, strict=True
            ):
                weight = len(truths) / len(sizes) / sizes[truth[0]] if self.balanced else 1.0
                scores[at].append(
                    weight * float(chances @ [one.score(truth, [given]) for given in one.options])
                )
                for name, option, chance in zip(
                    self.components.get(one.name, ()), one.options, chances, strict=False
                ):
                    parts[at][name] = float(chance if option in truth else 1 - chance)
        return [
            replace(mark, score=fmean(own or [0.0]), parts=part)
            for mark, own, part in zip(self.marks(cases, outputs), scores, parts, strict=True)
        ]

    def overall(self, marks: Sequence[Mark]) -> float:
        if not self.balanced:
            return super().overall(marks)
        return figures.balanced([Marked(0, mark.score, mark.facts) for mark in marks]).value or 0.0

    def fit(self, cases: Sequence[Case], outputs: Sequence[Output]) -> Fitted | None:
        from localcal.tasks.labels import offsets

        fitted = {}
        for one in self.variables:
            places, odds, truths = self._known(one, cases, outputs)
            fitted[one.name] = offsets.fit(one, odds, truths, [outputs[at].state for at in places])
        return {name: layer for name, layer in fitted.items() if layer} or None

    def own_figures(self, rows: Sequence[Marked]) -> dict[str, Figure]:
        return {"macro_f1": figures.macro_f1(rows)}

    def figures(self, rows: Sequence[Marked]) -> dict[str, Figure]:
        each = self.variables if len(self.variables) > 1 else ()
        return {
            "agreement": figures.agreement(rows),
            **self.own_figures(rows),
            **{f"agreement: {one.name}": figures.agreement(rows, one.name) for one in each},
            "flagged": figures.flagged(rows),
        }
