"""The project's folder and its database."""

import os
import re
import sys
from pathlib import Path

from sqlite_utils import Database

from localcal.doctor.check import Check
from localcal.store.connection import damage, is_encrypted

# Folder names, as each service's client makes them: "OneDrive - Hospital", "Dropbox (Personal)".
_SYNCED = re.compile(
    r"(dropbox|onedrive|google ?drive|my drive|shared drives|icloud ?drive|nextcloud|owncloud|seafile|box sync"
    r"|pcloud ?drive|megasync|proton ?drive|tresorit|synologydrive)( ?[-(].*)?|box|cloudstorage|mobile documents",
    re.IGNORECASE,
)
# Files that a client keeps at the top of a synced folder, whatever that is called.
_MARKS = {".stfolder": "Syncthing", ".dropbox.cache": "Dropbox", ".nextcloudsync.log": "Nextcloud"}
_VARIABLES = ("OneDrive", "OneDriveCommercial", "OneDriveConsumer")


def database(db: Database) -> Check:
    if damage(db):
        return Check("database", "fail", "review.db is damaged.", "Restore it from a backup.")
    return Check("database", "ok", "review.db passes SQLite's integrity check.")


def encryption(db: Database) -> Check:
    finding = "review.db is encrypted." if is_encrypted(db) else "Off. `localcal encrypt` turns it on."
    return Check("encryption", "ok", finding)


def modes(folder: Path) -> Check:
    if sys.platform == "win32":
        if folder.resolve().is_relative_to(Path.home().resolve()):
            return Check(
                "file modes", "ok", "The project is in your profile. Its access lists are not checked."
            )
        return Check("file modes", "warn", "Outside your profile, others may read it.", "Move it there.")
    inside = sorted(path.name for path in folder.iterdir() if path.exists() and path.stat().st_mode & 0o066)
    # A folder that others cannot enter shields all that is in it.
    if not folder.stat().st_mode & 0o011:
        return Check("file modes", "ok", "Only you can open the project's folder.")
    if not inside:
        return Check("file modes", "ok", "Only you can read the project's files.")
    finding = f"Other accounts can read or change {', '.join(inside[:5])}{' and more' * (len(inside) > 5)}."
    return Check("file modes", "warn", finding, "Run `chmod 700` on the project's folder.")


def _service(folder: Path) -> str | None:
    roots = {Path(os.environ[name]).resolve() for name in _VARIABLES if os.environ.get(name)}
    icloud = Path.home() / "Library" / "Mobile Documents" / "com~apple~CloudDocs"
    for place in (folder, *folder.parents):
        if place in roots:
            return "OneDrive"
        if _SYNCED.fullmatch(place.name):
            return place.name
        # `os.path` answers no for a folder that may not be read, where `Path` raises.
        if marked := [name for mark, name in _MARKS.items() if os.path.lexists(place / mark)]:
            return marked[0]
        if place in (Path.home() / "Desktop", Path.home() / "Documents") and os.path.lexists(
            icloud / place.name
        ):
            return "iCloud"
    return None


def syncing(folder: Path) -> Check:
    if service := _service(folder) or _service(folder.resolve()):
        finding = (
            f"This folder seems to be synced ({service}). That uploads records, and can damage review.db."
        )
        return Check("synced folder", "warn", finding, "Keep projects outside it.")
    return Check("synced folder", "ok", "No sign of a sync service on this folder.")
