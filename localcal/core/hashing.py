"""Hashes of canonical JSON and of files."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path


def canonical(value: object) -> str:
    """JSON with one spelling per value. Dataclasses count as objects."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False, default=asdict)


def digest(tag: str, value: object) -> str:
    """SHA-256 of a value. The tag keeps equal values of different kinds apart."""
    return hashlib.sha256(f"{tag}\n{canonical(value)}".encode()).hexdigest()


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
