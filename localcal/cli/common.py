"""What every command shares: the project folder, `--json`, and the two consoles."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from rich.console import Console

from localcal.core.errors import InputError
from localcal.core.progress import Event, Notice, Progress
from localcal.core.text import printable

if TYPE_CHECKING:
    from rich.table import Table

    from localcal.project import Project

T = TypeVar("T")

PASSPHRASE = "LOCALCAL_PASSPHRASE"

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


def at_terminal() -> bool:
    """Whether a person can be asked a question."""
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def new_passphrase(*variables: str) -> str:
    """From the first of these environment variables that is set, or typed twice."""
    if given := next(filter(None, map(os.environ.get, variables)), None):
        return given
    if not at_terminal():
        raise InputError("A new passphrase is needed.", f"Run this at a terminal, or set {variables[-1]}.")
    errors.print("Without the passphrase, no one can recover the project.")
    return str(typer.prompt("New passphrase", hide_input=True, confirmation_prompt=True, err=True))


def unlocked(attempt: Callable[[str | None], T]) -> T:
    """Call `attempt` with no passphrase, and again with the user's if it turns out to need one."""
    from localcal.store.connection import Locked

    try:
        return attempt(None)
    except Locked:
        if not (os.environ.get(PASSPHRASE) or at_terminal()):
            raise
    return attempt(os.environ.get(PASSPHRASE) or typer.prompt("Passphrase", hide_input=True, err=True))


def _announce(event: Event) -> None:
    if isinstance(event, Notice):
        errors.print(printable(event.text), soft_wrap=True)


def _import_sqlite_utils() -> None:
    """It imports NumPy and pandas if it can, for column types that are not used here. That would slow `status`."""
    hidden = [name for name in ("numpy", "pandas") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module("sqlite_utils")
    finally:
        for name in hidden:
            del sys.modules[name]


@contextmanager
def opened(context: typer.Context) -> Iterator["Project"]:
    """The project that `-C` names, or the one in the current folder."""
    _import_sqlite_utils()
    from localcal.project import Project

    with unlocked(partial(Project.open, context.obj or Path.cwd(), progress=_announce)) as project:
        yield project
