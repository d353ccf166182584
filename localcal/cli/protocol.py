"""`init`, `freeze`, `split`, `evaluate`, `run` and `artefact`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from localcal.cli import results
from localcal.cli.common import PASSPHRASE, Json, emit, live, new_passphrase, opened, say

app = typer.Typer()

KINDS = "screening, eligibility, extraction, risk-of-bias, coding, mapping, query, routing or custom."

Model = Annotated[
    str | None, typer.Option(metavar="M", help="A name from `models list`, a .gguf file, or ollama:NAME.")
]
Seed = Annotated[int, typer.Option(metavar="N", min=0, max=2**31 - 1)]
Train = Annotated[
    int | None, typer.Option(metavar="N", help="Training records. [default: a third, up to 59]")
]
Val = Annotated[
    int | None, typer.Option(metavar="N", help="Validation records. [default: a third, up to 59]")
]

_SECONDS = {"h": 3600, "m": 60, "s": 1}
_SPAN = r"(\d+(?:\.\d+)?)\s*([hms])[a-z]*\s*"


def duration(text: str) -> float:
    if not re.fullmatch(f"(?:{_SPAN})+", text.lower()):
        raise typer.BadParameter("Write it like 2h, 45m, 30s or 1h30m.")
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_SPAN, text.lower()))


@app.command()
def init(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    criteria: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The criteria or other rules, as sentences or bullets."),
    ] = None,
    task: Annotated[str, typer.Option(metavar="KIND", help=KINDS)] = "screening",
    style: Annotated[
        str, typer.Option("--style", metavar="STYLE", help="checklist, paper or label.")
    ] = "checklist",
    model: Model = None,
    encrypt: Annotated[
        bool, typer.Option("--encrypt", help=f"Encrypt it, with a passphrase that you type or {PASSPHRASE}.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Start a review in a new folder."""
    from localcal.project import Project

    with Project.init(
        (context.obj or Path()) / folder,
        criteria=criteria,
        task=task,
        style=style,
        model=model,
        passphrase=new_passphrase(PASSPHRASE) if encrypt else None,
    ) as project:
        settings = project.settings()
    value = {"folder": project.folder, "model": settings.model, **settings.contract.body}
    rules = "rules" if settings.contract.spec else "criteria"
    hint = f"Check the {rules} in {project.folder / 'review.toml'}, then import your records."
    emit(value, as_json, lambda _: say(f"{settings.contract.text}\n\n{hint}".strip()))


@app.command()
def freeze(context: typer.Context, as_json: Json = False) -> None:
    """Accept an edit to the frozen rules as a new version."""
    with opened(context) as project:
        version = project.freeze()
    emit({"contract": version}, as_json, lambda _: say(f"The rules in use are version {version[:12]}."))


@app.command()
def split(
    context: typer.Context, seed: Seed = 10, train: Train = None, val: Val = None, as_json: Json = False
) -> None:
    """Divide the labelled records into training, validation and test sets."""
    with opened(context) as project:
        emit(project.split(seed=seed, train=train, val=val), as_json, results.split)


@app.command()
def evaluate(context: typer.Context, as_json: Json = False) -> None:
    """Give held-out figures beside the baseline's."""
    with opened(context) as project:
        with live() as progress:
            evaluation = project.evaluate(progress=progress)
        emit(evaluation, as_json, lambda _: results.evaluation(project, evaluation))


@app.command()
def run(
    context: typer.Context,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Stop after this many records.")
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option("--for", metavar="TIME", parser=duration, help="Stop after this long, such as 2h."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Predict every record that has no decision and no current prediction."""
    with opened(context) as project, live() as progress:
        predicted = project.run(limit=limit, seconds=seconds, progress=progress)
    emit(predicted, as_json, results.predicted)


@app.command()
def artefact(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE.json")],
    check: Annotated[
        int, typer.Option(metavar="N", min=0, help="Records to predict again from the file.")
    ] = 4,
    as_json: Json = False,
) -> None:
    """Save the artefact in use as DSPy JSON, and check that it reloads."""
    with opened(context) as project, live() as progress:
        trip = project.save_artefact(file, check=check, progress=progress)
    emit(trip, as_json, results.round_trip)
    if not trip.agrees:
        raise typer.Exit(1)
