"""Time from a key press to the next record, and to the first record, in `localcal review`.

    python scripts/benchmarks/review.py DIR [--records 100000] [--decided 5000] [--keys 100] [--pause 0.4]

The project of made-up records is built in DIR, and kept. The real command runs in a pseudo-terminal of 80 by 24,
so this needs Linux or macOS. A key's time ends when the next record's id has come out of that terminal.
Half of the records get random vectors for embeddings, and the embedding model works on the rest meanwhile.
"""

import argparse
import json
import os
import random
import re
import select
import statistics
import subprocess
import sys
import time
from pathlib import Path

import made_up
import numpy as np

from localcal import Project
from localcal.models.embedding import open_embedder
from localcal.store import labels, ranking
from localcal.store.connection import transaction

SHOWN = re.compile(rb"key_(\d{7})")
INCLUDED = 0.1  # of the decisions


def build(folder: Path, count: int, decided: int) -> None:
    criteria = Path(__file__).parents[2] / "localcal" / "demo" / "screening" / "criteria.txt"
    chance, vectors = random.Random(0), np.random.default_rng(0)
    with Project.init(folder, criteria=criteria) as project:
        table = folder / "records.csv"
        made_up.write_csv(
            table, ({**row, "id": f"key_{at:07}"} for at, row in enumerate(made_up.records(count)))
        )
        project.import_files([table])
        table.unlink()
        with transaction(project.db):
            for one in chance.sample(ranking.ids(project.db), decided):
                include = chance.random() < INCLUDED
                labels.decide(project.db, one, "include" if include else "exclude", picked="ranked")
        if model := open_embedder():
            drawn = (
                (record, (vectors.normal(size=model.width) / model.width**0.5).astype("<f2").tobytes())
                for record in ranking.records(project.db)
                if record.id % 2
            )
            ranking.save_embeddings(project.db, model.identity, drawn)


def next_record(terminal: int, before: bytes, seconds: float) -> bytes | None:
    """The id of the next record but `before` to be drawn, if one is within that time."""
    said, deadline = b"", time.perf_counter() + seconds
    while select.select([terminal], [], [], max(deadline - time.perf_counter(), 0))[0]:
        said += os.read(terminal, 65536)
        if shown := {*SHOWN.findall(said)} - {before}:
            return bytes(shown.pop())
    return None


def measure(folder: Path, keys: int, pause: float, options: list[str]) -> dict[str, float]:
    if sys.platform == "win32":
        raise SystemExit("This needs a pseudo-terminal.")
    terminal, device = os.openpty()
    command = [sys.executable, "-m", "localcal", "-C", str(folder), "review", *options]
    environment = {**os.environ, "TERM": "xterm-256color", "COLUMNS": "80", "LINES": "24"}
    chance, times, began = random.Random(1), [], time.perf_counter()
    with subprocess.Popen(command, stdin=device, stdout=device, stderr=device, env=environment) as run:
        try:
            shown = next_record(terminal, b"", 600)
            first = time.perf_counter() - began
            for _ in range(keys):
                assert shown, "no record was drawn"
                assert next_record(terminal, shown, pause) is None, "the record changed by itself"
                began = time.perf_counter()
                os.write(terminal, b"i" if chance.random() < INCLUDED else b"e")
                shown = next_record(terminal, shown, 60)
                times.append(1000 * (time.perf_counter() - began))
        finally:
            run.kill()
    return {
        "first_record_seconds": round(first, 1),
        "median_ms": round(statistics.median(times)),
        "p95_ms": round(float(np.quantile(times, 0.95))),
        "worst_ms": round(max(times)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--decided", type=int, default=5000)
    parser.add_argument("--keys", type=int, default=100, help="0 only builds the project")
    parser.add_argument("--pause", type=float, default=0.4, help="seconds spent on each record")
    parser.add_argument("--student", action="store_true", help="have the language model read ahead too")
    given = parser.parse_args()
    if not given.folder.exists():
        build(given.folder, given.records, given.decided)
    if given.keys:
        print(
            json.dumps(measure(given.folder, given.keys, given.pause, ["--no-student"] * (not given.student)))
        )


if __name__ == "__main__":
    main()
