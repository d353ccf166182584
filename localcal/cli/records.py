"""`import`, `export`, `duplicates` and `conflicts`."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from localcal.cli import duplicates
from localcal.cli.common import Json, console, emit, live, opened, say, table

if TYPE_CHECKING:
    from localcal.core.records import Picked
    from localcal.records.documents import DocumentsReport
    from localcal.records.importing import ImportReport

app = typer.Typer()


class Picking(StrEnum):
    random = "random"
    ranked = "ranked"
    known = "known"


def _columns(choices: Sequence[str]) -> dict[str, str]:
    if not all("=" in choice for choice in choices):
        raise typer.BadParameter("Write it as ROLE=NAME, such as title=Name.", param_hint="--column")
    return {role.strip().lower(): name.strip() for role, _, name in (one.partition("=") for one in choices)}


def _show_imports(everything: Sequence["ImportReport | DocumentsReport"]) -> None:
    from localcal.cli.documents import show_documents
    from localcal.records.importing import ImportReport

    if reports := [report for report in everything if isinstance(report, ImportReport)]:
        _show_files(reports)
    if not isinstance(everything[-1], ImportReport):
        show_documents(everything[-1])


def _show_files(reports: Sequence["ImportReport"]) -> None:
    rows = [(r.file, r.format, r.read, r.new, r.duplicates, r.labelled, r.without_abstract) for r in reports]
    console.print(table(("File", "Format", "Read", "New", "Duplicate", "Labelled", "No abstract"), rows))
    for report in reports:
        for warning in report.warnings:
            say(f"{report.file}: {warning}", "yellow")
    if doubtful := sum(report.doubtful for report in reports):
        say(f"Pairs that may be duplicates: {doubtful}. See: localcal duplicates")
    if conflicts := sum(report.conflicts for report in reports):
        say(f"Records whose labels now disagree: {conflicts}. See: localcal conflicts", "yellow")


@app.command("import")
def import_(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="The database's name in the flow diagram.")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=NAME", help="Read a column as the title, abstract, label, id, a field and so on."
        ),
    ] = None,
    picked: Annotated[Picking | None, typer.Option(help="How the labelled records were chosen.")] = None,
    public: Annotated[bool, typer.Option("--public", help="A remote reflector may see this text.")] = False,
    as_json: Json = False,
) -> None:
    """Add records and labels from RIS, MEDLINE, XML, Web of Science, BibTeX, CSV, xlsx or JSONL.

    Full texts are PDF, text or Markdown files, or folders of them. A task's fields are read from columns.
    """
    columns, how = _columns(column or ()), cast("Picked | None", picked and picked.value)
    with opened(context) as project, live() as progress:
        reports = project.import_files(
            files, source=source, columns=columns, picked=how, public=public, progress=progress
        )
    emit(reports, as_json, _show_imports)


@app.command()
def export(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    everything: Annotated[bool, typer.Option("--all", help="Add the duplicates.")] = False,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND",
            help="Keep include, exclude, unsure, unlabelled, conflict, predicted-include, "
            "predicted-exclude or predicted-unsure. For other tasks: flagged, unlabelled or a value. May be repeated.",
        ),
    ] = None,
    ranked: Annotated[bool, typer.Option("--ranked", help="Put the highest score first.")] = False,
    as_json: Json = False,
) -> None:
    """Write records, decisions and predictions as .csv, .xlsx, .ris or .jsonl.

    For ASReview, write .ris or NAME.asreview.csv. Other tasks have formats of their own, such as
    NAME.robvis.csv and NAME.metafor.csv.
    """
    kinds = [kind.strip() for listed in only or () for kind in listed.split(",")]
    with opened(context) as project:
        count = project.export(file, everything=everything, only=kinds, ranked=ranked)
    emit(
        {"file": str(file), "records": count},
        as_json,
        lambda _: say(f"Records written to {file}: {count:,}."),
    )


app.add_typer(duplicates.duplicates, name="duplicates")
app.add_typer(duplicates.conflicts, name="conflicts")
