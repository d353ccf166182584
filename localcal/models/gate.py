"""The one network gate. Every connection that localcal makes starts here.

This module is imported at start-up, so httpx is loaded only when a connection is wanted.
"""

from __future__ import annotations

import functools
import ipaddress
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from localcal.core.errors import InputError, PrivacyError

if TYPE_CHECKING:
    import httpx

CONNECT_SECONDS = 10.0

_passing = ContextVar("passing", default=False)
_SENDS = frozenset({"socket.connect", "socket.sendto", "socket.sendmsg"})
_LOOKUPS = frozenset(
    {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr", "socket.getnameinfo"}
)


def is_loopback(host: str) -> bool:
    """True for `localhost` and for literal loopback addresses. No name is looked up."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def address(url: str) -> httpx.URL:
    """Parse a server's URL. The errors do not quote it, since it may hold a secret."""
    import httpx

    example = "Write it like http://127.0.0.1:8080 or https://host.example/v1."
    try:
        parsed = httpx.URL(url.strip())
    except httpx.InvalidURL:
        raise InputError("The server's URL is not valid.", example) from None
    if parsed.scheme not in ("http", "https") or not parsed.host or not 0 < (parsed.port or 80) < 65536:
        raise InputError("The server's URL needs http:// or https://, a host and a valid port.", example)
    if parsed.userinfo or parsed.query or parsed.fragment:
        raise InputError(
            "The server's URL holds a user name, a password or a query, which would be stored.",
            "Remove that part; a key belongs in an environment variable.",
        )
    return parsed


def transport(url: str, *, trusted: bool = False, proxied: bool = False) -> httpx.BaseTransport:
    """A way to one server and no other. It must be on loopback, unless the user named it (`trusted`).

    Proxy variables count only with `proxied`, and then only for HTTPS to another machine.
    """
    from localcal.models.gate_http import Pinned

    server = address(url)
    local = is_loopback(server.host)
    if not (local or trusted):
        raise PrivacyError(
            f"{server.host} is not this machine.",
            "To trust it with your records, name it as `server` under [model] in review.toml.",
        )
    return Pinned(server, local=local, proxied=proxied)


def timeout(seconds: float) -> httpx.Timeout:
    """How long to wait for a reply. Connecting gets less."""
    import httpx

    return httpx.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS))


def client(url: str, *, seconds: float, trusted: bool = False, proxied: bool = False) -> httpx.Client:
    """A client on `transport(url)`. It follows no redirect."""
    import httpx

    way = transport(url, trusted=trusted, proxied=proxied)
    return httpx.Client(base_url=address(url), transport=way, timeout=timeout(seconds), trust_env=False)


@contextmanager
def downloading() -> Iterator[httpx.Client]:
    """A client for model files: any host, with redirects and the proxy and certificate variables."""
    from localcal.models.gate_http import Downloader

    with Downloader(follow_redirects=True, timeout=timeout(300)) as downloader:
        yield downloader


@contextmanager
def passing() -> Iterator[None]:
    """Lift the seal for one request, in this thread alone. Only `gate_http` calls this."""
    token = _passing.set(True)
    try:
        yield
    finally:
        _passing.reset(token)


@functools.cache
def seal() -> None:
    """From now on, Python code in this process reaches another machine only through the gate.

    This cannot be undone. It stops a dependency that calls home, not one that sets out to evade it.
    """
    sys.addaudithook(_watch)


def _watch(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _SENDS:
        target = arguments[1]
        if not isinstance(target, tuple):  # a Unix socket, or one whose connection was already checked
            return
    elif event in _LOOKUPS:
        target = arguments[0] if isinstance(arguments[0], tuple) else (arguments[0], None)
    else:
        return
    host = target[0].decode(errors="replace") if isinstance(target[0], bytes) else str(target[0] or "")
    if _passing.get() or ((not host or is_loopback(host)) and not _is_proxy(target[1])):
        return
    raise PrivacyError(
        f"A library tried to reach {host} without passing localcal's network gate, and was stopped.",
        "Please report this as a fault.",
    )


def _is_proxy(port: object) -> bool:
    """A proxy on loopback leads off the machine."""
    for name in ("http_proxy", "https_proxy", "all_proxy"):
        for value in filter(None, (os.environ.get(name), os.environ.get(name.upper()))):
            try:
                proxy = urlsplit(value if "://" in value else f"//{value}")
                if is_loopback(proxy.hostname or "") and (proxy.port or 80) == port:
                    return True
            except ValueError:
                continue
    return False
