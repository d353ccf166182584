import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from localcal.core.errors import InputError, PrivacyError
from localcal.models import gate
from tests.servers import Reply, stand_in

ROOT = Path(__file__).parents[2]


@pytest.fixture
def proxy(monkeypatch):
    with stand_in(lambda request: Reply("proxy")) as server:
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            monkeypatch.setenv(name, server.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        yield server


@pytest.fixture
def server():
    with stand_in(lambda request: Reply("server")) as running:
        yield running


def sealed(code):
    """Run `code` in a sealed process, where `attempt(f)` prints what stopped `f`.

    It runs in a network namespace that has only loopback. A second hook names whatever the seal lets through.
    """
    apart = ["unshare", "--map-root-user", "--net"]
    if not shutil.which("unshare") or subprocess.run([*apart, "true"], capture_output=True).returncode:
        pytest.skip("No network namespace can be made here.")
    start = """
        import fcntl, os, socket, struct, sys, threading
        fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))  # bring loopback up
        from localcal.models import gate
        gate.seal()

        class Passed(BaseException):
            pass

        def backstop(event, arguments):
            target = repr(arguments) if event.startswith("socket.") else ""
            if "192.0.2.1" in target or ".invalid" in target:
                raise Passed
        sys.addaudithook(backstop)

        def attempt(action):
            try:
                action()
                print("done")
            except BaseException as error:
                print(type(error).__name__)
    """
    direct = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    script = textwrap.dedent(start) + textwrap.dedent(code)
    return subprocess.run(
        [*apart, sys.executable, "-c", script],
        capture_output=True,
        text=True,
        check=True,
        env=direct,
        cwd=ROOT,
    ).stdout.split()


@pytest.mark.parametrize(
    "host", ["localhost", "LOCALHOST", "127.0.0.1", "127.8.0.1", "::1", "::ffff:127.0.0.1"]
)
def test_loopback(host):
    assert gate.is_loopback(host)


@pytest.mark.parametrize(
    "host", ["192.0.2.1", "0.0.0.0", "127.0.0.1.invalid", "localhost.invalid", "[2001:db8::1]"]
)
def test_other_hosts_get_no_client_unless_trusted(host):
    with pytest.raises(PrivacyError, match=r"review\.toml"):
        gate.client(f"http://{host}:8080", seconds=1)
    gate.client(f"http://{host}:8080", seconds=1, trusted=True).close()


@pytest.mark.parametrize(
    "url",
    ["", "localhost:8080", "ftp://localhost", "http://", "http://localhost:SECRET", "http://localhost:99999",
     "http://user:SECRET@localhost", "http://localhost/v1?key=SECRET"],
)  # fmt: skip
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(InputError) as caught:
        gate.address(url)
    assert "SECRET" not in str(caught.value)


def test_a_local_server_is_never_reached_by_proxy(server, proxy):
    with gate.client(server.url, seconds=5, trusted=True, proxied=True) as client:
        assert client.get("/").json() == "server"
    assert proxy.received == []


def test_a_client_stays_with_its_server(server):
    moved = Reply(status=307, headers={"Location": server.url})
    with stand_in(lambda request: moved) as first, gate.client(first.url, seconds=5) as client:
        assert client.post("/", content="record").status_code == 307
        with pytest.raises(PrivacyError):
            client.post("/", content="record", follow_redirects=True)
        with pytest.raises(PrivacyError):
            client.get(server.url)
    assert server.received == []


def test_downloads_follow_redirects(server):
    moved = Reply(status=302, headers={"Location": server.url})
    with stand_in(lambda request: moved) as first, gate.downloading() as client:
        assert client.get(first.url).json() == "server"


def test_downloads_use_the_proxy(server, proxy):
    with gate.downloading() as client:
        assert client.get(server.url).json() == "proxy"


def test_the_seal_stops_connections_datagrams_and_lookups():
    found = sealed("""
        import urllib.request
        attempt(lambda: socket.socket().connect(("192.0.2.1", 80)))
        attempt(lambda: socket.socket().connect_ex(("192.0.2.1", 80)))
        attempt(lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("192.0.2.1", 53)))
        attempt(lambda: socket.getaddrinfo(b"host.invalid", 80))
        attempt(lambda: socket.gethostbyname("host.invalid"))
        attempt(lambda: socket.gethostbyaddr("192.0.2.1"))
        attempt(lambda: socket.getnameinfo(("192.0.2.1", 80), 0))
        attempt(lambda: urllib.request.build_opener(urllib.request.ProxyHandler({})).open("http://host.invalid"))
    """)
    assert found == ["PrivacyError"] * 8


def test_the_seal_opens_only_for_the_gates_own_requests():
    found = sealed("""
        from tests.servers import Reply, stand_in
        attempt(socket.socketpair)
        with stand_in(lambda request: Reply("server")) as server:
            attempt(lambda: gate.client(server.url, seconds=5).get("/"))
        attempt(lambda: gate.client("http://host.invalid", seconds=5, trusted=True).get("/"))
        with gate.downloading() as client:
            attempt(lambda: client.get("http://host.invalid"))
            attempt(lambda: socket.getaddrinfo("host.invalid", 80))
        with gate.passing():
            thread = threading.Thread(target=attempt, args=[lambda: socket.getaddrinfo("host.invalid", 80)])
            thread.start()
            thread.join()
    """)
    assert found == ["done", "done", "Passed", "Passed", "PrivacyError", "PrivacyError"]


def test_a_proxy_on_loopback_is_a_way_out_that_only_the_gate_may_take():
    found = sealed("""
        import urllib.request
        from tests.servers import Reply, stand_in
        with stand_in(lambda request: Reply("proxy")) as proxy:
            os.environ.update(http_proxy=proxy.url, https_proxy=proxy.url)
            attempt(lambda: urllib.request.urlopen("http://host.invalid"))
            attempt(lambda: gate.client("https://host.invalid", seconds=5, trusted=True).get("/"))
            attempt(lambda: gate.client("https://host.invalid", seconds=5, trusted=True, proxied=True).get("/"))
            print(*(request.path for request in proxy.received))
    """)
    assert found[:2] == ["PrivacyError", "Passed"]
    assert found[3:] == ["host.invalid:443"]


def test_sealing_loads_no_http_library():
    assert sealed("print('httpx' in sys.modules)") == ["False"]
