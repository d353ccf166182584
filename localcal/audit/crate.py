"""The RO-Crate metadata, which says what each file of a bundle holds."""

from fnmatch import fnmatchcase
from pathlib import Path

from rocrate.model import ContextEntity
from rocrate.rocrate import ROCrate

from localcal.audit import layout
from localcal.audit.evidence import Evidence

_TYPES = {
    ".csv": "text/csv",
    ".db": "application/vnd.sqlite3",
    ".html": "text/html",
    ".json": "application/json",
    ".jsonl": "application/jsonl",
    ".py": "text/x-python",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
}
_TABLES = {
    "contracts": "Each version of the criteria, output style and policy",
    "environments": "Machine, packages, back end, and the hashes of weights and chat template",
    "labels": "Every decision by a person",
    "splits": "Each split's seed and requested sizes",
    "split_members": "The training, validation and test records of each split",
    "runs": "Each use of a model, with its metric, optimiser settings and seeds",
    "run_results": "Each finished run's figures and cost",
    "candidates": "Every harness that a search proposed, with its parent and scores",
    "exposures": "The records that each calibration read, and showed to the reflector",
    "artefacts": "Each pairing of a harness with a decision rule, tied to a contract and a model",
    "adoptions": "When each artefact was put to use",
    "predictions": "Every prediction, with its probability and each question's log-odds",
    "truths": "The labels that each evaluation was scored against",
    "ledger": "Each request that was handed to a remote reflector, by its hash",
    "merges": "Each time that a colleague's copy was merged in",
    "label_origins": "For each label: the imports that its ranking covered, its merge, and whether it settles",
    "withdrawals": "The labels that were undone",
    "samples": "Each random sample's pool, in the order drawn",
    "sample_sizes": "How far into that order each sample reaches",
    "documents": "Which records were given a full text, and how it was matched",
    "cases": "The cases that were asked for, each with a digest of its inputs",
    "reference_values": "Each value that a person gave, as a digest",
    "outputs": "Each case that the model read: flags, the places read, and a digest of the values",
    "marks": "How each evaluation scored each test case",
}
DESCRIPTIONS = {
    layout.README: "How to read and check this bundle",
    layout.REPORT: "The report",
    layout.FLOW: "The PRISMA 2020 flow diagram",
    layout.ABOUT: "Versions, the end of the history, costs, and the size of each remote request",
    layout.HISTORY: "The hash chain over every row under tables/",
    layout.RECORDS: "Each record's present state: duplicate, decision and prediction",
    layout.CASES: "Each case's present state, for a task other than screening",
    layout.REVIEW: "The stopping test, each sample's bound on recall, and the reviewers' agreement",
    layout.METRICS: "The source of each Python metric, for reading only",
    layout.HARNESSES: "The wording of every starting, proposed and compiled harness",
    **{layout.table(name): text for name, text in _TABLES.items()},
    "artefacts/*.dspy.json": "An artefact as a DSPy program",
    "artefacts/*.prompt.txt": "What the model is told under an artefact",
    "metric/*": "Source code of the metrics and the held-out figures",
    layout.DATABASE: "The whole project, records included",
    f"{layout.PRIVATE}*": "Traces, record titles or the owner's report: not for sending",
}


def describe(payload: Path, data: Evidence) -> None:
    """Write the metadata of the files that are in `payload`."""
    crate = ROCrate()
    crate.name = "Audit bundle of a review made with localcal"
    crate.description = "What the model was told, how it was tuned, how well it did and what it decided."
    crate.datePublished = data.date
    crate.license = "The review's authors keep all rights."
    tool = {"@type": "SoftwareApplication", "name": "localcal", "version": data.about["localcal"]}
    crate.root_dataset["mentions"] = crate.add(ContextEntity(crate, "#localcal", tool))
    for name in sorted(path.relative_to(payload).as_posix() for path in payload.rglob("*") if path.is_file()):
        properties = {
            "name": name,
            "description": next(text for pattern, text in DESCRIPTIONS.items() if fnmatchcase(name, pattern)),
            "encodingFormat": _TYPES[Path(name).suffix],
            "contentSize": str((payload / name).stat().st_size),
        }
        crate.add_file(payload / name, name, properties=properties)
    (payload / layout.CRATE).write_bytes(b"".join(chunk for _, chunk in crate.metadata.stream()))
