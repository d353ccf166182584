"""Time `calibrate --budget 12` at 59 and 59 records, then study each budget on the same split.

    python scripts/benchmarks/search.py WORK REVIEW --includes 60 --excludes 190

WORK must be new for the time to count, since stored calls are not made again. `speed.py` gives the seconds that DSPy
takes per record on Ollama, and `dspy.GEPA` makes one such call for each metric call.
"""

import argparse
import time
from pathlib import Path

from reviews import project_for, rows_of, sample

from localcal.calibration import splits
from localcal.calibration.calibrating import Plan, calibrate
from localcal.calibration.reflection import LocalReflector
from localcal.calibration.study import Design, study
from localcal.cli import study_results
from localcal.cli.common import live
from localcal.store import runs
from localcal.tasks.metrics import SEPARATION

SIZE, TIMED_BUDGET = 59, 12


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", type=Path)
    parser.add_argument("review", type=Path)
    parser.add_argument("--model", default="smollm2-1.7b")
    parser.add_argument("--includes", type=int, default=10**9)
    parser.add_argument("--excludes", type=int, default=10**9)
    parser.add_argument("--seeds", type=int, nargs="+", default=[10])
    parser.add_argument("--budgets", type=int, nargs="+", default=[0, 2, 6, 12, 24])
    options = parser.parse_args()
    rows = sample(rows_of(options.review), options.includes, options.excludes)
    folder, seed = options.work / options.review.name, options.seeds[0]
    with project_for(options.review, folder, options.model, rows, labels=True) as project, live() as progress:
        began = time.perf_counter()
        # One student serves both parts, so that the study finds the records' state still in memory.
        with project.student(progress) as student:
            reflector = LocalReflector(student.backend)
            _, made = calibrate(
                student, reflector, splits.make(project.db, seed, SIZE, SIZE), Plan(TIMED_BUDGET, seed)
            )
            print(
                f"Budget {TIMED_BUDGET}: {time.perf_counter() - began:.0f} s, {made.metric_calls} metric calls"
            )
            print(made.verdict, made.candidates, made.cost, sep="\n", flush=True)
            result = study(
                student,
                reflector,
                Design(options.seeds, options.budgets, SEPARATION, SIZE, SIZE, label_style=False),
            )
        study_results.studies([result])
        print("| Condition | Seed | Harness changed | AUC | Less the baseline's |\n|---|---|---|---|---|")
        for trial in (trial for trial in result.trials if trial.cost):
            gain = "{:+.3f} ({:+.3f} to {:+.3f})".format(
                *runs.get(project.db, trial.run_id)["result"]["auc_gain"]
            )
            print(
                f"| {trial.condition} | {trial.seed} | {trial.harness_changed} | {trial.figures.auc:.3f} | {gain} |"
            )


if __name__ == "__main__":
    main()
