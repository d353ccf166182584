"""The report's figures, as SVG that is the same on every run."""

import io
import re
import warnings
from collections.abc import Sequence
from itertools import accumulate

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from localcal.audit.evidence import Prediction
from localcal.audit.findings import Findings
from localcal.audit.flow import Stage
from localcal.calibration import study_figure
from localcal.core.text import printable
from localcal.store.rows import Row

BLUE, ORANGE, GREY = "#1b5e9b", "#b4560a", "#6b7280"
MOST_POINTS = 500


def draw(found: Findings, source_names: Sequence[str] = ()) -> dict[str, str]:
    """The charts that the data allow, by name."""
    # The user's own matplotlib settings are left out, and text stays text for the browser to set.
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "localcal", "font.size": 9})
        warnings.filterwarnings("ignore", "Glyph")
        figures = {"flow": _flow(found.boxes(source_names), found.contract.task)}
        if (result := found.evaluation) and result.get("recall") is not None:
            figures["workload"] = _workload(found, result)
        if found.calibration and len(found.candidates) > 1:
            figures["progress"] = _progress(found.candidates, found.calibration["result"])
        if simulations := found.data.finished("simulate"):
            figures["simulation"] = _simulation(simulations[-1]["result"])
        if found.studies:
            figures["study"] = study_figure.draw(found.studies)
        return {name: _svg(figure) for name, figure in figures.items()}


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return re.sub(r"^.*?(?=<svg)", "", text.getvalue(), flags=re.DOTALL)


def _axes(x: str, y: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=x, ylabel=y)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def recall_curve(truth: Sequence[bool], tested: Sequence[Prediction]) -> tuple[list[float], list[float]]:
    """The share read and the recall, best score first. What could not be judged is read first, and ties together."""
    scores = [np.inf if one.problem or one.score is None else one.score for one in tested]
    _, rank, sizes = np.unique(np.negative(scores), return_inverse=True, return_counts=True)
    read, found = (np.append(0, np.cumsum(each) / np.sum(each)) for each in (sizes, np.bincount(rank, truth)))
    kept = np.unique(np.linspace(0, len(read) - 1, MOST_POINTS).round().astype(int))
    return read[kept].tolist(), found[kept].tolist()


def _workload(found: Findings, result: Row) -> Figure:
    figure, axes = _axes("Share of the test records read, best score first", "Relevant records found")
    truth = list(found.data.truths[result["run_id"]].values())
    axes.plot([0, 1], [0, 1], ":", color=GREY, label="Random order")
    for name, figures, artefact_id, colour, line in (
        (f"Artefact {result['artefact_id']}", result, result["artefact_id"], BLUE, "-"),
        ("Baseline", result["baseline"], result["baseline_id"], ORANGE, "--"),
    ):
        curve = recall_curve(truth, found.data.tested(result["run_id"], artefact_id))
        axes.plot(*curve, line, color=colour, label=name)
        axes.plot(figures["include_rate"], figures["recall"], "o", color=colour)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower right")
    return figure


def _simulation(result: Row) -> Figure:
    figure, axes = _axes("Records read", "Includes found")
    size, found_at, stop = result["records"], result["found_at"], result["stopped_at"]
    axes.plot([0, size], [0, len(found_at)], ":", color=GREY, label="Random order")
    heights = [*range(len(found_at) + 1), len(found_at)]
    axes.step([0, *found_at, size], heights, where="post", color=BLUE, label="Ranked order")
    axes.plot(
        stop, sum(place <= stop for place in found_at), "o", color=ORANGE, label="The stopping test passes"
    )
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(loc="lower right")
    return figure


def _progress(candidates: Sequence[Row], result: Row) -> Figure:
    figure, axes = _axes("Metric calls spent", "Validation score")
    scored = {row["number"]: (row["spent"], row["score"]) for row in candidates if row["score"] is not None}
    for row in candidates:
        if point := scored.get(row["number"]):
            axes.plot(*zip(scored.get(row["parent"], point), point, strict=True), color=GREY, linewidth=0.8)
            axes.annotate(str(row["number"]), point, xytext=(4, 6), textcoords="offset points")
    spent, scores = zip(*scored.values(), strict=True)
    best = list(accumulate(scores, max))
    axes.step(
        [*spent, result["metric_calls"]],
        [*best, best[-1]],
        ":",
        where="post",
        color=BLUE,
        label="Best so far",
    )
    axes.plot(spent, scores, "o", color=BLUE, label="Validated, joined to its parent")
    axes.plot(*scored[result["winner"]], "o", color=ORANGE, markersize=12, fillstyle="none", label="In use")
    if dropped := [row["spent"] for row in candidates if row["score"] is None]:
        low = axes.get_xaxis_transform()
        axes.plot(dropped, [0.03] * len(dropped), "|", color=GREY, transform=low, label="Dropped")
    axes.margins(y=0.2)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def _flow(stages: Sequence[Stage], task: str) -> Figure:
    """Units are lines of text down, and hundredths of the width across."""
    gap = 1.6
    heights = [max(map(len, stage)) + 1.2 for stage in stages]
    heights[0] = max(heights[0], 5.2)  # the length of its name
    total = sum(heights) + gap * (len(stages) - 1)
    figure = Figure(figsize=(7, 0.2 * (total + 0.4)))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 100), ylim=(total + 0.2, -0.2))
    axes.set_axis_off()
    arrow = {"arrowstyle": "-|>", "color": "black", "shrinkA": 0, "shrinkB": 0}
    top = 0.0
    for (stage, leaving), height in zip(stages, heights, strict=True):
        middle = top + height / 2
        for left, lines in ((7, stage), (56.5, leaving))[: 1 + bool(leaving)]:
            axes.add_patch(Rectangle((left, top), 43, height, fill=False))
            for at, line in enumerate(lines):
                y = middle + at - (len(lines) - 1) / 2
                weight = "normal" if at else "bold"
                axes.text(left + 1.5, y, printable(line), va="center", weight=weight, parse_math=False)
        if leaving:
            axes.annotate("", (56.5, middle), (50, middle), arrowprops=arrow)
            axes.annotate("", (28.5, top + height + gap), (28.5, top + height), arrowprops=arrow)
        top += height + gap
    for name, start, end in (
        ("Identification", 0, heights[0]),
        (task.replace("-", " ").capitalize(), heights[0] + gap, total),
    ):
        axes.add_patch(Rectangle((0.5, start), 4.5, end - start, color="#d6e6f5"))
        axes.text(2.9, (start + end) / 2, name, rotation=90, ha="center", va="center", weight="bold")
    return figure
