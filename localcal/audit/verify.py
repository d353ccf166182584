"""`verify`: checking a bundle with no model, no project and no record."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from localcal.audit import archive as archives
from localcal.audit import documents, evidence, layout, protocol, recomputing, signing
from localcal.audit.archive import Archive
from localcal.audit.evidence import MALFORMED, Evidence
from localcal.audit.words import counted
from localcal.core.errors import ContractError, InputError
from localcal.core.progress import Progress, silent

if TYPE_CHECKING:
    from minisign import PublicKey

FAULTS_NAMED = 5

_UNSIGNED = (
    "This bundle is not signed. The checks show that it agrees with itself. They cannot show who made it, or "
    "that no one has rewritten it whole, checksums and history included."
)
_UNKNOWN_SIGNER = (
    "The key came from the bundle itself, so anyone could have made it. Get the author's public key by another "
    "route, and give it with --public-key."
)
_OWNER = (
    "The project's owner could have rebuilt the whole history, or left out its end. Only an earlier bundle or "
    "history hash, kept by someone else, can show that."
)


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["passed", "failed", "not checked"]
    detail: str


@dataclass(frozen=True)
class Verification:
    """`ok` means that no check failed. `caveats` say what that does not prove."""

    ok: bool
    checks: list[Check]
    caveats: list[str]

    @property
    def failed(self) -> dict[str, str]:
        return {check.name: check.detail for check in self.checks if check.status == "failed"}


def verify(
    path: str | Path,
    *,
    public_key: str | Path | None = None,
    replay: int = 0,
    project: str | Path | None = None,
    model: str | None = None,
    passphrase: str | None = None,
    progress: Progress = silent,
) -> Verification:
    """A file that cannot be read as a bundle raises `InputError`. Any other fault is a failed check.

    `replay` predicts that many records again, taking them from the `project` folder or from a full bundle.
    """
    expected = None if public_key is None else signing.public_key(public_key)
    with archives.opened(Path(path)) as archive:
        checks = [
            _check(
                "checksums",
                f"All {len(archive.names)} files are as the manifests list them.",
                archive.mismatches,
            ),
            _signature(archive, expected),
        ]
        try:
            _require_format(archive)
            data = evidence.load(archive.lines)
            checks += _contents(archive, data)
        except MALFORMED as error:
            checks.append(Check("history", "failed", _malformed(error)))
        if replay and any(check.status == "failed" for check in checks):
            checks.append(Check("replay", "not checked", "The bundle has failed already."))
        elif replay:
            from localcal.audit.replay import Request, again

            request = Request(replay, Path(project) if project else None, model, passphrase, progress)
            agrees, detail = again(Path(path), archive, data, request)
            checks.append(Check("replay", "passed" if agrees else "failed", detail))
        signed = layout.SIGNATURE in archive.names
    caveats = [_UNSIGNED] if not signed else [_OWNER] if expected else [_UNKNOWN_SIGNER, _OWNER]
    return Verification(all(check.status != "failed" for check in checks), checks, caveats)


def _require_format(archive: Archive) -> None:
    if (found := json.loads(archive.text(layout.ABOUT))["format"]) > layout.FORMAT:
        raise InputError(
            f"This bundle has format {found}, and this localcal reads up to format {layout.FORMAT}.",
            "Upgrade localcal.",
        )


def _malformed(error: Exception) -> str:
    cause = f"there is no entry {error}" if isinstance(error, KeyError) else str(error)
    return f"The data cannot be read: {cause[:200]}."


def _check(name: str, passed: str, find: Callable[[], Iterable[str]]) -> Check:
    faults: list[str] = []
    try:
        faults.extend(islice(find(), FAULTS_NAMED + 1))
    except (*MALFORMED, ContractError) as error:
        faults.append(_malformed(error))
    if len(faults) > FAULTS_NAMED:
        faults[FAULTS_NAMED:] = ["There are more."]
    return Check(name, "failed" if faults else "passed", " ".join(faults) or passed)


def _signature(archive: Archive, expected: "PublicKey | None") -> Check:
    if layout.SIGNATURE not in archive.names:
        return Check("signature", "failed" if expected else "not checked", "The bundle is not signed.")
    try:
        signer = signing.signer(archive.read(layout.SIGNATURE), archive.read(layout.TAG_MANIFEST), expected)
    except ValueError as error:
        return Check("signature", "failed", f"{layout.SIGNATURE} does not hold: {error}.")
    return Check("signature", "passed", f"Signed by {'the key that you gave, ' if expected else ''}{signer}.")


def _contents(archive: Archive, data: Evidence) -> list[Check]:
    chain, tables = data.about["history"], data.tables
    partly = sum(not row.get("whole") for row in data.harnesses.values())
    kinds = Counter(str(run.get("kind")) for run in tables["runs"])
    worked = [counted(kinds["evaluate"], "evaluation")]
    counts = {"simulation": kinds["simulate"], "sample": len(tables["samples"])}
    worked += [counted(n, noun) for noun, n in counts.items() if n]
    if tables["label_origins"]:
        worked.append("the stopping test and agreement")
    checks = [
        _check(
            "history",
            f"All {chain['links']:,} rows fit the chain, which ends in {chain['head']}.",
            data.faults.copy,
        ),
        _check(
            "splits",
            "The parts are disjoint, and no test record reached the optimiser."
            if tables["splits"]
            else "No split has been drawn.",
            partial(protocol.splits, data),
        ),
        _check(
            "contracts",
            "Each run kept to one contract."
            + (f" Harnesses that are partly withheld, and so cannot be hashed: {partly}." if partly else ""),
            partial(protocol.contracts, data),
        ),
        _check(
            "records",
            "Each record's state follows from people's rows and the model's.",
            partial(protocol.records, data),
        ),
        _check(
            "figures",
            f"Worked out again from the rows: {', '.join(worked)}.",
            partial(recomputing.check, archive, data),
        ),
        _check(
            "artefacts",
            "The DSPy programs and prompts have the recorded wording.",
            partial(documents.artefacts, archive, data),
        ),
    ]
    if data.about.get("build") != layout.build():
        detail = (
            f"Another build of localcal ({data.about.get('localcal')}) worded it, so it cannot be compared. The "
            "checked figures are in tables/run_results.jsonl."
        )
        return [*checks, Check("report", "not checked", detail)]
    passed = "Its words, tables and flow counts are those that the data give."
    return [*checks, _check("report", passed, partial(documents.report, archive, data))]
