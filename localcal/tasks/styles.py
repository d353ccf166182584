"""The three output styles: how a record becomes a prompt, and the answers an output."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Generic, TypeVar

from localcal.core.errors import ContractError
from localcal.core.prompts import Answer, Ask, Message, Prompt, Slot
from localcal.core.records import Label, Record
from localcal.core.text import defuse
from localcal.tasks.contract import Contract
from localcal.tasks.harness import Demo, Harness, Output
from localcal.tasks.kinds import SCREENING, kind

INSTRUCTIONS = "classify"  # the one component of the `paper` and `label` styles, named as in the paper
OVERALL = "overall"
QUOTED_WORDS = 24  # of a criterion, in its starting question
CHECKS_TOKENS = 80
LABELS = ("include", "exclude")
NO_ABSTRACT = "no abstract"

Prefix = tuple[tuple[Message, ...], str]
Unit = TypeVar("Unit", bound=Record)


def _body(record: Record | Demo) -> str:
    return f" {defuse(record.title)}\nAbstract: {defuse(record.abstract)}"


def _shorten(text: str, words: int) -> str:
    return " ".join(text.split()[:words])


def gist(rule: str) -> str:
    """A long criterion without its asides, and ended at a comma if it is still long. The prefix has all of it."""
    if len(rule.split()) > QUOTED_WORDS // 2:
        rule = re.sub(r"\s*\([^()]*\)", "", rule).strip() or rule
    if len(rule.split()) <= QUOTED_WORDS:
        return rule
    start = _shorten(rule, QUOTED_WORDS)
    clause = re.fullmatch(r"((?:\S+ ){4,}\S+)[,;:](?: .*)?", start)
    return clause[1] if clause else start


def joined(support: Collection[float]) -> float:
    """Log-odds of passing every criterion, from those of passing each.

    It takes the geometric mean of the chances, so one clear failure counts for more than many clear passes.
    """
    passing = min(
        -sum(max(-value, 0) + math.log1p(math.exp(-abs(value))) for value in support) / len(support), -1e-15
    )
    return passing - math.log(-math.expm1(passing))


def clauses(contract: Contract) -> dict[str, str]:
    return {
        f"{side}_{number}": rule
        for side, rules in (("include", contract.include), ("exclude", contract.exclude))
        for number, rule in enumerate(rules, 1)
    }


def require_criteria(contract: Contract) -> None:
    if not contract.include:
        raise ContractError(
            "The review has no inclusion criteria.", "Add them under [criteria] in review.toml."
        )


class Style(ABC, Generic[Unit]):
    """`rules` has the frozen text that each component of the harness serves."""

    rules: dict[str, str]
    longest_part: int  # characters
    shares_reading = False  # whether the harness comes after the record, so that changing it costs little
    asks_questions = False  # whether each component is one question, and not instructions
    rounds = 1  # the most prompts for one record: `prompt`, then each `follow_up`

    def __init__(self, contract: Contract) -> None:
        self.contract = contract

    @abstractmethod
    def start(self) -> Harness: ...

    @abstractmethod
    def stratum(self, record: Unit) -> str: ...

    def take_turns(self, harnesses: Sequence[Harness]) -> bool:
        """Whether these harnesses have one prefix, so that a record can be put to each in turn at no cost."""
        return self.shares_reading

    def unreadable(self, record: Unit) -> str | None:
        """Why the record goes to a person without being put to the model, in fixed words."""
        return None

    @abstractmethod
    def prompt(self, harness: Harness, record: Unit) -> Prompt: ...

    def follow_up(self, harness: Harness, record: Unit, answers: Sequence[Answer]) -> Prompt | None:
        """A further prompt that depends on all the answers so far."""
        return None

    @abstractmethod
    def output(self, harness: Harness, record: Unit, answers: Sequence[Answer]) -> Output: ...


class Screening(Style[Record]):
    @abstractmethod
    def prefix(self, harness: Harness) -> Prefix: ...

    def take_turns(self, harnesses: Sequence[Harness]) -> bool:
        return len({self.prefix(harness) for harness in harnesses}) == 1

    def stratum(self, record: Record) -> str:
        return record.label or ""

    def output(self, harness: Harness, record: Record, answers: Sequence[Answer]) -> Output:
        output = self.interpret(harness, answers)
        return output if record.abstract.strip() else replace(output, problem=NO_ABSTRACT)

    @abstractmethod
    def interpret(self, harness: Harness, answers: Sequence[Answer]) -> Output: ...

    def support(self, output: Output) -> dict[str, float]:
        """Each component's log-odds in favour of including."""
        return {name: -odds if name.startswith("exclude") else odds for name, odds in output.odds.items()}


