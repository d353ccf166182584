"""An artefact: a harness and a decision, tied to one contract and one model."""

from dataclasses import dataclass

from sqlite_utils import Database

from localcal.calibration.decision import Decision, uncalibrated
from localcal.calibration.head import Head
from localcal.core.errors import ContractError
from localcal.core.hashing import digest
from localcal.store import artefacts as stored
from localcal.store.connection import transaction
from localcal.tasks.harness import Harness
from localcal.tasks.styles import Style


@dataclass(frozen=True)
class Artefact:
    """`run_id` is the calibration that made it, if one did."""

    id: int
    hash: str
    route: str
    run_id: int | None
    contract: str
    model: str
    harness: Harness
    decision: Decision


def load(db: Database, artefact_id: int) -> Artefact:
    row = stored.get(db, artefact_id)
    if row["harness_body"].get("erased") or (row["decision"]["basis"] == "head" and row["fitted"] is None):
        raise ContractError(
            "This calibration was fitted on a record that has been erased.", "Run `localcal calibrate`."
        )
    decision = Decision(**row["decision"], head=row["fitted"] and Head.from_body(row["fitted"]))
    harness = Harness.from_body(row["harness_body"])
    return Artefact(
        row["id"], row["hash"], row["route"], row["run_id"], row["contract"], row["model"], harness, decision
    )


def save(
    db: Database,
    route: str,
    contract: str,
    model: str,
    harness: Harness,
    decision: Decision,
    *,
    private: bool = False,
    parent: Artefact | None = None,
    run_id: int | None = None,
) -> Artefact:
    fitted = decision.head.body if decision.head else None
    artefact_hash = digest("artefact", [route, run_id, contract, model, harness.hash, decision.body, fitted])
    with transaction(db):
        stored.save_harness(db, harness.hash, harness.body, private=private)
        artefact_id = stored.save(
            db,
            artefact_hash,
            fitted,
            parent_id=parent and parent.id,
            run_id=run_id,
            route=route,
            contract=contract,
            model=model,
            harness=harness.hash,
            decision=decision.body,
        )
    return Artefact(artefact_id, artefact_hash, route, run_id, contract, model, harness, decision)


def baseline(db: Database, style: Style, model: str) -> Artefact:
    """The starting harness, with the student's own answers as the labels."""
    return save(db, "baseline", style.contract.hash, model, style.start(), Decision())


def in_use(db: Database, style: Style, model: str) -> Artefact:
    """The last calibration for these rules and this model; before there is one, the starting harness."""
    if (adopted := stored.last_adopted(db, style.contract.hash, model)) is not None:
        artefact = load(db, adopted)
    elif (current := stored.current_id(db)) is not None and stored.get(db, current)["run_id"] is not None:
        raise ContractError(
            "The model is not the one that was calibrated: its name, weights or back end has changed.",
            "Put that model back in review.toml, or run `localcal calibrate` for this one.",
        )
    else:
        parent = baseline(db, style, model)
        artefact = save(
            db,
            "uncalibrated",
            parent.contract,
            model,
            parent.harness,
            uncalibrated(style.contract),
            parent=parent,
        )
    stored.adopt(db, artefact.id)
    return artefact
