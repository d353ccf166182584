"""Calibrate extraction on the DEV papers of Yun et al.'s trials, and evaluate it on a seeded sample of the TEST papers.

    python scripts/benchmarks/extraction.py WORK DATA

DATA holds `annotated_rct_dataset.csv` and `texts/`. A second run on the same WORK reads the stored calls. It exits
with 1 if an exported number is not in its quotation, or if a further outcome costs a third of the first or more.
"""

import argparse
import csv
import hashlib
import re
import sys
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path
from statistics import fmean, median
from time import perf_counter
from typing import Any

import tomlkit

from localcal.calibration.evaluating import TaskEvaluation
from localcal.cli.common import live
from localcal.core.cases import Value
from localcal.core.prompts import Answer
from localcal.project import Project
from localcal.records import cases
from localcal.tasks import review_toml
from localcal.tasks.estimates import Figure
from localcal.tasks.extraction import Extraction
from localcal.tasks.fields import NOT_REPORTED
from localcal.tasks.harness import Output
from localcal.tasks.numbers import has_number
from localcal.tasks.task import Setting

Papers = dict[str, list[dict[str, str]]]

FIELDS = [field for field in tomlkit.parse(Extraction.template("")).unwrap()["fields"] if "group" in field]
NAMES = [field["name"] for field in FIELDS]


def shuffled(names: list[str], seed: int) -> list[str]:
    return sorted(names, key=lambda name: hashlib.sha256(f"{seed} {name}".encode()).digest())


def choose(data: Path, seed: int, rows: int) -> tuple[Papers, Papers]:
    """Papers with several rows, since the text is the dear part. No value is looked at."""
    papers: dict[str, Papers] = {"DEV": defaultdict(list), "TEST": defaultdict(list)}
    with (data / "annotated_rct_dataset.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            papers[row["split"]][row["pmcid"]].append(row)
    test: Papers = {}
    for name in shuffled([name for name, own in papers["TEST"].items() if 5 <= len(own) <= 10], seed):
        if sum(map(len, test.values())) < rows:
            test[name] = papers["TEST"][name]
    return {name: own[-5:] for name, own in papers["DEV"].items() if len(own) > 1}, test


def add(project: Project, data: Path, papers: Papers, table: Path) -> None:
    with table.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "title", *Extraction.inputs, *NAMES])
        for name, rows in papers.items():
            for row in rows:
                given = [row[field] or NOT_REPORTED for field in NAMES]
                writer.writerow([name, f"PMC{name}", *(row[key] for key in Extraction.inputs), *given])
    project.import_files([table, *(data / "texts" / f"PMC{name}.md" for name in papers)])


def begin(folder: Path, model: str, context: int) -> Project:
    folder.parent.mkdir(parents=True, exist_ok=True)
    rules = folder.with_suffix(".toml")
    rules.write_text(tomlkit.dumps({"fields": FIELDS}), encoding="utf-8")
    Project.init(folder, criteria=rules, task="extraction", model=model).close()
    settings = folder / review_toml.FILE_NAME
    text = re.sub(r"context = \d+", f"context = {context}", settings.read_text(encoding="utf-8"))
    settings.write_text(text, encoding="utf-8")
    return Project.open(folder)


def show(figure: Figure) -> str:
    interval = " ({:.2f} to {:.2f})".format(*figure.interval) if figure.interval else ""
    return "undefined" if figure.value is None else f"{figure.value:.3f}{interval}, n = {figure.n}"


def report(project: Project, result: TaskEvaluation, test: Papers) -> None:
    print(f"{result.n} rows of {result.records} papers. Route: {result.route}. {result.explanation}")
    for name, figure in result.figures.items():
        print(f"| {name} | {show(result.baseline[name])} | {show(figure)} |")
    settings = project.settings()
    task = Extraction(settings.contract, Setting(settings.context))
    held_out = [case for case in cases.examples(project.db, task) if case.source_id in test]
    silent = [Output(values=dict.fromkeys(NAMES, Value(NOT_REPORTED)))] * len(held_out)
    floor = fmean(mark.score for mark in task.marks(held_out, silent))
    print(f"Gain: {show(result.gain)}. Always answering {NOT_REPORTED} scores {floor:.3f}.")
    fates = Counter(
        task.output(task.start(), case, [Answer(dict(case.reference))]).values[name].flag or "exported"
        for case in held_out
        for name in (column.name for column in task.schema.asked(task.schema.outcome(case.inputs)))
        if case.reference[name] != NOT_REPORTED
    )
    print("If the model gave people's numbers:", dict(fates.most_common()))


