"""Writing records out, with people's decisions and the model's predictions in separate columns."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from localcal.core import files
from localcal.core.errors import InputError
from localcal.core.text import key
from localcal.records import cases, value_tables
from localcal.records.entries import name_of
from localcal.records.readers.roles import COLUMNS, EXPORTED, NUMBER, Fields
from localcal.records.writers import WRITERS, Line
from localcal.store import exports
from localcal.store.exports import Member, Outcome

FILTERS = (
    "include", "exclude", "unsure", "unlabelled", "conflict",
    "predicted-include", "predicted-exclude", "predicted-unsure",
)  # fmt: skip

# A source's field under one of these names would be taken for ours, or for ASReview's.
_TAKEN = {*map(key, EXPORTED), *COLUMNS["label"], "groupid", "datasetid", "datasetrow", ""}
_DETAILS = ("authors", "year", "journal", "volume", "issue", "pages", "pmid", "url")


def _kinds(outcome: Outcome) -> set[str]:
    """A prediction counts only until a person decides."""
    if outcome.label or outcome.conflict:
        return {outcome.label or "conflict"}
    return {"unlabelled", f"predicted-{outcome.prediction}"}


def _distinct(texts: Iterator[str], separator: str) -> str:
    return separator.join(dict.fromkeys(part for text in texts for part in text.split(separator) if part))


def _line(members: Sequence[Member], outcome: Outcome, spellings: dict[str, str], **own: str) -> Line:
    """Each part comes from the first member that has it."""
    first = members[0]
    details = {role: text for member in reversed(members) for role, text in member.details.items()}
    values: dict[str, Any] = dict.fromkeys(EXPORTED, "") | {role: details.get(role, "") for role in _DETAILS}
    values |= {name: getattr(outcome, name) for name in EXPORTED if hasattr(outcome, name)}
    values |= {
        "id": name_of(first.source_id, first.id),
        "doi": next((member.doi for member in members if member.doi), ""),
        "type": details.get("kind", ""),
        "keywords": _distinct((member.details.get("keywords", "") for member in members), "; "),
        "notes": _distinct((member.details.get("notes", "") for member in members), "\n"),
        "source": _distinct((member.source for member in members if member.counted), "; "),
        "asreview_label": {"include": 1, "exclude": 0}.get(outcome.label),
        NUMBER: outcome.unique_id,
    }
    others: Fields = {}
    tags: Fields = {}
    for member in members:
        for name, texts in member.others.items():
            if name not in spellings:
                plain = key(name)
                ours = plain in _TAKEN or plain.startswith("asreview")
                spellings[name] = spellings.setdefault(f" {plain}", f"original {name}" if ours else name)
            for target, heading in ((others, spellings[name]), (tags, name))[
                : 1 + member.format.startswith("RIS")
            ]:
                target[heading] = list(dict.fromkeys([*target.get(heading, ()), *texts]))
    return Line(values | own, others, tags)


def _lines(db: Database, outcomes: Sequence[Outcome], everything: bool) -> Iterator[Line]:
    spellings: dict[str, str] = {}
    for outcome in outcomes:
        title, abstract, members = exports.group(db, outcome.unique_id)
        line = _line(members, outcome, spellings, title=title, abstract=abstract)
        yield line
        for member in members[1:] if everything else ():
            if member.counted:
                own = {"title": member.title, "abstract": member.abstract, "duplicate_of": line.values["id"]}
                yield _line([member], outcome, spellings, **own)


def export(
    db: Database,
    path: Path,
    *,
    protected: Sequence[Path],
    everything: bool = False,
    only: Sequence[str] = (),
    ranked: bool = False,
) -> int:
    """Write the unique records in the format that the name ends with, and return how many rows that took.

    `everything` adds the duplicates, `only` keeps the records that fit any of the given `FILTERS`, and
    `ranked` puts the highest score first. The file appears whole or not at all, for its owner alone.
    Any task but screening has a row for each case, and formats and filters of its own.
    """
    if task := cases.task(db):
        files.check_target(path, endings := value_tables.endings(task), protected)
        if everything or ranked:
            raise InputError("`--all` and `--ranked` are for screening alone.", "Leave them out.")
        ending = next(ending for ending in endings if path.name.lower().endswith(ending))
        with files.replacing(path) as file, exports.snapshot(db):
            return value_tables.write(db, task, file, ending, only)
    files.check_target(path, WRITERS, protected)
    for name in only:
        if name not in FILTERS:
            raise InputError(f"Records cannot be chosen by {name!r}.", f"Choose from {', '.join(FILTERS)}.")
    write = next(writer for ending, writer in WRITERS.items() if path.name.lower().endswith(ending))
    with files.replacing(path) as file, exports.snapshot(db):
        outcomes = [one for one in exports.outcomes(db) if not only or not _kinds(one).isdisjoint(only)]
        if ranked:
            # What the model could not judge comes first, since a person must read it.
            outcomes.sort(key=lambda one: -(2 if one.problem else -1 if one.score is None else one.score))
        write(file, lambda: _lines(db, outcomes, everything))
    return sum(one.size if everything else 1 for one in outcomes)
