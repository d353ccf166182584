"""Accuracy and speed of de-duplication on searches whose true groups are known.

    python scripts/benchmarks/dedupe.py FOLDER... [--peer PYTHON]

Each folder has `records_pre_merged.csv` and `merged_record_ids.csv`, as in bib-dedupe's evaluation data.
PYTHON is an interpreter that has bib-dedupe. Neither time includes loading the libraries.
"""

import argparse
import csv
import json
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from sqlite_utils import Database

from localcal.records import duplicates
from localcal.records.importing import ImportReport, import_files
from localcal.store.connection import connect

PEER = """
import json, sys, time
import pandas
from bib_dedupe.bib_dedupe import block, cluster, match, prep
began = time.perf_counter()
records = prep(pandas.read_csv(sys.argv[1]), verbosity_level=0)
groups = cluster(match(block(records, verbosity_level=0), verbosity_level=0), verbosity_level=0)
print(json.dumps([time.perf_counter() - began, [list(group) for group in groups]]))
"""


def merged(db: Database) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for pair in duplicates.merged(db):
        groups.setdefault(pair.first.source_id, [pair.first.source_id]).append(pair.second.source_id)
    return list(groups.values())


def score(found: list[list[str]], truth: list[list[str]], total: int) -> dict[str, float]:
    """A found group that joins k true groups makes k - 1 false merges. Its other merges are right."""
    true_group = {one: group[0] for group in truth for one in group}
    repeats = len(true_group) - len(truth)
    parts = [Counter(true_group.get(one, one) for one in group) for group in found]
    right = sum(size - 1 for part in parts for size in part.values())
    wrong = sum(len(part) - 1 for part in parts)
    return {
        "sensitivity": round(right / repeats, 4),
        "specificity": round(1 - wrong / (total - repeats), 4),
        "missed": repeats - right,
        "false_merges": wrong,
    }


def measure(folder: Path, peer: Path | None) -> dict[str, object]:
    records = (folder / "records_pre_merged.csv").resolve()
    with (folder / "merged_record_ids.csv").open(encoding="utf-8") as file:
        truth = [row["merged_ids"].split(";") for row in csv.DictReader(file)]
    with tempfile.TemporaryDirectory() as scratch:
        db = connect(Path(scratch) / "review.db")
        began = time.perf_counter()
        (report,) = import_files(db, [records])
        seconds = round(time.perf_counter() - began, 2)
        assert isinstance(report, ImportReport)
        result: dict[str, object] = {"set": folder.name, "records": report.read, "seconds": seconds}
        result |= {"sure": score(merged(db), truth, report.read), "doubtful_pairs": report.doubtful}
        duplicates.accept(db)
        result["all_accepted"] = score(merged(db), truth, report.read)
        db.close()
        if peer:
            command = [str(peer.absolute()), "-c", PEER, str(records)]
            output = subprocess.run(command, cwd=scratch, check=True, capture_output=True, text=True).stdout
            seconds, groups = json.loads(output.splitlines()[-1])
            result["bib_dedupe"] = {"seconds": round(seconds, 2), **score(groups, truth, report.read)}
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--peer", type=Path)
    arguments = parser.parse_args()
    for one in arguments.folders:
        print(json.dumps(measure(one, arguments.peer)), flush=True)
