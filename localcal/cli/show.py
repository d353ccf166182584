"""`status` and `show`."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

import typer

from localcal.cli import reflection, results, values
from localcal.cli.common import Json, console, emit, opened, say, table
from localcal.core.text import printable

app = typer.Typer()

Rows = Sequence[Mapping[str, Any]]

_COUNTS = {
    "imported": "Imported",
    "duplicates": "Duplicates",
    "records": "Unique records",
    "included": "Included by people",
    "excluded": "Excluded by people",
    "unsure": "Left unsure",
    "conflicts": "Labels in conflict",
    "predicted": "Predicted by the model",
}


def _status(counts: Mapping[str, Any]) -> None:
    names = {**dict(list(_COUNTS.items())[:3]), **values.COUNTS} if "task" in counts else _COUNTS
    rows = [(name, f"{counts[key]:,}") for key, name in names.items()]
    rows += [
        (f"  {label}", f"{count:,}")
        for label, count in counts["predictions"].items()
        if any(counts["predictions"].values())
    ]
    console.print(table(("", counts.get("task", "Records")), rows))
    say(
        f"Rules: version {str(counts['contract'])[:12]}, {'frozen' if counts['frozen'] else 'not yet frozen'}."
    )
    if counts["artefact"]:
        say(f"Artefact {counts['artefact']} ({counts['route']}) is in use. {counts['explanation']}")
    if counts["erased"]:
        say(f"Erased records: {len(counts['erased']):,}, the last on {counts['erased'][-1]['at'][:10]}.")


def _toml(shown: Mapping[str, Any]) -> None:
    import tomlkit

    typer.echo("# Edit the wording, then run `localcal calibrate --harness FILE`.")
    for part in shown["parts"]:
        entry = {part["name"]: tomlkit.string(printable(part["text"]), multiline="\n" in part["text"])}
        typer.echo(f"\n# Fixed: {printable(part['rule'])}\n{tomlkit.dumps(entry)}", nl=False)


def _decision(body: Mapping[str, Any]) -> None:
    results.decision(body)
    if "words_for" in body:
        console.print(
            table(
                ("Question", "Weight in `answers`"),
                [(name, f"{w:+.2f}") for name, w in body["question_weights"].items()],
            )
        )
        say(f"Words for: {', '.join(body['words_for'])}\nWords against: {', '.join(body['words_against'])}")


def _candidates(rows: Rows) -> None:
    cells = [
        (
            row["number"],
            "" if row["parent"] is None else row["parent"],
            row["status"] if row["score"] is None else f"{row['score']:.3f}",
            f"{row['component']}: {row['body']['parts'][row['component']]}"
            if row["body"] and row["component"]
            else row["component"],
        )
        for row in rows
    ]
    console.print(table(("#", "Parent", "Outcome", "Change"), cells))


def _record(shown: Mapping[str, Any]) -> None:
    record, prediction = shown["record"], shown["prediction"]
    say(record.title, "bold")
    people = "" if "cases" in shown else f" People: {record.label or 'no decision'}."
    say(f"{record.abstract}\n\nSource id: {record.source_id or 'none'}.{people}")
    if prediction:
        score = "no score" if prediction["score"] is None else f"score {prediction['score']:.3f}"
        say(f"Model: {prediction['label']}, {score}. {prediction['problem'] or ''}\n{prediction['checks']}")
    if "cases" in shown:
        values.listed(shown)
    say(f"Model calls: {len(shown['calls'])}; --json gives each in full.", "dim")


def _contracts(rows: Rows) -> None:
    from localcal.tasks.contract import Contract

    for row in rows:
        kind = row["body"]["task"] if "spec" in row["body"] else f"{row['body']['style']} style"
        say(f"Version {row['hash'][:12]}, {row['at']}, {kind}", "bold")
        say(f"{Contract.from_body(row['body']).text}\n")


def _listing(*columns: str) -> Callable[[Rows], None]:
    return lambda rows: console.print(table(columns, [[row[name] or "" for name in columns] for row in rows]))


_RENDER: dict[str, Callable[[Any], None]] = {
    "harness": results.harness,
    "decision": _decision,
    "candidates": _candidates,
    "record": _record,
    "values": values.listed,
    "metrics": _listing("hash", "source"),
    "ledger": reflection.ledger,
    "contracts": _contracts,
    "artefacts": _listing("id", "at", "route", "parent_id", "run_id", "in_use"),
    "runs": _listing("id", "kind", "at", "ended"),
    "environments": lambda rows: say(json.dumps([row["body"] for row in rows], indent=2)),
}


@app.command()
def status(context: typer.Context, as_json: Json = False) -> None:
    """Count records, decisions and predictions."""
    with opened(context) as project:
        emit(project.status(), as_json, _status)


@app.command()
def show(
    context: typer.Context,
    topic: Annotated[str, typer.Argument(help=f"One of {', '.join(_RENDER)}.")] = "harness",
    number: Annotated[
        int | None, typer.Argument(min=1, max=2**62, help="Which artefact, run, record or ledger entry.")
    ] = None,
    toml: Annotated[bool, typer.Option("--toml", help="Print the harness as a file to edit.")] = False,
    as_json: Json = False,
) -> None:
    """Look at what the project holds."""
    with opened(context) as project:
        shown = project.show(topic, number)
    if topic == "ledger" and number and not (as_json or console.file.isatty()):
        reflection.payload(shown[0]["payload"])
    else:
        emit(shown, as_json, _toml if toml and topic == "harness" else _RENDER[topic])
