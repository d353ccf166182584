"""`verify --replay`: predicting a sample of a bundle's records again, with nothing stored or reused."""

import json
import random
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from sqlite_utils import Database

from localcal.audit import restore
from localcal.audit.archive import Archive
from localcal.audit.evidence import Evidence
from localcal.audit.words import counted
from localcal.calibration import artefacts, student
from localcal.calibration.artefacts import Artefact
from localcal.calibration.portable import TOLERANCE
from localcal.calibration.runner import Runner
from localcal.core.cases import Result
from localcal.core.errors import InputError, ModelError
from localcal.core.progress import Progress
from localcal.core.records import Record
from localcal.records import cases
from localcal.records.text import read_text
from localcal.store import artefacts as stored_artefacts
from localcal.store import evidence, history, records
from localcal.store.connection import connect, explained
from localcal.store.evidence import Entry
from localcal.tasks import review_toml
from localcal.tasks.harness import Output
from localcal.tasks.task import Task


@dataclass(frozen=True)
class Request:
    """With no `project`, the records come from a full bundle, or else from the current folder."""

    size: int
    project: Path | None
    model: str | None
    passphrase: str | None
    progress: Progress


def again(path: Path, archive: Archive, data: Evidence, request: Request) -> tuple[bool, str]:
    """Whether the scores or values agree within the tolerance, and a sentence that says how well."""
    predicted = [entry for entry in data.records if entry.prediction]
    made = {case.output_id: data.outputs[case.output_id]["digest"] for case in data.cases if case.output_id}
    if not (data.in_use and (predicted or made)):
        raise InputError("The bundle has no current prediction to replay.", "Leave out --replay.")
    with ExitStack() as stack, explained():
        folder, unpacked = request.project or Path.cwd(), not request.project and restore.is_full(archive)
        if unpacked:
            # Beside the bundle, which holds the same text, and not in the system's temporary folder.
            folder = Path(
                stack.enter_context(tempfile.TemporaryDirectory(prefix=".bundle-", dir=path.parent))
            )
            restore.unpack(archive, folder, request.passphrase)
        elif not (folder / restore.DATABASE).exists():
            raise InputError(
                "A replay needs the records, and this bundle holds none.",
                "Name its project with -C, or use a bundle made with --with-text.",
            )
        db = stack.enter_context(closing(connect(folder / restore.DATABASE, request.passphrase)))
        known = {row["hash"]: row["id"] for row in stored_artefacts.listed(db)}
        sample = _sample(db, predicted, request.size)
        task = cases.at_work(db, data.contract)
        results = _results(db, task, made, request.size) if isinstance(task, Task) else []
        if not (sample or results) or data.in_use["hash"] not in known:
            raise InputError(
                f"{folder} does not hold this bundle's records and artefact.", "Name its project with -C."
            )
        artefact = artefacts.load(db, known[data.in_use["hash"]])
        settings = review_toml.read(read_text(folder / review_toml.FILE_NAME))
        # A server that only the bundle names is not one that this machine's user has chosen to trust.
        settings = replace(
            settings, contract=data.contracts[artefact.contract], server=None if unpacked else settings.server
        )
        scratch = stack.enter_context(closing(evidence.blank()))
        reader = stack.enter_context(
            student.opened(scratch, settings, folder, request.progress, request.model)
        )
        if reader.model != artefact.model:
            raise ModelError(
                "The model is not the one that made these predictions: its weights or back end differ.",
                "Name that one with --model. Its hash is in the report's checklist.",
            )
        if isinstance(task, Task) and isinstance(reader.style, Task):
            task.setting = replace(task.setting, context=reader.style.setting.context)
            reader = replace(reader, style=task)
        runner, units = Runner(scratch, reader.backend, 0), [*sample, *(one.case for one in results)]
        outputs = [
            output for (output,) in reader.read(runner, "Replay", [artefact.harness], units, fresh=True)
        ]
        if isinstance(task, Task):
            return _same_values(task, artefact, results, outputs)
        return _same_scores(artefact, sample, outputs)


def _same_values(
    task: Task, artefact: Artefact, results: Sequence[Result], outputs: Sequence[Output]
) -> tuple[bool, str]:
    same = []
    for result, output in zip(results, outputs, strict=True):
        old, new = (
            {name: (value.text, value.flag) for name, value in values.items()}
            for values in (result.values, task.decided(artefact.fitted, result.case, output).values)
        )
        # Beside its fields, a task that people confirm keeps only working values.
        names = [name for name in old | new if name in task.fields or not task.confirmable]
        same += [old.get(name) == new.get(name) for name in names] or [result.problem == output.problem]
    return same.count(False) <= TOLERANCE * len(same), (
        f"{sum(same)} of {len(same)} values are the same when {counted(len(results), 'case')} "
        f"{'is' if len(results) == 1 else 'are'} read again. {TOLERANCE:.0%} may differ."
    )


def _same_scores(
    artefact: Artefact, sample: Mapping[Record, Entry], outputs: Sequence[Output]
) -> tuple[bool, str]:
    now = [artefact.decision(record, output) for record, output in zip(sample, outputs, strict=True)]
    pairs = list(zip(sample.values(), now, strict=True))
    same = sum(entry.prediction == label for entry, (label, _) in pairs)
    largest = max(abs((entry.score or 0) - (score or 0)) for entry, (_, score) in pairs)
    return largest <= TOLERANCE, (
        f"{same} of {len(pairs)} labels are the same when predicted again. The largest change in score is "
        f"{largest:.3f}, and {TOLERANCE} is allowed."
    )


def _sample(db: Database, predicted: list[Entry], size: int) -> dict[Record, Entry]:
    """Drawn afresh each time, so that a bundle's maker cannot know which records will be tried."""
    chosen = {entry.record: entry for entry in random.sample(predicted, min(size, len(predicted)))}
    entries = {one: chosen[name] for name, one in evidence.record_ids(db, chosen).items()}
    return {record: entries[record.id] for record in records.load(db, entries)}


def _results(db: Database, task: Task, digests: Mapping[int, str], size: int) -> list[Result]:
    """A bundle has only a digest of each output. The project's values count where they have that digest."""
    rows = map(json.loads, history.lines(db, "outputs"))
    ours = {row["id"] for row in rows if digests.get(row["id"]) == row["digest"]}
    found = [one for one in cases.results(db, task) if one.output_id in ours]
    return sorted(random.sample(found, min(size, len(found))), key=lambda one: one.case.id)
