"""`draft`: criteria from a protocol, for a person to edit.

The model only sorts the protocol's own sentences. It writes none, so it cannot invent a criterion.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tomlkit
from sqlite_utils import Database

from localcal.calibration import rules
from localcal.calibration.runner import Runner, model_hash
from localcal.calibration.student import open_model
from localcal.core import files
from localcal.core.documents import Document
from localcal.core.errors import ContractError, InputError
from localcal.core.hashing import digest
from localcal.core.progress import Progress, Step
from localcal.core.prompts import Ask, Message, Prompt, Slot
from localcal.core.text import defuse, one_line
from localcal.models import environment
from localcal.records.documents import read_document
from localcal.store import contracts, runs
from localcal.store.calls import Origin
from localcal.tasks import passages, review_toml, statements
from localcal.tasks.kinds import SCREENING, kind
from localcal.tasks.review_toml import FILE_NAME, MAX_CRITERIA, Settings
from localcal.tasks.statements import Statement

LISTS = ("include", "exclude", "notes")
OTHER = "other"
SELECTED_TOKENS = 2000  # of a protocol with no section on eligibility
MOST_STATEMENTS = 300

_SOUGHT = (
    "inclusion criteria: which studies are eligible and will be included",
    "exclusion criteria: which studies will be excluded",
    "eligible participants, population, interventions, comparators, outcomes and study designs",
)
_ROLE = (
    "You read sentences from the protocol of a systematic review. Reply include if the sentence says what a study "
    "must be like to be eligible, exclude if it says which studies are not eligible, and other if it is about "
    "anything else."
)
_EXAMPLES = (
    ("Two authors will independently check each abstract for inclusion.", OTHER),
    ("Participants must be children under 12 with asthma.", "include"),
    ("Case reports will not be considered.", "exclude"),
    ("Back pain is a leading cause of absence from work.", OTHER),
    ("We will exclude studies in animals.", "exclude"),
    ("We will include cohort studies that report mortality.", "include"),
    ("We will search three databases and pool the results.", OTHER),
)
_MESSAGES = (
    Message("system", _ROLE),
    *(
        Message(*turn)
        for text, side in _EXAMPLES
        for turn in (("user", f"Sentence: {text}"), ("assistant", side))
    ),
)
_ASK = Ask("", (Slot("list", options=("include", "exclude", OTHER)),))


@dataclass(frozen=True)
class Line:
    """Words of the protocol, with the `source` sentence that they were cut from. `page` is None without pages."""

    list: str
    text: str
    source: str
    page: int | None


@dataclass(frozen=True)
class Drafted:
    """`left_out` has the sentences that may bear on eligibility, and were not taken for criteria."""

    topic: str
    added: list[Line]
    already_there: list[Line]
    left_out: list[Line]
    unread_pages: list[int]


def draft(db: Database, folder: Path, protocol: Path, progress: Progress) -> Drafted:
    path = folder / FILE_NAME
    settings = _unfrozen(db, path)
    document = read_document(protocol)
    every = statements.statements(document)
    chosen = _candidates(every)
    doubtful = [one for one in chosen if not one.stated]
    judged = dict(zip(doubtful, _judge(db, folder, settings, doubtful, progress), strict=True))
    sides = {one: one.stated or judged[one] for one in chosen}
    taken = [one for one in chosen if sides[one] != OTHER]
    lines = [line for one in taken for line in _lines(one, sides[one], document.paged)]
    if not any(line.list != "notes" for line in lines):
        raise InputError(
            f"No criteria were found in {protocol.name}, so {FILE_NAME} is unchanged.",
            'Put them under the headings "Inclusion criteria" and "Exclusion criteria", or write them in yourself.',
        )
    # The file is read again, since the user may have edited it while the model worked.
    source, result = _merged(_unfrozen(db, path), statements.title(document), lines, protocol.name)
    review_toml.read(source)
    files.write_text(path, source)
    rules.sync(db, path)
    passed = [
        line
        for one in every
        if sides.get(one, OTHER) == OTHER and (one.in_section or one.names_a_list) and one.text[-1] != ":"
        for line in _lines(one, OTHER, document.paged)
    ]
    return replace(result, left_out=result.left_out + passed, unread_pages=list(document.blank))


def _unfrozen(db: Database, path: Path) -> Settings:
    if (last := contracts.latest(db)) and last["frozen"]:
        raise ContractError(
            "The rules are frozen, since a model has used them.",
            f"Edit {FILE_NAME} yourself and run `localcal freeze`, or draft in a new project.",
        )
    settings = rules.sync(db, path)
    task = settings.contract.task
    if task != SCREENING and "criteria" not in kind(task).sections:
        raise InputError(f"The {task} task has no criteria.", "Draft in a screening or eligibility project.")
    return settings


def _candidates(every: Sequence[Statement]) -> list[Statement]:
    """The sections on eligibility or, if there are none, the passages that are likeliest to be about it."""
    chosen = [one for one in every if one.in_section]
    if not chosen:
        excerpt = passages.select(Document(tuple(one.text for one in every)), _SOUGHT, SELECTED_TOKENS)
        read = {passage.page for passage in excerpt.passages}
        chosen = [one for number, one in enumerate(every, 1) if number in read or one.side]
    return [one for one in chosen if not (one.text.endswith(":") or one.about_procedure)][:MOST_STATEMENTS]


def _judge(
    db: Database, folder: Path, settings: Settings, asked: Sequence[Statement], progress: Progress
) -> Iterator[str]:
    if not asked:
        return
    prompts = [Prompt(_MESSAGES, "Sentence:", f" {defuse(one.text)}", (_ASK,)) for one in asked]
    with closing(open_model(settings, folder, settings.model)) as backend:
        run_id = runs.begin(
            db,
            "draft",
            key=digest("run", ["draft", model_hash(backend), prompts]),
            contract=settings.contract.hash,
            environment=environment.describe(backend),
            split_id=None,
            settings={"statements": len(prompts)},
        )
        runner = Runner(db, backend, run_id)
        for done, reading in enumerate(runner.ask(prompts, [Origin()] * len(prompts)), 1):
            progress(Step("Protocol", done, len(prompts), "sentences"))
            chances = {} if reading.problem else reading.answers[0].logprobs["list"]
            is_rule = chances and chances[OTHER] < math.log(0.5)
            yield max(LISTS[:2], key=chances.__getitem__) if is_rule else OTHER
        runs.finish(db, run_id, {"cost": {"student": runner.cost}})


def _lines(statement: Statement, side: str, paged: bool) -> list[Line]:
    page = statement.page if paged else None
    if side == OTHER:
        return [Line(OTHER, statement.text, statement.text, page)]
    filed = statement.filed(side)
    return [Line(name, text, statement.text, page) for name in LISTS for text in getattr(filed, name)]


def _merged(settings: Settings, topic: str, lines: Sequence[Line], name: str) -> tuple[str, Drafted]:
    """The file with the new lines after the user's own. Nothing that is in it changes."""
    contract, toml = settings.contract, tomlkit.parse(settings.source)
    section = _entry(toml, "criteria", tomlkit.table())
    result = Drafted("" if contract.topic else topic, [], [], [], [])
    if result.topic:
        section[next((key for key in section if key.lower() == "topic"), "topic")] = topic
    there = {text.casefold() for one in LISTS for text in getattr(contract, one)}
    room = MAX_CRITERIA - len(contract.include) - len(contract.exclude)
    for line in lines:
        if line.text.casefold() in there:
            result.already_there.append(line)
        elif line.list != "notes" and not room:
            result.left_out.append(line)
        else:
            place = f", page {line.page}" if line.page else ""
            _entry(section, line.list, tomlkit.array()).add_line(line.text, comment=one_line(name) + place)
            there.add(line.text.casefold())
            room -= line.list != "notes"
            result.added.append(line)
    for changed in {line.list for line in result.added}:
        _entry(section, changed, None).add_line(indent="")
    return tomlkit.dumps(toml), result


def _entry(table: Any, name: str, empty: object) -> Any:
    """A setting in any letter case, made if it is missing."""
    key = next((key for key in table if key.lower() == name), name)
    if key not in table:
        table[key] = empty
    return table[key]
