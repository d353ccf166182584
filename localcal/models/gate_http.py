"""The gate's httpx classes. Get them from `gate`."""

from contextlib import nullcontext
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx

from localcal.core.errors import PrivacyError
from localcal.models import gate


class Pinned(httpx.BaseTransport):
    """Carries requests to one scheme, host and port."""

    def __init__(self, server: httpx.URL, *, local: bool, proxied: bool) -> None:
        self._origin = (server.scheme, server.host, server.port)
        # The seal stays on for loopback, in case `localhost` resolves to another machine.
        self._passage = nullcontext if local else gate.passing
        tunnel = proxied and not local and server.scheme == "https"
        self._inner = httpx.HTTPTransport(proxy=_proxy(server.host) if tunnel else None)

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        if (url.scheme, url.host, url.port) != self._origin:
            raise PrivacyError(
                f"A request for {self._origin[1]} was pointed at another address, and was not sent.",
                "Name the server's final address.",
            )
        with self._passage():
            return self._inner.handle_request(request)

    def close(self) -> None:
        self._inner.close()


class Downloader(httpx.Client):
    """Reaches any host."""

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        with gate.passing():
            return super().send(request, **options)


def _proxy(host: str) -> str | None:
    with gate.passing():  # macOS and Windows may look the name up
        if proxy_bypass(host):
            return None
    proxies = getproxies()
    proxy = proxies.get("https") or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
