"""Keeping `review.toml` and the database in step, and the rules frozen."""

from pathlib import Path

from sqlite_utils import Database

from localcal.core import files
from localcal.core.errors import ContractError
from localcal.core.progress import Notice, Progress, silent
from localcal.records.text import read_text
from localcal.store import contracts
from localcal.store.connection import transaction
from localcal.tasks import review_toml
from localcal.tasks.contract import Contract
from localcal.tasks.kinds import SCREENING
from localcal.tasks.review_toml import Settings


def sync(db: Database, path: Path, *, accept: bool = False, progress: Progress = silent) -> Settings:
    """Read the file and store it. An edit to frozen rules is refused, unless `accept` makes it a new version."""
    settings = review_toml.read(read_text(path))
    with transaction(db):
        last = contracts.latest(db)
        if last and last["body"]["task"] != settings.contract.task:
            raise ContractError(
                f"This project's task is {last['body']['task']}, and {path.name} says {settings.contract.task}.",
                "Change it back. For another task, start a project with `localcal init DIR --task KIND`.",
            )
        if (
            last
            and last["frozen"]
            and (changed := _changes(Contract.from_body(last["body"]), settings.contract))
        ):
            if not accept:
                raise ContractError(
                    f"The frozen rules were edited in {path.name} ({changed}).",
                    "Run `localcal calibrate` or `localcal freeze` to make the edit a new version, or delete the "
                    "file to get the frozen one back.",
                )
            progress(Notice(f"The edited rules ({changed}) are now version {settings.contract.hash[:12]}."))
        if not last or last["source"] != settings.source:
            contracts.save(db, settings.contract.hash, settings.contract.body, settings.source)
    return settings


def refresh(db: Database, path: Path) -> None:
    """Take in an edit before a step that needs a task's fields. Screening's need no rules."""
    if (last := contracts.latest(db)) and last["body"]["task"] != SCREENING:
        sync(db, path)


def restore(db: Database, path: Path) -> None:
    """Write the file from the database."""
    if last := contracts.latest(db):
        files.write_text(path, last["source"])


def _changes(old: Contract, new: Contract) -> str:
    before, after = ({**one.body, "spec": None, **one.spec} for one in (old, new))
    return ", ".join(name for name in before | after if before.get(name) != after.get(name))
