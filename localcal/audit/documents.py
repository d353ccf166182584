"""Checks that the files made for reading say what the data say. Each yields its faults."""

import json
import re
from collections.abc import Iterator
from itertools import zip_longest

from localcal.audit import layout, page
from localcal.audit.archive import Archive
from localcal.audit.evidence import Evidence
from localcal.audit.findings import Findings

_CHART = re.compile(r"(?<=<figure>)<svg.*?</svg>\s*(?=<figcaption>)", re.DOTALL)


def artefacts(archive: Archive, data: Evidence) -> Iterator[str]:
    """The DSPy programs and prompts have their harnesses' wording, and the crate lists the files."""
    for number, artefact in data.artefacts.items():
        parts, criteria = (
            data.harnesses[artefact["harness"]]["parts"],
            data.contracts[artefact["contract"]].text,
        )
        program = json.loads(archive.text(layout.program(number)))
        given = {
            name: one["signature"]["instructions"] for name, one in program.items() if "signature" in one
        }
        own = program["localcal"]
        if (
            {name: _words(text) for name, text in given.items()}
            != {name: _words(text) for name, text in parts.items()}
            or own["criteria"] != criteria
            or own["decision"] != artefact["decision"]
        ):
            yield f"{layout.program(number)} is not artefact {number}."
        prompt = _words(archive.text(layout.prompt(number)))
        if any(_words(text) not in prompt for text in (criteria, *parts.values())):
            yield f"{layout.prompt(number)} does not have the criteria and harness of artefact {number}."
    graph = json.loads(archive.text(layout.CRATE))["@graph"]
    described = {f"data/{one['@id']}" for one in graph if one["@type"] == "File"} | {f"data/{layout.CRATE}"}
    for name in sorted(described ^ {name for name in archive.names if name.startswith("data/")}):
        yield f"{layout.CRATE} and the bundle disagree about {name}."


def _words(text: str) -> str:
    return "".join(re.findall(r"\w", text))


def report(archive: Archive, data: Evidence) -> Iterator[str]:
    """The report has the very words and figures that the data give. Its charts are not drawn again."""
    found, stored, diagram = Findings(data), archive.text(layout.REPORT), archive.text(layout.FLOW)
    for old, new in zip_longest(_CHART.sub("", stored).splitlines(), page.render(found, {}).splitlines()):
        if old != new:
            words = " ".join(re.sub(r"<[^<>]*>", " ", old or new).split())
            yield f"{layout.REPORT} differs from what the data give, at: {words[:100]}"
            break
    lines = [line for stage in found.boxes() for box in stage for line in box]
    if re.findall(r"<text [^<>]*>([^<>]*)</text>", diagram)[: len(lines)] != lines or diagram not in stored:
        yield f"{layout.FLOW} does not have the counts of {layout.RECORDS}, or is not the report's diagram."
    for name, text in layout.fixed_files(data.contract.task).items():
        if archive.text(name) != text:
            yield f"{name} is not the file that this localcal has."
