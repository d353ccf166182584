"""GEPA's search for a better harness, driven through an adapter of our own.

Nothing here is checkpointed. Every model call is stored and every choice is seeded, so a search resumes by
being run again, and a smaller budget's search is the start of a larger one's.
"""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Any

import numpy as np
from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch

from localcal.calibration import guards
from localcal.calibration.reflection import NoMoreReplies, Reflector, Request, Tried
from localcal.calibration.runner import Runner
from localcal.calibration.splits import Split, strata
from localcal.calibration.student import Student
from localcal.calibration.task_reflection import TaskRequest
from localcal.core.progress import Scored, Step
from localcal.core.records import Record
from localcal.store import artefacts, runs
from localcal.store.connection import transaction
from localcal.tasks.harness import Harness
from localcal.tasks.scoring import Scorer
from localcal.tasks.task import Task

MINIBATCH = 8  # the paper's
VALIDATED = "validated"
EVEN_CHANCE = 0.1  # added to each record's or component's error, so that any of them can be drawn


@dataclass
class Candidate:
    """`scores` are on the validation records, in order."""

    number: int
    parent: int | None
    component: str
    harness: Harness
    private: bool
    status: str = VALIDATED
    minibatch: dict[str, float] = field(default_factory=dict)
    scores: list[float] = field(default_factory=list)

    @property
    def score(self) -> float:
        return float(np.mean(self.scores))


class _Abort(BaseException):
    """Carries a failure past GEPA, which would log an `Exception` from reflection and go on."""


