"""Held-out ranking error against ASReview's u4, and recall wherever `exclude` is given.

    python scripts/benchmarks/ranking.py WORK REVIEW[:INCLUDES:EXCLUDES]... --asreview-python PATH

The model reads each review, or a random sample of each class, once; WORK keeps the readings. Each draw then gives
both tools the same labels, with the whole review's share of includes, and tests them on the other records.
localcal's side is what `calibrate --budget 0` fits.
"""

import argparse
import json
import random
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from reviews import Review, read

from localcal.calibration import decision
from localcal.tasks.ranking import auc

SEEDS = (10, 15, 25, 35, 42)


def draw(review: Review, labels: int, includes: int, seed: int) -> tuple[list[int], list[int]]:
    """Positions of the labelled and the held-out records."""
    order = random.Random(seed).sample(range(len(review.records)), len(review.records))
    sides = [[at for at in order if review.records[at].label == label] for label in ("include", "exclude")]
    known = sorted(sides[0][:includes] + sides[1][: labels - includes])
    return known, sorted(set(order) - set(known))


def fitted(review: Review, known: Sequence[int]) -> decision.Decision:
    return decision.fit(
        review.contract, [review.records[at] for at in known], [review.outputs[at] for at in known]
    )[0]


def errors(review: Review, folder: Path, labels: int, python: str) -> dict[str, float]:
    """Mean 1 - AUC over the paper's seeds."""
    draws = [draw(review, labels, round(labels * review.prevalence), seed) for seed in SEEDS]
    job = {
        "file": str(folder.absolute() / "records.csv"),
        "training": [[review.records[at].source_id for at in known] for known, _ in draws],
    }
    with tempfile.TemporaryDirectory() as scratch:  # ASReview leaves a cache file where it runs
        command = [Path(python).absolute(), Path(__file__).absolute().with_name("asreview_peer.py")]
        peer = subprocess.check_output(command, input=json.dumps(job).encode(), cwd=scratch)
    found: dict[str, list[float]] = {}
    for (known, held), order in zip(draws, json.loads(peer), strict=True):
        chosen, place = fitted(review, known), {source_id: -rank for rank, source_id in enumerate(order)}
        scores: dict[str, list[Any]] = {
            "questions": [review.outputs[at].margin for at in held],
            "localcal": [chosen(review.records[at], review.outputs[at])[1] for at in held],
            "asreview": [place[review.records[at].source_id] for at in held],
        }
        for name, values in scores.items():
            found.setdefault(name, []).append(
                1 - auc([review.records[at].label == "include" for at in held], values)
            )
    return {name: fmean(values) for name, values in found.items()}


def recalls(review: Review, labels: int, includes: int, resplits: int) -> list[tuple[float, float]]:
    """Recall, and the share of irrelevant records excluded, on each resplit that gives `exclude`."""
    found = []
    for seed in range(resplits):
        known, held = draw(review, labels, includes, seed)
        chosen = fitted(review, known)
        if chosen.exclude_below is None:
            break  # the number of includes decides this, and is the same in every resplit
        dropped = [
            (review.records[at].label, chosen(review.records[at], review.outputs[at])[0] == "exclude")
            for at in held
        ]
        lost, saved = (
            fmean(out for label, out in dropped if label == side) for side in ("include", "exclude")
        )
        found.append((1 - lost, saved))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", type=Path)
    parser.add_argument("reviews", nargs="+")
    parser.add_argument("--model", default="smollm2-1.7b")
    parser.add_argument("--asreview-python", required=True, metavar="PATH")
    parser.add_argument("--labels", type=int, default=118)
    parser.add_argument("--resplits", type=int, default=200)
    options = parser.parse_args()
    print(
        "| Review | Records read | Includes in the labels | Questions alone | localcal | ASReview u4 | Ratio |"
    )
    print("|---|---|---|---|---|---|---|")
    reviews, results = [], []
    for named in options.reviews:
        folder, *sizes = named.rsplit(":", 2) if named.count(":") >= 2 else (named, 10**9, 10**9)
        reviews.append(review := read(Path(folder), options.work, options.model, *map(int, sizes)))
        results.append(errors(review, Path(folder), options.labels, options.asreview_python))
        print(
            _row(
                f"{review.name} | {len(review.records)} | {round(options.labels * review.prevalence)}",
                results[-1],
            )
        )
    print(_row("mean | | ", {name: fmean(result[name] for result in results) for name in results[0]}))

    print(
        "\n| Review | Includes in the labels | Resplits with `exclude` | Mean recall | Irrelevant records excluded |"
    )
    print("|---|---|---|---|---|")
    for review in reviews:
        usual, available = (
            round(options.labels * review.prevalence),
            sum(r.label == "include" for r in review.records),
        )
        # Also the fewest includes that allow excluding, where the rule has no slack.
        for includes in dict.fromkeys([usual, *[19] * (available >= 2 * 19)]):
            found = recalls(review, options.labels, includes, options.resplits)
            means = "{:.3f} | {:.0%}".format(*map(fmean, zip(*found, strict=True))) if found else " | "
            print(f"| {review.name} | {includes} | {len(found)} | {means} |", flush=True)


def _row(start: str, error: dict[str, float]) -> str:
    figures = " | ".join(f"{error[name]:.3f}" for name in ("questions", "localcal", "asreview"))
    return f"| {start} | {figures} | {error['localcal'] / error['asreview']:.2f} |"


if __name__ == "__main__":
    main()
