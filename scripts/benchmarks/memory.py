"""Peak resident memory of `run` and `calibrate`, on Linux: python scripts/benchmarks/memory.py REVIEW MODEL

REVIEW is a folder with records.csv and criteria.txt. shaped.py makes a MODEL of 7B's size. `run` reads whole records.
`calibrate` reads their titles, to save hours; so that its cache of records is full all the same, the first state
that it keeps is copied until localcal refuses more.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import reviews
import tomlkit

CHILD = """
import itertools, sys
from dataclasses import replace
from localcal.cli.main import main
from localcal.models.kept import Kept

add = Kept.add

def fill(self, prefix, body, snapshot, state):
    Kept.add = add
    add(self, prefix, body, snapshot, state)
    for number in itertools.takewhile(lambda _: self.has_room(snapshot.data.nbytes), itertools.count()):
        add(self, (), (number,), replace(snapshot, data=snapshot.data.copy()), state)
    print(f"The cache of records is full at {self.size / 1e9:.2f} GB.", file=sys.stderr)

Kept.add = fill
main()
"""


def measure(project: Path, *arguments: str) -> None:
    child = subprocess.Popen([sys.executable, "-c", CHILD, "-C", project, *arguments])
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed.")
    peak, seconds = usage.ru_maxrss * 1024 / 1e9, usage.ru_utime + usage.ru_stime
    print(f"{arguments[0]}: peak {peak:.2f} GB, {seconds:.0f} s of processor time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("review", type=Path)
    parser.add_argument("model")
    parser.add_argument("--only", nargs="+", choices=["run", "calibrate"], default=["run", "calibrate"])
    parser.add_argument("--context", type=int, default=4096)
    options = parser.parse_args()
    rows = reviews.rows_of(options.review)
    titles = [row | {"abstract": "None."} for row in reviews.sample(rows, 6, 6)]
    plans = {"run": (reviews.sample(rows, 1, 1), ["--json"]), "calibrate": (titles, ["--budget", "2"])}
    for command in options.only:
        chosen, arguments = plans[command]
        with tempfile.TemporaryDirectory() as folder:
            work = Path(folder, "review")
            reviews.project_for(options.review, work, options.model, chosen, labels=command != "run").close()
            rules = tomlkit.parse((work / "review.toml").read_text(encoding="utf-8"))
            rules["model"]["context"] = options.context
            (work / "review.toml").write_text(tomlkit.dumps(rules), encoding="utf-8")
            measure(work, command, *arguments)


if __name__ == "__main__":
    main()
