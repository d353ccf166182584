"""`simulate` beside ASReview's default model, and how often the stopping test keeps its promise.

    python scripts/benchmarks/screening.py loss WORK REVIEW... --asreview-python PATH [--student]
    python scripts/benchmarks/screening.py stopping WORK REVIEW...

WORK keeps each review's project and ASReview's results, so that no slow step is done twice.
"""

import argparse
import json
import random
import subprocess
import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import fmean, median

import numpy as np
from reviews import project_for, rows_of

from localcal import Project
from localcal.calibration.signals import wording
from localcal.core.progress import silent
from localcal.review import embeddings, simulation
from localcal.review.ranker import Ranker, aim
from localcal.store import records
from localcal.tasks.ranking import auc


def opened(folder: Path, options: argparse.Namespace) -> Project:
    return project_for(folder, options.work / folder.name, options.model, rows_of(folder), labels=True)


def peer_loss(folder: Path, options: argparse.Namespace) -> float:
    kept = options.work / f"{folder.name}-asreview-{options.seeds}.json"
    if not kept.exists():
        script = Path(__file__).absolute().with_name("asreview_simulation.py")
        command = [options.asreview_python.absolute(), script, folder.absolute() / "records.csv"]
        with tempfile.TemporaryDirectory() as scratch:  # ASReview leaves a cache file where it runs
            kept.write_bytes(
                subprocess.check_output([*command, *map(str, range(options.seeds))], cwd=scratch)
            )
    return fmean(
        1 - auc(one["labels"], -np.arange(len(one["labels"]))) for one in json.loads(kept.read_bytes())
    )


def loss(options: argparse.Namespace) -> None:
    print(
        "| Review | localcal | ASReview | Ratio | WSS@95 | Work at the stop | Recall there | Read | Model's s | s |"
    )
    print("|---" * 10 + "|")
    pairs = []
    for folder in options.reviews:
        with opened(folder, options) as project:
            began = time.perf_counter()
            runs = [project.simulate(seed=seed, student=options.student) for seed in range(options.seeds)]
            seconds = (time.perf_counter() - began) / len(runs)
        own, wss, work, recall, read = (
            fmean(getattr(run, name) for run in runs)
            for name in ("loss", "wss_95", "work_at_stop", "recall_at_stop", "read")
        )
        pairs.append((own, peer := peer_loss(folder, options)))
        model = fmean(run.student.seconds if run.student else 0 for run in runs)
        print(
            f"| {folder.name} | {own:.3f} | {peer:.3f} | {own / peer:.2f} | {wss:.2f} | {work:.0%} | {recall:.3f} "
            f"| {read:.0f} | {model:.0f} | {seconds:.0f} |",
            flush=True,
        )
    own, peer = map(fmean, zip(*pairs, strict=True))
    print(f"| mean | {own:.4f} | {peer:.4f} | {own / peer:.3f} |")


def stopping(options: argparse.Namespace) -> None:
    """Each simulated review is a random part of a real one, and the test is looked at after every decision."""
    model = embeddings.embedder(silent)
    assert model, "The embedding model is needed."
    results = []
    for folder in options.reviews:
        with opened(folder, options) as project:
            contract, everything = project.settings().contract, records.load(project.db)
            truth = simulation.answers(project.db, contract)
            stored = embeddings.Stored(model, {record.id: len(record.text) for record in everything})
            stored.refresh(project.db)
        vectors, target = dict(zip(stored.vectors, stored.matrix, strict=True)), model([aim(contract)])[0]
        for seed in range(options.parts):
            draw = random.Random(seed)
            # Enough records for about 20 to 60 includes, where the review has them.
            size = min(draw.randint(20, 60) * len(truth) // sum(truth.values()), len(truth) * 9 // 10, 2000)
            part = sorted(draw.sample(everything, size), key=lambda record: record.id)
            ids = [record.id for record in part]
            ranker = Ranker(ids, map(wording, part), contract, seed)
            ranker.embed(ids, np.array([vectors[one] for one in ids]), target)
            includes, steps = sum(truth[one] for one in ids), simulation.replay(ranker, truth.__getitem__)
            found = list[bool]()
            while sum(found) < includes:
                found += [label for _, label in islice(steps, 1)]
            stop = simulation.stopped_at(found + [False] * (size - len(found)), 0.95)
            results.append((sum(found[:stop]) / includes, stop / size))
    recalls, work = zip(*results, strict=True)
    print(
        f"{sum(recall >= 0.95 for recall in recalls)} of {len(results)} reviews had 95% recall at the stop. The least "
        f"was {min(recalls):.3f}, and the median share of records read {median(work):.0%}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=["loss", "stopping"])
    parser.add_argument("work", type=Path)
    parser.add_argument("reviews", nargs="+", type=Path)
    parser.add_argument("--asreview-python", type=Path, metavar="PATH")
    parser.add_argument("--student", action="store_true")
    parser.add_argument("--model", default="smollm2-1.7b")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--parts", type=int, default=30, help="simulated reviews from each real one")
    options = parser.parse_args()
    {"loss": loss, "stopping": stopping}[options.measure](options)


if __name__ == "__main__":
    main()
