"""Held-out figures for `query`: python query.py DATA WORK [--model M] [--budget N] [--concepts] [--only NAME...]

DATA has a folder for each review, with `records.csv` and `criteria.txt`. The criteria are the objective, and the
model names the concepts unless `--concepts` gives it those below. The projects are kept in WORK, so a second run
makes no new call to the model.
"""

import argparse
from pathlib import Path

from localcal import Project
from localcal.calibration.evaluating import TaskEvaluation
from localcal.tasks.estimates import Figure

FIGURES = ("recall", "others_retrieved", "precision_proxy")
# Model-written from each review's criteria, without sight of its records.
CONCEPTS = {
    "bannachbrown2019": "depression; animals, rats, mice",
    "menon2022": "systematic review; environmental exposure; health",
    "nagtegaal2019": "nudge, reminder, default, feedback; healthcare professionals; trial",
    "nelson2002": "hormone replacement therapy; women; risk",
    "oud2018": "borderline personality disorder; psychotherapy; randomised trial",
    "radjenovic2013": "software metrics; fault; prediction",
    "sep2021": "object; context; rodents",
}


def measure(folder: Path, work: Path, model: str, budget: int, concepts: bool) -> None:
    rules = work.with_suffix(".txt")
    rules.parent.mkdir(parents=True, exist_ok=True)
    objective = (folder / "criteria.txt").read_text(encoding="utf-8")
    rules.write_text(
        objective + (f"\nConcepts: {CONCEPTS[folder.name]}" if concepts else ""), encoding="utf-8"
    )
    with (
        Project.open(work) if work.exists() else Project.init(work, criteria=rules, task="query", model=model)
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
    parser.add_argument("--concepts", action="store_true")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    options = parser.parse_args()
    for folder in sorted(path.parent for path in options.data.glob("*/criteria.txt")):
        if not options.only or folder.name in options.only:
            measure(folder, options.work / folder.name, options.model, options.budget, options.concepts)


if __name__ == "__main__":
    main()
