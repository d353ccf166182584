"""`localcal [-C DIR] COMMAND`."""

import atexit
import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

import localcal
from localcal.cli import (
    audit,
    calibrate,
    demo,
    doctor,
    draft,
    faults,
    models,
    privacy,
    protocol,
    records,
    review,
    show,
    simulate,
    team,
)
from localcal.cli.common import errors

INTERRUPTED = 130  # Typer's exit code for Ctrl-C

# Typer's own tracebacks can print local variables, and with them a record.
app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
for commands in (
    demo.app,
    protocol.app,
    draft.app,
    records.app,
    calibrate.app,
    review.app,
    team.app,
    simulate.app,
    show.app,
    audit.app,
    privacy.app,
    doctor.app,
):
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
    # Modules make many objects and no garbage. Searching them, once more at exit, takes a fifth of a quick command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    faults.contain()
    try:
        app(prog_name="localcal")
    except SystemExit as ended:
        if ended.code == INTERRUPTED:
            errors.print(faults.STOPPED, soft_wrap=True)
        raise
    except BaseException as error:
        faults.report(error)
        sys.exit(1)
