"""The paper's Figure 2: how the operating point moves with the budget."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from localcal.tasks.columns import COLUMNS

PANELS = ("recall", "precision", "f1", "utility", "include_rate", "auc")


def draw(studies: Sequence[Mapping[str, Any]]) -> Figure:
    """Means over the seeds, with one standard deviation either way. Takes studies as stored, one per model."""
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    for axes, name in zip(figure.subplots(2, 3).flat, PANELS, strict=True):
        for study in studies:
            rows = [row for row in study["rows"] if row["condition"].startswith(("baseline", "budget"))]
            points = [row["figures"][name] or {"mean": float("nan"), "sd": None} for row in rows]
            axes.errorbar(
                [row["condition"].removeprefix("budget ").replace("baseline", "base") for row in rows],
                [point["mean"] for point in points],
                yerr=[point["sd"] or 0 for point in points],
                marker="o",
                capsize=3,
                label=study["model"].replace("$", r"\$"),
            )
        axes.set(title=COLUMNS[name], xlabel="Budget")
        axes.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
