"""`simulate`."""

from typing import TYPE_CHECKING, Annotated

import typer

from localcal.cli.common import Json, console, emit, live, opened, table
from localcal.cli.protocol import Seed

if TYPE_CHECKING:
    from localcal.review.simulation import Simulation

app = typer.Typer()


@app.command()
def simulate(
    context: typer.Context,
    seed: Seed = 10,
    no_student: Annotated[
        bool, typer.Option("--no-student", help="Rank without the model's readings.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Replay a fully labelled review, to see how much work the ranking would have saved."""
    with opened(context) as project, live() as progress:
        result = project.simulate(seed=seed, student=not no_student, progress=progress)
    emit(result, as_json, _render)


def _render(result: "Simulation") -> None:
    rows = [
        ("Records", f"{result.records:,}, with {result.includes:,} includes"),
        ("Last include", f"record {result.found_at[-1]:,}"),
        ("Stopping test passed", f"after {result.stopped_at:,} records ({result.work_at_stop:.0%})"),
        ("Recall at the stop", f"{result.recall_at_stop:.1%}"),
        ("WSS@95", f"{result.wss_95:.3f}"),
        ("Loss (0 is perfect, 0.5 is chance)", f"{result.loss:.3f}"),
        ("Read by the model", f"{result.read:,} records"),
    ]
    console.print(table(["Simulation", f"seed {result.seed}"], rows))
