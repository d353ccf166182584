"""`status` and `show`: what the project holds, read without a model or a heavy import."""

from collections.abc import Callable
from typing import Any

from sqlite_utils import Database

from localcal.core.errors import InputError
from localcal.records import cases
from localcal.store import artefacts, calls, contracts, ledger, outputs, predictions, records, runs
from localcal.tasks.contract import Contract
from localcal.tasks.harness import Output
from localcal.tasks.styles import Style, style_of

TERMS_SHOWN = 12


def status(db: Database) -> dict[str, Any]:
    predicted, rules = predictions.counts(db), contracts.latest(db) or {}
    in_use = next((row for row in artefacts.listed(db) if row["in_use"]), None)
    return {
        **records.counts(db),
        "predicted": sum(predicted.values()),
        "predictions": predicted,
        "contract": rules.get("hash"),
        "frozen": bool(rules.get("frozen")),
        "artefact": in_use and in_use["id"],
        "route": in_use and in_use["route"],
        "explanation": in_use and in_use["decision"]["explanation"],
        "test_looks": runs.looks(db),
        **({"task": task.contract.task, **cases.counts(db, task)} if (task := cases.task(db)) else {}),
    }


def values(db: Database, number: int | None) -> dict[str, Any]:
    """Each case of one record, or of all, with people's values and the model's."""
    if (task := cases.task(db)) is None:
        raise InputError("Screening has labels, and no values.", "See `localcal show record N`.")
    results = cases.results(db, task, [number] if number else None)
    made = [Output(values=one.values, problem=one.problem) for one in results if one.output_id]
    listed = [
        {
            "record_id": one.case.id,
            "id": one.name,
            "inputs": one.case.inputs,
            "reference": one.case.reference,
            "values": one.values,
            "problem": one.problem,
            "passages": one.passages,
        }
        for one in results
    ]
    return {"summary": task.summary(made) if made else "", "fields": task.fields, "cases": listed}


def _style(db: Database, contract: str | None = None) -> Style[Any]:
    """A study's reference artefact has the project's rules in another style, and no version of its own."""
    last = contracts.latest(db) or {}
    version = next((one for one in contracts.versions(db) if one["hash"] == contract), last)
    return style_of(Contract.from_body(version["body"]))


def _artefact(db: Database, number: int | None) -> dict[str, Any]:
    chosen = number or artefacts.current_id(db)
    if chosen not in [row["id"] for row in artefacts.listed(db)]:
        remedy = "`localcal show artefacts` lists them." if number else "Run `localcal calibrate`."
        raise InputError(f"There is no artefact {number or 'yet'}.", remedy)
    assert chosen is not None
    return artefacts.get(db, chosen)


def harness(db: Database, number: int | None) -> dict[str, Any]:
    """Each component's frozen rule, starting wording and present wording."""
    row = _artefact(db, number) if number or artefacts.current_id(db) else None
    style = _style(db, row["contract"] if row else None)
    body = row["harness_body"] if row else style.start().body
    start = artefacts.get(db, row["parent_id"])["harness_body"] if row and row["parent_id"] else body
    names = style.rules if style.rules.keys() == body["parts"].keys() else body["parts"]
    parts = [
        {
            "name": name,
            "rule": style.rules.get(name, ""),
            "start": start["parts"][name],
            "text": body["parts"][name],
        }
        for name in names
    ]
    return {"parts": parts, "demonstrations": [demo["record_id"] for demo in body["demos"]]}


def decision(db: Database, number: int | None) -> dict[str, Any]:
    row = _artefact(db, number)
    if row["decision"]["basis"] != "head" or not (head := row["fitted"]):
        return dict(row["decision"])
    weights = head["coefficients"]
    terms = sorted(zip(weights["words"], sorted(head["frequencies"]), strict=True))
    return {
        **row["decision"],
        "question_weights": dict(zip(sorted(row["harness_body"]["parts"]), weights["answers"], strict=True)),
        "words_for": [term for weight, term in terms[: -TERMS_SHOWN - 1 : -1] if weight > 0],
        "words_against": [term for weight, term in terms[:TERMS_SHOWN] if weight < 0],
    }


def candidates(db: Database, number: int | None) -> list[dict[str, Any]]:
    """Those of one run; by default, of the last calibration."""
    last = runs.listed(db, "calibrate")[-1:]
    return runs.candidates(db, number or last[0]["id"]) if number or last else []


def record(db: Database, number: int | None) -> dict[str, Any]:
    found = records.load(db, [number or 0])
    if not found:
        raise InputError(
            f"There is no unique record {number or 'of that number'}.",
            "Give its number: `localcal show record 12`.",
        )
    return {
        "record": found[0],
        "prediction": predictions.current(db, found[0].id),
        "calls": calls.about(db, found[0].id),
        **(values(db, number) if cases.task(db) else {}),
    }


def sent(db: Database, number: int | None) -> list[dict[str, Any]]:
    """The ledger, or one entry of it."""
    entries = [row for row in ledger.listed(db) if number in (None, row["id"])]
    if number and not entries:
        raise InputError(f"The ledger has no entry {number}.", "`localcal show ledger` lists them.")
    return entries


TOPICS: dict[str, Callable[[Database, int | None], Any]] = {
    "harness": harness,
    "decision": decision,
    "candidates": candidates,
    "record": record,
    "values": values,
    "metrics": lambda db, _: outputs.metrics(db),
    "ledger": sent,
    "contracts": lambda db, _: contracts.versions(db),
    "artefacts": lambda db, _: artefacts.listed(db),
    "runs": lambda db, _: runs.listed(db),
    "environments": lambda db, _: runs.environments(db),
}


def show(db: Database, topic: str, number: int | None) -> Any:
    if topic not in TOPICS:
        raise InputError(f"There is nothing to show under {topic!r}.", f"Choose from {', '.join(TOPICS)}.")
    return TOPICS[topic](db, number)
