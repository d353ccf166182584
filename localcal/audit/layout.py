"""The files of a bundle, by their paths under `data/`."""

from functools import cache
from importlib.resources import files

from localcal.core.hashing import digest

FORMAT = 1

ABOUT = "project.json"
HISTORY = "history.csv"
RECORDS = "records.csv"
HARNESSES = "harnesses.jsonl"
REPORT = "report.html"
FLOW = "flow.svg"
README = "README.txt"
CRATE = "ro-crate-metadata.json"
PRIVATE = "private/"
DATABASE = f"{PRIVATE}review.db"
METRIC_SOURCES = ("metrics.py", "ranking.py", "figures.py")

MANIFEST = "manifest-sha256.txt"
TAG_MANIFEST = "tagmanifest-sha256.txt"
SIGNATURE = f"{TAG_MANIFEST}.minisig"


def table(name: str) -> str:
    return f"tables/{name}.jsonl"


def program(artefact_id: int) -> str:
    return f"artefacts/{artefact_id}.dspy.json"


def prompt(artefact_id: int) -> str:
    return f"artefacts/{artefact_id}.prompt.txt"


def fixed_files() -> dict[str, str]:
    """The files that every bundle of this build has alike."""
    return {
        README: (files("localcal.audit") / "templates" / README).read_text(encoding="utf-8"),
        **{
            f"metric/{name}": (files("localcal.tasks") / name).read_text(encoding="utf-8")
            for name in METRIC_SOURCES
        },
    }


@cache
def build() -> str:
    """A hash of the code that words a report. Only the same code can be held to the same words."""
    folders = files("localcal.audit"), files("localcal.audit") / "templates"
    sources = {
        file.name: file.read_text(encoding="utf-8")
        for folder in folders
        for file in folder.iterdir()
        if file.name.endswith((".py", ".html", ".css"))
    }
    return digest("build", [sources, fixed_files()])[:16]
