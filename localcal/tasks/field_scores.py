"""The scorer for typed fields. An honest gap earns more than a wrong value, and an invented one costs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from localcal.tasks.fields import NOT_REPORTED, Field
from localcal.tasks.quotations import words_of

# Each verdict's credit, and what it tells the reflector.
VERDICTS = {
    "right": (1.0, "is right"),
    "absent": (1.0, "is rightly not reported"),
    "right but held": (0.75, "is right, but was held back as doubtful"),
    "no evidence": (0.5, "is right, but no passage supports it"),
    "partly right": (0.5, "is partly right"),
    "missed": (0.25, "is reported, but was not found"),
    "held": (0.25, "is wrong, and was held back as doubtful"),
    "wrong": (0.0, "has the wrong value"),
    "spurious": (0.0, "is not reported, but was given a value"),
    "invalid": (0.0, "is not of the field's type"),
    "unsupported": (-1.0, "has a value that is not in the text"),
    "wrong outcome": (-1.0, "has the value of another outcome or group"),
}
SAME_WORDS, SOME_WORDS = 0.8, 0.5


@dataclass(frozen=True)
class Marks:
    """`feedback` holds only the fields' names and fixed words."""

    score: float
    verdicts: dict[str, str]
    feedback: str


def agreement(field: Field, gold: str, found: str) -> float:
    """1 for a match, 0.5 for a text that has half the words, and otherwise 0. Both are in the field's spelling."""
    if gold == found or NOT_REPORTED in (gold, found) or field.options:
        return float(gold == found)
    if field.numeric:
        return float(
            abs(Decimal(gold) - Decimal(found)) <= abs(Decimal(gold)) * Decimal(str(field.tolerance))
        )
    ours, theirs = set(words_of(gold)), set(words_of(found))
    shared = 2 * len(ours & theirs) / max(len(ours) + len(theirs), 1)
    same_numbers = not any(word.startswith("(") for word in ours ^ theirs)
    return 1.0 if shared >= SAME_WORDS and same_numbers else 0.5 * (shared >= SOME_WORDS)


def _verdict(field: Field, gold: str, found: str | None, doubt: str) -> str:
    value = NOT_REPORTED if found == NOT_REPORTED else None if found is None else field.read(found)
    if value is None:
        return "invalid"
    if value == NOT_REPORTED:
        return "absent" if gold == NOT_REPORTED else "missed"
    match = agreement(field, gold, value)
    if match == 1:
        return "no evidence" if doubt == "unsupported" else "right but held" if doubt else "right"
    return doubt or ("partly right" if match else "spurious" if gold == NOT_REPORTED else "wrong")


def score_fields(
    fields: Sequence[Field],
    gold: Mapping[str, str],
    found: Mapping[str, str | None],
    *,
    unsupported: Collection[str] = (),
    misplaced: Collection[str] = (),
    held: Collection[str] = (),
    wrong_outcome: bool = False,
) -> Marks:
    """The weighted mean credit of the fields that `gold` has, and never under 0.

    A field that `found` lacks is not reported, and None there is invalid. The collections name the values
    that no passage supports, that belong to another outcome or group, and that were held back for a person.
    With `wrong_outcome`, the whole row is about something else, and scores 0.
    """
    doubts = (
        dict.fromkeys(held, "held")
        | dict.fromkeys(misplaced, "wrong outcome")
        | dict.fromkeys(unsupported, "unsupported")
    )
    judged = [field for field in fields if field.name in gold]
    verdicts = {
        field.name: _verdict(
            field, gold[field.name], found.get(field.name, NOT_REPORTED), doubts.get(field.name, "")
        )
        for field in judged
    }
    faults = [f"{name} {VERDICTS[one][1]}." for name, one in verdicts.items() if VERDICTS[one][0] < 1]
    if wrong_outcome:
        return Marks(0.0, verdicts, " ".join(["The values are those of another outcome.", *faults]))
    total = sum(field.weight for field in judged)
    earned = sum(field.weight * VERDICTS[verdicts[field.name]][0] for field in judged)
    return Marks(
        max(earned / total, 0.0) if total else 1.0, verdicts, " ".join(faults) or "Every field is right."
    )
