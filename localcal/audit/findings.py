"""What a report is about: which artefact, calibration and evaluation, and what bears on them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from localcal.audit import flow
from localcal.audit.evidence import Evidence, Prediction
from localcal.audit.flow import Stage, Tally
from localcal.core.text import word_changes
from localcal.store.rows import Row
from localcal.tasks.contract import Contract
from localcal.tasks.kinds import SCREENING, kind
from localcal.tasks.styles import style_of
from localcal.tasks.task import Task


@dataclass(frozen=True)
class Part:
    """A component of the harness. `changes` are runs of words, each marked `same`, `del` or `ins`."""

    name: str
    rule: str
    changes: list[tuple[str, str]]


@dataclass(frozen=True)
class Findings:
    data: Evidence

    @cached_property
    def flow(self) -> flow.Flow:
        return flow.count(self.data.records)

    @property
    def contract(self) -> Contract:
        return self.data.contract

    @property
    def screening(self) -> bool:
        return self.contract.task == SCREENING

    @cached_property
    def task(self) -> Task:
        """Screening has none, and no `tally`."""
        return kind(self.contract.task)(self.contract)

    @cached_property
    def tally(self) -> Tally:
        return flow.tally(self.data, self.task)

    def boxes(self, source_names: Sequence[str] = ()) -> list[Stage]:
        if self.screening:
            return flow.screening_boxes(self.flow, self.data, source_names)
        return flow.task_boxes(self.flow, self.tally, source_names)

    @property
    def artefact(self) -> Row | None:
        return self.data.in_use

    @property
    def calibration(self) -> Row | None:
        """The run that made the artefact in use."""
        return self.data.runs.get(self.artefact["run_id"]) if self.artefact else None

    @cached_property
    def candidates(self) -> list[Row]:
        run = self.calibration
        return [row for row in self.data.tables["candidates"] if run and row["run_id"] == run["id"]]

    @cached_property
    def evaluation(self) -> Row | None:
        """The last one of the artefact in use; failing that, of one that was in use. A study's do not count."""
        adopted = {row["artefact_id"] for row in self.data.tables["adoptions"]}
        runs = [
            run["result"] for run in self.data.finished("evaluate") if run["result"]["artefact_id"] in adopted
        ]
        own = [one for one in runs if self.artefact and one["artefact_id"] == self.artefact["id"]]
        return next(reversed(own or runs), None)

    @property
    def measured(self) -> Row | None:
        """The evaluation, if it is of the artefact in use."""
        result = self.evaluation
        return result if result and self.artefact and result["artefact_id"] == self.artefact["id"] else None

    @cached_property
    def missed(self) -> list[Prediction]:
        if not (self.screening and (result := self.evaluation)):
            return []
        truth, tested = (
            self.data.truths[result["run_id"]],
            self.data.tested(result["run_id"], result["artefact_id"]),
        )
        lost = (one for one in tested if truth[one.record] and one.label == "exclude")
        return sorted(lost, key=lambda one: (one.score or 0, one.record))

    @cached_property
    def test_records(self) -> Counter[str]:
        """How many of the evaluation's records were picked in each way, and are now `relabelled` or `merged`."""
        if not (result := self.evaluation):
            return Counter()
        data, truth = self.data, self.data.truths.get(result["run_id"], {})
        made_by = data.artefacts[result["artefact_id"]]["run_id"]
        seen = {data.groups[row["record"]] for row in data.tables["exposures"] if row["run_id"] == made_by}
        entries = {entry.record: entry for entry in data.records}
        found = Counter(merged=sum(data.groups[record] in seen for record in data.held_out[result["run_id"]]))
        for record, included in truth.items():
            entry = entries[data.groups[record]]
            found[entry.picked] += 1
            found["relabelled"] += not entry.erased and entry.label != ("include" if included else "exclude")
        return found

    @cached_property
    def parts(self) -> list[Part]:
        if not (artefact := self.artefact):
            return []
        start = self.data.artefacts.get(artefact["parent_id"], artefact)
        old, new = (self.data.harnesses[one["harness"]]["parts"] for one in (start, artefact))
        rules = style_of(self.contract).rules
        return [
            Part(name, rule, word_changes(old.get(name, ""), new.get(name, "")))
            for name, rule in rules.items()
        ]

    @cached_property
    def runs(self) -> list[Row]:
        """Those that made, tested or applied the artefact in use."""
        if not (artefact := self.artefact):
            return []
        return [
            run
            for run in self.data.runs.values()
            if run["id"] == artefact["run_id"] or run["settings"].get("artefact") == artefact["id"]
        ]

    @property
    def environment(self) -> Row | None:
        """That of the last run with the artefact in use."""
        return self._environments[self.runs[-1]["environment"]] if self.runs else None

    @cached_property
    def _environments(self) -> dict[str, Row]:
        return {row["hash"]: row["body"] for row in self.data.tables["environments"]}

    def model_of(self, run: Row) -> Row:
        """Empty for a run that used no language model."""
        return dict(self._environments[run["environment"]]["model"])

    @property
    def round_trip(self) -> Row | None:
        trips = (run["result"] for run in reversed(self.runs) if run["kind"] == "round-trip")
        return next((trip for trip in trips if trip and trip["records"]), None)

    @cached_property
    def studies(self) -> list[Row]:
        """The last one of each model, each with the hash of its `contract`."""
        last = {run["result"]["model"]: run for run in self.data.finished("study")}
        return [{**run["result"], "contract": run["contract"]} for run in last.values()]

    @cached_property
    def not_judged(self) -> Counter[str]:
        current = {entry.prediction_id for entry in self.data.records}
        problems = [one.problem for one in self.data.predictions if one.id in current]
        return Counter(filter(None, [*problems, *(output["problem"] for output in self._outputs)]))

    @cached_property
    def flags(self) -> Counter[str]:
        """How many of the current values have each flag."""
        return Counter(flag for output in self._outputs for flag in output["flags"].values())

    @property
    def _outputs(self) -> list[Row]:
        return [self.data.outputs[case.output_id] for case in self.data.cases if case.output_id]
