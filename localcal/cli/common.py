"""What every command shares: the project folder, `--json`, and the two consoles."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from rich.console import Console

from localcal.core.progress import Progress
from localcal.core.text import printable

if TYPE_CHECKING:
    from rich.table import Table

    from localcal.project import Project

T = TypeVar("T")

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value on standard output.")]

# Markup is off, so that a record's text can never style the terminal. Style with `rich.text.Text`.
console = Console(markup=False, emoji=False, highlight=False)
errors = Console(markup=False, emoji=False, highlight=False, stderr=True)


def _plain(value: Any) -> Any:
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else str(value)


def emit(value: T, as_json: bool, render: Callable[[T], object]) -> None:
    """Print a result as JSON, or have `render` print it for a person."""
    if as_json:
        typer.echo(json.dumps(value, default=_plain, indent=2))
    else:
        render(value)


def say(text: str, style: str = "") -> None:
    console.print(printable(text), style=style or None, soft_wrap=not console.is_terminal)


def table(headers: Iterable[str], rows: Iterable[Iterable[object]], title: str | None = None) -> "Table":
    """A table whose cells stay text."""
    from rich import box
    from rich.table import Table

    result = Table(box=box.SIMPLE_HEAD, title=title, title_justify="left", title_style="bold", pad_edge=False)
    for header in headers:
        result.add_column(printable(header), overflow="fold")
    for row in rows:
        result.add_row(*(printable(str(cell)) for cell in row))
    return result


@contextmanager
def live() -> Iterator[Progress]:
    """A listener that shows long work on standard error."""
    from localcal.cli.display import listen

    with listen(errors) as progress:
        yield progress


@contextmanager
def opened(context: typer.Context) -> Iterator["Project"]:
    """The project that `-C` names, or the one in the current folder."""
    from localcal.project import Project

    with Project.open(context.obj or Path.cwd()) as project:
        yield project