class Search:
    """GEPA's adapter, and for the default metric its sampler, component selector and acceptance rule too."""

    def __init__(
        self,
        student: Student,
        runner: Runner,
        reflector: Reflector,
        split: Split,
        start: Candidate,
        *,
        scorer: Scorer,
        seed: int,
    ) -> None:
        self._student, self._runner, self._reflector, self._split = student, runner, reflector, split
        self._metric, self._seed, self._guarded = scorer.trial, seed, scorer.guarded
        self._request = TaskRequest if isinstance(student.style, Task) else Request
        self._random = random.Random(seed)
        self._errors: list[float] = []
        self._cases: Sequence[Tried] = ()
        self._pending: Candidate | None = start
        self._budget = 0
        self.candidates = [start]
        self.spent = 0

    def run(self, budget: int) -> None:
        """`budget` counts metric calls. GEPA checks it between iterations, so the last may overshoot."""
        start, self._budget = self.candidates[0], budget
        if not budget:
            self.evaluate(self._split.val, start.harness.parts)
            return
        options: dict[str, Any] = {"reflection_minibatch_size": min(MINIBATCH, len(self._split.train))}
        if self._guarded:
            self._errors = [
                max(1 - case.mark.score, 0) for case in self._judge(start.harness, self._split.train)
            ]
            options = {
                "batch_sampler": self,
                "module_selector": self._choose_component,
                "skip_perfect_score": False,
            }
        try:
            optimize(
                seed_candidate=dict(start.harness.parts),
                trainset=self._split.train,
                valset=self._split.val,
                adapter=self,  # type: ignore[arg-type]
                acceptance_criterion=self,
                max_metric_calls=budget,
                seed=self._seed,
                logger=self,
                track_best_outputs=False,
                **options,
            )
        except _Abort as abort:
            if not isinstance(abort.args[0], NoMoreReplies):
                raise abort.args[0] from None

    def log(self, message: str) -> None:
        """GEPA's log can quote records, so it is dropped."""

    def _harness(self, parts: Mapping[str, str]) -> Harness:
        return Harness(dict(parts), self.candidates[0].harness.demos)

    def _find(self, parts: Mapping[str, str]) -> Candidate:
        return next(one for one in self.candidates if one.scores and one.harness.parts == parts)

    def _judge(self, harness: Harness, records: Sequence[Record]) -> list[Tried]:
        style = self._student.style
        keep = self._budget > 0
        outputs = [output for (output,) in self._runner.read(style, [harness], records, keep=keep)]
        return [Tried(*case) for case in zip(records, outputs, self._metric(records, outputs), strict=True)]

    def _spend(self, calls: int) -> None:
        self.spent += calls
        if self._budget:
            self._student.progress(
                Step("Budget", min(self.spent, self._budget), self._budget, "metric calls")
            )

    def _settle(self, status: str) -> None:
        """Store the pending candidate. Text that a guard refused is not kept as a harness."""
        one, self._pending = self._pending, None
        assert one is not None
        one.status = status
        kept = bool(one.scores or one.minibatch)
        with transaction(self._runner.db):
            if kept:
                artefacts.save_harness(
                    self._runner.db, one.harness.hash, one.harness.body, private=one.private
                )
            runs.add_candidate(
                self._runner.db,
                self._runner.run_id,
                number=one.number,
                parent=one.parent,
                component=one.component,
                harness=one.harness.hash if kept else None,
                status=status,
                score=one.score if one.scores else None,
                scores={"minibatch": one.minibatch, "validation": one.scores},
                spent=self.spent,
            )
        if one.scores:
            self._student.progress(Scored(one.number, one.parent, one.component, one.score))

    def evaluate(
        self, batch: Sequence[Record], candidate: Mapping[str, str], capture_traces: bool = False
    ) -> Any:
        cases = self._judge(self._harness(candidate), batch)
        scores = [case.mark.score for case in cases]
        self._spend(len(batch))
        if self._pending and batch == self._split.val:
            self._pending.scores = scores
            self._settle(VALIDATED)
        return EvaluationBatch(outputs=[None] * len(batch), scores=scores, trajectories=cases)

    def next_minibatch_ids(self, loader: object, state: object) -> list[int]:
        """The classes take turns, each with a lean towards the records that scored worst."""
        train, style = self._split.train, self._student.style
        order = sorted(
            range(len(train)), key=lambda at: self._random.expovariate(self._errors[at] + EVEN_CHANCE)
        )
        turns = zip_longest(*strata(order, lambda at: style.stratum(train[at])))
        return sorted([at for at in chain(*turns) if at is not None][:MINIBATCH])

    def _choose_component(
        self, state: object, cases: Sequence[Tried], scores: object, index: int, parts: Mapping[str, str]
    ) -> list[str]:
        """Most often the one that does worst on the minibatch."""
        names = list(parts)
        errors = [
            max(1 - self._request.merit(self._student.style, name, cases), 0) + EVEN_CHANCE for name in names
        ]
        return self._random.choices(names, errors)

    def make_reflective_dataset(
        self, candidate: object, eval_batch: Any, components_to_update: object
    ) -> dict[str, Any]:
        self._cases = eval_batch.trajectories
        return {}

    def propose_new_texts(
        self, candidate: Mapping[str, str], reflective_dataset: object, components: Sequence[str]
    ) -> dict[str, str]:
        try:
            return self._propose(self._find(candidate), components[0])
        except Exception as error:
            raise _Abort(error) from None

    def _propose(self, parent: Candidate, component: str) -> dict[str, str]:
        style, number = self._student.style, len(self.candidates)
        seed = (self._seed * 1000 + number) % 2**31
        request = self._request(
            style, component, parent.harness.parts[component], self._cases, seed, as_paper=not self._guarded
        )
        text, shown = request.send(self._reflector, self._runner)
        runs.expose(self._runner.db, self._runner.run_id, (record.id for record in shown), "reflector")
        harness = self._harness({**parent.harness.parts, component: text})
        tried = any(one.harness == harness for one in self.candidates)
        # A local reflector may see a case's full text and people's values, which are private even for a public record.
        in_detail = self._request is TaskRequest and not self._reflector.remote
        # So is a reviewer's reason, which a remote reflector is not shown.
        private = parent.private or any(in_detail or record.reason or not record.public for record in shown)
        self._pending = Candidate(number, parent.number, component, harness, private)
        self.candidates.append(self._pending)
        refusal = "no text in the reply" if not text else "tried before" if tried else None
        if refusal is None and self._guarded:
            refusal = guards.refusal(
                style, text, [*self._split.train, *self._split.val], self.candidates[0].harness
            )
        if refusal:
            self._settle(refusal)
        return {} if refusal else {component: text}

    def should_accept(self, proposal: Any, state: Any) -> bool:
        child = self._pending
        assert child is not None and child.parent is not None
        before, after = (
            float(np.mean(proposal.subsample_scores_before)),
            float(np.mean(proposal.subsample_scores_after)),
        )
        child.minibatch = {"before": before, "after": after}
        if after <= before + 1e-12:
            self._settle("no better on the minibatch")
            return False
        if self._guarded and (trial := guards.first_half(self._student.style, self._split.val)):
            old, new = (
                [case.mark.score for case in self._judge(one.harness, trial)]
                for one in (self.candidates[child.parent], child)
            )
            if np.mean(new) < np.mean(old):
                state.increment_evals(len(trial))
                self._spend(len(trial))
                self._settle(guards.DROPPED_EARLY)
                return False
        return True
