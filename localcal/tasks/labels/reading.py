"""How labels are read: a yes-or-no question for each option, and a quotation for each variable.

Every option then has a probability of its own, whatever its first token, and wherever it stands in a list.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from localcal.core.cases import Case, Value
from localcal.core.documents import Document
from localcal.core.prompts import Answer, Ask, Message, Prompt, Slot
from localcal.core.text import defuse
from localcal.tasks import passages, quotations
from localcal.tasks.harness import Harness, Output
from localcal.tasks.labels.variables import JOINT, Variable, slug
from localcal.tasks.styles import NO_ABSTRACT, gist
from localcal.tasks.task import Fitted, Task

NO_FULL_TEXT = "no full text"
NO_QUOTATION = "no quotation was found in the text"
NOT_ALL_READ = "not all of the text was read"
CONTRADICTED = "the student's own answers point another way"

ASK_TOKENS = 200  # room for the longest question and its reply
LEAST_TOKENS = 200
SHORTEST_TAIL = 6  # words

_YES_OR_NO = (Slot("answer", options=("Yes", "No")),)
_QUOTATION = (Slot("quote", 'The text says: "', max_tokens=12, stop=('"', "\n")),)


class Reader(Task):
    reads_full_text = shares_reading = asks_questions = True
    needs_full_text = False  # whether a judgement from the abstract alone is flagged
    balanced = False  # whether a rare class counts for as much as a common one
    form = "Is this study's {about} {option}?"

    @cached_property
    def variables(self) -> list[Variable]:
        return [Variable(**one) for one in self.contract.spec["variables"]]

    @cached_property
    def components(self) -> dict[str, list[str]]:
        """Each variable's components, one for each option."""
        return {
            variable.name: [f"{slug(variable.name)}_{at}" for at in range(1, len(variable.options) + 1)]
            for variable in self.variables
        }

    def described(self) -> dict[str, tuple[str, str]]:
        """Each component's frozen rule and starting question."""
        found = {}
        for one in self.variables:
            for name, option, meaning in zip(
                self.components[one.name], one.options, one.meanings, strict=True
            ):
                question = self.form.format(
                    about=gist(one.about), option=option, meaning=gist(meaning or option)
                )
                found[name] = f"{one.name} is {option}{f': {meaning}' if meaning else ''}", question
        return found

    def points(self) -> Mapping[str, str]:
        """What each quotation is to show, by the name of its value."""
        quoted = self.variables if self.contract.spec.get("quotations", True) else ()
        return {variable.name: variable.about for variable in quoted}

    @property
    def text(self) -> str:
        lines = [f"Review: {topic}"] if (topic := self.contract.spec.get("topic")) else []
        for one in self.variables:
            about = f", {one.about}" * (slug(one.about) != slug(one.name))
            lines.append(f"{one.name}{about} ({'one or more' if one.several else 'one'} of these):")
            lines += [
                f"- {': '.join(filter(None, pair))}" for pair in zip(one.options, one.meanings, strict=True)
            ]
        return "\n".join(lines)

    def start(self) -> Harness:
        return Harness({name: question for name, (_, question) in self.described().items()})

    def unreadable(self, record: Case) -> str | None:
        if record.document or record.abstract.strip() or (record.title and not self.needs_full_text):
            return None
        return NO_FULL_TEXT if self.needs_full_text else NO_ABSTRACT

    @cached_property
    def _system(self) -> Message:
        role = (
            "You read studies for a systematic review, and answer each question from the study's text alone."
        )
        return Message("system", f"{role}\n\n{self.contract.text}")

    def _excerpt(self, case: Case) -> passages.Excerpt:
        document = case.document or Document((f"{case.title}\n\n{case.abstract}",))
        room = self.setting.context - passages.estimate(self._system.text) - ASK_TOKENS
        return passages.select(document, list(self.rules.values()), max(room, LEAST_TOKENS))

    def prompt(self, harness: Harness, record: Case) -> Prompt:
        asks = [Ask(f" {defuse(harness.parts[name])}", _YES_OR_NO) for name in self.rules]
        asks += [
            Ask(f" What does the text say about {defuse(gist(point))}? Copy one sentence.", _QUOTATION)
            for point in self.points().values()
        ]
        return Prompt((self._system,), "Text:", f"\n{self._excerpt(record).text}\n\nQuestion:", tuple(asks))

    def output(self, harness: Harness, record: Case, answers: Sequence[Answer]) -> Output:
        excerpt = self._excerpt(record)
        chances = (answer.logprobs["answer"] for answer in answers[: len(self.rules)])
        odds = {name: one["Yes"] - one["No"] for name, one in zip(self.rules, chances, strict=True)}
        quoted = {}
        for name, answer in zip(self.points(), answers[len(self.rules) :], strict=True):
            if found := _located(excerpt, answer):
                quoted[name] = Value("", quote=found.text, page=found.page)
        unjudged = Output(passages=excerpt.trace)
        return self.decide(
            {}, record, replace(unjudged, values=self.gathered(record, unjudged, odds, quoted))
        )

    def gathered(
        self, case: Case, output: Output, odds: Mapping[str, float], quoted: Mapping[str, Value]
    ) -> dict[str, Value]:
        """Each variable's quotation and its options' log-odds, with no label yet."""
        return {
            one.name: replace(
                quoted.get(one.name, Value("")),
                logprobs={
                    option: odds[name]
                    for option, name in zip(one.options, self.components[one.name], strict=True)
                },
            )
            for one in self.variables
        }

    def decide(self, fitted: Fitted, case: Case, output: Output) -> Output:
        from localcal.tasks.labels import offsets

        values = dict(output.values)
        for one in self.variables:
            layer = fitted.get(one.name)
            labels, chance = offsets.choose(one, odds_of(one, output), layer, self.balanced, output.state)
            value = replace(self.backed(output, one, labels), text=JOINT.join(labels), probability=chance)
            value = self.flagged(case, output, value, silent=value.text == one.silent)
            values[one.name] = replace(value, flag=value.flag or self.doubt(output, one, value))
        return replace(output, values=values)

    def doubt(self, output: Output, variable: Variable, value: Value) -> str:
        """No quotation shows that a text is silent, and only the student has read it, not the decision layer."""
        if value.text != variable.silent or not self.points():
            return ""
        if value.text != max(variable.options, key=value.logprobs.__getitem__):
            return CONTRADICTED
        return "" if _all_read(output) else NOT_ALL_READ

    def backed(self, output: Output, variable: Variable, labels: Sequence[str]) -> Value:
        """The variable's value, with the quotation that goes with these labels."""
        return output.values[variable.name]

    def flagged(self, case: Case, output: Output, value: Value, *, silent: bool) -> Value:
        """That a text is `silent` on a point needs no quotation, but does need all of the text."""
        if not case.document and (self.needs_full_text or not case.abstract.strip()):
            return replace(value, flag=NO_FULL_TEXT if self.needs_full_text else NO_ABSTRACT)
        if value.quote or not self.points():
            return replace(value, flag="")
        return replace(value, flag=NO_QUOTATION if not silent else "" if _all_read(output) else NOT_ALL_READ)


def _all_read(output: Output) -> bool:
    return bool(output.passages["whole"]) and not output.passages["blank_pages"]


def _located(excerpt: passages.Excerpt, answer: Answer) -> quotations.Quotation | None:
    """A student often begins in its own words ("The study found that") and then copies."""
    words = answer.values["quote"].split()
    tails = (" ".join(words[start:]) for start in range(max(len(words) - SHORTEST_TAIL, 0) + 1))
    return next(filter(None, (quotations.locate(excerpt, tail, cut=answer.cut) for tail in tails)), None)


def odds_of(variable: Variable, output: Output) -> list[float]:
    return [output.values[variable.name].logprobs[option] for option in variable.options]
