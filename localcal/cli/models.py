"""`localcal models`: list, pull, add and remove."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from localcal.cli.common import Json, console, emit, live, say, table

if TYPE_CHECKING:
    from localcal.models.library import Listing, ModelFile

app = typer.Typer(help="List, download and add models.", no_args_is_help=True)


@app.command("list")
def list_models(as_json: Json = False) -> None:
    """Show the models that have names, and which are on this machine."""
    from localcal.models import library

    emit(library.entries(), as_json, _show_all)


@app.command()
def pull(
    name: Annotated[str | None, typer.Argument(help="A name from the list, else the default model.")] = None,
    folder: Annotated[
        Path | None,
        typer.Option("--from", file_okay=False, exists=True, help="Take the files from this folder."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Download a model and verify it. Run it again to resume, or to mend a damaged file."""
    from localcal.models import catalogue, library

    with live() as progress:
        model = library.pull(name or catalogue.DEFAULT_MODEL, progress, folder=folder)
    emit(model, as_json, _show_one)


@app.command()
def add(
    name: Annotated[str, typer.Argument(help="What to call the model.")],
    source: Annotated[str, typer.Argument(help="A .gguf file, a Llama folder, or a hub's OWNER/NAME.")],
    files: Annotated[list[str] | None, typer.Option("--file", help="The GGUF in the repository.")] = None,
    quantisation: Annotated[str | None, typer.Option(help="For safetensors; Q4_K_M unless given.")] = None,
    licence: Annotated[str, typer.Option(help="Shown in the list.")] = "",
    as_json: Json = False,
) -> None:
    """Give a model of your own a name, and bring it into the store."""
    from localcal.models import library

    with live() as progress:
        model = library.add(
            name, source, files=files or (), quantisation=quantisation, licence=licence, progress=progress
        )
    emit(model, as_json, _show_one)


@app.command()
def remove(name: Annotated[str, typer.Argument(help="A name from the list.")], as_json: Json = False) -> None:
    """Delete the store's copy of a model, and your entry for it."""
    from localcal.models import library

    with live() as progress:
        library.remove(name, progress)
    emit({"removed": name}, as_json, lambda _: say(f"Removed {name} from the store."))


def _size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def _show_one(model: "ModelFile") -> None:
    say(f"{model.name} is ready ({_size(model.size)}).", "green")
    say(str(model.path))


def _show_all(models: "list[Listing]") -> None:
    from localcal.models.catalogue import home

    rows = (
        (
            model.name + (" *" if model.default else ""),
            _size(model.size) if model.size else "no",
            f"{model.memory_gb:g} GB" if model.memory_gb else "",
            model.licence,
            model.about or model.source,
        )
        for model in models
    )
    console.print(table(("Name", "Pulled", "Memory", "Licence", "Notes"), rows))
    say(f"* The default. Models are kept in {home()}")
