"""`calibrate` and `study`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from localcal.cli import reflection, results, study_results
from localcal.cli.common import Json, emit, live, opened, say
from localcal.cli.protocol import Seed, Train, Val

if TYPE_CHECKING:
    from localcal.calibration.outgoing import Outside

app = typer.Typer()

Metric = Annotated[
    str,
    typer.Option(
        metavar="NAME", help="For screening: separation, or the paper's recipe: paper or paper-expanded."
    ),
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
            help="Passes over the training and validation records that GEPA may spend; "
            "0 fits the decision alone. [default: 6]",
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
    reflector_url: reflection.Url = None,
    allow_remote: reflection.Allow = False,
    key_variable: reflection.KeyVariable = None,
    price_read: reflection.PriceRead = None,
    price_written: reflection.PriceWritten = None,
    reply_tokens: reflection.ReplyTokens = None,
    request: reflection.RequestFile = None,
    reply: reflection.ReplyFile = None,
    finish: reflection.Finish = False,
    dry_run: reflection.Dry = False,
    as_json: Json = False,
) -> None:
    """Tune the harness and the decision on the labelled records."""
    reflection.check_options(context)
    with opened(context) as project, reflection.pauses(as_json):
        chosen: str | Outside | None = reflector and _absolute(reflector)
        if request:
            from localcal.calibration.air_gap import AirGap

            chosen = AirGap(request, reply, finish=finish, dry_run=dry_run)
        elif reflector_url is not None:
            from localcal.calibration.remote_reflector import REPLY_TOKENS, Prices, RemoteReflector

            chosen = RemoteReflector(
                reflector or "",
                reflector_url,
                allow_remote=allow_remote
                or (not dry_run and reflection.agreed(project, reflector_url, harness)),
                key_variable=key_variable,
                prices=None
                if price_read is None or price_written is None
                else Prices(price_read, price_written),
                reply_tokens=reply_tokens or REPLY_TOKENS,
                dry_run=dry_run,
            )
        with live() as progress:
            calibration = project.calibrate(
                budget=budget,
                seed=seed,
                metric=metric,
                reflector=chosen,
                harness=harness,
                few_shot=few_shot,
                progress=progress,
            )
        emit(calibration, as_json, lambda _: results.calibration(project, calibration))
        if not as_json and (money := getattr(calibration.cost["reflector"], "money", None)) is not None:
            say(f"At your prices, reflection cost {money:.4f}.")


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
