"""`draft`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from localcal.cli.common import Json, emit, live, opened, say

if TYPE_CHECKING:
    from localcal.calibration.drafting import Drafted

app = typer.Typer()

_HEADINGS = {"include": "Inclusion criteria", "exclude": "Exclusion criteria", "notes": "Notes"}


@app.command()
def draft(
    context: typer.Context,
    protocol: Annotated[Path, typer.Argument(metavar="FILE", help="The protocol, as PDF, text or Markdown.")],
    as_json: Json = False,
) -> None:
    """Draft the criteria in review.toml from a protocol, for you to edit."""
    with opened(context) as project, live() as progress:
        drafted = project.draft(protocol, progress=progress)
    emit(drafted, as_json, _show)


def _show(drafted: "Drafted") -> None:
    if drafted.topic:
        say(f"Topic: {drafted.topic}\n")
    groups = {head: [line for line in drafted.added if line.list == name] for name, head in _HEADINGS.items()}
    for heading, lines in {**groups, "Left out; add any that is a criterion": drafted.left_out}.items():
        if lines:
            say(heading, "bold")
            for line in lines:
                say(f"- {line.text}" + (f" (page {line.page})" if line.page else ""))
            say("")
    if drafted.unread_pages:
        say(f"Pages with no text to read: {', '.join(map(str, drafted.unread_pages))}.", "yellow")
    there = f", and {len(drafted.already_there)} already there" if drafted.already_there else ""
    say(f"Lines added to review.toml: {len(drafted.added)}{there}.")
    say("Check them against the protocol, and shorten each to one point. The rules are not frozen yet.")
