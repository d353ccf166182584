"""A study's tables, for a person to read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from localcal.cli.common import console, say, table
from localcal.tasks.columns import COLUMNS

if TYPE_CHECKING:
    from localcal.calibration.study import Spread, Study

# The nine figures do not fit 80 columns side by side.
_GROUPS = (("accuracy", "precision", "recall"), ("f1", "mcc", "kappa"), ("include_rate", "utility", "auc"))
_COSTS = {
    "metric_calls": "Metric calls",
    "calls": "Model calls",
    "tokens_read": "Tokens read",
    "tokens_written": "Written",
    "seconds": "Seconds",
}


def _cell(spread: Spread | None, form: str) -> str:
    if spread is None:
        return "undefined"
    return format(spread.mean, form) + ("" if spread.sd is None else f" ± {spread.sd:.3f}")


def _print(
    title: str | None,
    columns: Mapping[str, str],
    rows: Sequence[tuple[str, Mapping[str, Spread | None]]],
    form: str,
) -> None:
    cells = [(condition, *(_cell(values[name], form) for name in columns)) for condition, values in rows]
    console.print(table(("", *columns.values()), cells, title))


def studies(results: Sequence[Study]) -> None:
    for study in results:
        seeds = list(dict.fromkeys(trial.seed for trial in study.trials))
        say(f"{study.model}, metric {study.metric}, reflector {study.reflector['name']}", "bold")
        say(
            f"Mean ± SD over seeds {', '.join(map(str, seeds))}; {study.trials[0].figures.n:,} test records.\n"
        )
        for title, rows, form in (
            ("Held-out figures", [(row.condition, row.figures) for row in study.rows], ".3f"),
            (
                "Paired differences from the baseline",
                [(row.condition, row.differences) for row in study.rows[1:]],
                "+.3f",
            ),
        ):
            for group in _GROUPS:
                _print(
                    title if group is _GROUPS[0] else None,
                    {name: COLUMNS[name] for name in group},
                    rows,
                    form,
                )
        credits = {credit: credit for credit in study.rows[0].utility}
        _print(
            "Utility, by false-positive score",
            credits,
            [(row.condition, row.utility) for row in study.rows],
            ".3f",
        )
        costs = [
            (row.condition, *(f"{spread.mean:,.0f}" for name in _COSTS if (spread := row.cost[name])))
            for row in study.rows
            if row.cost
        ]
        console.print(
            table(("", *_COSTS.values()), costs, "Mean cost of a calibration, reused calls included")
        )
