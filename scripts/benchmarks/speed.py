"""Time localcal and its peers in one run, on one GGUF and the same records.

    python scripts/benchmarks/speed.py REVIEW --model smollm2-1.7b --llama-server PATH

REVIEW is a folder with records.csv (title, abstract) and criteria.txt. Build llama-server for this CPU: a
generic build is no peer for speed.
"""

import argparse
import csv
import json
import logging
import os
import platform
import random
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
# DSPy would fetch a price list, and send even loopback requests to a proxy.
os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", no_proxy="127.0.0.1")

import peers
from peers import Study, Timing

from localcal.models import gate, library
from localcal.models.machine import threads
from tests import servers

WAYS = {
    "localcal": "localcal run, by its own clock",
    "process": "localcal run, with start-up and model loading",
    "bare": "bare llama.cpp, reading only",
    "llama-server": "llama-server, JSON schema",
    "ollama": "Ollama, JSON schema",
    "dspy": "DSPy on Ollama, field markers",
    "dspy-json": "DSPy on Ollama, JSON schema",
}
SELECTABLE = [way for way in WAYS if way != "process"]


def sample(folder: Path, count: int, seed: int) -> list[Study]:
    """Records with an abstract and distinct titles. A larger sample begins with the smaller one."""
    with (folder / "records.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {row["title"].casefold(): row for row in csv.DictReader(file) if row["abstract"].strip()}
    if len(rows) < count:
        sys.exit(f"{folder} has only {len(rows)} records with an abstract.")
    studies = [Study(row["title"], row["abstract"]) for row in rows.values()]
    random.Random(seed).shuffle(studies)
    return studies[:count]


def localcal(*arguments: object) -> tuple[str, float]:
    """Run the installed command. Returns its output and the seconds from start to exit."""
    program = shutil.which("localcal", path=sysconfig.get_path("scripts")) or "localcal"
    start = time.perf_counter()
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout, time.perf_counter() - start


def through_the_cli(model: str, criteria: Path, studies: Sequence[Study]) -> Iterator[tuple[str, Timing]]:
    with tempfile.TemporaryDirectory() as folder:
        project, records = Path(folder, "review"), Path(folder, "records.csv")
        with records.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("title", "abstract"), *((s.title, s.abstract) for s in studies)])
        localcal("init", project, "--criteria", criteria, "--model", model)
        localcal("-C", project, "import", records)
        output, wall = localcal("-C", project, "run", "--json")
    run = json.loads(output)
    if run["predicted"] != len(studies):
        sys.exit(f"localcal predicted {run['predicted']} of {len(studies)} records. Try another --seed.")
    timing = Timing(run["predicted"], run["seconds"], tokens_read=run["tokens_read"])
    yield "localcal", timing
    yield "process", replace(timing, seconds=wall)


def measure(options: argparse.Namespace, gguf: Path) -> Iterator[tuple[str, Timing]]:
    """One way at a time, so that no other model holds memory or cores."""
    own = sample(options.review, max(options.records, options.own_records), options.seed)
    studies, wanted = own[: options.records], set(options.only)
    path = options.review / "criteria.txt"
    criteria = path.read_text(encoding="utf-8").strip()
    if "bare" in wanted:
        yield "bare", peers.bare_reading(gguf, criteria, own)
    if "localcal" in wanted:
        yield from through_the_cli(options.model, path.resolve(), own)
    if "llama-server" in wanted:
        slots = min(options.slots, len(studies))
        with servers.llama_server(gguf, context=2048, slots=slots, program=options.llama_server) as server:
            yield "llama-server", peers.llama_server_with_schema(server.url, slots, criteria, studies)
    if wanted & {"ollama", "dspy", "dspy-json"}:
        with servers.ollama(gguf, program=options.ollama) as server:
            task = (server.url, server.model, criteria, studies)
            if "ollama" in wanted:
                yield "ollama", peers.ollama_with_schema(*task)
            for way in sorted(wanted & {"dspy", "dspy-json"}):
                yield way, peers.dspy_on_ollama(*task, schema=way == "dspy-json")


