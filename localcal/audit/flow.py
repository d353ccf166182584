"""The counts of a PRISMA 2020 flow diagram, and the words of its boxes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from localcal.store.evidence import Entry

SOURCES_NAMED = 8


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


def boxes(flow: Flow, names: Sequence[str] = ()) -> list[tuple[list[str], list[str]]]:
    """Each stage's lines, and the lines of what leaves it. Without `names`, the sources are numbered."""

    def line(text: str, n: int) -> str:
        return f"{text} (n = {n:,})"

    sources = list(flow.sources.items())
    found = [line(_short(names[at - 1]) if names else f"Source {at}", n) for at, n in sources[:SOURCES_NAMED]]
    if rest := sources[SOURCES_NAMED:]:
        found.append(line("Other sources", sum(n for _, n in rest)))
    return [
        (
            [line("Records identified", flow.identified), *found],
            [
                "Records removed before screening",
                line("Duplicate records", flow.duplicates),
                line("Excluded by the model alone", flow.machine_excluded),
                line("Erased", flow.erased),
            ],
        ),
        (
            [line("Records for people to screen", flow.screened + flow.unread)],
            [
                line("Not read by a person", flow.unread),
                line("Kept by the model", flow.unread_kept),
                line("With no current prediction", flow.unread_unpredicted),
            ],
        ),
        (
            [line("Records screened by people", flow.screened)],
            [
                line("Not included", flow.excluded + flow.undecided),
                line("Excluded by people", flow.excluded),
                line("Unsure or in conflict", flow.undecided),
            ],
        ),
        (
            [line("Reports to seek for retrieval", flow.included), "Full-text stages are not recorded here"],
            [],
        ),
    ]


def _short(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= 26 else f"{name[:25]}…"
