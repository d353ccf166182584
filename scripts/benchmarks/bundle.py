"""Time and memory of `bundle` and `verify` on a made-up review.

    python scripts/benchmarks/bundle.py [--size 100000] [--labelled 0.1] [--folder DIR]

The review has that many unique records of 200 words, and ten questions. It is calibrated from a hand-edited
harness, which `bundle` has to hold against every record. The labelled records are evaluated, and each other
record gets a prediction and ten stored calls. A stand-in gives the answers, since no model takes part in what is
timed. Each command runs in a process of its own, start-up included. `--folder` keeps the review for another run.
"""

import argparse
import csv
import json
import random
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from records import made_up, peak_megabytes

import localcal
from localcal.core.prompts import Answer, Prompt, Reading

CRITERIA = "Inclusion criteria:\n" + "".join(f"- It meets rule {letter}\n" for letter in "ABCDEFGHI")
HARNESS = 'overall = "Would a careful reviewer want to read the full text of this study?"'


class StandIn:
    def __init__(self) -> None:
        self.identity = {"backend": "stand-in", "weights": "none", "template": "none"}
        self.details = {"name": "stand-in", "build": "benchmark", "context": 4096, "sampler": {}}
        self._chance = random.Random(0)

    def read(self, prompts: Sequence[Prompt], *, keep: bool = False) -> Iterator[Reading]:
        for prompt in prompts:
            odds = ({"Yes": -self._chance.random(), "No": -self._chance.random()} for _ in prompt.asks)
            yield Reading(tuple(Answer({"answer": "Yes"}, {"answer": one}, 40, 1) for one in odds))

    def close(self) -> None:
        pass


def build(folder: Path, size: int, labelled: float) -> None:
    from localcal.calibration import artefacts, calibrating, evaluating, predicting, routes, splits
    from localcal.calibration.reflection import LocalReflector
    from localcal.calibration.student import Student
    from localcal.core.progress import silent
    from localcal.store.connection import transaction
    from localcal.tasks.styles import style_of

    (folder / "criteria.txt").write_text(CRITERIA)
    (folder / "harness.toml").write_text(HARNESS)
    unique = (record for at, record in enumerate(made_up(size * 2)) if at % 5 != 4)
    with (folder / "records.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "title", "abstract", "label"])
        for at, record in enumerate(islice(unique, size)):
            label = "" if at >= size * labelled else "exclude" if at % 5 else "include"
            writer.writerow([record["id"], record["title"], record["abstract"], label])
    with localcal.Project.init(folder / "review", criteria=folder / "criteria.txt") as project:
        project.import_files([folder / "records.csv"])
        db, style = project.db, style_of(project.settings().contract)
        student = Student(db, StandIn(), style, silent)
        plan = calibrating.Plan(0, 10, harness=routes.edited(style, folder / "harness.toml"))
        with transaction(db):  # one commit, to save waiting for the disk
            calibrating.calibrate(student, LocalReflector(student.backend), splits.current(db, 10), plan)
            evaluating.evaluate(student, artefacts.in_use(db, style, student.model))
            predicting.run(student, None, None)


def measure(command: str, folder: Path) -> dict[str, Any]:
    began, path = time.perf_counter(), folder / "audit.zip"
    if command == "bundle":
        with localcal.Project.open(folder / "review") as project:
            made = project.bundle(path)
        facts: dict[str, Any] = {"records": made.records, "file_megabytes": round(made.size / 10**6, 1)}
    else:
        facts = {"ok": localcal.verify(path).ok}
    seconds = round(time.perf_counter() - began, 1)
    return {"command": command, "seconds": seconds, "peak_megabytes": peak_megabytes(), **facts}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--labelled", type=float, default=0.1, help="the share that people have labelled")
    parser.add_argument("--folder", type=Path)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        folder = arguments.folder or Path(scratch)
        if not (folder / "review").exists():
            folder.mkdir(parents=True, exist_ok=True)
            pool.submit(build, folder, arguments.size, arguments.labelled).result()
        for command in ("bundle", "verify"):
            print(json.dumps(pool.submit(measure, command, folder).result()), flush=True)


if __name__ == "__main__":
    main()
