"""`localcal [-C DIR] COMMAND`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import localcal
from localcal.cli import audit, calibrate, demo, models, protocol, records, show
from localcal.cli.common import errors
from localcal.core.errors import LocalcalError
from localcal.core.text import printable

# Typer's own tracebacks can print local variables, and with them a record.
app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
for commands in (demo.app, protocol.app, records.app, calibrate.app, show.app, audit.app):
    app.add_typer(commands)
app.add_typer(models.app, name="models")


def _version(wanted: bool) -> None:
    if wanted:
        typer.echo(localcal.__version__)
        raise typer.Exit


@app.callback()
def _root(
    context: typer.Context,
    folder: Annotated[Path | None, typer.Option("-C", metavar="DIR", help="The project's folder.")] = None,
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Screen records for a systematic review with a calibrated local model."""
    from localcal.models import gate

    gate.seal()
    context.obj = folder


def main() -> None:
    try:
        app(prog_name="localcal")
    except (LocalcalError, OSError) as error:
        errors.print(printable(f"Error: {error}"), style="red", soft_wrap=True)
        sys.exit(1)
