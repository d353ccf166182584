"""The models that have names: those in the shipped models.toml, and the user's own in the store's."""

import difflib
import os
import re
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import platformdirs

from localcal.core.errors import InputError, ModelError
from localcal.core.hashing import digest

DEFAULT_MODEL = "qwen2.5-7b"
EMBEDDER = "all-minilm-l6-v2"
TOKENISER = "tokenizer.json"
DEFAULT_QUANTISATION = "Q4_K_M"
QUANTISATIONS = ("Q4_0", "IQ4_NL", "Q4_K_S", "Q4_K_M", "Q5_K_M", "Q6_K", "Q8_0", "F16", "BF16")

_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))[a-z0-9][a-z0-9._-]{0,63}(?<!\.)(?<!\.gguf)")
_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_FILE = re.compile(r"([^./\\:][^/\\:]*/)*[^./\\:][^/\\:]*")
_SHARD = re.compile(r"(.*)-\d{5}-of-(\d{5})(\.gguf)", re.IGNORECASE)
_TYPES: dict[str, tuple[type, ...]] = {
    "source": (str,),
    "revision": (str,),
    "files": (list,),
    "sha256": (dict,),
    "quantisation": (str,),
    "about": (str,),
    "licence": (str,),
    "context": (int,),
    "memory_gb": (int, float),
}


@dataclass(frozen=True)
class Entry:
    """One model. `source` is a hub repository or an absolute folder; models.toml explains the rest."""

    name: str
    source: str
    revision: str = "main"
    files: tuple[str, ...] = ()
    sha256: dict[str, str] = field(default_factory=dict)
    quantisation: str = DEFAULT_QUANTISATION
    about: str = ""
    licence: str = ""
    context: int | None = None
    memory_gb: float | None = None

    @property
    def is_gguf(self) -> bool:
        return any(is_gguf(name) for name in self.files)

    @property
    def is_ready_made(self) -> bool:
        """Whether its files are stored as they come."""
        return self.is_gguf or self.name == EMBEDDER

    @property
    def folder(self) -> Path | None:
        """The source, if it is on this machine."""
        return Path(self.source) if Path(self.source).is_absolute() else None

    @property
    def recipe(self) -> str:
        """Changes when the entry comes to mean other weights."""
        return digest("model", [self.source, self.revision, self.files, self.quantisation])[:16]


def home() -> Path:
    """The model store."""
    chosen = os.environ.get("LOCALCAL_HOME")
    return Path(chosen).expanduser().absolute() if chosen else platformdirs.user_data_path("localcal", False)


def own_file() -> Path:
    return home() / "models.toml"


def shipped() -> dict[str, Entry]:
    package = Path(__file__).parents[1]
    in_wheel = package / "models.toml"
    return _read(in_wheel if in_wheel.exists() else package.parent / "models.toml")


def own() -> dict[str, Entry]:
    return _read(own_file()) if own_file().exists() else {}


def load() -> dict[str, Entry]:
    return shipped() | own()


def find(name: str) -> Entry:
    known = load()
    if name in known:
        return known[name]
    close = difflib.get_close_matches(name.lower(), known, cutoff=0.5)
    hint = f"Did you mean {' or '.join(close)}? " if close else ""
    raise ModelError(
        f"There is no model named {name!r}.",
        f"{hint}`localcal models list` shows the names; the path of a .gguf file works too.",
    )


def is_gguf(name: str) -> bool:
    return name.lower().endswith(".gguf")


def shards(name: str) -> tuple[str, ...]:
    """Every file of the GGUF that `name` is, or is one part of."""
    split = _SHARD.fullmatch(name)
    if not split or not int(split[2]):
        return (name,)
    return tuple(f"{split[1]}-{n:05}-of-{split[2]}{split[3]}" for n in range(1, int(split[2]) + 1))


def parse(name: str, table: Any) -> Entry:
    """Check one entry's table."""
    if not _NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot name a model.", "Use lower-case letters, digits, . _ and -.")
    if not isinstance(table, dict) or "source" not in table:
        raise InputError(f"{name} has no source.", 'Give one, and quote a name with a dot: ["my-1.5b"].')
    for key, value in table.items():
        if key not in _TYPES:
            raise InputError(f"{name} has the unknown key {key!r}.", f"Use: {', '.join(_TYPES)}.")
        if type(value) not in _TYPES[key] or (type(value) in (int, float) and value <= 0):
            raise InputError(f"{name} cannot have {key} = {value!r}.", "See docs/models.md for each key.")
    if not (_REPOSITORY.fullmatch(table["source"]) or Path(table["source"]).is_absolute()):
        raise InputError(
            f"{table['source']} is neither a hub repository nor a full path on this machine.",
            "Write a repository as OWNER/NAME.",
        )
    quantisation = table.get("quantisation", DEFAULT_QUANTISATION).upper()
    if quantisation not in QUANTISATIONS:
        raise InputError(f"Unknown quantisation {quantisation}.", f"Use: {', '.join(QUANTISATIONS)}.")
    files = _files(name, table.get("files", []))
    hashes = {file: str(value).lower() for file, value in table.get("sha256", {}).items()}
    for file, value in hashes.items():
        if file not in files or not re.fullmatch("[0-9a-f]{64}", value):
            raise InputError(
                f"{name} has a bad hash for {file}.", "Give 64 hex digits under the quoted name of a file."
            )
    return replace(Entry(name, **table), files=files, sha256=hashes, quantisation=quantisation)


def _files(name: str, files: list[Any]) -> tuple[str, ...]:
    for file in files:
        if not isinstance(file, str) or not _FILE.fullmatch(file):
            raise InputError(f"{name} cannot have the file {file!r}.", "Name it as it is inside the source.")
    names = [Path(file).name for file in files]
    if name == EMBEDDER and not (names[1:] == [TOKENISER] and names[0].endswith(".onnx")):
        raise InputError(
            f"{name} is the embedding model.", f"Its files are one .onnx file, then {TOKENISER}."
        )
    if name != EMBEDDER and any(file.endswith(".onnx") for file in names):
        raise InputError("An ONNX model cannot be a student.", "Name a GGUF, or a folder of safetensors.")
    if not any(is_gguf(file) for file in files):
        return tuple(files)
    if not set(files) <= set(shards(files[0])):
        raise InputError(f"The files of {name} are not one model.", "Name one GGUF, or its parts.")
    return shards(files[0])


def _read(path: Path) -> dict[str, Entry]:
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return {name: parse(name, table) for name, table in tables.items()}
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}.", "Mend it, and save it as UTF-8 TOML.") from error
    except InputError as error:
        raise InputError(f"In {path}: {error.cause}", error.remedy) from error
