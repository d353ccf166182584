"""Asking a reflection model for a better wording of one component."""

import inspect
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from gepa.strategies.instruction_proposal import InstructionProposalSignature

from localcal.calibration.runner import Cost, Runner
from localcal.core.errors import ModelError
from localcal.core.hashing import canonical
from localcal.core.prompts import Ask, Message, Prompt, Slot
from localcal.core.records import Record
from localcal.core.text import defuse
from localcal.models.backend import Backend
from localcal.store.calls import Origin
from localcal.tasks import ranking
from localcal.tasks.harness import Mark, Output
from localcal.tasks.styles import Screening

TEMPERATURE = 1.0
EXCERPT_WORDS = 30
MOST_CASES = 4

_QUESTION = Slot("text", "New question:", max_tokens=60, stop=("?",))
_INSTRUCTIONS = Slot("text", "```\n", max_tokens=500, stop=("```",))


@dataclass(frozen=True)
class Tried:
    """One training record under the harness that is being revised."""

    record: Record
    output: Output
    mark: Mark


class NoMoreReplies(Exception):
    """Raised by a reflector to end the search with the candidates that it has."""


class Reflector(Protocol):
    """A `remote` reflector is shown public records only, and no harness that is private."""

    remote: bool

    @property
    def details(self) -> dict[str, object]:
        """What names this reflector in the run's settings."""

    def cost(self, student: Runner) -> Cost:
        """Of the calls that the student's run relied on."""

    def write(
        self, student: Runner, prompt: Prompt, shown: Sequence[Record], request: "Request"
    ) -> str | None:
        """The whole reply to a prompt that quotes `shown`, or None if the prompt is too long.

        The same prompt gets the stored reply again, so that a search resumes by being replayed.
        """


class LocalReflector:
    """A model that is trusted with the records: the student itself, unless another is given."""

    remote = False

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._runners: dict[int, Runner] = {}

    @property
    def details(self) -> dict[str, object]:
        return {"name": self._backend.details["name"], "remote": False, **self._backend.identity}

    def _runner(self, student: Runner) -> Runner:
        return self._runners.setdefault(
            student.run_id, Runner(student.db, self._backend, student.run_id, "reflector")
        )

    def cost(self, student: Runner) -> Cost:
        return self._runner(student).cost

    def write(
        self, student: Runner, prompt: Prompt, shown: Sequence[Record], request: "Request"
    ) -> str | None:
        (reading,) = self._runner(student).ask(
            [prompt], [Origin(in_body=tuple(record.id for record in shown))]
        )
        if reading.problem:
            return None
        (slot,), (answer,) = prompt.asks[0].slots, reading.answers
        return slot.lead + answer.values[slot.name].rstrip() + ("" if answer.cut else slot.stop[0])


