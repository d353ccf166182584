"""A harness as a DSPy program: the form in which it is saved, reloaded and given demonstrations."""

from typing import Any

import dspy

from localcal.core.prompts import Message
from localcal.core.text import defuse
from localcal.tasks.contract import Contract
from localcal.tasks.harness import Demo, Harness
from localcal.tasks.kinds import SCREENING
from localcal.tasks.styles import INSTRUCTIONS

_INPUTS = {
    "criteria": "The review's rules for including and excluding studies.",
    "title": "The record's title.",
    "abstract": "The record's abstract.",
}
_OUTPUTS = {
    "paper": {
        "checks": "Brief points that tie the decision to the criteria.",
        "label": "include or exclude.",
    },
    "label": {"label": "include or exclude."},
    "checklist": {"answer": "Yes or No."},
}
_ANY_TASK = (
    {"rules": "The task's frozen rules.", "text": "The record, or the passages chosen from its full text."},
    {"answer": "The reply that the instructions ask for."},
)


def signature(style: str | None, instructions: str) -> Any:
    """Only screening has a `style`."""
    given, wanted = (_INPUTS, _OUTPUTS[style]) if style else _ANY_TASK
    inputs = {name: (str, dspy.InputField(desc=text)) for name, text in given.items()}
    outputs = {name: (str, dspy.OutputField(desc=text)) for name, text in wanted.items()}
    return dspy.Signature({**inputs, **outputs}, instructions)


def example(contract: Contract, demo: Demo) -> Any:
    answer = "Yes" if demo.label == "include" else "No"
    return dspy.Example(criteria=contract.text, answer=answer, **vars(demo)).with_inputs(*_INPUTS)


def build(contract: Contract, harness: Harness) -> Any:
    """One predictor per component. Demonstrations go to the one that gives the label."""
    program, style = dspy.Module(), contract.style if contract.task == SCREENING else None
    for name, text in harness.parts.items():
        setattr(program, name, dspy.Predict(signature(style, text)))
    if harness.demos:
        labeller(program).demos = [example(contract, demo) for demo in harness.demos]
    return program


def labeller(program: Any) -> Any:
    return getattr(program, INSTRUCTIONS, None) or program.overall


def harness_of(program: Any) -> Harness:
    parts = {name: predictor.signature.instructions for name, predictor in program.named_predictors()}
    shown = next((predictor.demos for predictor in program.predictors() if predictor.demos), ())
    demos = (Demo(**{name: demo[name] for name in Demo.__annotations__}) for demo in shown)
    return Harness(parts, tuple(demos))


def paper_frame(contract: Contract, harness: Harness) -> tuple[tuple[Message, ...], list[str]]:
    """DSPy's own prompt: the earlier messages, and the last one's text around the title and the abstract."""
    shown = [
        {"criteria": contract.text, **{name: defuse(str(value)) for name, value in vars(demo).items()}}
        for demo in harness.demos
    ]
    inputs = {"criteria": contract.text, "title": "\0", "abstract": "\0"}
    # Instructions may name the field markers, as the paper's compiled ones do.
    instructions = defuse(harness.parts[INSTRUCTIONS]).replace("[ [ ##", "[[ ##")
    prompt = dspy.ChatAdapter().format(signature("paper", instructions), shown, inputs)
    *earlier, last = (Message(message.role, message.parts[0].text) for message in prompt.messages)
    return (Message("system", prompt.system), *earlier), last.text.split("\0")
