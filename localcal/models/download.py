"""Fetch one file from a model hub, going on from wherever an earlier try stopped."""

import json
import os
import re
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import httpx

from localcal.core.errors import ModelError
from localcal.core.hashing import file_sha256
from localcal.core.progress import Notice, Progress, Step
from localcal.models import disk, gate
from localcal.models.catalogue import Entry

PAUSES = (1.0, 3.0)  # seconds before each new try, while tries bring nothing
_BUSY = (408, 429, 500, 502, 503, 504)


class MissingFileError(ModelError):
    """The source has no such file."""


def download(entry: Entry, name: str, target: Path, progress: Progress, room: float = 1) -> str:
    """Write `target` whole or not at all, and return its hash. The disk must hold `room` times its size."""
    part = target.with_name(f"{target.name}.part")
    endpoint = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    url = f"{endpoint}/{entry.source}/resolve/{quote(entry.revision, safe='')}/{quote(name)}"
    pauses, most = list(PAUSES), _size(part)
    with gate.downloading() as client:
        while True:
            try:
                with client.stream("GET", url, headers=_headers(part)) as response:
                    _refuse(response, entry, name)
                    whole = _receive(response, part, progress, room)
                if whole:
                    break
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                if _size(part) > most:
                    pauses, most = list(PAUSES), _size(part)
                if not pauses:
                    raise ModelError(
                        f"Cannot download {name} of {entry.source}: {str(error) or type(error).__name__}.",
                        "Check the network, HTTPS_PROXY and HF_ENDPOINT; the same command resumes. With no "
                        "network, bring the files and use `localcal models pull NAME --from FOLDER`.",
                    ) from error
                time.sleep(pauses.pop(0))
    if _size(part) > 1e9:
        progress(Notice(f"Checking {target.name}."))
    sha256 = file_sha256(part)
    if _published(response) not in (None, sha256):
        part.unlink()
        raise ModelError(f"{name} arrived damaged: its hash is not the hub's.", "Run the same command again.")
    part.replace(target)
    return sha256


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _headers(part: Path) -> dict[str, str]:
    headers = {"Accept-Encoding": "identity"}
    if token := os.environ.get("HF_TOKEN", "").strip():
        if not re.fullmatch(r"[!-~]+", token):
            raise ModelError("HF_TOKEN holds characters that no token has.", "Copy the token again.")
        headers["Authorization"] = f"Bearer {token}"  # httpx drops it on a redirect to another host
    if _size(part):
        headers["Range"] = f"bytes={_size(part) - 1}-"  # one byte back, so a whole part is still in range
    return headers


def _refuse(response: httpx.Response, entry: Entry, name: str) -> None:
    status = response.status_code
    if status in (200, 206) or (status == 416 and "Range" in response.request.headers):
        return
    if status in _BUSY:
        raise httpx.HTTPError(f"the hub answered {status}")
    if status == 404:
        raise MissingFileError(
            f"The hub has no {name} in {entry.source}.",
            "Check the names. For a repository of GGUFs, name one with --file.",
        )
    raise ModelError(
        f"The hub refused {name} of {entry.source} (HTTP {status}).",
        "Check the name. For a gated or private model, accept its terms on the hub and set HF_TOKEN. "
        "Or bring the files and use `localcal models pull NAME --from FOLDER`.",
    )


def _published(response: httpx.Response) -> str | None:
    """The hub names a large file's SHA-256 when it redirects to it."""
    for hop in (*response.history, response):
        if found := re.fullmatch(r'"?([0-9a-f]{64})"?', hop.headers.get("X-Linked-Etag", "")):
            return found[1]
    return None


def _receive(response: httpx.Response, part: Path, progress: Progress, room: float) -> bool:
    """Add the body to `part`. False if the part was of another version of the file, and has been dropped."""
    span = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
    packed = response.headers.get("Content-Encoding", "identity") != "identity"
    length = 0 if packed else int(response.headers.get("Content-Length", 0))
    start, total = (int(span[1]), int(span[2])) if span else (0, length)
    tag = _published(response) or response.headers.get("ETag") or response.headers.get("Last-Modified")
    version, note = json.dumps([tag, total]), part.with_suffix(".version")
    if response.status_code != 200:
        if not _size(part):
            raise httpx.HTTPError("the hub sent a piece of the file, unasked")
        same = False
        with suppress(FileNotFoundError):
            same = start == _size(part) - 1 and note.read_text() == version
        if not same:
            part.unlink()
            return False
    disk.require_room(part.parent, total * room - _size(part))
    with part.open("r+b" if start else "wb") as file:
        disk.write(note, version)
        file.seek(start)
        shown = -1
        for chunk in response.iter_bytes():
            file.write(chunk)
            if total and (file.tell() >> 21 != shown or file.tell() == total):
                shown = file.tell() >> 21
                progress(Step(f"Downloading {part.stem}", file.tell(), total, "bytes"))
        if file.tell() < total:
            raise httpx.HTTPError("the connection closed early")
        file.flush()
        os.fsync(file.fileno())
    return True
