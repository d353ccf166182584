"""What the model is told under a harness, with placeholders where a record's words would be."""

from localcal.core.cases import Case
from localcal.core.documents import Document
from localcal.core.prompts import Prompt
from localcal.tasks.contract import Contract
from localcal.tasks.harness import Harness
from localcal.tasks.styles import style_of
from localcal.tasks.task import Task


def written(contract: Contract, harness: Harness, demos: int) -> str:
    style = style_of(contract)
    if not isinstance(style, Task):
        return _joined(_blocks(style.prompt(harness, Case(0, "", "{title}", "{abstract}")), demos))
    # A task may ask again in the light of its first answers, so its first prompt need not hold all its wording.
    blocks = [("the fixed rules", contract.text)]
    blocks += [(f"wording of {name}", text) for name, text in harness.parts.items()]
    inputs = next(iter(style.usual_inputs()), {}) or {name: f"{{{name}}}" for name in style.inputs}
    document = Document(("{full text}",)) if style.reads_full_text else None
    case = Case(0, "", "{title}", "{abstract}", inputs=inputs, document=document)
    return _joined(blocks if style.unreadable(case) else blocks + _blocks(style.prompt(harness, case), demos))


def _blocks(prompt: Prompt, demos: int) -> list[tuple[str, str]]:
    return [
        *((message.role, message.text) for message in prompt.messages),
        *[(f"worked examples, withheld: {demos}", "")] * bool(demos),
        ("user", prompt.opening + prompt.body),
        *((f"the user's message goes on (ending {at})", ask.text) for at, ask in enumerate(prompt.asks, 1)),
    ]


def _joined(blocks: list[tuple[str, str]]) -> str:
    return "\n\n".join(f"=== {heading} ===\n{text}" for heading, text in blocks) + "\n"
