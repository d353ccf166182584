"""The set-up that `demo.py` and `test.py` share. Standard library only."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run(*arguments: str | Path) -> None:
    """Run the environment's Python from the repository's root, and stop if it fails."""
    # llama.cpp's image models are not needed, so they are not built.
    defaults = {"CMAKE_ARGS": "-DLLAVA_BUILD=OFF", "CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count() or 1)}
    if code := subprocess.call([PYTHON, *arguments], cwd=ROOT, env={**defaults, **os.environ}):
        sys.exit(code)


def prepare(model: str | None = None) -> None:
    """Make `.venv`, install localcal in it unless that is done, and pull `model`."""
    if not (3, 11) <= sys.version_info[:2] <= (3, 14):
        sys.exit("localcal needs Python 3.11 to 3.14.")
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True)
    stamp, wanted = VENV / "installed", hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if not stamp.exists() or stamp.read_text() != wanted:
        print("Installing into .venv. The first time, llama.cpp takes some minutes to compile.", flush=True)
        run("-m", "pip", "install", "--quiet", "--editable", ".[dev]")
        stamp.write_text(wanted)
    if model:
        run("-m", "localcal", "models", "pull", model)
