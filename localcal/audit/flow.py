"""The counts of a PRISMA 2020 flow diagram, and the words of its boxes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from localcal.audit.evidence import CaseState, Evidence
from localcal.store.evidence import Entry
from localcal.tasks.task import Task

SOURCES_NAMED = 8

Stage = tuple[list[str], list[str]]  # its lines, and the lines of what leaves it


@dataclass(frozen=True)
class Flow:
    """Every identified record is in exactly one of the other counts.

    A person's label outranks the model's. `undecided` is an unsure label or a conflict.
    """

    sources: dict[int, int]
    duplicates: int = 0
    erased: int = 0
    machine_excluded: int = 0
    unread_kept: int = 0
    unread_unpredicted: int = 0
    excluded: int = 0
    undecided: int = 0
    included: int = 0

    @property
    def identified(self) -> int:
        return sum(self.sources.values())

    @property
    def unread(self) -> int:
        return self.unread_kept + self.unread_unpredicted

    @property
    def screened(self) -> int:
        return self.excluded + self.undecided + self.included

    @property
    def unique(self) -> int:
        return self.screened + self.unread + self.machine_excluded


@dataclass(frozen=True)
class Tally:
    """The cases of a task other than screening. Each is `imported`, `confirmed`, `awaiting` or `unread`.

    `flagged` ones are awaiting. `given` ones have some value from people, and `read` ones a current output.
    """

    reads_full_text: bool
    confirmable: bool
    records: int
    full_texts: int
    cases: int
    given: int
    read: int
    in_part: int
    flagged: int
    imported: int = 0
    confirmed: int = 0
    awaiting: int = 0
    unread: int = 0


def with_full_text(data: Evidence) -> set[str]:
    erased = {entry.record for entry in data.records if entry.erased}
    return {data.groups[row["record"]] for row in data.tables["documents"]} - erased


def tally(data: Evidence, task: Task) -> Tally:
    def fate(case: CaseState) -> str:
        if case.settled:
            return "confirmed" if case.confirmed else "imported"
        return "awaiting" if case.output_id and task.confirmable else "unread"

    read = [(case, data.outputs[case.output_id]) for case in data.cases if case.output_id]
    return Tally(
        task.reads_full_text,
        task.confirmable,
        len({case.record for case in data.cases}),
        len(with_full_text(data)),
        len(data.cases),
        sum(case.given for case in data.cases),
        len(read),
        sum(output["passages"].get("whole") is False for _, output in read),
        sum(fate(case) == "awaiting" and bool(output["flags"] or output["problem"]) for case, output in read),
        **Counter(map(fate, data.cases)),
    )


def count(records: Sequence[Entry]) -> Flow:
    counted = [entry for entry in records if entry.counted]
    return Flow(
        dict(sorted(Counter(entry.source for entry in counted).items())), **Counter(map(_fate, counted))
    )


def _fate(entry: Entry) -> str:
    if entry.erased:
        return "erased"
    if entry.duplicate_of:
        return "duplicates"
    if entry.label:
        return {"include": "included", "exclude": "excluded"}.get(entry.label, "undecided")
    return {"exclude": "machine_excluded", "": "unread_unpredicted"}.get(entry.prediction, "unread_kept")


def _line(text: str, n: int) -> str:
    return f"{text} (n = {n:,})"


def _any(*counts: tuple[str, int]) -> list[str]:
    return [_line(text, n) for text, n in counts if n]


def _identified(flow: Flow, names: Sequence[str]) -> list[str]:
    """Without `names`, the sources are numbered."""
    sources = list(flow.sources.items())
    found = [
        _line(_short(names[at - 1]) if names else f"Source {at}", n) for at, n in sources[:SOURCES_NAMED]
    ]
    rest = sum(n for _, n in sources[SOURCES_NAMED:])
    return [_line("Records identified", flow.identified), *found, *_any(("Other sources", rest))]


def screening_boxes(flow: Flow, data: Evidence, names: Sequence[str] = ()) -> list[Stage]:
    review, stop = data.review, data.review.stop
    included = {entry.record for entry in data.records if entry.label == "include"}
    stopped = f"The stopping test {'passes' if stop.passes else 'does not pass'} (p = {stop.p:.2g})"
    return [
        (
            _identified(flow, names),
            [
                "Records removed before screening",
                _line("Duplicate records", flow.duplicates),
                _line("Excluded by the model alone", flow.machine_excluded),
                _line("Erased", flow.erased),
            ],
        ),
        (
            [_line("Records for people to screen", flow.screened + flow.unread)],
            [
                _line("Not read by a person", flow.unread),
                _line("Kept by the model", flow.unread_kept),
                _line("With no current prediction", flow.unread_unpredicted),
                *[stopped] * bool(stop.ranked and stop.unread),
            ],
        ),
        (
            [
                _line("Records screened by people", flow.screened),
                *_any(
                    ("In ranked order", stop.ranked),
                    ("In a random sample", review.sampled),
                    ("By two or more reviewers", review.agreement.twice),
                    ("Settled by adjudication", review.agreement.settled),
                ),
            ],
            [
                _line("Not included", flow.excluded + flow.undecided),
                _line("Excluded by people", flow.excluded),
                _line("Unsure or in conflict", flow.undecided),
            ],
        ),
        (
            [
                _line("Reports to seek for retrieval", flow.included),
                *_any(("With a full text imported", len(included & with_full_text(data)))),
                "Full-text stages are not recorded here",
            ],
            [],
        ),
    ]


def task_boxes(flow: Flow, cases: Tally, names: Sequence[str] = ()) -> list[Stage]:
    removed = ["Records removed", _line("Duplicate records", flow.duplicates), _line("Erased", flow.erased)]
    first, unique = (_identified(flow, names), removed), _line("Unique records", cases.records)
    if not cases.confirmable:
        return [first, ([unique, _line("Known to be relevant", cases.given)], [])]
    texts = [_line("With a full text", cases.full_texts), _line("Without", cases.records - cases.full_texts)]
    return [
        first,
        (
            [unique, *texts * cases.reads_full_text, _line("Cases in them", cases.cases)],
            [
                _line("Not left to the model", cases.imported + cases.unread),
                _line("Values imported from people", cases.imported),
                _line("Not yet read", cases.unread),
            ],
        ),
        (
            [_line("Cases read by the model first", cases.awaiting + cases.confirmed)],
            [_line("Awaiting a person", cases.awaiting), _line("Flagged, or not judged", cases.flagged)],
        ),
        ([_line("Confirmed by people", cases.confirmed), "With any corrections that they made"], []),
    ]


def _short(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= 26 else f"{name[:25]}…"