@dataclass(frozen=True)
class Request:
    """`as_paper` uses GEPA's own prompt, with every record of the minibatch in full."""

    style: Any  # a `Screening` here, and a `Task` in the subclass
    component: str
    text: str
    cases: Sequence[Tried]
    seed: int
    as_paper: bool

    @property
    def _wants_question(self) -> bool:
        return bool(self.style.asks_questions)

    @staticmethod
    def merit(style: Any, component: str, cases: Sequence[Tried]) -> float:
        """How well one component did, from 0 to 1."""
        truth = [case.record.label == "include" for case in cases]
        return ranking.auc(truth, [style.support(case.output).get(component, 0.0) for case in cases])

    def send(self, reflector: Reflector, runner: Runner) -> tuple[str, list[Record]]:
        """The proposed text, which is empty if the reply held none, and the records that were shown."""
        visible = list(self.cases)
        if reflector.remote:  # what a reviewer wrote is private, even about a public record
            visible = [
                replace(case, record=replace(case.record, reason=""), mark=replace(case.mark, detail=""))
                for case in visible
                if case.record.public
            ]
        stock = self.as_paper and not self._wants_question and not reflector.remote
        shown = visible if stock else self._errors(visible)
        while True:
            records = [case.record for case in shown]
            reply = reflector.write(
                runner, self._stock_prompt(shown) if stock else self._prompt(shown), records, self
            )
            if reply is not None:
                return self._extract(reply), records
            if not shown:
                raise ModelError(
                    "The reflection prompt does not fit the context.", "Raise `context` in review.toml."
                )
            shown = sorted(shown, key=lambda case: case.mark.score)[:-1]

    def frame(self, shown: Sequence[Record]) -> Prompt:
        """The prompt that shows these records, less their text, the model's output and the current wording."""
        # A record may have several cases, so each is known by its inputs too.
        cases = {_identity(case.record): case for case in self.cases}
        blank = [
            Tried(
                replace(case.record, title="", abstract="", reason=""),
                replace(case.output, checks=""),
                replace(case.mark, detail=""),
            )
            for case in (cases[_identity(record)] for record in shown)
        ]
        return replace(self, text="")._prompt(blank)

    def _errors(self, cases: Sequence[Tried]) -> list[Tried]:
        """The worst-scored cases, from both classes alike."""
        worst = sorted((case for case in cases if case.output.odds), key=lambda case: case.mark.score)
        sides = [[case for case in worst if case.record.label == label] for label in ("include", "exclude")]
        return [case for side in sides for case in side[: MOST_CASES // 2]]

    def _stock_prompt(self, cases: Sequence[Tried]) -> Prompt:
        dataset = [
            {
                "Inputs": {
                    "criteria": self.style.contract.text,
                    "title": case.record.title,
                    "abstract": case.record.abstract,
                },
                "Generated Outputs": {"checks": case.output.checks, "label": case.output.label},
                "Feedback": case.mark.feedback,
            }
            for case in cases
        ]
        text = InstructionProposalSignature.prompt_renderer(
            {"current_instruction_doc": self.text, "dataset_with_feedback": dataset}
        )
        return Prompt((), "", defuse(str(text)), (Ask("", (_INSTRUCTIONS,)),), TEMPERATURE, self.seed)

    def _prompt(self, cases: Sequence[Tried]) -> Prompt:
        thing = "question" if self._wants_question else "instructions"
        system = (
            f"You improve the {thing} that a small language model is given when it {self._role()}"
            f"\n\n{self.style.contract.text}"
        )
        body = defuse("\n\n".join([self._statistics(), *map(self._describe, cases), self._current()]))
        ask = Ask(f"\n\n{self._ask()}", (self._slot(),))
        return Prompt((Message("system", system),), "", body, (ask,), TEMPERATURE, self.seed)

    def _slot(self) -> Slot:
        if self._wants_question:
            return _QUESTION
        return replace(_INSTRUCTIONS, max_tokens=min(_INSTRUCTIONS.max_tokens, self.style.longest_part // 4))

    def _role(self) -> str:
        return "screens abstracts for a systematic review. The review's criteria are fixed. Never copy from a study."

    def _current(self) -> str:
        if self._wants_question:
            return f"Fixed criterion: {self.style.rules[self.component]}\nCurrent question: {self.text}"
        return f"Current instructions:\n{self.text}"

    def _ask(self) -> str:
        if not self._wants_question:
            return "Write better instructions, in under 200 words. Put them between two lines of ``` marks."
        yes = "must be excluded" if self.component.startswith("exclude") else "is relevant"
        return (
            "Write a better yes-or-no question about one study, for this criterion. Keep it under 20 plain words, "
            f'and spell out abbreviations. Yes must mean that the study {yes}. Reply as "New question: ...?"'
        )

    def _statistics(self) -> str:
        """Counts only: this is all that a remote reflector learns of private records."""
        read = [case for case in self.cases if case.output.odds]
        truth = [case.record.label == "include" for case in read]
        lines = [
            f"The last trial had {sum(truth)} relevant and {len(truth) - sum(truth)} irrelevant studies."
        ]
        if read:
            support = [self.style.support(case.output)[self.component] for case in read]
            failed = sum(relevant and value < 0 for relevant, value in zip(truth, support, strict=True))
            passed = sum(not relevant and value >= 0 for relevant, value in zip(truth, support, strict=True))
            lines.append(
                f"The current wording failed {failed} relevant and passed {passed} irrelevant ones, and put "
                f"{ranking.auc(truth, support):.0%} of pairs in the right order."
            )
        return " ".join(lines)

    def _describe(self, case: Tried) -> str:
        record = case.record
        excerpt = " ".join(record.abstract.split()[:EXCERPT_WORDS])
        kind = "Relevant" if record.label == "include" else "Irrelevant"
        return f"{kind} study: {record.title}\n{excerpt}...\nFeedback: {feedback(self.style, case)}"

    def _extract(self, reply: str) -> str:
        if not self._wants_question:
            return inspect.cleandoc(
                InstructionProposalSignature.output_extractor(reply)["new_instruction"].strip()
            )
        found = re.search(r"[^\n?]+\?", re.split(r"(?i)new question\W*:", reply)[-1])
        return " ".join(found[0].lstrip(" *`\"'“").split()) if found else ""


def _identity(record: Record) -> str:
    return canonical([record.id, getattr(record, "inputs", None)])


def feedback(style: Screening, case: Tried) -> str:
    """The metric's verdict, the criterion that failed, and the reviewer's reason."""
    notes = [case.mark.feedback]
    if style.shares_reading and case.mark.score < 1:
        support = style.support(case.output)
        weakest = min(support, key=support.__getitem__)
        if case.record.label == "include":
            notes.append(f'It did worst on "{style.rules[weakest]}".')
        elif support[weakest] >= 0:
            notes.append("It passed every criterion.")
    if case.record.reason:
        notes.append(f"The reviewer's reason: {case.record.reason}")
    return " ".join(notes)
