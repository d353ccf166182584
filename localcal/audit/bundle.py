"""`bundle`: one state of a project as a zipped BagIt bag."""

import json
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import bagit
from sqlite_utils import Database

from localcal.audit import charts, crate, evidence, layout, page, prompts, report, signing, snapshot
from localcal.audit.evidence import Evidence
from localcal.audit.findings import Findings
from localcal.calibration.portable import dspy_json
from localcal.core import files
from localcal.core.errors import InputError
from localcal.core.hashing import canonical
from localcal.core.progress import Progress, Step, silent
from localcal.store import encryption, exports
from localcal.store.connection import bare, is_encrypted
from localcal.store.evidence import identify, traces
from localcal.tasks.harness import Harness

STEPS = 4
COMPRESSION = 3  # of 9; most of the bytes are hashes and scores, which no level shrinks


@dataclass(frozen=True)
class Bundled:
    """`withheld` counts harnesses that are not given whole. `faults` are rows that do not fit the history."""

    path: Path
    size: int
    records: int
    with_text: bool
    encrypted: bool
    signed_by: str | None
    history_head: str
    withheld: int
    faults: list[str]


def write_bundle(
    db: Database,
    path: Path,
    *,
    folder: Path,
    protected: Sequence[Path],
    passphrase: str | None = None,
    with_text: bool = False,
    key: Path | None = None,
    key_password: str | None = None,
    progress: Progress = silent,
) -> Bundled:
    """`folder` is the project's, where the bag is put together."""
    files.check_target(path, [".zip"], protected)
    encrypted = with_text and is_encrypted(db)
    if encrypted and not passphrase:
        raise InputError("The full bundle of an encrypted project needs its passphrase.")
    secret = signing.secret_key(key, key_password) if key else None
    with tempfile.TemporaryDirectory(prefix=".bundle-", dir=folder) as scratch:
        bag = Path(scratch).absolute()
        progress(Step("Bundle", 0, STEPS, "steps"))
        _write_data(db, bag, with_text=with_text, passphrase=passphrase if encrypted else None)
        progress(Step("Bundle", 1, STEPS, "steps"))
        data = evidence.load(partial(_read, bag))
        progress(Step("Bundle", 2, STEPS, "steps"))
        with evidence.relying_on(data):
            for name, text in _derived(data):
                _write(bag / name, [text], "")
        crate.describe(bag, data)
        progress(Step("Bundle", 3, STEPS, "steps"))
        agent = f"localcal {data.about['localcal']}"
        bagit.make_bag(str(bag), {"Bag-Software-Agent": agent}, checksums=["sha256"])
        if secret:
            (bag / layout.SIGNATURE).write_bytes(
                signing.sign(secret, (bag / layout.TAG_MANIFEST).read_bytes())
            )
        _zip(bag, path, bag / "data" / layout.DATABASE if encrypted else None)
        progress(Step("Bundle", STEPS, STEPS, "steps"))
    return Bundled(
        path,
        path.stat().st_size,
        sum(entry.counted for entry in data.records),
        with_text,
        encrypted,
        signing.name(secret.get_public_key()) if secret else None,
        data.about["history"]["head"],
        sum(not row["whole"] for row in data.harnesses.values()),
        data.faults,
    )


def _write_data(db: Database, bag: Path, *, with_text: bool, passphrase: str | None) -> None:
    """All that is read from the database. Of an encrypted one, no text is written but its encrypted copy."""
    with ExitStack() as stack:
        if with_text:
            (bag / layout.PRIVATE).mkdir()
            encryption.copy(db, bag / layout.DATABASE, passphrase)
            db = stack.enter_context(closing(bare(bag / layout.DATABASE, passphrase)))
        stack.enter_context(exports.snapshot(db))
        for name, lines in snapshot.data_files(db).items():
            _write(bag / name, lines)
        if with_text and not passphrase:
            private = bag / layout.PRIVATE
            _write(private / layout.REPORT, report.compose(db, with_text=True)[:1], "")
            _write(private / "hashes.jsonl", map(canonical, identify(db)))
            for table in ("calls", "texts"):
                _write(private / f"{table}.jsonl", map(canonical, traces(db, table)))


def _derived(data: Evidence) -> Iterator[tuple[str, str]]:
    """These files are made from the shareable data, so they can hold nothing more."""
    found = Findings(data)
    drawn = charts.draw(found)
    yield layout.REPORT, page.render(found, drawn)
    yield layout.FLOW, drawn["flow"]
    yield from layout.fixed_files(data.contract.task).items()
    if found.screening:
        yield layout.REVIEW, json.dumps(data.review.figures, indent=2, default=asdict) + "\n"
    for number, artefact in data.artefacts.items():
        # What a changed row points to may not exist. The bundle is still written, for `verify` to name the row.
        contract, shown = data.contracts.get(artefact["contract"]), data.harnesses.get(artefact["harness"])
        if contract and shown:
            harness = Harness(shown["parts"])
            provenance = {
                "artefact": artefact["hash"],
                "model": artefact["model"],
                "decision": artefact["decision"],
                "demonstrations": shown["demos"],
            }
            yield layout.program(number), dspy_json(contract, harness, provenance)
            yield layout.prompt(number), prompts.written(contract, harness, len(shown["demos"]))


def _write(path: Path, lines: Iterable[str], ending: str = "\n") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(line + ending for line in lines)


def _read(bag: Path, name: str) -> Iterator[str]:
    with (bag / name).open(encoding="utf-8", newline="\n") as file:
        yield from (line.removesuffix("\n") for line in file)


def _zip(bag: Path, path: Path, ciphertext: Path | None) -> None:
    with (
        files.replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=COMPRESSION) as archive,
    ):
        for source in sorted(filter(Path.is_file, bag.rglob("*"))):
            method = zipfile.ZIP_STORED if source == ciphertext else None  # it cannot shrink
            archive.write(source, source.relative_to(bag).as_posix(), method)
