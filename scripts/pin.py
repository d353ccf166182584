"""Write constraints.txt: the version in this environment of each package that localcal and its tests need.

To move to newer versions: delete .venv, run `python3 scripts/test.py`, then run this with .venv's Python.
"""

import platform
import tomllib
from importlib import metadata

from environment import ROOT
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def installed(lines: list[str]) -> dict[str, str]:
    """The versions of these requirements, and of all that they require."""
    waiting, seen = [(Requirement(line), "") for line in lines], set()
    while waiting:
        need, asked_for = waiting.pop()
        if need.marker and not need.marker.evaluate({"extra": asked_for}):
            continue
        for extra in ("", *need.extras):
            if (key := (canonicalize_name(need.name), extra)) not in seen:
                seen.add(key)
                waiting += [(Requirement(line), extra) for line in metadata.requires(need.name) or ()]
    return {name: metadata.version(name) for name, _ in sorted(seen)}


def main() -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    versions = installed(project["dependencies"] + project["optional-dependencies"]["dev"])
    python = ".".join(platform.python_version_tuple()[:2])
    lines = [
        f"# The versions tested, with Python {python} on {platform.system()}. scripts/pin.py writes this file.",
        *(f"{name}=={version}" for name, version in versions.items()),
    ]
    (ROOT / "constraints.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
