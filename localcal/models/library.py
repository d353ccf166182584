"""The model store: find, pull, add and remove models.

`models/NAME/` holds a model's files and a receipt of their hashes. `partial/NAME/` holds an unfinished pull.
"""

import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import tomlkit

from localcal.core.errors import InputError, ModelError
from localcal.core.hashing import digest
from localcal.core.progress import Notice, Progress, silent
from localcal.models import catalogue, disk
from localcal.models.catalogue import EMBEDDER, Entry
from localcal.models.fingerprint import fingerprint


@dataclass(frozen=True)
class ModelFile:
    """A model on this machine. `path` is its first part; `sha256` and `size` cover all its parts."""

    name: str
    path: Path
    sha256: str
    size: int
    context: int | None


@dataclass(frozen=True)
class Listing:
    """A catalogue entry, with its `path` and `size` once it has been pulled."""

    name: str
    path: Path | None
    size: int | None
    default: bool
    about: str
    source: str
    licence: str
    context: int | None
    memory_gb: float | None
    student: bool


@dataclass(frozen=True)
class _Receipt:
    recipe: str
    sources: dict[str, str]  # the source's files, and their hashes
    files: dict[str, str]  # the stored files in order, and their hashes


def entries() -> list[Listing]:
    """Every model that has a name. This reads no weights."""
    listings = []
    for name, entry in catalogue.load().items():
        receipt = _receipt(entry)
        paths = [_folder(name) / file for file in receipt.files] if receipt else []
        here = bool(paths) and all(path.is_file() for path in paths)
        path, size = (paths[0], sum(path.stat().st_size for path in paths)) if here else (None, None)
        facts = (entry.about, entry.source, entry.licence, entry.context, entry.memory_gb)
        listings.append(Listing(name, path, size, name == catalogue.DEFAULT_MODEL, *facts, name != EMBEDDER))
    return listings


def has(name: str) -> bool:
    """Whether a named model has been pulled, be it whole or not."""
    return _receipt(catalogue.find(name)) is not None


def locate(model: str) -> ModelFile:
    """The verified file of a catalogue name or a .gguf path. This never downloads."""
    if catalogue.is_gguf(model):
        path = Path(model).expanduser().absolute()
        paths = [path.with_name(name) for name in catalogue.shards(path.name)]
        return _describe(paths[0].name, paths)
    entry = catalogue.find(model)
    receipt, remedy = _receipt(entry), f"Run `localcal models pull {model}`."
    if receipt is None:
        changed = (_folder(model) / "receipt.json").exists()
        state = "in the store does not match its entry in models.toml" if changed else "has not been pulled"
        raise ModelError(f"The model {model} {state}.", remedy)
    for name, sha256 in receipt.files.items():
        if fault := _fault(_folder(model) / name, sha256):
            raise ModelError(fault, remedy)
    return _describe(model, [_folder(model) / name for name in receipt.files], entry.context)


def pull(name: str, progress: Progress = silent, *, folder: Path | None = None) -> ModelFile:
    """Bring a model into the store, or mend it there. With `folder`, take its files from there.

    A student brings the embedding model along: from the hub only if the student is from there too.
    """
    entry = catalogue.find(name)
    model, folder = _pull(entry, folder, progress), folder or entry.folder
    if name != EMBEDDER:
        try:
            _pull(catalogue.find(EMBEDDER), folder, progress)
        except ModelError as error:
            later = f"Ranking is weaker without it; `localcal models pull {EMBEDDER}` fetches it."
            progress(Notice(f"The embedding model was not fetched. {error.cause} {later}"))
    return model


def _pull(entry: Entry, folder: Path | None, progress: Progress) -> ModelFile:
    receipt = _receipt(entry)
    if not (receipt and _whole(entry, receipt)):
        with disk.changing(entry.name, progress):
            _install(entry, _receipt(entry), folder, progress)
    return locate(entry.name)


