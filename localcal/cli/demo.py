"""`demo`: the bundled review, through every step."""

from pathlib import Path
from typing import Annotated, Any

import typer

from localcal.cli import results
from localcal.cli.common import Json, emit, errors, live, say
from localcal.cli.protocol import KINDS

app = typer.Typer()


@app.command()
def demo(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path("localcal-demo"),
    task: Annotated[
        str, typer.Option(metavar="KIND", help=KINDS.replace(", routing or custom", " or routing"))
    ] = "screening",
    model: Annotated[str | None, typer.Option(metavar="M", help="[default: smollm2-360m]")] = None,
    as_json: Json = False,
) -> None:
    """Take a small synthetic review through every step."""
    from localcal import demo as example
    from localcal.audit.verify import verify
    from localcal.cli.audit import show_verification

    outcome: dict[str, Any] = {}

    def step(command: str) -> None:
        errors.print(f"\n$ localcal {command}", style="bold cyan")

    def report(name: str, value: Any, render: Any) -> None:
        outcome[name] = value
        if not as_json:
            render(value)

    plan = example.plan(task)
    errors.print(example.NOTICE)
    step(f"init {folder} ... && localcal import records.csv")
    with live() as progress:
        project = example.start(
            (context.obj or Path()) / folder, task=task, model=model or example.MODEL, progress=progress
        )
    with project:
        here = project.folder
        report("criteria", project.settings().contract.text, say)
        step(f"split --train {plan.train} --val {plan.val}" if plan.train else "split")
        report("split", project.split(train=plan.train, val=plan.val), results.split)
        step(f"calibrate --budget {plan.budget}")
        with live() as progress:
            calibration = project.calibrate(budget=plan.budget, progress=progress)
        report("calibration", calibration, lambda value: results.calibration(project, value))
        step("evaluate")
        with live() as progress:
            evaluation = project.evaluate(progress=progress)
        report("evaluation", evaluation, lambda value: results.evaluation(project, value))
        step("run")
        with live() as progress:
            predicted = project.run(progress=progress)
        report("run", predicted, results.predicted)
        step("artefact artefact.json")
        report("round_trip", project.save_artefact(here / "artefact.json"), results.round_trip)
        for name in plan.exports:
            step(f"export {name}")
            report("exported", project.export(here / name), lambda count: say(f"Wrote {count} records."))
        step("report report.html")
        report("report", project.report(here / "report.html"), lambda path: say(f"Open {path} in a browser."))
        step("bundle audit.zip && localcal verify audit.zip")
        project.bundle(here / "audit.zip")
    report("verification", verify(here / "audit.zip"), show_verification)
    emit(outcome, as_json, lambda _: say(f"\nThe project and its files are in {here}."))
    if not outcome["verification"].ok:
        raise typer.Exit(1)
