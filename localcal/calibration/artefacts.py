"""An artefact: a harness and a decision, tied to one contract and one model."""

from dataclasses import dataclass
from typing import Any

from sqlite_utils import Database

from localcal.calibration.decision import Decision, uncalibrated
from localcal.calibration.head import Head
from localcal.core.errors import ContractError
from localcal.core.hashing import digest
from localcal.store import artefacts as stored
from localcal.store.connection import transaction
from localcal.tasks.harness import Harness
from localcal.tasks.styles import Style
from localcal.tasks.task import Fitted, Task

FITTED = "layer"  # the basis of a decision that a task has fitted itself


@dataclass(frozen=True)
class Artefact:
    """`run_id` is the calibration that made it, if one did. `fitted` is a task's own decision layer."""

    id: int
    hash: str
    route: str
    run_id: int | None
    contract: str
    model: str
    harness: Harness
    decision: Decision
    fitted: Fitted | None = None


def plain_decision(note: str = "") -> Decision:
    """For a task with no decision layer."""
    return Decision(explanation=f"The values are the student's own.{note}")


def load(db: Database, artefact_id: int) -> Artefact:
    row = stored.get(db, artefact_id)
    basis = row["decision"]["basis"]
    if row["harness_body"].get("erased") or (basis in ("head", FITTED) and row["fitted"] is None):
        raise ContractError(
            "This calibration was fitted on a record that has been erased.", "Run `localcal calibrate`."
        )
    decision = Decision(**row["decision"], head=Head.from_body(row["fitted"]) if basis == "head" else None)
    harness, fitted = Harness.from_body(row["harness_body"]), row["fitted"] if basis == FITTED else None
    return Artefact(
        row["id"],
        row["hash"],
        row["route"],
        row["run_id"],
        row["contract"],
        row["model"],
        harness,
        decision,
        fitted,
    )


def save(
    db: Database,
    route: str,
    contract: str,
    model: str,
    harness: Harness,
    decision: Decision,
    *,
    layer: Fitted | None = None,
    private: bool = False,
    parent: Artefact | None = None,
    run_id: int | None = None,
) -> Artefact:
    fitted = decision.head.body if decision.head else None if layer is None else dict(layer)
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
    return Artefact(artefact_id, artefact_hash, route, run_id, contract, model, harness, decision, layer)


def baseline(db: Database, style: Style[Any], model: str) -> Artefact:
    """The starting harness, with the student's own answers as the labels."""
    own = plain_decision() if isinstance(style, Task) else Decision()
    return save(db, "baseline", style.contract.hash, model, style.start(), own)


def in_use(db: Database, style: Style[Any], model: str) -> Artefact:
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
            parent.decision if isinstance(style, Task) else uncalibrated(style.contract),
            parent=parent,
        )
    stored.adopt(db, artefact.id)
    return artefact
