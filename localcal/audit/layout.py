"""The files of a bundle, by their paths under `data/`."""

from functools import cache
from importlib.resources import files

from localcal.core.hashing import digest
from localcal.tasks.kinds import KINDS, SCREENING

FORMAT = 2

ABOUT = "project.json"
HISTORY = "history.csv"
RECORDS = "records.csv"
CASES = "cases.csv"
HARNESSES = "harnesses.jsonl"
METRICS = "metrics.jsonl"
REVIEW = "review.json"
REPORT = "report.html"
FLOW = "flow.svg"
README = "README.txt"
CRATE = "ro-crate-metadata.json"
PRIVATE = "private/"
DATABASE = f"{PRIVATE}review.db"
SCREENING_SOURCES = ("metrics.py", "ranking.py", "figures.py")
TASK_SOURCES = ("scoring.py", "estimates.py", "field_scores.py")

MANIFEST = "manifest-sha256.txt"
TAG_MANIFEST = "tagmanifest-sha256.txt"
SIGNATURE = f"{TAG_MANIFEST}.minisig"


def table(name: str) -> str:
    return f"tables/{name}.jsonl"


def program(artefact_id: int) -> str:
    return f"artefacts/{artefact_id}.dspy.json"


def prompt(artefact_id: int) -> str:
    return f"artefacts/{artefact_id}.prompt.txt"


def fixed_files(task: str) -> dict[str, str]:
    """The files that every bundle of this build and task has alike. A kind's scorer is in the kind's package."""
    tasks, names = files("localcal.tasks"), list(SCREENING_SOURCES if task == SCREENING else TASK_SOURCES)
    if task != SCREENING:
        package = KINDS[task].partition(":")[0].split(".")[2]
        names += sorted(
            f"{package}/{one.name}" for one in (tasks / package).iterdir() if one.name.endswith(".py")
        )
    return {
        README: (files("localcal.audit") / "templates" / README).read_text(encoding="utf-8"),
        **{f"metric/{name}": (tasks / name).read_text(encoding="utf-8") for name in names},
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
    return digest("build", [sources, *map(fixed_files, (SCREENING, *KINDS))])[:16]
