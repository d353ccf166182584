"""`stopping`, `sample`, `agreement`, `merge` and `doubts`."""

import os
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from localcal.cli.common import PASSPHRASE, Json, at_terminal, emit, live, opened
from localcal.cli.groups import list_by_default
from localcal.cli.protocol import duration

if TYPE_CHECKING:
    from localcal.review.merging import Merged

app = typer.Typer()
sample = typer.Typer(help="Draw random samples, and bound recall by them.")
app.add_typer(sample, name="sample")

MERGE_PASSPHRASE = "LOCALCAL_MERGE_PASSPHRASE"

Size = Annotated[
    int | None,
    typer.Argument(metavar="[N]", min=1, help="By default, the fewest that can show the recall target."),
]


class Pool(StrEnum):
    undecided = "undecided"
    excluded = "excluded"
    all = "all"


@app.command()
def stopping(
    context: typer.Context,
    reviewer: Annotated[
        str, typer.Option("--as", metavar="NAME", help="Count only what this reviewer sees.")
    ] = "",
    as_json: Json = False,
) -> None:
    """Test whether it is safe to stop screening."""
    from localcal.cli.team_results import show_stop

    with opened(context) as project:
        emit(project.stopping(reviewer), as_json, show_stop)


@sample.command("list")
def list_samples(context: typer.Context, as_json: Json = False) -> None:
    """Show each sample, and what it says of recall."""
    from localcal.cli.team_results import show_bounds

    with opened(context) as project:
        emit(project.samples(), as_json, show_bounds)


@sample.command()
def draw(
    context: typer.Context,
    size: Size = None,
    pool: Annotated[
        Pool,
        typer.Option("--from", help="The undecided records, those of them that the model excluded, or all."),
    ] = Pool.undecided,
    seed: Annotated[int, typer.Option(metavar="N", min=0)] = 10,
    as_json: Json = False,
) -> None:
    """Draw a sample, for `review --sample` to serve."""
    from localcal.cli.team_results import show_drawn

    with opened(context) as project:
        bound = project.draw_sample(size, pool=pool.value, seed=seed)
        emit(bound, as_json, lambda _: show_drawn(bound, project.sample_queue()))


@sample.command()
def extend(context: typer.Context, more: Size = None, as_json: Json = False) -> None:
    """Add records to the latest sample."""
    from localcal.cli.team_results import show_drawn

    with opened(context) as project:
        bound = project.extend_sample(more)
        emit(bound, as_json, lambda _: show_drawn(bound, project.sample_queue()))


@app.command()
def agreement(context: typer.Context, as_json: Json = False) -> None:
    """Show how well the reviewers agreed."""
    from localcal.cli.team_results import show_agreement

    with opened(context) as project:
        emit(project.agreement(), as_json, show_agreement)


@app.command()
def merge(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(metavar="PATH", help="Their project's folder, or its review.db.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would come, and change nothing.")
    ] = False,
    other_criteria: Annotated[
        bool, typer.Option("--other-criteria", help="Take decisions that were made under other criteria.")
    ] = False,
    after_erasure: Annotated[
        bool,
        typer.Option("--after-erasure", help="Take new records, though one might have been erased here."),
    ] = False,
    as_json: Json = False,
) -> None:
    """Bring in a colleague's decisions. Their copy is only read."""
    from localcal.cli.team_results import show_merged
    from localcal.store.connection import Locked

    with opened(context) as project:
        options = {"dry_run": dry_run, "other_criteria": other_criteria, "after_erasure": after_erasure}

        def attempt(passphrase: str | None) -> "Merged":
            with live() as progress:
                return project.merge(path, passphrase=passphrase, progress=progress, **options)

        try:
            merged = attempt(
                os.environ.get(MERGE_PASSPHRASE) or project.passphrase or os.environ.get(PASSPHRASE)
            )
        except Locked:
            if not at_terminal():
                raise
            merged = attempt(typer.prompt("The copy's passphrase", hide_input=True, err=True))
    emit(merged, as_json, show_merged)


@app.command()
def doubts(
    context: typer.Context,
    top: Annotated[int, typer.Option(metavar="N", min=1, help="How many to print. --json gives all.")] = 20,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Read at most N new records.")] = None,
    seconds: Annotated[
        float | None,
        typer.Option(
            "--for", metavar="TIME", parser=duration, help="Stop reading after this long, such as 2h."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Have the model screen a second time, and list people's exclusions that it doubts."""
    from localcal.cli.team_results import show_doubts

    with opened(context) as project, live() as progress:
        found = project.doubts(limit=limit, seconds=seconds, progress=progress)
    emit(found, as_json, partial(show_doubts, top=top))


list_by_default(sample, list_samples)
