"""pyproject.toml, constraints.txt, CITATION.cff and the imports agree."""

import ast
import re
import sys
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import localcal

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
NEEDS = {canonicalize_name(need.name): need for need in map(Requirement, PROJECT["dependencies"])}


def imported():
    for path in (ROOT / "localcal").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_each_import_has_a_dependency_and_each_dependency_an_import():
    owners = metadata.packages_distributions()
    outside = set(imported()) - sys.stdlib_module_names - {"localcal"}
    assert {canonicalize_name(owners.get(module, [module])[0]) for module in outside} == set(NEEDS)


def test_each_dependency_has_a_floor_and_a_tested_version_in_its_range():
    lines = (ROOT / "constraints.txt").read_text().splitlines()[1:]
    assert all(re.fullmatch(r"[a-z0-9-]+==[\w.]+", line) for line in lines)
    pins = dict(line.split("==") for line in lines)
    for name, need in NEEDS.items():
        assert ">=" in str(need.specifier) and pins[name] in need.specifier, name
    assert {Requirement(line).name for line in PROJECT["optional-dependencies"]["dev"]} <= set(pins)


def test_the_citation_names_this_version():
    assert f"\nversion: {localcal.__version__}\n" in (ROOT / "CITATION.cff").read_text()
