"""Minisign signatures. The signed comment carries the public key, so that a bundle can say who signed it."""

import re
from pathlib import Path

import minisign

from localcal.audit import layout
from localcal.core.errors import InputError

KEY_BYTES = 4096

_PUBLIC_KEY = re.compile(r"RW[A-Za-z0-9+/]{54}")


class PasswordNeeded(InputError):
    """The secret key has a password, and none was given."""


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(KEY_BYTES)


def secret_key(path: Path, password: str | None) -> minisign.SecretKey:
    try:
        key = minisign.SecretKey.from_bytes(_head(path))
    except minisign.Error:
        raise InputError(f"{path} is not a minisign secret key.", "`minisign -G` makes one.") from None
    if key.is_encrypted() and password is None:
        raise PasswordNeeded(f"{path} has a password.", "Give it at a terminal, or in LOCALCAL_KEY_PASSWORD.")
    try:
        key.decrypt(password or "")
    except minisign.Error:
        raise InputError(f"The password of {path} is wrong.") from None
    return key


def name(key: minisign.PublicKey) -> str:
    return str(key.to_base64(), "ascii")


def sign(key: minisign.SecretKey, manifest: bytes) -> bytes:
    comment = f"file:{layout.TAG_MANIFEST}\tkey:{name(key.get_public_key())}"
    return bytes(key.sign(manifest, trusted_comment=comment)) + b"\n"


def public_key(given: str | Path) -> minisign.PublicKey:
    """From a `.pub` file, or from the key itself."""
    try:
        if _PUBLIC_KEY.fullmatch(str(given)):
            return minisign.PublicKey.from_base64(str(given))
        return minisign.PublicKey.from_bytes(_head(Path(given)))
    except (minisign.Error, OSError):
        raise InputError(
            f"{given} is not a minisign public key.", "Give the .pub file, or its line that starts with RW."
        ) from None


def signer(signature: bytes, manifest: bytes, expected: minisign.PublicKey | None) -> str:
    """The public key that made the signature. Raises `ValueError`, with the cause, if it does not hold."""
    parsed = minisign.Signature.from_bytes(signature)
    named = _PUBLIC_KEY.search(parsed.trusted_comment)
    if not (key := expected or (named and minisign.PublicKey.from_base64(named[0]))):
        raise ValueError("it names no key, so give one with --public-key")
    if named and named[0] != name(key):
        raise ValueError(f"it was made with another key, {named[0]}")
    key.verify(manifest, parsed)
    return name(key)
