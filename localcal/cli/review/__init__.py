"""`review`."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from localcal.cli.common import at_terminal, errors, live, opened, say
from localcal.core.errors import InputError

if TYPE_CHECKING:
    from localcal.project import Project
    from localcal.review.piles import Mode

app = typer.Typer()


def tame_textual() -> None:
    """Textual's variables can have it write logs and screenshots, or press keys. Call this before importing it."""
    for name in [name for name in os.environ if name.startswith("TEXTUAL") and name != "TEXTUAL_THEME"]:
        del os.environ[name]


@app.command()
def review(
    context: typer.Context,
    name: Annotated[
        str, typer.Option("--as", metavar="NAME", help="Decide under this name, blind to other reviewers.")
    ] = "",
    sample: Annotated[bool, typer.Option("--sample", help="Read the latest random sample or audit.")] = False,
    conflicts: Annotated[bool, typer.Option("--conflicts", help="Settle where reviewers disagree.")] = False,
    unsure: Annotated[bool, typer.Option("--unsure", help="Go through the records marked unsure.")] = False,
    doubts: Annotated[
        bool, typer.Option("--doubts", help="Check the exclusions that the model doubts.")
    ] = False,
    no_student: Annotated[
        bool, typer.Option("--no-student", help="Do not have the model read ahead.")
    ] = False,
) -> None:
    """Screen records, the likeliest first. In other tasks, confirm the model's values."""
    asked: dict[Mode, bool] = {"sample": sample, "conflicts": conflicts, "unsure": unsure, "doubts": doubts}
    modes = [mode for mode, given in asked.items() if given]
    if len(modes) > 1:
        raise typer.BadParameter(f"--{modes[0]} and --{modes[1]} cannot be used together.")
    # Textual draws on standard error, but on Windows on standard output.
    if (
        not at_terminal()
        or (sys.platform == "win32" and not sys.stdout.isatty())
        or os.environ.get("TERM") == "dumb"
    ):
        raise InputError(
            "`review` needs a terminal.",
            "Without one, label an export and import it again, or use `Project.review` from Python.",
        )
    tame_textual()
    with opened(context) as project:
        task = project.settings().contract.task
        if task == "screening":
            _screen(project, name, modes[0] if modes else "ranked", not no_student)
        elif modes:
            raise InputError(
                f"--{modes[0]} is for screening, and this project's task is {task}.", "Leave it out."
            )
        else:
            _confirm(project, name)


def _confirm(project: "Project", name: str) -> None:
    from localcal.cli.review.confirming import Confirming

    checking = project.check(name)
    Confirming(checking).work()
    done = len(checking.confirmed)
    say(f"{done:,} confirmed, {len(checking.results) - done:,} awaiting a person.")


def _screen(project: "Project", name: str, mode: "Mode", student: bool) -> None:
    from contextlib import ExitStack

    from localcal.cli.review import drawing
    from localcal.cli.review.screening import Screening

    with ExitStack() as stack:
        with live() as progress:
            session = stack.enter_context(project.review(name, mode=mode, student=student, progress=progress))
        Screening(session).work()
        tally = session.tally()
        say(drawing.counts(tally).plain.replace("  ", ", ") + ".")
        say(drawing.verdict(tally).plain)
        if session.ahead and not session.ahead.close(seconds=1):
            errors.print("Your decisions are stored. Waiting for the model to finish its record.")
