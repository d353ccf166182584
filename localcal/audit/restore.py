"""`restore`: a project from a full bundle."""

import json
import shutil
import tempfile
from contextlib import closing
from pathlib import Path, PurePosixPath

from localcal.audit import archive as archives
from localcal.audit import layout
from localcal.audit.archive import Archive
from localcal.calibration import rules
from localcal.core import files
from localcal.core.errors import InputError
from localcal.store import history, leftovers
from localcal.store.connection import connect, explained
from localcal.tasks.review_toml import FILE_NAME

DATABASE = PurePosixPath(layout.DATABASE).name


def is_full(archive: Archive) -> bool:
    return f"data/{layout.DATABASE}" in archive.names


def restore(path: str | Path, folder: str | Path, passphrase: str | None = None) -> Path:
    """Make the project in `folder`. An encrypted project stays encrypted, under the same passphrase."""
    path, folder = Path(path), Path(folder).absolute()
    if (folder / DATABASE).exists() or (folder / FILE_NAME).exists():
        raise InputError(f"{folder} already holds a project.", "Choose another folder.")
    with archives.opened(path) as archive:
        if not is_full(archive):
            raise InputError(
                f"{path.name} holds no records.", "Only `localcal bundle --with-text` can be restored."
            )
        try:
            faults = archive.mismatches()
        except ValueError as error:
            faults = [f"{error}."]
        if faults:
            raise InputError(f"{path.name} is damaged: {faults[0]}", "Use another copy.")
        new = not folder.exists()
        with files.writing(folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            with (
                leftovers.bundling(folder),
                tempfile.TemporaryDirectory(prefix=".bundle-", dir=folder) as scratch,
            ):
                unpack(archive, Path(scratch), passphrase)
                for name in (DATABASE, FILE_NAME):
                    Path(scratch, name).replace(folder / name)
        finally:
            if new and not any(folder.iterdir()):
                folder.rmdir()
    return folder


def unpack(archive: Archive, folder: Path, passphrase: str | None) -> None:
    """Write the project's two files in an empty folder, and check that they are this bundle's."""
    target = folder / DATABASE
    target.touch(mode=0o600)
    with archive.open(f"data/{layout.DATABASE}") as source, target.open("wb") as file:
        shutil.copyfileobj(source, file)
    with explained(), closing(connect(target, passphrase)) as db:
        if history.head(db)[1].hex() != json.loads(archive.text(layout.ABOUT))["history"]["head"]:
            raise InputError(
                "The database in the bundle has another history than its tables.", "Use another copy."
            )
        rules.restore(db, folder / FILE_NAME)