def reading_rate(timing: Timing) -> float:
    return (timing.tokens_read or 0) / timing.seconds


def row(way: str, timing: Timing) -> str:
    rate = f"{reading_rate(timing):.0f}" if timing.tokens_read else ""
    written = "" if timing.tokens_written is None else f"{timing.tokens_written / timing.records:.0f}"
    parsed = "" if timing.parsed is None else timing.parsed
    each = timing.seconds / timing.records
    return f"| {WAYS[way]} | {timing.records} | {each:.2f} | {rate} | {written} | {parsed} |"


def ratios(timings: dict[str, Timing]) -> dict[str, dict[str, float]]:
    """localcal against each peer, by each of its two clocks."""
    found: dict[str, dict[str, float]] = {}
    for clock in [clock for clock in ("localcal", "process") if clock in timings]:
        ours = timings[clock]
        for way in [way for way in timings if way not in ("localcal", "process")]:
            peer = timings[way]
            if way == "bare":
                name, ratio = "tokens read per second", reading_rate(ours) / reading_rate(peer)
            else:
                name, ratio = (
                    "records per second",
                    ours.records / ours.seconds / (peer.records / peer.seconds),
                )
            found.setdefault(f"{name} against {WAYS[way]}", {})[clock] = ratio
    return found


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("review", type=Path)
    parser.add_argument(
        "--model", default="smollm2-1.7b", help="a name from `localcal models list`, or a GGUF"
    )
    parser.add_argument("--records", type=int, default=16)
    parser.add_argument(
        "--own-records", type=int, default=0, help="more records for localcal and bare llama.cpp"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--llama-server", metavar="PATH")
    parser.add_argument("--ollama", metavar="PATH", default=servers.find("ollama"))
    parser.add_argument("--slots", type=int, default=8, help="llama-server's parallel slots")
    parser.add_argument("--only", nargs="+", choices=SELECTABLE, default=SELECTABLE)
    parser.add_argument("--json", type=Path, metavar="FILE")
    options = parser.parse_args()
    if min(options.records, options.slots) < 1:
        parser.error("--records and --slots must be at least 1")
    if "llama-server" in options.only and not shutil.which(options.llama_server or ""):
        parser.error("give a build for this CPU with --llama-server, or leave it out with --only")
    if {"ollama", "dspy", "dspy-json"} & set(options.only) and not shutil.which(options.ollama or ""):
        parser.error("Ollama was not found: give --ollama, or leave it out with --only")
    return options


def main() -> None:
    options = arguments()
    gate.seal()
    logging.getLogger("dspy").setLevel(logging.ERROR)  # it warns of each cut reply, inside the table
    file = library.locate(options.model)
    print(f"{file.name}, {threads()} threads, {platform.platform()}\n")
    print(
        "| How | Records | Seconds per record | Tokens read per second | Tokens written per record | Parsed |"
    )
    print("|---|---|---|---|---|---|")
    timings = {}
    for way, timing in measure(options, file.path):
        timings[way] = timing
        print(row(way, timing), flush=True)
    compared = ratios(timings)
    print("\n| localcal's | By its own clock | With start-up |\n|---|---|---|")
    for name, clocks in compared.items():
        print(f"| {name} | {clocks['localcal']:.2f}x | {clocks['process']:.2f}x |")
    help_seconds = statistics.median(localcal("--help")[1] for _ in range(7))
    print(f"\nlocalcal --help: {help_seconds:.3f} s (median of 7)")
    if options.json:
        setup = {"model": file.name, "sha256": file.sha256, "threads": threads(), "seed": options.seed}
        results = {"timings": {way: asdict(timing) for way, timing in timings.items()}, "ratios": compared}
        report = {"review": options.review.name, **setup, **results, "help_seconds": help_seconds}
        options.json.write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
