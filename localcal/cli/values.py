"""The results of any task but screening, for a person to read."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from localcal.cli.common import console, say, table

if TYPE_CHECKING:
    from localcal.calibration.evaluating import TaskEvaluation
    from localcal.calibration.predicting import Filled
    from localcal.tasks.estimates import Figure

COUNTS = {
    "full_texts": "Full texts",
    "cases": "Cases",
    "references": "With people's values",
    "disputed": "On which people disagree",
    "predicted": "Read by the model",
    "awaiting": "Awaiting a person",
    "flagged": "  flagged",
}


def _figure(figure: Figure | None, sign: str = "") -> str:
    if figure is None or figure.value is None:
        return "undefined"
    interval = (
        " ({:{sign}.2f} to {:{sign}.2f})".format(*figure.interval, sign=sign) if figure.interval else ""
    )
    return f"{figure.value:{sign}.3f}{interval}"


def evaluation(result: TaskEvaluation) -> None:
    rows = [
        (name.replace("_", " "), f"{figure.n:,}", _figure(figure), _figure(result.baseline.get(name)))
        for name, figure in result.figures.items()
    ]
    title = f"{result.n:,} held-out cases of {result.records:,} records; 95% intervals"
    console.print(table(("", "n", "In use", "Baseline"), rows, title))
    say(f"Score against the baseline: {_figure(result.gain, '+')}.")
    say(result.explanation, "bold")
    if result.summary:
        say(result.summary)
    if result.prompted:
        say(
            f"People had seen a model's values for {result.prompted:,} of these cases, which flatters it.",
            "yellow",
        )


def filled(result: Filled) -> None:
    say(
        f"Read {result.predicted:,} cases in {result.seconds:,.0f} s, and flagged {result.flagged:,} for a person. "
        f"{result.remaining:,} remain."
    )
    if result.summary:
        say(result.summary)


def listed(shown: Mapping[str, Any]) -> None:
    for case in shown["cases"]:
        if not (case["values"] or case["reference"] or case["problem"]):
            continue
        heading = [f"Record {case['record_id']} ({case['id']})", *case["inputs"].values(), case["problem"]]
        say("; ".join(filter(None, heading)), "bold")
        rows = []
        for name in shown["fields"]:
            value, given = case["values"].get(name), case["reference"].get(name, "")
            if value:
                place = f" (page {value.page})" if value.page else ""
                rows.append((name, given, value.text, value.flag, f"{value.quote}{place}"))
            elif given:
                rows.append((name, given, "", "", ""))
        console.print(table(("Field", "People", "Model", "Flag", "Quotation"), rows))
    if shown["summary"]:
        say(shown["summary"])
