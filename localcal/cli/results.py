"""The results of the protocol's commands, for a person to read."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rich.text import Text

from localcal.cli import values
from localcal.cli.common import console, say, table
from localcal.core.text import printable, word_changes
from localcal.tasks.columns import COLUMNS

if TYPE_CHECKING:
    from localcal.calibration.calibrating import Calibration
    from localcal.calibration.evaluating import Evaluation, TaskEvaluation
    from localcal.calibration.portable import RoundTrip
    from localcal.calibration.predicting import Filled, Predicted
    from localcal.project import Project
    from localcal.tasks.figures import Figures

_MARKS = {"same": ("{} ", ""), "del": ("[-{}-] ", "red"), "ins": ("{{+{}+}} ", "green")}


def split(sizes: Mapping[str, int]) -> None:
    parts = {"train": "Training", "val": "Validation", "test": "Test"}
    further = "cases" if "train_cases" in sizes else "includes"
    rows = [(name, sizes[part], sizes[f"{part}_{further}"]) for part, name in parts.items()]
    console.print(table((f"Seed {sizes['seed']}", "Records", further.capitalize()), rows))


def harness(shown: Mapping[str, Any], *, changed_only: bool = False) -> None:
    """Each component under its frozen rule, with removed words as [-red-] and added ones as {+green+}."""
    for part in shown["parts"]:
        if changed_only and part["start"] == part["text"]:
            continue
        say(f"{part['name']}  (fixed: {part['rule']})", "bold")
        changes = word_changes(printable(part["start"]), printable(part["text"]))
        console.print(
            Text.assemble(
                "  ", *((_MARKS[mark][0].format(words), _MARKS[mark][1]) for mark, words in changes)
            )
        )
    if shown["demonstrations"]:
        say(f"Demonstrations: records {', '.join(map(str, shown['demonstrations']))}.")


def decision(body: Mapping[str, Any]) -> None:
    if body["basis"] == "head":
        rows = [
            (name.replace("_", " "), f"{body['signal_auc'][name]:.3f}", f"{share:.0%}")
            for name, share in body["weights"].items()
        ]
        rows.append(("together", f"{body['cross_validated_auc']:.3f}", ""))
        console.print(table(("Signal", "Cross-validated AUC", "Weight"), rows))
    say(body["explanation"], "bold")


def calibration(project: Project, result: Calibration) -> None:
    sizes = result.split
    say(
        f"Calibrated on {sizes['train']} training and {sizes['val']} validation records, "
        f"with {result.metric_calls:,} metric calls."
    )
    if result.candidates:
        console.print(
            table(("Proposals", "Outcome"), [(count, status) for status, count in result.candidates.items()])
        )
    say(result.verdict, "bold")
    say(
        f"Validation score ({result.metric[:19]}): {result.start_score:.3f} at the start, {result.score:.3f} now."
    )
    harness(project.show("harness", result.artefact_id), changed_only=True)
    decision(result.decision)
    rows = [
        (role, cost.calls, f"{cost.tokens_read:,}", f"{cost.tokens_written:,}", f"{cost.seconds:,.0f}")
        for role, cost in result.cost.items()
    ]
    console.print(table(("Cost", "Calls", "Tokens read", "Written", "Seconds"), rows))
    _advice(project, result)


def _figure(figures: Figures, name: str) -> str:
    if (value := getattr(figures, name)) is None:
        return "undefined"
    low, high = figures.intervals[name]
    return f"{value:.3f} ({low:.2f} to {high:.2f})"


def evaluation(project: Project, result: Evaluation | TaskEvaluation) -> None:
    from localcal.calibration.evaluating import TaskEvaluation

    if isinstance(result, TaskEvaluation):
        values.evaluation(result)
    else:
        _screening(result)
    say(
        f"Looks at the test set so far: {result.looks}. Each choice made after a look flatters these figures.",
        "dim",
    )
    _advice(project, result)


def _screening(result: Evaluation) -> None:
    base = result.baseline
    title = f"{result.n:,} held-out records, {result.tp + result.fn:,} relevant; 95% intervals"
    rows = [(label, _figure(result, name), _figure(base, name)) for name, label in COLUMNS.items()]
    console.print(table(("", "In use", "Baseline"), rows, title))
    cells = [
        ("People included", result.tp, result.fn, base.tp, base.fn),
        ("People excluded", result.fp, result.tn, base.fp, base.tn),
    ]
    console.print(table(("", "Kept", "Excluded", "Baseline kept", "Excluded"), cells))
    say(f"Kept counts {result.unsure:,} unsure. The baseline is the student's own answer, uncalibrated.")
    if result.auc_gain:
        say("AUC against the baseline: {:+.3f} ({:+.3f} to {:+.3f}).".format(*result.auc_gain))
    if result.n_scored < result.n:
        say(f"AUC leaves out {result.n - result.n_scored} records that could not be read.")
    say(result.explanation, "bold")
    if not result.random_sample:
        say("Some test labels were picked best-first, so recall on other records may be lower.", "yellow")


def _advice(project: Project, result: Calibration | Evaluation | TaskEvaluation) -> None:
    for symptom in result.symptoms:
        say(f"{symptom.name}: {symptom.evidence} {symptom.remedy}", "yellow")
    if slips := getattr(result, "slips", ()):
        rows = [
            (
                slip.record_id,
                slip.label,
                f"{slip.score:.2f}",
                project.show("record", slip.record_id)["record"].title[:100]
                if console.is_terminal  # anywhere else, this may be a log
                else f"localcal show record {slip.record_id}",
            )
            for slip in slips
        ]
        console.print(table(("Record", "Label", "Score", "Title"), rows, "Labels worth a second look"))


def predicted(result: Predicted | Filled) -> None:
    from localcal.calibration.predicting import Filled

    if isinstance(result, Filled):
        values.filled(result)
    else:
        say(
            f"Predicted {result.predicted:,} records in {result.seconds:,.0f} s: {result.include:,} include, "
            f"{result.unsure:,} unsure, {result.exclude:,} exclude. {result.remaining:,} remain."
        )
    for problem, count in result.not_judged.items():
        say(f"Left to a person ({problem}): {count:,}.", "yellow")
    say(result.explanation, "bold")


def round_trip(trip: RoundTrip) -> None:
    say(
        f"Saved, reloaded and run again without stored calls: {trip.same_label} of {trip.records} labels are the same, "
        f"and no score moved by more than {trip.largest_difference:.3f}.",
        "" if trip.agrees else "red",
    )
