"""The results of `commands.py` as Markdown. The latest result for a cell counts."""

from collections.abc import Callable, Sequence
from typing import Any

Row = dict[str, Any]


def _seconds(value: float) -> str:
    return f"{value:.{2 if value < 1 else 1 if value < 10 else 0}f}"


def _grid(corner: str, rows: Sequence[Row], down: str, across: str, cell: Callable[[Row], str]) -> str:
    """`down` and `across` are formats of a result."""
    cells = {(down.format(**row), across.format(**row)): cell(row) for row in rows}
    names, heads = (list(dict.fromkeys(key[at] for key in cells)) for at in (0, 1))
    lines = [[corner, *heads], ["---"] * (len(heads) + 1)]
    lines += [[name, *(cells.get((name, head), "") for head in heads)] for name in names]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _real(row: Row) -> str:
    said = row["said"]
    own, count = said["seconds"] - row["model"], said["predicted"]
    share, start = own / said["seconds"], row["seconds"] - said["seconds"]
    return f"{row['model'] / count:.2f} s + {1000 * own / count:.0f} ms ({share:.1%}), {start:.1f} s"


def render(results: Sequence[Row], cpu: bool) -> str:
    def cell(row: Row) -> str:
        call = f" ({_seconds(row['call'])})" if "call" in row and not cpu else ""
        return f"{_seconds(row['cpu' if cpu else 'seconds'])}{call}, {row['megabytes']:,.0f}"

    def of(*parts: str) -> list[Row]:
        rows = [row for row in results if row["part"] in parts]
        return sorted(
            rows, key=lambda row: (row.get("mode") != "plain", row.get("size", 0), parts.index(row["part"]))
        )

    usual = f"{'CPU seconds' if cpu else 'seconds (of which in the Python call)'}, peak MB"
    tables = []
    if rows := of("start", "look", "full", "simulate"):
        tables += [f"Screening: {usual}", _grid("Command", rows, "`{step}`", "{size:,} {mode}", cell)]
    if rows := of("tasks"):
        tables += [f"Tasks: {usual}", _grid("Command", rows, "`{step}`", "{kind}, {size:,} {mode}", cell)]
    if rows := of("fixed"):
        tables += [f"No project: {usual}", _grid("Command", rows, "`{step}`", "Time", cell)]
    if rows := of("real"):
        legend = "Real model: its time + localcal's for each case (localcal's share), start-up and loading"
        tables += [legend, _grid("Task", rows, "{kind}", "{backend}", _real)]
    return "\n\n".join(tables)
