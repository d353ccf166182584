"""`calibrate`'s options for a reflector elsewhere, the question of consent, and the ledger."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from localcal.cli.common import at_terminal, console, emit, errors, say
from localcal.core.text import printable

if TYPE_CHECKING:
    from localcal.project import Project

Url = Annotated[
    str | None,
    typer.Option(
        metavar="URL", help="An OpenAI-compatible API that serves --reflector. It counts as remote."
    ),
]
Allow = Annotated[bool, typer.Option("--allow-remote", help="Send to --reflector-url without asking.")]
KeyVariable = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The variable with the API's key. [default: OPENAI_API_KEY]"),
]
PriceRead = Annotated[
    float | None, typer.Option(metavar="X", min=0, help="The price of a million input tokens.")
]
PriceWritten = Annotated[
    float | None, typer.Option(metavar="X", min=0, help="The price of a million output tokens.")
]
ReplyTokens = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="The most tokens in the API's reply. [default: 4096]")
]
RequestFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Stop at each reflection, and write its request to this file."),
]
ReplyFile = Annotated[Path | None, typer.Option(metavar="FILE", help="The reply to the last request.")]
Finish = Annotated[bool, typer.Option("--finish", help="End with the replies so far, and ask for no more.")]
Dry = Annotated[
    bool, typer.Option("--dry-run", help="Print the first payload that would leave, and send nothing.")
]

# Each option, and those of which it needs one.
_NEEDS = {
    "reflector_url": ["reflector"],
    "key_variable": ["reflector_url"],
    "price_read": ["price_written"],
    "price_written": ["price_read"],
    "reply_tokens": ["reflector_url"],
    "reply": ["request"],
    "finish": ["request"],
    "dry_run": ["reflector_url", "request"],
}


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def check_options(context: typer.Context) -> None:
    given = {name for name, value in context.params.items() if value is not None and value is not False}
    for name, needs in _NEEDS.items():
        if name in given and given.isdisjoint(needs):
            raise typer.BadParameter(f"It needs {' or '.join(map(_flag, needs))}.", param_hint=_flag(name))
    if {"request", "reflector"} <= given:
        raise typer.BadParameter("It takes the place of --reflector; give one.", param_hint="--request")


def agreed(project: "Project", url: str, harness: Path | None) -> bool:
    """Show what would be sent, and ask. Without a terminal the answer is no."""
    from localcal.calibration import outgoing, reflection
    from localcal.models import gate

    if not at_terminal():
        return False
    shown = outgoing.disclosure(project.db, project.folder, harness)
    wording = "\n".join(f"{name}: {text}" for name, text in shown.wording.items())
    excerpts = (
        f"The title, first {reflection.EXCERPT_WORDS} words and label of records that you marked public: "
        f"{shown.public:,} of the {shown.labelled:,} labelled ones."
    )
    for text, style in (
        (f"{gate.address(url)} would be sent the criteria:", "bold"),
        (shown.criteria, ""),
        ("\nThe harness, and later its own rewordings of it:", "bold"),
        (wording, ""),
        ("\nCounts of the training records that each wording got right and wrong.", "bold"),
        (excerpts if shown.public else "No record's text: none of the labelled ones is public.", "bold"),
        ("--dry-run prints the first payload, and `localcal show ledger` all that were sent.", "dim"),
    ):
        errors.print(printable(text), style=style or None)
    return typer.confirm("Send these?", default=False, err=True)


@contextmanager
def pauses(as_json: bool) -> Iterator[None]:
    """A dry run and a written request both end the command as a success."""
    from localcal.calibration.outgoing import DryRun, ReplyAwaited

    try:
        yield
    except DryRun as ended:
        text = ended.payload
        emit({"status": "dry run", "payload": text}, as_json, lambda _: payload(text or ""))
        errors.print(str(ended), soft_wrap=True)
    except ReplyAwaited as paused:
        facts = {
            "request": paused.path,
            "code": paused.code,
            "answered": paused.answered,
            "next": str(paused),
        }
        emit({"status": "waiting", **facts}, as_json, lambda shown: say(str(shown["next"])))


def payload(text: str) -> None:
    """The very bytes, unless they go to a terminal: there, what cannot be seen is spelt as in JSON."""
    if not console.file.isatty():
        typer.echo(text.encode(), nl=False)
    else:
        visible = (one if one.isprintable() or one == "\n" else json.dumps(one)[1:-1] for one in text)
        console.print("".join(visible), soft_wrap=True)


def ledger(entries: Sequence[Mapping[str, Any]]) -> None:
    if not entries:
        say("Nothing has been handed to a remote reflector.")
    for entry in entries:
        quoted = ", ".join(map(str, entry["records"])) or "none"
        say(f"Entry {entry['id']}, {entry['at']}, run {entry['run_id']}, to {entry['destination']}", "bold")
        say(
            f"{len(entry['payload'].encode()):,} bytes, SHA-256 {entry['sha256']}. Public records quoted: {quoted}.",
            "dim",
        )
        payload(entry["payload"])
        if entry["reply"] is None:
            say("\nNo reply.\n", "yellow")
            continue
        tokens = f", {entry['tokens_read']:,} tokens read and {entry['tokens_written']:,} written"
        cost = "" if entry["cost"] is None else f", cost {entry['cost']:.4f}"
        say(f"\nReply, {entry['replied_at']}{tokens if entry['tokens_read'] else ''}{cost}:", "bold")
        say(f"{entry['reply'].strip()}\n")
