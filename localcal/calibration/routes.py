"""The other ways to a harness: editing it by hand, and demonstrations."""

import inspect
import tomllib
from collections.abc import Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from localcal.core.errors import InputError
from localcal.core.records import Record
from localcal.records.text import read_text
from localcal.tasks.harness import Demo, Harness, Output
from localcal.tasks.styles import Style

MAX_CHARACTERS = 20_000


def edited(style: Style[Any], path: Path) -> Harness:
    """A component that the file leaves out keeps its starting wording."""
    try:
        parts = {name.lower(): text for name, text in tomllib.loads(read_text(path)).items()}
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path.name} is not valid TOML: {error}.", "`localcal show harness --toml` prints one to edit."
        ) from None
    if not parts:
        raise InputError(
            f"{path.name} holds no wording.", "`localcal show harness --toml` prints some to edit."
        )
    for name, text in parts.items():
        if name not in style.rules:
            raise InputError(
                f"{path.name} has an unknown component, `{name}`.", f"They are {', '.join(style.rules)}."
            )
        if not isinstance(text, str) or not 0 < len(text.strip()) <= MAX_CHARACTERS:
            raise InputError(
                f"`{name}` in {path.name} must be text in quotes, of 1 to {MAX_CHARACTERS:,} characters."
            )
    return Harness(
        {**style.start().parts, **{name: inspect.cleandoc(text.strip()) for name, text in parts.items()}}
    )


def with_demonstrations(
    style: Style[Any], harness: Harness, train: Sequence[Record], outputs: Sequence[Output], count: int
) -> Harness:
    """DSPy's labelled few-shot route, over training records of both classes in turn.

    Those that the student got right come first, since their checks are shown too; then the shortest.
    """
    import dspy

    from localcal.tasks import programs

    usable = sorted(
        (pair for pair in zip(train, outputs, strict=True) if not pair[1].problem),
        key=lambda pair: (pair[0].label != pair[1].label, len(pair[0].text)),
    )
    sides = (
        [
            Demo(record.id, record.title, record.abstract, output.checks, label)
            for record, output in usable
            if record.label == label
        ]
        for label in ("include", "exclude")
    )
    examples = [programs.example(style.contract, demo) for demo in chain(*zip_longest(*sides)) if demo]
    if len(examples) < count:
        raise InputError(
            f"Only {len(examples)} training records can be demonstrations.", "Lower `--few-shot`."
        )
    program = dspy.LabeledFewShot(k=count).compile(
        programs.build(style.contract, harness), trainset=examples, sample=False
    )
    return Harness(harness.parts, programs.harness_of(program).demos)
