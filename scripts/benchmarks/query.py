"""Held-out figures for `query`: python query.py DATA WORK [--model M] [--budget N] [--only NAME...]

DATA has a folder for each review, with `records.csv` and `criteria.txt`. The criteria are the objective, and the
model names the concepts. The projects are kept in WORK, so a second run calls the model for nothing.
"""

import argparse
from pathlib import Path

from localcal import Project
from localcal.calibration.evaluating import TaskEvaluation
from localcal.tasks.estimates import Figure

FIGURES = ("recall", "others_retrieved", "precision_proxy")


def measure(folder: Path, work: Path, model: str, budget: int) -> None:
    with (
        Project.open(work)
        if work.exists()
        else Project.init(work, criteria=folder / "criteria.txt", task="query", model=model)
    ) as project:
        project.import_files([folder / "records.csv"])
        calibration = project.calibrate(budget=budget)
        result = project.evaluate()
    assert isinstance(result, TaskEvaluation)
    print(
        f"\n{folder.name}: {calibration.split}\n{calibration.verdict} {result.explanation}\n{result.summary}"
    )
    for name in ("score", *FIGURES):
        before, after = (shown(side.get(name)) for side in (result.baseline, result.figures))
        print(f"  {name:17} {before:22} -> {after}")
    costs = calibration.cost.values()
    read, written = sum(one.tokens_read for one in costs), sum(one.tokens_written for one in costs)
    print(f"  gain {shown(result.gain)}; {read:,} tokens read and {written:,} written", flush=True)


def shown(figure: Figure | None) -> str:
    if figure is None or figure.value is None:
        return "undefined"
    return f"{figure.value:.2f}" + (" ({:.2f} to {:.2f})".format(*figure.interval) if figure.interval else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--model", default="smollm2-1.7b")
    parser.add_argument("--budget", type=int, default=1)
    parser.add_argument("--only", nargs="+", metavar="NAME")
    options = parser.parse_args()
    for folder in sorted(path.parent for path in options.data.glob("*/criteria.txt")):
        if not options.only or folder.name in options.only:
            measure(folder, options.work / folder.name, options.model, options.budget)


if __name__ == "__main__":
    main()
