"""`duplicates` and `conflicts`: what an import leaves for a person."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from localcal.cli.common import Json, emit, opened, say
from localcal.cli.groups import list_by_default

if TYPE_CHECKING:
    from localcal.records.conflicts import Conflict
    from localcal.records.duplicates import Pair
    from localcal.store.groups import Brief

duplicates = typer.Typer(help="Judge pairs that may be duplicates, or undo a merge.")
conflicts = typer.Typer(help="Settle records whose labels disagree.")

Numbers = Annotated[list[int] | None, typer.Argument(metavar="[FIRST SECOND]...")]
Every = Annotated[bool, typer.Option("--all", help="Every doubtful pair.")]


class Decision(StrEnum):
    include = "include"
    exclude = "exclude"
    unsure = "unsure"


def _show(record: "Brief") -> None:
    parts = [
        record.details.get(role, "")[:60]
        for role in ("authors", "year", "journal", "volume", "issue", "pages")
    ]
    say(f"{record.number:>7}  {record.title[:300]}")
    say(
        " " * 9 + " | ".join(filter(None, [*parts, record.doi, f"{record.source} {record.source_id}"])), "dim"
    )


def _show_pairs(pairs: list["Pair"], merged: bool) -> None:
    for pair in pairs:
        say(f"{pair.first.number} and {pair.second.number}: {pair.why}", "bold")
        _show(pair.first)
        _show(pair.second)
    step = "undo SECOND" if merged else "accept FIRST SECOND, or reject FIRST SECOND"
    say(
        f"{'Merged' if merged else 'Doubtful'} pairs: {len(pairs)}."
        + f" Next: localcal duplicates {step}" * bool(pairs)
    )


def _pairs(numbers: list[int] | None, every: bool) -> list[tuple[int, int]] | None:
    if every == bool(numbers) or len(numbers or ()) % 2:
        raise typer.BadParameter("Give the two numbers of each pair, or --all.")
    return list(zip(numbers[::2], numbers[1::2], strict=True)) if numbers else None


@duplicates.command("list")
def list_pairs(
    context: typer.Context,
    merged: Annotated[bool, typer.Option("--merged", help="List the merges instead.")] = False,
    as_json: Json = False,
) -> None:
    """List the doubtful pairs."""
    from localcal.records import duplicates as library

    with opened(context) as project:
        pairs = (library.merged if merged else library.doubtful)(project.db)
    emit(pairs, as_json, lambda _: _show_pairs(pairs, merged))


@duplicates.command()
def accept(
    context: typer.Context, numbers: Numbers = None, every: Every = False, as_json: Json = False
) -> None:
    """Merge pairs of records."""
    from localcal.records import duplicates as library

    pairs = _pairs(numbers, every)
    with opened(context) as project:
        count = library.accept(project.db, pairs)
    emit({"merged": count}, as_json, lambda _: say(f"Records merged: {count}."))


@duplicates.command()
def reject(
    context: typer.Context, numbers: Numbers = None, every: Every = False, as_json: Json = False
) -> None:
    """Keep pairs of records apart."""
    from localcal.records import duplicates as library

    pairs = _pairs(numbers, every)
    with opened(context) as project:
        count = library.reject(project.db, pairs)
    emit({"rejected": count}, as_json, lambda _: say(f"Pairs kept apart: {count}."))


@duplicates.command()
def undo(
    context: typer.Context,
    numbers: Annotated[list[int], typer.Argument(metavar="NUMBER...")],
    as_json: Json = False,
) -> None:
    """Make duplicates records of their own again."""
    from localcal.records import duplicates as library

    with opened(context) as project:
        count = library.undo(project.db, numbers)
    emit({"undone": count}, as_json, lambda _: say(f"Merges undone: {count}."))


def _show_conflicts(found: list["Conflict"]) -> None:
    for conflict in found:
        _show(conflict.record)
        for vote in conflict.votes:
            say(" " * 9 + " | ".join(filter(None, (vote.label, vote.reviewer, vote.file, vote.reason))))
    say(f"Conflicts: {len(found)}." + " Next: localcal conflicts settle NUMBER LABEL" * bool(found))


@conflicts.command("list")
def list_conflicts(context: typer.Context, as_json: Json = False) -> None:
    """List the records whose labels disagree."""
    from localcal.records import conflicts as library

    with opened(context) as project:
        emit(library.listed(project.db), as_json, _show_conflicts)


@conflicts.command()
def settle(
    context: typer.Context,
    number: Annotated[int | None, typer.Argument(metavar="NUMBER")] = None,
    label: Annotated[Decision | None, typer.Argument(metavar="LABEL")] = None,
    latest: Annotated[
        bool, typer.Option("--latest", help="Settle every conflict for its newest label.")
    ] = False,
    reviewer: Annotated[str, typer.Option("--as", metavar="NAME", help="Who decides.")] = "",
    reason: Annotated[str, typer.Option(help="The reason for an exclusion.")] = "",
    as_json: Json = False,
) -> None:
    """Decide a record: include, exclude or unsure."""
    from localcal.records import conflicts as library

    if (number is None, label is None) != (latest, latest):
        raise typer.BadParameter("Give a record's number and a label, or --latest.")
    count = 1
    with opened(context) as project:
        if number is None or label is None:
            count = library.settle_by_latest(project.db, reviewer=reviewer)
        else:
            library.settle(project.db, number, label.value, reviewer=reviewer, reason=reason)
    emit({"settled": count}, as_json, lambda _: say(f"Records settled: {count}."))


list_by_default(duplicates, list_pairs)
list_by_default(conflicts, list_conflicts)
