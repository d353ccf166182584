"""The screen for including and excluding."""

from functools import partial

from textual.content import Content
from textual.widget import Widget

from localcal.cli.review import drawing
from localcal.cli.review.desk import Command, Desk, plain
from localcal.cli.review.picker import Choice, narrowing
from localcal.core.records import Label
from localcal.review.session import LISTED, Session
from localcal.review.session_views import Listed, reasons

PATIENCE = 0.03  # seconds that a key press may wait for the ranking
TICK = 0.5
_PAST = {"include": "Included", "exclude": "Excluded", "unsure": "Unsure"}
_MODES = {
    "ranked": ("Ranked", "Every record has a decision."),
    "sample": ("Sample", "The sample has been read. `localcal sample` reports on it, and can extend it."),
    "conflicts": ("Conflicts", "No conflict is left."),
    "unsure": ("Unsure", "No unsure record is left to look at."),
    "doubts": ("Doubts", "No doubted exclusion is left. `localcal doubts` has the model look for them."),
}


class Screening(Desk):
    CSS = (
        Desk.CSS
        + """
    #curve { height: auto; text-wrap: nowrap; text-overflow: clip; }
    #stop { height: auto; max-height: 3; padding: 0 1; background: $surface; }
    """
    )

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, session.patience = session, PATIENCE
        self._reasons = reasons(session.contract)
        self._typed_reasons: dict[str, None] = {}
        self._in_hand: int | None = None
        self._asked = False

    def under_side(self) -> list[Widget]:
        return [self.part("curve")] if self.session.mode == "ranked" else []

    def under_body(self) -> list[Widget]:
        return [self.part("stop"), *([self.part("ahead", "line")] if self.session.ahead else [])]

    def on_mount(self) -> None:
        self.set_interval(TICK, self.draw)
        self.tell("Also: 1-9 exclude by that criterion, / search, h history, m model's answers.", "dim")

    def commands(self) -> list[Command]:
        def deciding(key: str, meaning: str, label: Label, reason: str | None = None) -> Command:
            return Command(
                (key,), key, meaning, partial(self._decide, label, reason), meaning and label, True
            )

        return [
            deciding("i", "Include", "include"),
            deciding("e", "Exclude", "exclude"),
            deciding("u", "Unsure: come back to it later", "unsure"),
            *(deciding(str(at), "", "exclude", reason) for at, reason in enumerate(self._reasons[:9], 1)),
            Command((), "1-9", "Exclude, with that criterion as the reason", self.picker.close),
            Command(("r",), "r", "Exclude, with a reason that you pick or type", self._ask_reason, "reason"),
            Command(("n",), "n", "Write a note", self._ask_note, "note"),
            Command(("z", "ctrl+z"), "z", "Undo your last decision", self._undo, "undo"),
            Command(("slash", "s"), "/", "Search for a study that you know", self._ask_search, "search"),
            Command(("h",), "h", "History: go back to a decision", self._list_history, "history"),
            Command(("m",), "m", "Show or hide the model's answers", self._ask_model, "model"),
            Command(("escape",), "esc", "Return from a record that you looked up", self._back),
        ]

    def draw(self) -> None:
        shown = self.session.current
        if (in_hand := shown.card.id if shown else None) != self._in_hand:
            self._in_hand, self._asked = in_hand, False
            self.rewind()
        self.put("record", drawing.record(shown) if shown else plain(_MODES[self.session.mode][1], "bold"))
        opinion = self.session.opinion() if self._asked else None
        self.put("rules", drawing.criteria(self.session.contract, opinion, self._asked))
        # The figures read every decision, so they wait until the record is on the screen.
        self.call_after_refresh(self._draw_progress)

    def _draw_progress(self) -> None:
        session = self.session
        with self.guarded():
            session.idle()
        if session.current and self._in_hand is None:
            self.draw()
        tally = session.tally()
        mode = _MODES[session.mode][0] + (f", {session.left:,} left" if session.mode != "ranked" else "")
        if session.current and not session.current.served:
            mode = "Looked up"
        self.head(mode, session.reviewer, drawing.counts(tally))
        self.put("stop", drawing.verdict(tally))
        if session.mode == "ranked":
            rows = min(max((self.size.height - 20) // 3, 1), 6)  # on a small screen, the criteria come first
            self.put("curve", drawing.curve(tally.ranked, self.query_one("#curve").size.width, rows))
        if session.ahead:
            self.put("ahead", plain(session.ahead.state, "dim"))

    def _decide(self, label: Label, reason: str | None = None) -> None:
        if shown := self.session.current:
            self.session.decide(label, reason=reason)
            if reason and reason not in self._reasons:
                self._typed_reasons[reason] = None
            why = f" ({reason[:30]})" if reason else ""
            self._brief(
                plain(_PAST[label], f"bold {drawing.COLOURS[label]}") + plain(f"{why}: {shown.card.title}")
            )

    def _brief(self, message: Content) -> None:
        self.put("message", message.truncate(self.size.width - 2, ellipsis=True))

    def _undo(self) -> None:
        undone = self.session.undo()
        self.tell(f"Undid your {undone.label} of this record." if undone else "There is nothing to undo.")

    def _ask_reason(self) -> None:
        if self.session.current is None:
            return
        known = [*self._reasons, *self._typed_reasons]
        choices = [
            Choice(plain(f"{number} ", "bold") + plain(reason), partial(self._decide, "exclude", reason))
            for number, reason in enumerate(known, 1)
        ]

        def offer(typed: str) -> list[Choice]:
            if typed.isdecimal() and 0 < int(typed[:9]) <= len(choices):
                return [choices[int(typed[:9]) - 1]]
            own = Choice(plain(f"As typed: {typed}"), partial(self._decide, "exclude", typed))
            return [own, *narrowing(choices)(typed)] if typed else choices

        self.picker.open("Exclude: pick a reason, or type your own", offer)

    def _ask_note(self) -> None:
        if shown := self.session.current:
            self.picker.open(
                "Note", lambda text: [Choice(plain("Keep it"), partial(self._note, text))], shown.note
            )

    def _note(self, text: str) -> None:
        self.tell("The note is stored." if self.session.note(text) else "The note goes with your decision.")

    def _ask_search(self) -> None:
        self.picker.open(
            'Search: words, "a phrase", an author, a DOI or an id',
            lambda text: [Choice(plain("Search"), partial(self._search, text))],
        )

    def _search(self, text: str) -> None:
        hits = self.session.search(text)
        if hits:
            self._list(f"{'The first ' * (len(hits) == LISTED)}{len(hits):,} found", hits)
        self.tell("" if hits else "No record has all of those words.")

    def _list_history(self) -> None:
        if made := self.session.history():
            self._list("Your decisions, the latest first", made)
        self.tell("" if made else "You have decided nothing yet.")

    def _list(self, title: str, entries: list[Listed]) -> None:
        choices = [Choice(drawing.line(one), partial(self._open, one.id)) for one in entries]
        self.picker.open(title, narrowing(choices))

    def _open(self, record_id: int) -> None:
        self.session.open(record_id)
        if self.session.current and not self.session.current.served:
            self.tell("Decide this record, or press esc to go back.")

    def _back(self) -> None:
        self.session.back()
        self.tell("")

    def _ask_model(self) -> None:
        self._asked = self.session.current is not None and not self._asked
        self.show_side(True)

    @property
    def unsaved(self) -> str:
        return "A note is stored only with its record's decision." * bool(self.session.unsaved_notes)
