"""`calibrate` and `study`."""

from pathlib import Path
from typing import Annotated

import typer

from localcal.cli import results, study_results
from localcal.cli.common import Json, emit, live, opened
from localcal.cli.protocol import Seed, Train, Val

app = typer.Typer()

Metric = Annotated[
    str, typer.Option(metavar="NAME", help="separation, or the paper's recipe: paper or paper-expanded.")
]
Reflector = Annotated[
    str | None, typer.Option(metavar="M", help="The model that proposes wordings. [default: the student]")
]


def _absolute(model: str) -> str:
    from localcal.calibration.founding import model_name

    return model_name(model)


def _numbers(text: str, option: str) -> list[int]:
    words = text.replace(",", " ").split()
    if not words or not all(word.isdecimal() and int(word) < 2**31 for word in words):
        raise typer.BadParameter("Give whole numbers with commas between them.", param_hint=option)
    return [int(word) for word in words]


@app.command()
def calibrate(
    context: typer.Context,
    budget: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            help="Passes over the training and validation records that GEPA may spend; 0 fits the decision alone. [default: 6]",
        ),
    ] = None,
    seed: Seed = 10,
    metric: Metric = "separation",
    reflector: Reflector = None,
    harness: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Use a hand-edited harness; see `show harness --toml`."),
    ] = None,
    few_shot: Annotated[
        int, typer.Option(metavar="N", min=0, help="Show the student this many training records.")
    ] = 0,
    as_json: Json = False,
) -> None:
    """Tune the harness and the decision on the labelled records."""
    with opened(context) as project:
        with live() as progress:
            calibration = project.calibrate(
                budget=budget,
                seed=seed,
                metric=metric,
                reflector=reflector and _absolute(reflector),
                harness=harness,
                few_shot=few_shot,
                progress=progress,
            )
        emit(calibration, as_json, lambda _: results.calibration(project, calibration))


@app.command()
def study(
    context: typer.Context,
    seeds: Annotated[str, typer.Option(metavar="N,N")] = "10,15,25,35,42",
    budgets: Annotated[str, typer.Option(metavar="N,N")] = "2,6,12,24",
    metric: Metric = "separation",
    model: Annotated[
        list[str] | None, typer.Option(metavar="M", help="A student to compare. May be repeated.")
    ] = None,
    reflector: Reflector = None,
    train: Train = None,
    val: Val = None,
    label_style: Annotated[
        bool, typer.Option(help="Add the label style as a reference, which reads every record again.")
    ] = True,
    figure: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the operating points as .svg, .png or .pdf.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Repeat calibration and evaluation over seeds and budgets, as the paper does."""
    chosen_seeds, chosen_budgets = _numbers(seeds, "--seeds"), _numbers(budgets, "--budgets")
    with opened(context) as project, live() as progress:
        studies = project.study(
            seeds=chosen_seeds,
            budgets=chosen_budgets,
            metric=metric,
            models=[_absolute(name) for name in model or ()],
            reflector=reflector and _absolute(reflector),
            train=train,
            val=val,
            label_style=label_style,
            figure=figure,
            progress=progress,
        )
    emit(studies, as_json, study_results.studies)