def add(
    name: str,
    source: str | Path,
    *,
    files: Sequence[str] = (),
    quantisation: str | None = None,
    licence: str = "",
    progress: Progress = silent,
) -> ModelFile:
    """Name and pull a .gguf file, a folder or a hub repository. A failure adds no entry."""
    path = Path(source).expanduser().absolute()
    if name == EMBEDDER:
        if not path.is_dir():
            raise InputError(f"{name} is added from a folder.", f"Or run `localcal models pull {name}`.")
        return pull(name, progress, folder=path)
    if catalogue.is_gguf(path.name) and not path.is_dir():
        source, files = path.parent, [path.name]
    elif path.is_file():
        raise InputError(f"{path} is not a .gguf file.", "For safetensors, give their folder.")
    elif path.is_dir():
        source = path
    elif Path(source).is_absolute():
        raise InputError(f"There is no file or folder {path}.", "Check the path.")
    given = {"source": str(source), "files": list(files), "quantisation": quantisation, "licence": licence}
    table = {key: value for key, value in given.items() if value}
    entry = catalogue.parse(name, table)
    if quantisation and entry.is_gguf:
        raise InputError("A GGUF is used as it is.", "Leave out the quantisation.")
    with disk.changing(name, progress):
        if name in catalogue.load():
            instead = f"pull {name} --from FOLDER" if name in catalogue.shipped() else f"remove {name}"
            remedy = f"Choose another name, or run `localcal models {instead}`."
            raise InputError(f"There is already a model named {name}.", remedy)
        _install(entry, None, None, progress)
        _record(name, table)
    return locate(name)


def remove(name: str, progress: Progress = silent) -> None:
    """Delete the store's copy of a model, and the user's entry for it. Its source is not touched."""
    if name not in (path.name for path in catalogue.home().glob("partial/*")):  # what a failed add left
        catalogue.find(name)
    with disk.changing(name, progress):
        for folder in (_folder(name), _folder(name, "partial")):
            if folder.exists():
                shutil.rmtree(folder)
        if name in catalogue.own():
            _record(name, None)


def _folder(name: str, area: str = "models") -> Path:
    return catalogue.home() / area / name


def _receipt(entry: Entry) -> _Receipt | None:
    """What was pulled for this entry, unless the entry has since come to mean other files."""
    try:
        receipt = _Receipt(**json.loads((_folder(entry.name) / "receipt.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    current = receipt.recipe == entry.recipe and entry.sha256.items() <= receipt.sources.items()
    return receipt if current else None


def _fault(path: Path, sha256: str) -> str | None:
    try:
        same = fingerprint(path).sha256 == sha256
    except ModelError as error:
        return error.cause
    return None if same else f"{path} has changed since it was pulled."


def _whole(entry: Entry, receipt: _Receipt) -> bool:
    return not any(_fault(_folder(entry.name) / name, sha256) for name, sha256 in receipt.files.items())


def _describe(name: str, paths: list[Path], context: int | None = None) -> ModelFile:
    parts = [fingerprint(path) for path in paths]
    sha256 = parts[0].sha256 if len(parts) == 1 else digest("shards", [part.sha256 for part in parts])
    return ModelFile(name, paths[0], sha256, sum(part.size for part in parts), context or parts[0].context)


def _install(entry: Entry, old: _Receipt | None, folder: Path | None, progress: Progress) -> None:
    from localcal.models.build import Build

    if old and _whole(entry, old):  # another process pulled it while this one waited
        return
    store, work = _folder(entry.name), _folder(entry.name, "partial") / entry.recipe
    work.mkdir(parents=True, exist_ok=True)
    folder = folder or entry.folder
    build = Build(entry, work, folder, (old.sources if old else {}) | entry.sha256, progress)
    kept = dict(old.files) if old and entry.is_ready_made else {}
    if entry.is_ready_made:
        for name in entry.files:
            file = Path(name).name
            if file not in kept or _fault(store / file, kept[file]):
                build.shard(name)
    else:
        build.converted()
    # The receipt goes first: after a kill here, it tells the next pull which parts are already in place.
    receipt = _Receipt(entry.recipe, build.hashes, kept | build.made)
    disk.write(store / "receipt.json", json.dumps(asdict(receipt), indent=2))
    for name, sha256 in build.made.items():
        fingerprint((work / name).replace(store / name), sha256)
    for path in store.iterdir():
        if path.suffix.lower() in (".gguf", ".onnx") and path.name not in receipt.files:
            path.unlink()
    shutil.rmtree(work.parent)


def _record(name: str, table: object | None) -> None:
    """Set or delete one of the user's entries, keeping their comments."""
    path = catalogue.own_file()
    with disk.changing("_catalogue", silent):
        document = tomlkit.parse(path.read_text(encoding="utf-8-sig") if path.exists() else "")
        if table is None:
            del document[name]
        else:
            document[name] = table
        disk.write(path, tomlkit.dumps(document))
