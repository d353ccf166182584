"""A model hub on loopback, and small GGUF files for it to serve."""

import hashlib
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import gguf
import numpy as np
import pytest

from localcal.models import download

PARTS = ("m-00001-of-00002.gguf", "m-00002-of-00002.gguf")
EMBEDDER_FILES = {"onnx/model.onnx": b"weights", "tokenizer.json": b"tokens"}


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def make_gguf(path, seed=0, values=20_000):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(4096)
    writer.add_token_list(["a", "bc"])
    writer.add_token_types([1, 1])
    writer.add_tensor("weight", np.random.default_rng(seed).random(values, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path.read_bytes()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, name = self.server, self.path.removeprefix("/owner/repo/resolve/main/")
        if name == self.path:  # another repository
            hub.elsewhere.append(name)
            return self.reply(404, {})
        hub.requests.append((name, self.headers))
        hub.open.wait(30)
        if hub.forward:
            target, tag = hub.forward
            return self.reply(302, {"Location": target + self.path, "X-Linked-Etag": f'"{tag}"'})
        if hub.status or name not in hub.files:
            return self.reply(hub.status or 404, {})
        data = hub.files[name]
        headers = {"ETag": f'"{sha256(data)[:9]}"'}
        wanted = hub.ranges and re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        if not wanted:
            return self.reply(200, headers, data)
        if (start := int(wanted[1])) >= len(data):
            return self.reply(416, {"Content-Range": f"bytes */{len(data)}"})
        headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
        return self.reply(206, headers, data[start:])

    def reply(self, status, headers, body=b""):
        self.send_response(status)
        for key, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(key, value)
        self.end_headers()
        self.server.sent += len(body[: self.server.cut])
        self.wfile.write(body[: self.server.cut])

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    """`cut` drops each connection after so many bytes; `forward` redirects; `open` holds replies back."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.files, hub.requests, hub.elsewhere, hub.sent, hub.ranges = {}, [], [], 0, True
        hub.status = hub.cut = hub.forward = None
        hub.open = threading.Event()
        hub.open.set()
        hub.url = f"http://127.0.0.1:{hub.server_port}"
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.open.set()
            hub.shutdown()


@pytest.fixture(name="home")
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("LOCALCAL_HOME", str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture(name="hub")
def split_hub(tmp_path, home, monkeypatch):
    """Serves a GGUF in two parts, which the store knows as `split`."""
    with serving() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("HF_TOKEN", raising=False)
        monkeypatch.setattr(download, "PAUSES", (0.0,))
        hub.files = {name: make_gguf(tmp_path / name, seed) for seed, name in enumerate(PARTS)}
        (home / "models.toml").write_text(f'# Mine\n[split]\nsource = "owner/repo"\nfiles = ["{PARTS[0]}"]\n')
        yield hub
