"""What a review session shows. Each is a snapshot, and changes nothing."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sqlite_utils import Database

from localcal.core.records import Label, Picked
from localcal.review import piles, sampling, stopping
from localcal.store import cards, contracts, predictions, reviewers
from localcal.store.cards import Card
from localcal.store.labels import Standing
from localcal.tasks.contract import Contract


@dataclass(frozen=True)
class Shown:
    """The record in hand. `served` is false for one that the reviewer looked up.

    `votes` are the earlier decisions that the reviewer may see here, and `note` goes with the next decision.
    """

    card: Card
    picked: Picked
    served: bool
    votes: tuple[Standing, ...]
    note: str


@dataclass(frozen=True)
class Listed:
    """A line of the history, or a search's hit."""

    id: int
    title: str
    label: Label | None
    remark: str = ""


@dataclass(frozen=True)
class Opinion:
    """The model's reading. `odds` has each question's log-odds of yes, by its name in the harness.

    A named reviewer gets no `label` or `score`, since those are fitted on everyone's decisions.
    """

    odds: Mapping[str, float]
    checks: str
    problem: str | None
    label: Label | None
    score: float | None


@dataclass(frozen=True)
class Tally:
    """Progress, as far as the reviewer may see it. `ranked` has the labels given in ranked order."""

    included: int
    excluded: int
    unsure: int
    unread: int
    ranked: list[Label]
    stop: stopping.Stop
    bound: sampling.Bound | None


def reasons(contract: Contract) -> list[str]:
    """A reason to exclude for each criterion, in the criteria's order."""
    return [*(f"Not met: {rule}" for rule in contract.include), *contract.exclude]


def opinion(db: Database, contract: Contract, record_id: int, reviewer: str) -> Opinion | None:
    """None too once the rules have a new version, whose answers would not fit the criteria on show."""
    row, rules = predictions.current(db, record_id), contracts.latest(db)
    if row is None or rules is None or rules["hash"] != contract.hash:
        return None
    label, score = (None, None) if reviewer else (row["label"], row["score"])
    return Opinion(row["answers"], row["checks"], row["problem"], label, score)


def listed(db: Database, remarks: Iterable[tuple[int, str]], seen: Mapping[int, Label]) -> list[Listed]:
    said: dict[int, str] = {}
    for record_id, remark in remarks:
        said.setdefault(record_id, remark)
    titles = cards.titles(db, said)
    return [Listed(one, titles[one], seen.get(one), remark) for one, remark in said.items() if one in titles]


def history(db: Database, reviewer: str, seen: Mapping[int, Label]) -> list[Listed]:
    made = reviewers.history(db, reviewer)
    return listed(
        db, ((one.record_id, "; ".join(filter(None, (one.reason, one.note)))) for one in made), seen
    )


def tally(db: Database, mode: piles.Mode, reviewer: str, seen: Mapping[int, Label], recall: float) -> Tally:
    if reviewer and mode in (
        "conflicts",
        "doubts",
    ):  # these come after blind screening, and concern everyone's
        reviewer, seen = "", reviewers.seen(db)
    counts, stop = Counter(seen.values()), stopping.current(db, recall, reviewer)
    bound = sampling.bound(db, recall, reviewer=reviewer) if mode == "sample" else None
    ranked = piles.ranked_labels(db, reviewer, seen)
    return Tally(counts["include"], counts["exclude"], counts["unsure"], stop.unread, ranked, stop, bound)
