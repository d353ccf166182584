"""Checks that the protocol was kept. Each yields its faults."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from localcal.audit.evidence import Evidence
from localcal.core.hashing import digest
from localcal.tasks.harness import Harness


def splits(data: Evidence) -> Iterator[str]:
    """No record is in two parts, calibration saw no test record, and no evaluation used a record that it saw."""
    parts: dict[int, dict[str, str]] = defaultdict(dict)
    for row in data.tables["split_members"]:
        if parts[row["split_id"]].setdefault(row["record"], row["part"]) != row["part"]:
            yield f"Record {row['record']} is in two parts of split {row['split_id']}."
    seen: dict[int, set[str]] = defaultdict(set)
    for row in data.tables["exposures"]:
        run, record = data.runs[row["run_id"]], row["record"]
        seen[run["id"]].add(record)
        part = parts[run["split_id"]].get(record, "unassigned")
        if part != "train" and (part, row["role"]) != ("val", "student"):
            yield f"The {row['role']} of calibration {run['id']} saw {part} record {record}."
    for run in data.finished("calibrate", "study-calibrate"):
        artefact, own = data.artefacts[run["result"]["artefact_id"]], parts[run["split_id"]]
        for demo in data.harnesses[artefact["harness"]]["demos"]:
            if own.get(demo["record"]) != "train":
                yield f"Artefact {artefact['id']} shows {demo['record']}, which is no training record."
    for run_id, truth in data.held_out.items():
        run = data.runs[run_id]
        made_by = data.artefacts[run["settings"]["artefact"]]["run_id"]
        own = parts[data.runs[made_by or run_id]["split_id"]]
        for record in sorted(truth):
            if record in seen[made_by] or own.get(record, "test") != "test":
                yield f"Evaluation {run_id} tested on {record}, which was used in calibration."


def contracts(data: Evidence) -> Iterator[str]:
    """Each contract and harness has its hash, and each run made and used artefacts of its own contract only."""
    for row in data.tables["contracts"]:
        if digest("contract", row["body"]) != row["hash"]:
            yield f"Contract {row['hash'][:12]} does not have its hash: its rules were changed."
    for name, row in data.harnesses.items():
        if row["altered"] or (row["whole"] and Harness(row["parts"]).hash != name):
            yield f"Harness {name[:12]} does not have its hash: its wording was changed."
    for row in data.metrics:
        if row["source"] and row["hash"] != f"python:{digest('metric', row['source'])}":
            yield f"Metric {row['hash'][:19]} does not have its hash: its source was changed."
    for row in (*data.tables["candidates"], *data.tables["artefacts"]):
        if row["harness"] and row["harness"] not in data.harnesses:
            yield f"Harness {row['harness'][:12]} is missing."
    for run in data.runs.values():
        if run["contract"] not in data.contracts:
            yield f"Run {run['id']} has a contract, {run['contract'][:12]}, that the bundle does not hold."
    pairs = {(one.run_id, one.artefact_id) for one in data.predictions}
    pairs |= {(row["run_id"], row["artefact_id"]) for row in data.tables["outputs"]}
    pairs |= {(row["run_id"], row["id"]) for row in data.artefacts.values() if row["run_id"]}
    for run_id, artefact_id in sorted(pairs):
        if data.runs[run_id]["contract"] != data.artefacts[artefact_id]["contract"]:
            yield f"The contract changed within run {run_id}: artefact {artefact_id} has another."


def records(data: Evidence) -> Iterator[str]:
    """The decisions and predictions that the flow diagram counts are those of the history."""
    if len(data.groups) < len(data.records):
        yield "A record is listed twice."
    named = {row["record"] for name in ("labels", "reference_values", "outputs") for row in data.tables[name]}
    named |= {one.record for one in data.predictions}
    if missing := named - data.groups.keys():
        yield f"Record {min(missing)} has a label or a prediction, and is not listed."
        return
    decided = data.review.decisions
    in_use = data.in_use and data.in_use["id"]
    made = {
        one.id: (one.record, one.label, one.score) for one in data.predictions if one.artefact_id == in_use
    }
    for entry in data.records:
        if (entry.label, entry.picked) != decided.get(entry.record, ("", "")):
            yield f"Record {entry.record} is listed with a decision that its labels do not come to."
        if (entry.record, entry.prediction, entry.score) != made.get(
            entry.prediction_id or 0, (entry.record, "", None)
        ):
            yield f"Record {entry.record} is listed with a prediction that is not among the stored ones."
    yield from _cases(data, in_use)


def _cases(data: Evidence, in_use: object) -> Iterator[str]:
    """Which case of a record a value is for cannot be seen, since a case's inputs are words."""
    values, listed = data.tables["reference_values"], Counter(case.output_id for case in data.cases)
    given = {data.groups[row["record"]] for row in values}
    given |= {entry.record for entry in data.records if entry.label == "include"}
    here = Counter(data.groups[row["record"]] for row in values if row["import_id"] is None)
    confirmed = Counter(case.record for case in data.cases if case.confirmed)
    for case in data.cases:
        if (case.given and case.record not in given) or confirmed[case.record] > here[case.record]:
            yield f"A case of record {case.record} is listed with values that no one gave."
        if case.output_id:
            output = data.outputs.get(case.output_id, {})
            if (output.get("record"), output.get("artefact_id"), listed[case.output_id]) != (
                case.record,
                in_use,
                1,
            ):
                yield f"A case of record {case.record} is listed with an output that is not its own."
