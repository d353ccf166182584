"""Real model servers on free loopback ports, and a scripted stand-in, for tests and scripts.

The context managers need no pytest. `tests/models/conftest.py` wraps them as fixtures.
"""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import httpx
import psutil

from localcal.models.machine import threads

TOOLS = Path(__file__).resolve().parents[1] / ".tools" / "bin"


def find(program: str) -> str | None:
    return shutil.which(program) or shutil.which(program, path=TOOLS)


def require(program: str) -> str:
    """The program's path. Without it a test is skipped, or in CI fails."""
    import pytest

    if path := find(program):
        return path
    reason = f"{program} is neither on PATH nor in .tools/bin"
    raise pytest.fail.Exception(reason) if os.environ.get("CI") else pytest.skip.Exception(reason)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@dataclass
class Server:
    url: str
    model: str
    process: subprocess.Popen[bytes]

    def family(self) -> list[psutil.Process]:
        """The server, then the model runners that it started."""
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def kill(self) -> None:
        if self.process.poll() is None:
            for process in self.family():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self.process.wait()


@contextmanager
def _serving(
    command: Sequence[str], url: str, model: str, health: str, env: Mapping[str, str]
) -> Iterator[Server]:
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        server = Server(url, model, process)
        try:
            deadline = time.monotonic() + 300
            with httpx.Client(trust_env=False) as client:
                while True:
                    with suppress(httpx.TransportError):
                        if client.get(url + health).is_success:
                            break
                    if process.poll() is not None or time.monotonic() > deadline:
                        log.seek(0)
                        raise RuntimeError(f"{command[0]} did not start:\n{log.read()[-2000:].decode()}")
                    time.sleep(0.05)
            yield server
        finally:
            server.kill()


@contextmanager
def ollama(gguf: Path, *, model: str = "student", program: str | None = None) -> Iterator[Server]:
    """An Ollama with its own home and no cloud, which holds `gguf` as `model`."""
    program = program or require("ollama")
    url = f"http://127.0.0.1:{free_port()}"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        env = {name: value for name, value in os.environ.items() if not name.startswith("OLLAMA_")}
        env |= {"HOME": home, "USERPROFILE": home, "OLLAMA_MODELS": str(Path(home, "models"))}
        env |= {"OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1"}
        modelfile = Path(home, "Modelfile")
        modelfile.write_text(f'FROM "{gguf.resolve()}"\nPARAMETER num_thread {threads()}\n', encoding="utf-8")
        with _serving([program, "serve"], url, model, "/api/version", env) as server:
            create = [program, "create", model, "-f", str(modelfile)]
            subprocess.run(create, env=env, check=True, capture_output=True)
            yield server


@contextmanager
def llama_server(
    gguf: Path,
    *,
    model: str = "student",
    context: int = 4096,
    slots: int = 2,
    program: str | None = None,
    options: Sequence[str] = (),
) -> Iterator[Server]:
    """A llama-server for `gguf` under the name `model`, with `context` tokens for each slot."""
    port = free_port()
    command = [program or require("llama-server"), "--model", str(gguf), "--alias", model, "--offline"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--threads", str(threads())]
    command += ["--ctx-size", str(context * slots), "--parallel", str(slots), *options]
    with _serving(command, f"http://127.0.0.1:{port}", model, "/health", os.environ) as server:
        yield server


@dataclass
class Received:
    path: str
    headers: dict[str, str]
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)


@dataclass
class Reply:
    """`body` is sent as JSON unless it is bytes. Status 0 drops the connection."""

    body: object = None
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class StandIn:
    url: str
    received: list[Received]


@contextmanager
def stand_in(respond: Callable[[Received], Reply]) -> Iterator[StandIn]:
    """A loopback HTTP server that keeps every request and answers it with `respond`."""
    received: list[Received] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            request = Received(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
            received.append(request)
            reply = respond(request)
            if not reply.status:
                return
            content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            with suppress(ConnectionError):
                self.send_response(reply.status)
                for name, value in {"Content-Length": str(len(content)), **reply.headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_CONNECT = do_POST

        def log_message(self, format: str, *args: Any) -> None:
            """Keep the test's output clean."""

    class Listener(ThreadingHTTPServer):
        request_queue_size = 64

    with Listener(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield StandIn(f"http://127.0.0.1:{listener.server_port}", received)
        finally:
            listener.shutdown()