class Checklist(Screening):
    longest_part = 300
    shares_reading = asks_questions = True

    def __init__(self, contract: Contract) -> None:
        super().__init__(contract)
        self.rules = clauses(contract) | {OVERALL: "The criteria as a whole"}
        self._system = Message(
            "system",
            "You screen studies for a systematic review. Answer each question about the study with Yes or No."
            f"\n\n{contract.text}",
        )

    def start(self) -> Harness:
        # Questions that begin alike are cheaper, since llama.cpp reads their common start once.
        forms = {"include": "Does the abstract mention {}?", "exclude": 'Does this describe the study: "{}"?'}
        parts = {
            name: forms[name.partition("_")[0]].format(gist(rule))
            for name, rule in self.rules.items()
            if name != OVERALL
        }
        return Harness(parts | {OVERALL: "Is this study relevant to the review?"})

    def prefix(self, harness: Harness) -> Prefix:
        messages = [self._system]
        for demo in harness.demos:
            messages.append(
                Message("user", f"Title:{_body(demo)}\n\nQuestion: {defuse(harness.parts[OVERALL])}")
            )
            messages.append(Message("assistant", "Yes" if demo.label == "include" else "No"))
        return tuple(messages), "Title:"

    def prompt(self, harness: Harness, record: Record) -> Prompt:
        slots = (Slot("answer", options=("Yes", "No")),)
        asks = tuple(Ask(f" {defuse(harness.parts[name])}", slots) for name in self.rules)
        return Prompt(*self.prefix(harness), f"{_body(record)}\n\nQuestion:", asks)

    def interpret(self, harness: Harness, answers: Sequence[Answer]) -> Output:
        odds = {
            name: answer.logprobs["answer"]["Yes"] - answer.logprobs["answer"]["No"]
            for name, answer in zip(self.rules, answers, strict=True)
        }
        checks = "\n".join(
            f"{name} {'yes' if value > 0 else 'no'}: {_shorten(self.rules[name], 6)}"
            for name, value in odds.items()
        )
        margin = joined(self.support(Output(odds)).values())
        return Output(odds, margin, "include" if margin >= 0 else "exclude", checks)


class _Instructed(Screening):
    """A style whose harness is one block of instructions ahead of the record."""

    longest_part = 2000
    output_note: str

    def __init__(self, contract: Contract) -> None:
        super().__init__(contract)
        self.rules = {INSTRUCTIONS: "The criteria as a whole"}

    def start(self) -> Harness:
        subject = f" on this subject: {self.contract.topic}" if self.contract.topic else ""
        return Harness(
            {
                INSTRUCTIONS: "Decide from its title and abstract whether a record belongs in a "
                f"systematic review{subject}.\n"
                "A record belongs if it meets every inclusion criterion and no exclusion criterion. "
                f"Where the abstract leaves this open, keep the record.\n{self.output_note}"
            }
        )

    def interpret(self, harness: Harness, answers: Sequence[Answer]) -> Output:
        (answer,) = answers
        margin = answer.logprobs["label"]["include"] - answer.logprobs["label"]["exclude"]
        label: Label = "include" if answer.values["label"] == "include" else "exclude"
        return Output({INSTRUCTIONS: margin}, margin, label, defuse(answer.values.get("checks", "")).strip())


class Direct(_Instructed):
    output_note = "Reply with one word: include or exclude."

    def prefix(self, harness: Harness) -> Prefix:
        messages = [Message("system", f"{defuse(harness.parts[INSTRUCTIONS])}\n\n{self.contract.text}")]
        for demo in harness.demos:
            messages += [
                Message("user", f"Title:{_body(demo)}{self._ask.text}"),
                Message("assistant", demo.label),
            ]
        return tuple(messages), "Title:"

    @cached_property
    def _ask(self) -> Ask:
        return Ask("\n\nInclude or exclude?", (Slot("label", options=LABELS),))

    def prompt(self, harness: Harness, record: Record) -> Prompt:
        return Prompt(*self.prefix(harness), _body(record), (self._ask,))


class Paper(_Instructed):
    """DSPy's ChatAdapter writes the prompt. The field markers of the reply are written for the model."""

    output_note = (
        "Give 2 to 5 checks, one a line and at most 8 words each, that name the deciding criteria. "
        "Then give the label."
    )
    slots = (
        Slot("checks", "[[ ## checks ## ]]\n", max_tokens=CHECKS_TOKENS, stop=("[[",)),
        Slot("label", "\n\n[[ ## label ## ]]\n", LABELS),
    )

    def __init__(self, contract: Contract) -> None:
        super().__init__(contract)
        self._frames: dict[str, tuple[tuple[Message, ...], list[str]]] = {}

    def _frame(self, harness: Harness) -> tuple[tuple[Message, ...], list[str]]:
        from localcal.tasks.programs import paper_frame

        if (key := harness.hash) not in self._frames:
            self._frames[key] = paper_frame(self.contract, harness)
        return self._frames[key]

    def prefix(self, harness: Harness) -> Prefix:
        messages, (opening, _, _) = self._frame(harness)
        return messages, opening

    def prompt(self, harness: Harness, record: Record) -> Prompt:
        messages, (opening, between, closing) = self._frame(harness)
        body = f"{defuse(record.title)}{between}{defuse(record.abstract)}"
        return Prompt(messages, opening, body, (Ask(closing, self.slots),))


def style_of(contract: Contract) -> Style[Any]:
    if contract.task != SCREENING:
        return kind(contract.task)(contract)
    require_criteria(contract)
    styles: dict[str, type[Checklist | Paper | Direct]] = {
        "checklist": Checklist,
        "paper": Paper,
        "label": Direct,
    }
    return styles[contract.style](contract)
