"""`encrypt` and `erase`."""

from typing import TYPE_CHECKING, Annotated

import typer

from localcal.cli.common import (
    PASSPHRASE,
    Json,
    at_terminal,
    emit,
    errors,
    new_passphrase,
    opened,
    say,
    table,
)
from localcal.core.errors import InputError

if TYPE_CHECKING:
    from localcal.store.erasure import Erased

app = typer.Typer()

NEW_PASSPHRASE = "LOCALCAL_NEW_PASSPHRASE"


@app.command()
def encrypt(context: typer.Context, as_json: Json = False) -> None:
    """Encrypt the project, or change its passphrase.

    Without a terminal, give the passphrase in LOCALCAL_PASSPHRASE, and a changed one in LOCALCAL_NEW_PASSPHRASE.
    """
    with opened(context) as project:
        changed = project.passphrase is not None
        project.encrypt(new_passphrase(NEW_PASSPHRASE, *([] if changed else [PASSPHRASE])))
    done = "The passphrase is changed." if changed else "The project's database is encrypted."
    value = {"encrypted": True, "changed": changed}
    emit(
        value, as_json, lambda _: say(f"{done} Source files, exports and your own backups are as they were.")
    )


@app.command()
def erase(
    context: typer.Context,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="A source's id, or a DOI.")
    ] = None,
    numbers: Annotated[
        list[int] | None,
        typer.Option("--number", metavar="N", min=1, help="A record's number in this project."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: Json = False,
) -> None:
    """Erase records for good, with their duplicates and all that was made from their text."""
    with opened(context) as project:
        found = project.find(names or (), numbers=numbers or ())
        if not yes:
            if not at_terminal():
                raise InputError(f"This would erase {_records(len(found))} for good.", "Add --yes to go on.")
            rows = ((one.number, one.source, one.source_id, one.title) for one in found)
            errors.print(table(("Number", "Source", "Id", "Title"), rows))
            typer.confirm(f"Erase {_records(len(found))} for good?", abort=True, err=True)
        erased = project.erase(numbers=[one.number for one in found])
    emit(erased, as_json, _show)


def _records(count: int) -> str:
    return f"{count} record{'s' * (count != 1)}"


def _show(erased: "Erased") -> None:
    say(f"Erased {_records(len(erased.records))}: {', '.join(f'#{number}' for number in erased.records)}.")
    if erased.recalibrate:
        say("The calibration drew on that text, and went with it. Run `localcal calibrate`.", "yellow")
    if erased.payloads:
        say("A remote reflector was given some of that text. Its copy is beyond localcal's reach.", "yellow")
    if erased.lookalikes:
        numbers = ", ".join(f"#{number}" for number in erased.lookalikes)
        say(f"Possible duplicates remain: {numbers}. Look with `localcal show record N`.", "yellow")
    say("Remove it yourself from source files, exports, reports, bundles, colleagues' copies and backups.")
