"""`review`: one person's sitting, with no terminal in it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from typing import get_args

import numpy as np
from sqlite_utils import Database

from localcal.core.errors import InputError
from localcal.core.progress import Progress, silent
from localcal.core.records import Label, Picked
from localcal.core.text import one_line
from localcal.review import piles, session_views
from localcal.review.ahead import Ahead
from localcal.review.learner import Learner
from localcal.review.piles import Mode
from localcal.review.ranker import lessons
from localcal.review.ranking import Pool
from localcal.review.session_views import Listed, Opinion, Shown, Tally
from localcal.store import cards, labels, ranking, reviewers
from localcal.store.connection import explained, transaction
from localcal.store.reviewers import Decided
from localcal.tasks.contract import Contract
from localcal.tasks.kinds import SCREENING

LISTED = 2000  # hits of one search


class Session:
    """Read `current`, then `decide`, until `current` is None. Use it on the thread that opened the project.

    With `patience`, a decision waits only that many seconds for the new ranking, and `idle` should be called
    while the person reads.
    """

    def __init__(
        self,
        db: Database,
        contract: Contract,
        reviewer: str,
        mode: Mode,
        learner: Learner | None = None,
        ahead: Ahead | None = None,
    ) -> None:
        self.contract, self.reviewer, self.mode, self.ahead = contract, reviewer, mode, ahead
        self.patience: float | None = None
        self.current: Shown | None = None
        self._db, self._learner = db, learner
        self._served: list[int] = []  # the last is in hand; those under it were put off by an undo
        self._opened: tuple[int, Picked] | None = None  # a record that is out of turn
        self._done: set[int] = set()
        self._notes: dict[int, str] = {}
        self._followed: tuple[object, object] = None, None
        self._tally: Tally | None = None
        self._ranked_imports = self._shown_at = 0
        self._load()
        self._advance(None)

    def decide(self, label: Label, *, reason: str | None = None, note: str | None = None) -> None:
        """Commit a decision on the current record, and move on. An unchanged label keeps its reason."""
        if label not in get_args(Label):
            raise InputError(f"{label!r} is not a label.", f"Choose from {', '.join(get_args(Label))}.")
        shown = self._in_hand()
        record_id = shown.card.id
        same = [vote for vote in shown.votes if vote.label == label]
        reason = one_line(reason) if reason is not None else same[-1].reason if same else ""
        self._store(shown, label, reason, shown.note if note is None else one_line(note))
        self._notes.pop(record_id, None)
        self._done.add(record_id)
        self._served, self._opened = [one for one in self._served if one != record_id], None
        self._advance(self.patience)

    def note(self, text: str) -> bool:
        """Put a note on the current record. True if it is stored now; otherwise it goes with the decision."""
        shown = self._in_hand()
        own = [vote for vote in shown.votes if vote.reviewer == self.reviewer]
        if stored := bool(own) and not shown.served:
            self._store(shown, own[-1].label, own[-1].reason, one_line(text))
            self._notes.pop(shown.card.id, None)
        else:
            self._notes[shown.card.id] = one_line(text)
        self._show()
        return stored

    def undo(self) -> Decided | None:
        """Withdraw the reviewer's last decision, of this sitting or an earlier one, and show its record again."""
        undone = reviewers.undo(self._db, self.reviewer)
        if undone:
            record_id = undone.record_id
            self._done.discard(record_id)
            self._load()
            if undone.note and record_id not in self._seen:
                self._notes[record_id] = undone.note
            if self._waits(record_id) and (self.mode != "ranked" or undone.picked == "ranked"):
                self._served, self._opened = [*self._served, record_id], None
            else:
                self._opened = record_id, undone.picked
            self._advance(self.patience)
        return undone

    def open(self, record_id: int) -> None:
        """Take a record out of turn. A first decision on it is stored as a known study."""
        if cards.card(self._db, record_id) is None:
            raise InputError(f"There is no unique record {record_id}.", "Find one with `search`.")
        picked = self._pile.picked if record_id in self._pile.records else "known"
        self._opened = None if [record_id] == self._served[-1:] else (record_id, picked)
        self._show()

    def back(self) -> None:
        """Return from a record that was opened to the one whose turn it is."""
        self._opened = None
        self._show()

    def search(self, text: str) -> list[Listed]:
        """By title, abstract, author, year, DOI or id. The ranking plays no part in the order."""
        hits = cards.search(self._db, text)[:LISTED]
        return session_views.listed(self._db, ((one, "") for one in hits), self._seen)

    def history(self) -> list[Listed]:
        """The records decided under this name, the latest first."""
        return session_views.history(self._db, self.reviewer, self._seen)

    def opinion(self) -> Opinion | None:
        """What the model made of the current record, if it has read it."""
        return session_views.opinion(self._db, self.contract, self._in_hand().card.id, self.reviewer)

    def tally(self) -> Tally:
        if self._tally is None:
            recall = self.contract.policy.recall
            self._tally = session_views.tally(self._db, self.mode, self.reviewer, self._seen, recall)
        return self._tally

    @property
    def left(self) -> int:
        """How many records this mode has yet to serve."""
        if self.mode == "ranked":
            return self.tally().unread
        return sum(one not in self._done for one in self._pile.records)

    @property
    def unsaved_notes(self) -> int:
        """Notes on records that have no decision yet."""
        return sum(map(bool, self._notes.values()))

    def idle(self) -> None:
        """Take up what others have stored, and rank ahead. The record in hand is never swapped."""
        if self._catch_up(closely=True) and self.current is None:
            self._advance(self.patience)
        self.tally()  # first, since it is much slower beside the ranking's thread
        if self._learner:
            self._learner.prepare(lessons(self._seen), self.current.card.id if self.current else None)
        self._follow()

    def _in_hand(self) -> Shown:
        if self.current is None:
            raise InputError("No record is left to decide.")
        return self.current

    def _load(self) -> None:
        with explained():
            self._mark, self._records = cards.mark(self._db), ranking.version(self._db)
            self._seen = reviewers.seen(self._db, self.reviewer)
            self._pile = piles.waiting(self._db, self.mode, self.reviewer, self._seen)
        self._tally = None

    def _catch_up(self, *, closely: bool = False) -> bool:
        """Only a look made `closely`, which is slower, finds erasures and changes to groups of duplicates."""
        stale = cards.mark(self._db) != self._mark or (closely and ranking.version(self._db) != self._records)
        if stale:
            self._load()
        return stale

    def _store(self, shown: Shown, label: Label, reason: str, note: str) -> None:
        db, record_id, name = self._db, shown.card.id, self.reviewer
        # Whoever is served another's decision and gives a different one is adjudicating.
        overrules = any(vote.label != label and vote.reviewer != name for vote in shown.votes)
        settles = shown.served and (self.mode == "conflicts" or (overrules and self.mode != "ranked"))
        with transaction(db):
            before, votes, made = cards.mark(db), labels.standing(db, record_id), 0
            if cards.card(db, record_id) and not self._overtaken(votes, label):
                made = labels.decide(
                    db,
                    record_id,
                    label,
                    picked=shown.picked,
                    reviewer=name,
                    reason=reason,
                    note=note,
                    settles=settles,
                )
        if not made:
            self._advance(self.patience)
            raise InputError(
                "That record was just changed from another window.", "Your decision was not stored."
            )
        if before == self._mark and all(vote.reviewer == name for vote in votes):
            # Nothing else has changed, so there is no need to read every decision again.
            self._seen[record_id], self._mark, self._tally = label, before._replace(label=made), None
        self._catch_up()

    def _overtaken(self, votes: list[labels.Standing], label: Label) -> bool:
        """Whether this decision would replace one that was made since the record was shown."""
        everyone = self.mode == "conflicts"
        new = (
            vote
            for vote in votes
            if vote.id > self._shown_at and (everyone or vote.reviewer == self.reviewer)
        )
        return any(vote.label != label for vote in new)

    def _advance(self, patience: float | None) -> None:
        self._catch_up(closely=patience is None)
        if self._learner:
            # Only a ranking that covers every import can count towards the stopping test.
            self._learner.learn(
                lessons(self._seen), patience if self._ranked_imports == self._mark.imports else None
            )
            self._ranked_imports = self._mark.imports
        self._served = [one for one in self._served if self._waits(one)] or self._next()
        if not self._served and self._learner and patience is not None:
            self._advance(None)
        self._show()
        if patience is None:
            self._follow()

    def _waits(self, record_id: int) -> bool:
        waiting = record_id not in self._seen if self._learner else record_id not in self._done
        listed = self._learner is not None or record_id in self._pile.records
        return waiting and listed and cards.card(self._db, record_id) is not None

    def _next(self) -> list[int]:
        order = map(int, self._learner.order) if self._learner else self._pile.records
        return next(([one] for one in order if self._waits(one)), [])

    def _show(self) -> None:
        card = cards.card(self._db, self._opened[0]) if self._opened else None
        served = card is None
        if served and self._served:
            card = cards.card(self._db, self._served[-1])
        if card is None:
            self.current = None
            return
        self._shown_at = cards.mark(self._db).label
        votes = [] if served and self.mode == "sample" else labels.standing(self._db, card.id)
        if self.reviewer and not (served and self.mode == "conflicts"):
            votes = [vote for vote in votes if vote.reviewer == self.reviewer]
        picked = self._opened[1] if self._opened and not served else self._pile.picked
        earlier = next((vote.note for vote in reversed(votes) if vote.reviewer == self.reviewer), "")
        self.current = Shown(card, picked, served, tuple(votes), self._notes.get(card.id, earlier))

    def _follow(self) -> None:
        """The order has unsure records too, which would stay at its top and fill the reader's queue."""
        if not (self.ahead and self._learner):
            return
        order, tally = self._learner.order, self.tally()
        if order is not self._followed[0] or tally is not self._followed[1]:
            self._followed = order, tally
            waiting = order[np.isin(order, list(self._seen), invert=True)]
            self.ahead.follow(waiting.tolist(), [label != "exclude" for label in tally.ranked])


@contextmanager
def opened(
    db: Database,
    contract: Contract,
    ahead: Callable[[], AbstractContextManager[Ahead]],
    *,
    reviewer: str = "",
    mode: Mode = "ranked",
    progress: Progress = silent,
) -> Iterator[Session]:
    """Only the ranked mode ranks, and has the model read `ahead`."""
    if mode not in get_args(Mode):
        raise InputError(f"{mode!r} is not a way to review.", f"Choose from {', '.join(get_args(Mode))}.")
    if contract.task != SCREENING:
        raise InputError(f"This project's task is {contract.task}, not screening.", "Use `Project.check`.")
    if not reviewers.records_by_import(db):
        raise InputError("The project has no records.", "Run `localcal import FILE`.")
    name = reviewers.named(db, reviewer)
    with ExitStack() as stack:
        if mode != "ranked":
            yield Session(db, contract, name, mode)
            return
        learner = stack.enter_context(closing(Learner(db, Pool.load(db, contract, progress))))
        yield Session(db, contract, name, mode, learner, stack.enter_context(ahead()))
