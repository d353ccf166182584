"""The decision layer: from the student's reading of a record to a probability and a label."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from scipy import special, stats

from localcal.calibration import head as heads
from localcal.calibration import thresholds
from localcal.calibration.head import Fit, Head
from localcal.core.records import Label, Record
from localcal.tasks import ranking
from localcal.tasks.contract import Contract
from localcal.tasks.harness import Output

FEWEST = 2  # of each class, to fit a head
BEST_FIRST_P = 0.001
FEWEST_UNLABELLED = 20


@dataclass(frozen=True)
class Decision:
    """`basis` is where the score comes from.

    "head" gives a calibrated probability. "questions" joins the student's answers, for want of labels.
    "student" does so too, and takes the student's own label whatever the thresholds.
    """

    basis: str = "student"
    policy: str = "student"
    exclude_below: float | None = None
    include_from: float = 0.5
    explanation: str = "The labels are the student's own answers, with no safeguard on recall."
    includes: int = 0
    excludes: int = 0
    cross_validated_auc: float | None = None
    weights: Mapping[str, float] = field(default_factory=dict)
    signal_auc: Mapping[str, float] = field(default_factory=dict)
    head: Head | None = field(default=None, repr=False)

    @property
    def body(self) -> dict[str, Any]:
        """All but the head, which is made from the records' words."""
        return {item.name: getattr(self, item.name) for item in fields(self) if item.name != "head"}

    def __call__(self, record: Record, output: Output) -> tuple[Label, float | None]:
        if not output.odds:
            return "unsure", None
        score = float(special.expit(self.head([record], [output])[0] if self.head else output.margin))
        return self.label(output, score), score

    def label(self, output: Output, score: float) -> Label:
        if output.problem:
            return "unsure"
        if self.basis == "student":
            return output.label
        if self.exclude_below is not None and score < self.exclude_below:
            return "exclude"
        return "include" if score >= self.include_from else "unsure"


def uncalibrated(contract: Contract) -> Decision:
    if contract.policy.kind == "student":
        return Decision()
    needed = thresholds.includes_needed(contract.policy) if contract.policy.kind == "recall" else FEWEST
    return Decision(
        "questions",
        contract.policy.kind,
        explanation="Nothing is excluded, and scores only rank: they come from the student's answers alone. To get "
        f"exclusions, label a random sample with at least {needed} includes (`localcal sample draw`), and run "
        "`localcal calibrate`.",
    )


def fit(
    contract: Contract,
    records: Sequence[Record],
    outputs: Sequence[Output],
    unlabelled: Sequence[Record] = (),
) -> tuple[Decision, dict[int, float]]:
    """A decision, and each record's out-of-fold probability. `unlabelled` is a sample of the other records."""
    pairs = [(record, output) for record, output in zip(records, outputs, strict=True) if output.odds]
    read, readings = [record for record, _ in pairs], [output for _, output in pairs]
    truth = np.array([record.label == "include" for record in read], bool)
    includes, excludes = int(truth.sum()), int((~truth).sum())
    if contract.policy.kind == "student" or min(includes, excludes) < FEWEST:
        return uncalibrated(contract), {}
    fitted = heads.fit(contract.text, read, readings)
    held_out = dict(zip((record.id for record in read), special.expit(fitted.held_out).tolist(), strict=True))
    decision = Decision(
        "head",
        contract.policy.kind,
        includes=includes,
        excludes=excludes,
        cross_validated_auc=ranking.auc(truth, fitted.held_out),
        weights=fitted.mix.shares,
        signal_auc={name: ranking.auc(truth, scores) for name, scores in fitted.mix.scores.items()},
        head=fitted.head,
    )
    best_first = _looks_best_first(fitted, read, unlabelled)
    sampled = [
        record.picked == "random" or (record.picked == "unstated" and not best_first) for record in records
    ]
    if contract.policy.kind != "recall":
        return _by_expectation(contract, decision, all(sampled)), held_out
    # An include that could not be judged goes to a person, so no threshold can lose it.
    scores = [
        math.inf if output.problem else held_out[record.id]
        for record, output, fair in zip(records, outputs, sampled, strict=True)
        if fair and record.label == "include"
    ]
    return _by_recall(contract, decision, scores, all(sampled)), held_out


_NOT_RANDOM = (
    " Labels that were picked best-first, or that look so beside the unlabelled records, do not count; if yours "
    "were drawn at random, import them again with `--picked random`. Otherwise `localcal sample draw --from all` "
    "draws a sample to label."
)


def _by_recall(
    contract: Contract, decision: Decision, scores: Sequence[float], all_sampled: bool
) -> Decision:
    policy = contract.policy
    target = f"{policy.recall * 100:g}% recall " + (
        f"with {policy.confidence * 100:g}% confidence" if policy.confidence else "on average"
    )
    threshold = thresholds.for_recall(policy, scores)
    if threshold is None or math.isinf(threshold):
        needed = max(thresholds.includes_needed(policy), len(scores) + 1)
        explanation = (
            f"Nothing is excluded: {target} takes {needed} randomly sampled includes among the training and validation "
            f"records, and there are {len(scores)}. Label more at random, or raise `localcal split --train N --val N`, "
            "then calibrate again."
        )
        return replace(decision, explanation=explanation + ("" if all_sampled else _NOT_RANDOM))
    explanation = (
        f"Scores below {threshold:.3g} are excluded, which gives {target}, "
        f"going by {len(scores)} labelled includes."
    )
    return replace(
        decision, exclude_below=threshold, include_from=max(threshold, 0.5), explanation=explanation
    )


def _by_expectation(contract: Contract, decision: Decision, all_sampled: bool) -> Decision:
    if not all_sampled:
        explanation = (
            "Nothing is excluded: this policy needs probabilities, and those need a random sample of labels."
        )
        return replace(decision, explanation=explanation + _NOT_RANDOM)
    policy = contract.policy
    low, high = thresholds.for_utility(policy) if policy.kind == "utility" else thresholds.for_costs(policy)
    explanation = (
        f"Scores below {low:.3g} are excluded, by the {policy.kind} policy. It promises no level of recall."
    )
    return replace(decision, exclude_below=low, include_from=high, explanation=explanation)


def _looks_best_first(fitted: Fit, labelled: Sequence[Record], unlabelled: Sequence[Record]) -> bool:
    """Whether the labelled records are worded more like includes, or like the criteria, than chance allows."""
    if len(unlabelled) < FEWEST_UNLABELLED:
        return False
    unstated = np.array([record.picked == "unstated" for record in labelled])
    if not unstated.any():
        return False
    theirs = fitted.head.features.text(unlabelled)
    pairs = (
        (fitted.mix.scores["words"], fitted.text(theirs)),
        (fitted.likeness, theirs["criteria_words"][:, 0]),
    )
    return any(
        stats.mannwhitneyu(own[unstated], others, alternative="greater").pvalue < BEST_FIRST_P
        for own, others in pairs
    )
