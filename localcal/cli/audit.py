"""`report`, `bundle`, `verify`, `restore` and `identify`."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import filesize

from localcal.cli.common import Json, at_terminal, emit, live, opened, say, unlocked
from localcal.core.text import one_line

if TYPE_CHECKING:
    from localcal.audit.bundle import Bundled
    from localcal.audit.verify import Verification

app = typer.Typer()

KEY_PASSWORD = "LOCALCAL_KEY_PASSWORD"

Zip = Annotated[Path, typer.Argument(metavar="FILE.zip")]


@app.command()
def report(
    context: typer.Context,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE.html]", help="By default, report.html in the project.")
    ] = None,
    with_text: Annotated[
        bool, typer.Option("--with-text", help="Add the titles of missed includes.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write the report as one page, and the flow diagram as SVG."""
    from localcal.audit.report import flow_path

    with opened(context) as project:
        path = project.report(file or project.folder / "report.html", with_text=with_text)
    written = {"report": path, "flow": flow_path(path)}
    emit(written, as_json, lambda _: say(f"Wrote {path} and {flow_path(path).name}."))


def show_bundle(made: "Bundled") -> None:
    say(f"Wrote {made.path} ({filesize.decimal(made.size)}, {made.records:,} records).")
    if not made.with_text:
        say("It holds no record's text, and names no person. Its rules and prompts are there to be read.")
    elif made.encrypted:
        say("It holds the whole project, encrypted under the project's passphrase.")
    else:
        say("It holds every record's text, unencrypted. Keep it where you keep the project.", "yellow")
    if made.withheld:
        say(f"Harnesses that show or quote a record, and so are partly withheld: {made.withheld}.")
    say(f"Signed by {made.signed_by}." if made.signed_by else "It is not signed. `--key FILE` signs it.")
    if made.faults:
        say(f"The project's history was altered, so `verify` will fail. {made.faults[0]}", "red")


@app.command()
def bundle(
    context: typer.Context,
    file: Zip,
    with_text: Annotated[
        bool, typer.Option("--with-text", help="Add the records, traces and database. Not for sending.")
    ] = False,
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Sign with this minisign secret key.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write the audit bundle, which holds no record's text."""
    from localcal.audit.signing import PasswordNeeded

    with opened(context) as project:

        def write(password: str | None) -> "Bundled":
            with live() as progress:
                return project.bundle(
                    file, with_text=with_text, key=key, key_password=password, progress=progress
                )

        try:
            made = write(os.environ.get(KEY_PASSWORD))
        except PasswordNeeded:
            if not at_terminal():
                raise
            made = write(typer.prompt("The key's password", hide_input=True, err=True))
    emit(made, as_json, show_bundle)


def show_verification(result: "Verification") -> None:
    styles = {"passed": "green", "failed": "bold red", "not checked": "yellow"}
    for check in result.checks:
        say(f"{check.status:<11}  {check.name:<9}  {check.detail}", styles[check.status])
    if result.ok:
        say("No check failed.", "bold")
        say(" ".join(result.caveats))
    else:
        say(f"The bundle failed: {', '.join(result.failed)}.", "bold red")


@app.command()
def verify(
    context: typer.Context,
    file: Zip,
    public_key: Annotated[
        str | None, typer.Option(metavar="KEY", help="The author's minisign key, or its .pub file.")
    ] = None,
    replay: Annotated[
        bool, typer.Option("--replay", help="Predict a sample again. Needs the model, and the records.")
    ] = False,
    sample: Annotated[int, typer.Option(metavar="N", min=1, help="How many records to replay.")] = 20,
    model: Annotated[str | None, typer.Option(metavar="M", help="Where the replay finds the model.")] = None,
    as_json: Json = False,
) -> None:
    """Check a bundle. This needs no model and no project."""
    from localcal.audit.verify import verify

    def check(passphrase: str | None) -> "Verification":
        with live() as progress:
            return verify(
                file,
                public_key=public_key,
                replay=sample if replay else 0,
                project=context.obj,
                model=model,
                passphrase=passphrase,
                progress=progress,
            )

    result = unlocked(check)
    emit(result, as_json, show_verification)
    raise typer.Exit(0 if result.ok else 1)


@app.command()
def restore(file: Zip, folder: Annotated[Path, typer.Argument(metavar="DIR")], as_json: Json = False) -> None:
    """Make a project from a bundle that was written --with-text."""
    from localcal.audit.restore import restore

    made = unlocked(partial(restore, file, folder))
    emit({"folder": made}, as_json, lambda _: say(f"Restored the project in {made}."))


def _show_identified(rows: list[dict[str, Any]]) -> None:
    """As plain lines, since a table of a whole review takes minutes to lay out."""
    typer.echo("Hash\tRecord\tSource's id\tTitle or reviewer")
    for row in rows:
        cells = row["hash"], str(row["number"] or ""), row["id"], row["name"]
        typer.echo("\t".join(map(one_line, cells)))


@app.command()
def identify(
    context: typer.Context,
    hashes: Annotated[list[str] | None, typer.Argument(metavar="[HASH]...", help="By default, all.")] = None,
    as_json: Json = False,
) -> None:
    """Name the records and reviewers behind a bundle's keyed hashes."""
    with opened(context) as project:
        emit(project.identify(hashes or ()), as_json, _show_identified)
