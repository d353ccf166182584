"""Time and memory of importing, de-duplicating and exporting made-up records.

    python scripts/benchmarks/records.py [--sizes 10000 100000] [--formats ris csv]

A fifth of the records repeat an earlier one, as another database would give it. Abstracts have 200 words,
drawn by Zipf's law. Each import runs in a process of its own, whose peak memory is reported.
"""

import argparse
import csv
import json
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import accumulate
from multiprocessing import get_context
from pathlib import Path

from localcal.records.exporting import export
from localcal.records.importing import import_files
from localcal.store import records
from localcal.store.connection import connect

TAGS = {
    "id": "ID", "title": "TI", "abstract": "AB", "authors": "AU", "year": "PY", "journal": "T2",
    "volume": "VL", "pages": "SP", "doi": "DO", "keywords": "KW", "address": "AD",
}  # fmt: skip
OPENINGS = (
    "A randomised controlled trial of",
    "The effect of",
    "Systematic review and meta-analysis of",
    "",
    "",
)


def made_up(count: int) -> Iterator[dict[str, str]]:
    chance = random.Random(0)
    words = ["".join(chance.choices("aeioubcdfglmnprst", k=chance.randint(3, 10))) for _ in range(30_000)]
    draw = partial(
        chance.choices, words, cum_weights=list(accumulate(1 / n for n in range(1, len(words) + 1)))
    )
    earlier: list[dict[str, str]] = []
    for number in range(count):
        if number % 5 == 4:
            record = dict(chance.choice(earlier))
            record["title"] = chance.choice([str.upper, str.title, "[{}].".format])(record["title"])
            record[chance.choice(["doi", "abstract", "pages", "journal"])] = ""
        else:
            record = {
                "title": " ".join([chance.choice(OPENINGS), *draw(k=9)]).strip(),
                "abstract": " ".join(draw(k=200)) + " (p ≤ 0.05)",
                "authors": "; ".join(f"{chance.choice(words).title()}, A." for _ in range(5)),
                "year": str(chance.randint(1995, 2025)),
                "journal": f"Journal of {chance.choice(words[:500])}",
                "volume": str(chance.randint(1, 80)),
                "pages": str(chance.randint(1, 2000)),
                "doi": f"10.1000/{number}" if number % 3 else "",
                "keywords": "; ".join(draw(k=8)),
                "address": " ".join(draw(k=15)),
            }
            earlier.append(record)
        yield {"id": str(number), **record}


def write(path: Path, count: int) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, list(TAGS))
            writer.writeheader()
            writer.writerows(made_up(count))
            return
        for record in made_up(count):
            tags = (
                f"{TAGS[name]}  - {one}\n" for name, text in record.items() for one in text.split("; ") if one
            )
            file.write(f"TY  - JOUR\n{''.join(tags)}ER  - \n\n")


def peak_megabytes() -> int:
    if sys.platform == "win32":
        import psutil

        return int(psutil.Process().memory_info().peak_wset) // 10**6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (10**6 if sys.platform == "darwin" else 977)


def measure(path: Path) -> dict[str, float]:
    db = connect(path.with_suffix(".db"))
    steps: dict[str, Callable[[], object]] = {
        "import": partial(import_files, db, [path]),
        "counts": partial(records.counts, db),
        "export": partial(export, db, path.with_name("out.csv"), protected=[]),
    }
    result: dict[str, float] = {"file_megabytes": path.stat().st_size // 10**6}
    for name, step in steps.items():
        began = time.perf_counter()
        step()
        result[f"{name}_seconds"] = round(time.perf_counter() - began, 3)
    found = records.counts(db)
    db.close()
    return (
        result
        | {"peak_megabytes": peak_megabytes()}
        | {name: found[name] for name in ("duplicates", "doubtful")}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 100_000])
    parser.add_argument("--formats", nargs="+", choices=["ris", "csv"], default=["ris"])
    arguments = parser.parse_args()
    # A child starts from its parent's peak memory, so the file is written by a child too.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for suffix in arguments.formats:
            for size in arguments.sizes:
                with tempfile.TemporaryDirectory() as scratch:
                    path = Path(scratch) / f"records.{suffix}"
                    pool.submit(write, path, size).result()
                    result = pool.submit(measure, path).result()
                print(json.dumps({"format": suffix, "records": size, **result}), flush=True)


if __name__ == "__main__":
    main()
