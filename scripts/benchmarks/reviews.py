"""Labelled reviews for the benchmarks: a folder with `records.csv` and `criteria.txt`, read by a model once."""

import csv
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from localcal import Project
from localcal.cli.common import live
from localcal.core.records import Label, Record
from localcal.store import records
from localcal.tasks.contract import Contract
from localcal.tasks.harness import Output

LABELS: dict[str, Label] = {"include": "include", "exclude": "exclude"}


@dataclass(frozen=True)
class Review:
    """`prevalence` is that of the whole review, whatever was sampled."""

    name: str
    prevalence: float
    contract: Contract
    records: list[Record]
    outputs: list[Output]


def rows_of(folder: Path) -> list[dict[str, str]]:
    with (folder / "records.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def sample(rows: Sequence[dict[str, str]], includes: int, excludes: int) -> list[dict[str, str]]:
    """A random sample of each class, in random order. A larger sample holds every smaller one."""
    shuffled = random.Random(0).sample(rows, len(rows))
    room = {"include": includes, "exclude": excludes}
    chosen = []
    for row in shuffled:
        room[row["label"]] -= 1
        if room[row["label"]] >= 0:
            chosen.append(row)
    return chosen


def project_for(
    folder: Path, work: Path, model: str, rows: Sequence[dict[str, str]], *, labels: bool
) -> Project:
    """The project in `work`, made if need be. It is kept, so a second run reads nothing again."""
    project = (
        Project.open(work)
        if work.exists()
        else Project.init(work, criteria=folder / "criteria.txt", model=model)
    )
    table = work / "sample.csv"
    with table.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["id", "title", "abstract", *["label"] * labels], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    project.import_files([table])
    return project


def read(folder: Path, work: Path, model: str, includes: int, excludes: int) -> Review:
    """The student's reading of a sample, under the starting harness that `init` makes from the criteria."""
    rows = rows_of(folder)
    chosen = sample(rows, includes, excludes)
    truth = {row["id"]: LABELS[row["label"]] for row in chosen}
    with project_for(folder, work / folder.name, model, chosen, labels=False) as project, live() as progress:
        unique = [record for record in records.load(project.db) if record.source_id in truth]
        with project.student(progress) as student:
            runner = student.begin("benchmark", {})
            outputs = [
                output for (output,) in student.read(runner, folder.name, [student.style.start()], unique)
            ]
    labelled = [replace(record, label=truth[record.source_id], picked="random") for record in unique]
    prevalence = sum(row["label"] == "include" for row in rows) / len(rows)
    return Review(folder.name, prevalence, student.style.contract, labelled, outputs)
