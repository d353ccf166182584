"""Make an entry's files in a work folder: fetch or copy its files, verify them, and convert if need be."""

import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from localcal.core.errors import ModelError
from localcal.core.hashing import file_sha256
from localcal.core.progress import Notice, Progress
from localcal.models import disk
from localcal.models.catalogue import Entry
from localcal.models.download import MissingFileError, download
from localcal.models.header import context_length

_NEEDED = ("config.json", "tokenizer.json", "tokenizer_config.json")
_OPTIONAL = ("chat_template.jinja", "model.safetensors.index.json")
_CONVERTING = 2.0  # room for the unquantised GGUF and the result, in sizes of the weights


@dataclass
class Build:
    """`hashes` starts as what is known of the source's files, and gains those that are first seen here."""

    entry: Entry
    work: Path
    folder: Path | None  # where the files are on this machine; None for the hub
    hashes: dict[str, str]
    progress: Progress
    made: dict[str, str] = field(default_factory=dict)  # file in `work`: its hash

    def shard(self, name: str) -> None:
        """Put one file of a ready-made model in the work folder."""
        target = self.work / Path(name).name
        if self.folder:
            source = self._local(self.folder, name)
            if self.entry.is_gguf:
                context_length(source)
            target.unlink(missing_ok=True)
            disk.require_room(self.work, source.stat().st_size)
            self.progress(Notice(f"Copying {source.name} into the model store."))
            shutil.copyfile(source, target)
            self._verify(name, target, file_sha256(target))
        else:
            self._fetch(name)
        try:
            if self.entry.is_gguf:
                context_length(target)
        except ModelError as error:
            target.unlink()
            raise ModelError(
                f"What {self.entry.source} sent as {name} is not a whole GGUF.",
                "Check the file's name, and whether a proxy or a sign-in page answered in the hub's place.",
            ) from error
        self.made[target.name] = self.hashes[name]

    def converted(self) -> None:
        """Put the quantised GGUF of a folder of safetensors in the work folder."""
        from localcal.models import convert
        from localcal.models.quantise import quantise

        folder = self.folder or self.work
        for name in self.entry.files or _NEEDED:
            if not name.endswith(".safetensors"):
                self._fetch(name)
        for name in () if self.entry.files else _OPTIONAL:
            with suppress(MissingFileError):
                self._fetch(name)
        try:
            convert.check(folder)
            names = convert.weight_files(folder)
        except ModelError:
            shutil.rmtree(self.work)  # so that the next try does not reuse these files
            raise
        weights = [self._fetch(name, room=1 + _CONVERTING) for name in names]
        for stale in self.work.glob("converting-*"):
            shutil.rmtree(stale, ignore_errors=True)
        disk.require_room(self.work, sum(path.stat().st_size for path in weights) * _CONVERTING)
        target = self.work / f"{self.entry.name}-{self.entry.quantisation.lower()}.gguf"
        with tempfile.TemporaryDirectory(prefix="converting-", dir=self.work) as scratch:
            plain, small = Path(scratch, "plain.gguf"), Path(scratch, "small.gguf")
            try:
                convert.convert(folder, plain, self.progress)
            except ModelError:
                shutil.rmtree(self.work)
                raise
            quantise(plain, small, self.entry.quantisation, self.progress)
            small.replace(target)
        self.made[target.name] = file_sha256(target)

    def _fetch(self, name: str, room: float = 1) -> Path:
        path = self._local(self.folder, name) if self.folder else self.work / Path(name).name
        sha256 = file_sha256(path) if path.exists() else download(self.entry, name, path, self.progress, room)
        self._verify(name, path, sha256)
        return path

    def _local(self, folder: Path, name: str) -> Path:
        path = folder / name if (folder / name).is_file() else folder / Path(name).name
        if not path.is_file():
            raise MissingFileError(f"{folder} has no {name}.", "Put all of the model's files in that folder.")
        return path

    def _verify(self, name: str, path: Path, sha256: str) -> None:
        expected = self.hashes.setdefault(name, sha256)
        if sha256 == expected:
            return
        if path.parent == self.work:
            path.unlink()
        if name in self.entry.sha256:
            origin, accept = "listed in models.toml", "add it under a new name"
        else:
            origin, accept = "recorded at the first pull", f"run `localcal models remove {self.entry.name}`"
        raise ModelError(
            f"{name} has the SHA-256 {sha256}, not the {expected} {origin}. It was not used.",
            f"Fetch it again. If its publisher has changed it and you trust the new file, {accept}.",
        )
