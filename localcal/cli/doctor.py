"""`doctor`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from localcal.cli.common import Json, emit, live, say, unlocked
from localcal.cli.protocol import Model

if TYPE_CHECKING:
    from localcal.doctor import Findings

app = typer.Typer()

_STYLES = {"ok": "", "warn": "yellow", "fail": "red"}


@app.command()
def doctor(
    context: typer.Context,
    model: Model = None,
    timed: Annotated[
        bool, typer.Option("--timing/--no-timing", help="Time the model on made-up records.")
    ] = True,
    as_json: Json = False,
) -> None:
    """Check the install, the machine and the project, and time the model."""
    from localcal.doctor import examine

    def attempt(passphrase: str | None) -> "Findings":
        with live() as progress:
            return examine(
                context.obj or Path(), passphrase, model_name=model, timed=timed, progress=progress
            )

    findings = unlocked(attempt)
    emit(findings, as_json, _show)
    if not findings.ok:
        raise typer.Exit(1)


def _show(findings: "Findings") -> None:
    for check in findings.checks:
        say(
            f"{check.status:<5} {check.name:<14} {check.finding} {check.remedy}".rstrip(),
            _STYLES[check.status],
        )
