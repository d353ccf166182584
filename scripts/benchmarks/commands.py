"""Time every command and its Python call, with peak memory, and print Markdown tables.

    python scripts/benchmarks/commands.py DIR [--parts PART...] [--sizes N...] [--modes plain encrypted]

start     a new review, from `init` to `run`
look      `status` and `show`, on a review with a prediction for each record
full      every other command, on that review
simulate  a review with a label for each record
tasks     each other kind of task
real      `run` in each kind and style, on llama.cpp and on Ollama
fixed     the commands that use no project

All but `real` and `fixed` use made-up records, a model that answers at once, and no embedding model. DIR keeps
the inputs, the full reviews and all results, so the parts can be run at different times. Delete it to start afresh.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import commands_steps as steps
import commands_tables as tables
import made_up
from commands_steps import Step

HERE = Path(__file__).resolve().parent
PARTS = ("start", "look", "full", "simulate", "tasks", "real", "fixed")
KINDS = ("eligibility", "extraction", "risk-of-bias", "coding", "mapping", "query", "routing")
STYLES = ("checklist", "paper", "label")
PASSPHRASES = dict.fromkeys(("LOCALCAL_PASSPHRASE", "LOCALCAL_NEW_PASSPHRASE"), "a few plain words")


def labelled(size: int) -> int:
    return max(size // 10, 300)


def rules(kind: str = "screening") -> Path:
    return made_up.DEMOS / kind / ("criteria.txt" if kind == "screening" else "rules.toml")


class Bench:
    def __init__(self, given: argparse.Namespace) -> None:
        self.given = given
        self.folder: Path = given.folder.resolve()
        self.variables = {**os.environ, **PASSPHRASES, "LOCALCAL_HOME": str(self.folder / "no-models")}

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.folder) as name:
            yield Path(name)

    def once(self, work: Path, step: Step, values: dict[str, Any]) -> dict[str, Any]:
        quoted = {
            name: shlex.join(map(str, value)) if isinstance(value, list) else shlex.quote(str(value))
            for name, value in values.items()
        }
        words, result = shlex.split(step.line.format(**quoted)), work / "result.json"
        model = "real" if "real" in step.marks else "stand-in" if "model" in step.marks else "none"
        own = words[0] in ("init", "restore", "demo", "-C")
        where = [] if own else ["-C", str(values.get("review", "review"))]
        command = [
            sys.executable,
            str(HERE / "commands_child.py"),
            str(result),
            step.call,
            model,
            *where,
            *words,
        ]
        began = time.perf_counter()
        done = subprocess.run(command, cwd=work, env=self.variables, capture_output=True, check=False)
        seconds = time.perf_counter() - began
        if done.returncode:
            sys.exit(f"`{shlex.join(words)}` failed:\n{done.stderr.decode()[-3000:]}")
        said = {"said": json.loads(done.stdout)} if model == "real" else {}
        return {"seconds": seconds, **json.loads(result.read_text()), **said}

    def time(self, work: Path, plan: Sequence[Step], cell: dict[str, Any], **values: Any) -> None:
        """Run the steps, and add each one's figures to the results."""
        values = {"rules": rules(), "encrypt": ["--encrypt"] * (cell.get("mode") == "encrypted"), **values}
        for step in plan:
            if not (self.given.slow or step.fits(cell.get("size", 0))):
                continue
            tries = [self.once(work, step, values) for _ in range(3 if "quick" in step.marks else 1)]
            if "untimed" not in step.marks:
                found = sorted(tries, key=lambda one: one["seconds"])[len(tries) // 2]
                line = json.dumps({**cell, "step": step.name, **found})
                print(line, file=sys.stderr, flush=True)
                with (self.folder / "results.jsonl").open("a") as file:
                    print(line, file=file)

    def inputs(self, size: int) -> Path:
        folder = self.folder / f"inputs-{size}-{self.given.seed}"
        if not folder.exists():
            with self.scratch() as work:
                (work / "made").mkdir()
                made_up.screening(work / "made", size, labelled(size), self.given.seed)
                (work / "made").rename(folder)
        return folder

    def filled(self, size: int, mode: str) -> Path:
        """A review with a prediction for every record. It is made once, since that takes minutes."""
        folder = self.folder / f"{mode}-{size}-{self.given.seed}"
        if not folder.exists():
            with self.scratch() as work:
                if mode == "encrypted":
                    shutil.copytree(self.filled(size, "plain"), work / "review")
                for step in steps.PREPARE if mode == "plain" else steps.ENCRYPT:
                    self.once(work, step, {"rules": rules(), "encrypt": [], "inputs": self.inputs(size)})
                (work / "review").rename(folder)
        return folder

    def screening(self, part: str) -> None:
        plan = getattr(steps, part.upper())
        for size, mode in product(self.given.sizes, self.given.modes):
            with self.scratch() as work:
                for name in ("review", "theirs") if part == "full" else ():
                    shutil.copytree(self.filled(size, mode), work / name)
                review = self.filled(size, mode) if part == "look" else "review"
                cell = {"part": part, "size": size, "mode": mode}
                self.time(work, plan, cell, inputs=self.inputs(size), review=review)

    def tasks(self) -> None:
        size = self.given.task_size
        for kind in (one for one in self.given.kinds if one in KINDS):
            with self.scratch() as work:
                sources = made_up.task(work, kind, size, size // 10, self.given.seed)
                cell = {"part": "tasks", "size": size, "mode": self.given.modes[0], "kind": kind}
                self.time(work, steps.TASK, cell, rules=rules(kind), kind=kind, sources=sources)

    def real(self, gguf: Path) -> None:
        sys.path.append(str(HERE.parents[1]))
        from tests import servers

        self.reading("llama.cpp", str(gguf))
        with servers.ollama(gguf, program=self.given.ollama) as server:
            self.variables["OLLAMA_HOST"] = server.url
            self.reading("Ollama", f"ollama:{server.model}")

    def reading(self, backend: str, model: str) -> None:
        ways = [*(("screening", style) for style in STYLES), *((kind, "") for kind in KINDS)]
        jobs = [(kind, style, made_up.DEMOS / kind, self.given.records) for kind, style in ways]
        if self.given.review and backend == "llama.cpp":
            jobs.append(("screening", "checklist", self.given.review.resolve(), self.given.review_records))
        for kind, style, source, limit in (job for job in jobs if job[0] in self.given.kinds):
            with self.scratch() as work:
                rows = made_up.read_csv(source / "records.csv")
                kept = {"id", "title", "abstract", "request"} & {*rows[0]}
                made_up.write_csv(work / "bare.csv", ({name: row[name] for name in kept} for row in rows))
                name = ", ".join(filter(None, dict.fromkeys([kind, style, source.name])))
                self.time(
                    work,
                    steps.REAL,
                    {"part": "real", "kind": name, "backend": backend},
                    rules=source / rules(kind).name,
                    model=model,
                    kind=kind,
                    style=["--style", style] if style else [],
                    sources=[work / "bare.csv", *source.glob("texts")],
                    limit=limit,
                )

    def run(self, part: str) -> None:
        if part == "tasks":
            return self.tasks()
        if part not in ("real", "fixed"):
            return self.screening(part)
        from localcal.models import library

        gguf = library.locate(self.given.model).path
        if part == "real":
            return self.real(gguf)
        with self.scratch() as work:
            return self.time(work, steps.FIXED, {"part": part}, gguf=gguf)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add, kinds, modes = parser.add_argument, ("screening", *KINDS), ("plain", "encrypted")
    add("folder", type=Path, metavar="DIR")
    add("--parts", nargs="*", choices=PARTS, default=PARTS, help="with none, only the tables are printed")
    add("--sizes", nargs="+", type=int, default=[1000, 10_000, 100_000], help="unique records, 1,000 or more")
    add("--modes", nargs="+", choices=modes, default=modes, help="`tasks` takes only the first")
    add("--slow", action="store_true", help="time the longest commands at every size")
    add("--seed", type=int, default=0)
    add("--kinds", nargs="+", choices=kinds, default=kinds, help="for `tasks` and `real`")
    add("--task-size", type=int, default=1000)
    add("--model", default="smollm2-135m")
    add("--ollama", metavar="PATH")
    add("--records", type=int, default=3, help="of each demo, for `real`")
    add("--review", type=Path, help="a folder with records.csv and criteria.txt, for one more `real` run")
    add("--review-records", type=int, default=40)
    add("--cpu", action="store_true", help="give CPU time in the tables, for a machine that is busy")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    (results := given.folder / "results.jsonl").touch()
    # A child's peak memory starts from its parent's, so the parts that import more come last.
    for part in (one for one in PARTS if one in given.parts):
        Bench(given).run(part)
    print(tables.render([json.loads(line) for line in results.read_text().splitlines()], given.cpu))


if __name__ == "__main__":
    main()
