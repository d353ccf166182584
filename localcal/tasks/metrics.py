"""What GEPA is asked to raise: a score and feedback for each record of a batch."""

from collections.abc import Callable, Sequence

from localcal.core.records import Record
from localcal.tasks.contract import Contract, Policy
from localcal.tasks.harness import Mark, Output
from localcal.tasks.ranking import placements
from localcal.tasks.scoring import SEPARATION as SEPARATION

Metric = Callable[[Contract, Sequence[Record], Sequence[Output]], list[Mark]]


def separation(contract: Contract, records: Sequence[Record], outputs: Sequence[Output]) -> list[Mark]:
    """The share of the other class that each record is ranked on the right side of.

    The mean is the batch's AUC. Moving every answer towards yes or no leaves it unchanged, and any
    constant answer scores 0.5, whatever the share of includes.
    """
    truth = [record.label == "include" for record in records]
    return [
        Mark(float(score), "Ranked well." if score == 1 else f"Ranked too {'low' if relevant else 'high'}.")
        for relevant, score in zip(
            truth, placements(truth, [output.margin for output in outputs]), strict=True
        )
    ]


def compact(policy: Policy, expected: str, label: str, checks: str) -> Mark:
    """Scores as the paper's Listing 2."""
    mark = _label_mark(policy, expected, label.strip().lower())
    if len(checks.split()) >= 3:
        return mark
    return Mark(
        min(mark.score, policy.checks_cap), f"{mark.feedback} The label also needs checks to back it."
    )


def expanded(policy: Policy, expected: str, label: str, checks: str) -> Mark:
    """Scores as the paper's Listings 9 and 10."""
    mark = _label_mark(policy, _plain(expected), _plain(label))
    if checks_well_formed(checks):
        return mark
    shape = "The checks must be 2 to 5 lines, of at most 8 words each and 30 in all."
    return Mark(min(mark.score, policy.checks_cap), f"{mark.feedback} {shape}")


def checks_well_formed(checks: str) -> bool:
    counts = [len(line.strip().lstrip("-* ").split()) for line in checks.splitlines() if line.strip()]
    return 2 <= len(counts) <= 5 and max(counts) <= 8 and sum(counts) <= 30


def _plain(label: str) -> str:
    word = label.strip().lower()
    return word.removesuffix("d") if word in ("included", "excluded") else word


def _label_mark(policy: Policy, expected: str, label: str) -> Mark:
    if label not in ("include", "exclude"):
        return Mark(0.0, "The reply has no usable label: only include and exclude count.")
    if label == expected:
        return Mark(1.0, "The label agrees with the reviewers.")
    if expected == "include":
        return Mark(0.0, "The reviewers kept this study and the model dropped it, which is the worst error.")
    return Mark(
        policy.false_positive_score, "The reviewers dropped this study; find the criterion that it fails."
    )


def _each(rule: Callable[[Policy, str, str, str], Mark]) -> Metric:
    return lambda contract, records, outputs: [
        rule(contract.policy, record.label or "", output.label, output.checks)
        for record, output in zip(records, outputs, strict=True)
    ]


METRICS: dict[str, Metric] = {
    SEPARATION: separation,
    "paper": _each(compact),
    "paper-expanded": _each(expanded),
}