def printed(quotation: str, number: str) -> bool:
    """A check that shares no code with localcal's, and so is blind to signs."""
    text = re.sub(r"(?<=\d)[,\u2009\u202f\u00a0](?=\d{3}\b)", "", quotation.replace("·", "."))
    found = [*re.findall(r"\d*\.?\d+", text), *re.findall(r"\d*\.?\d+", text.replace(",", "."))]
    return abs(Decimal(number)) in map(Decimal, found)


def check_export(project: Project, data: Path, test: Papers, path: Path) -> bool:
    """The model's own columns of the held-out rows, against the files themselves."""
    project.export(path)
    counts: Counter[str] = Counter()
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["id"] in test]
    for row in rows:
        source = " ".join((data / "texts" / f"PMC{row['id']}.md").read_text(encoding="utf-8").split())
        for name in NAMES:
            number, quotation, flag = (
                row[f"{name}_{part}"].lstrip("'") for part in ("model", "quote", "flag")
            )
            if flag:
                counts["FLAGGED, YET EXPORTED" if number else f"flagged: {flag}"] += 1
            elif number not in ("", NOT_REPORTED):
                sound = " ".join(quotation.split()) in source and printed(quotation, number)
                counts["in its quotation" if sound and has_number(quotation, number) else "UNSOUND"] += 1
    print("Exported numbers:", dict(counts.most_common()))
    return bool(counts) and not any(name.isupper() for name in counts)


def check_stored_cost(project: Project, result: TaskEvaluation) -> bool:
    """Each paper's first two calls in the evaluation are its first two outcomes."""
    calls: dict[int, list[dict[str, Any]]] = defaultdict(list)
    for call in project.db["calls"].rows_where("role = 'student'", order_by="id"):
        calls[call["record_id"]].append(call)
    tested = {row["record_id"] for row in project.db["marks"].rows_where("run_id = ?", [result.run_id])}
    worst = 0.0
    for name, weights in {
        "tokens": {"tokens_read": 1, "tokens_written": 1},
        "tokens, a written one as 5": {"tokens_read": 1, "tokens_written": 5},
        "stored seconds": {"seconds": 1},
    }.items():
        costs = [
            [sum(call[key] * by for key, by in weights.items()) for call in calls[one]] for one in tested
        ]
        ratios = [own[1] / own[0] for own in costs]
        print(f"Second outcome over first, in {name}: median {median(ratios):.3f}, largest {max(ratios):.3f}")
        worst = max(worst, *ratios)
    return worst < 1 / 3


def check_clock(project: Project, test: Papers, count: int) -> bool:
    """A batch's seconds are shared out by tokens, so here each outcome is timed alone."""
    ratios = []
    with project.student() as student:
        task = student.style
        assert isinstance(task, Extraction)
        everything = cases.examples(project.db, task)
        for name in list(test)[:count]:
            times = []
            for case in [case for case in everything if case.source_id == name][:2]:
                began = perf_counter()
                list(student.backend.read([task.prompt(task.start(), case)], keep=True))
                times.append(perf_counter() - began)
            print(f"PMC{name}, timed alone: first outcome {times[0]:.1f} s, second {times[1]:.1f} s")
            ratios.append(times[1] / times[0])
    return all(ratio < 1 / 3 for ratio in ratios)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="smollm2-1.7b")
    parser.add_argument("--context", type=int, default=4096)
    parser.add_argument("--rows", type=int, default=60, help="the fewest held-out rows")
    parser.add_argument("--budget", type=int, default=2)
    parser.add_argument("--seed", type=int, default=10)
    parser.add_argument("--timed", type=int, default=2, help="papers to time with a clock")
    options = parser.parse_args()
    work, data = options.work, options.data
    dev, test = choose(data, options.seed, options.rows)
    folder = work / "project"
    project = Project.open(folder) if folder.exists() else begin(folder, options.model, options.context)
    with project, live() as progress:
        if not (work / "test.csv").exists():
            add(project, data, dev, work / "dev.csv")
            print(project.split(seed=options.seed, train=len(dev) - len(dev) // 2, val=len(dev) // 2))
            project.calibrate(budget=options.budget, seed=options.seed, progress=progress)
        add(project, data, test, work / "test.csv")
        result = project.evaluate(progress=progress)
        assert isinstance(result, TaskEvaluation)
        report(project, result, test)
        passed = [check_export(project, data, test, work / "values.csv"), check_stored_cost(project, result)]
        if options.timed:
            passed.append(check_clock(project, test, options.timed))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
