"""The screen for confirming and correcting the model's values, beside the text that they came from."""

import re
from functools import partial

from textual.content import Content

from localcal.cli.review.desk import LINES, Command, Desk, plain
from localcal.cli.review.picker import Choice
from localcal.core.cases import Result, Value
from localcal.review.checking import Checking

_NONE = "No output awaits a person. `localcal run` makes them."
_DONE = "Every output is confirmed. ← goes back to one."
_FLAG = "bold $text-warning"


def _pages(result: Result) -> tuple[str, ...]:
    return result.case.document.pages if result.case.document else (result.case.abstract,)


class Confirming(Desk):
    CSS = Desk.CSS + "#main { width: 1fr; } #aside { max-width: 100; }"

    def __init__(self, checking: Checking) -> None:
        super().__init__()
        self.checking = checking
        self._in_hand = -1
        self._field = self._page = 0
        self._lit: tuple[int, int] | None = None  # a stretch of that page
        self._sought = ""
        self._rules = False

    def commands(self) -> list[Command]:
        paging = [
            Command(("right",), "→", "Leave this output for later", partial(self.checking.move, 1), "skip"),
            Command(
                ("left", "z"), "←", "Go back to the output before", partial(self.checking.move, -1), "back"
            ),
        ]
        if self.checking.current is None:
            return paging
        return [
            Command(("y",), "y", "Confirm the values as shown", self._confirm, "confirm", decides=True),
            Command(("enter",), "enter", "Correct this field, or keep it", self._ask_value, "correct"),
            Command(("down", "j"), "↓", "The next field", partial(self._step, 1), "field"),
            Command(("up", "k"), "↑", "The field before", partial(self._step, -1)),
            *paging,
            Command(("slash",), "/", "Find words in the text", self._ask_words, "find"),
            Command(("n",), "n", "Find them again", lambda: self._find(self._sought)),
            Command(("right_square_bracket",), "]", "The text's next page", partial(self._turn, 1)),
            Command(("left_square_bracket",), "[", "The page before", partial(self._turn, -1)),
            Command(("r",), "r", "Show the rules, or the text again", self._swap),
        ]

    def on_mount(self) -> None:
        self.scroll_side()

    @property
    def unsaved(self) -> str:
        return "A correction is stored only when you confirm." * bool(self.checking.unsaved)

    @property
    def _names(self) -> list[str]:
        """A task's fields may serve several kinds of case, so those with a value come first."""
        return sorted(self.checking.task.fields, key=lambda name: name not in self._result.values)

    @property
    def _result(self) -> Result:
        return self.checking.results[self.checking.at]

    def draw(self) -> None:
        checking, total = self.checking, len(self.checking.results)
        flagged = sum(one.doubtful for at, one in enumerate(checking.results) if at not in checking.confirmed)
        place = f"Output {checking.at + 1:,} of {total:,}" if checking.current else "Outputs"
        self.head(
            place, checking.reviewer, plain(f"{len(checking.confirmed):,} confirmed  {flagged:,} flagged")
        )
        if checking.current is None:
            self._in_hand = -1
            self.put("record", plain(_DONE if total else _NONE, "bold"))
            self.put("rules", Content())
            return
        if checking.at != self._in_hand:
            self._in_hand, self._page = checking.at, 0
            self.rewind()
            self._select(self._names.index(checking.unchecked[0]) if checking.unchecked else 0)
        self.put("record", LINES.join([self._heading(), *map(self._value, self._names)]))
        self.put("rules", plain(checking.rules) if self._rules else self._source())

    def _heading(self) -> Content:
        result = self._result
        lines = [plain(result.case.title or result.name, "bold")]
        lines += [plain(f"{name}: {text}", "dim") for name, text in result.case.inputs.items() if text]
        if result.problem:
            lines.append(plain(f"The model could not judge it: {result.problem}.", _FLAG))
        if self.checking.at in self.checking.confirmed:
            lines.append(plain("Confirmed", "bold $text-success"))
        return LINES.join([*lines, Content()])

    def _value(self, name: str) -> Content:
        found, text = self._result.values.get(name, Value("")), self.checking.values.get(name, "")
        chosen = name == self._names[self._field]
        label = plain(f"{'▸' if chosen else ' '} {name}", "reverse" if chosen else "dim")
        parts = [label, plain(f" {text}", "bold")]
        if text != found.text and found.text:
            parts.append(plain(f" (model: {found.text})", "$text-accent"))
        if found.page:
            parts.append(plain(f" p. {found.page}", "dim"))
        if found.flag:
            parts.append(plain(f"\n  ! {found.flag}", _FLAG if name in self.checking.unchecked else "dim"))
        if found.quote and chosen:
            parts.append(plain(f"\n“{' '.join(found.quote.split())}”", "italic"))
        return Content.assemble(*parts)

    def _source(self, before: bool = False) -> Content:
        """The page, or only what comes `before` its lit stretch."""
        pages = _pages(self._result)
        page, (start, end) = pages[self._page], self._lit or (0, 0)
        top = plain(f"Page {self._page + 1} of {len(pages)}\n" * (len(pages) > 1), "dim")
        top += plain(page[:start])
        return top if before else Content.assemble(top, plain(page[start:end], "reverse"), plain(page[end:]))

    def _select(self, field: int) -> None:
        self._field, self._lit = field, None
        above = LINES.join([self._heading(), *map(self._value, self._names[: field + 1])])
        self.reveal("main", above)
        found = self._result.values.get(self._names[field])
        if found and found.quote:
            self._light(found.quote, min((found.page or 1), len(_pages(self._result))) - 1, 0)
        elif not self._page:
            self.reveal("side", Content())

    def _light(self, words: str, page: int, start: int) -> bool:
        """Go to the words' next place from there, going round to the start of the text if need be."""
        pages = _pages(self._result)
        pattern = re.compile(r"\s+".join(map(re.escape, words.split())), re.IGNORECASE)
        for step in range(len(pages) + 1):
            at = (page + step) % len(pages)
            if match := pattern.search(pages[at], 0 if step else start):
                self._page, self._lit, self._rules = at, match.span(), False
                self.reveal("side", self._source(before=True))
                return True
        return False

    def _step(self, step: int) -> None:
        self._select((self._field + step) % len(self._names))

    def _turn(self, step: int) -> None:
        self._page, self._lit = (self._page + step) % len(_pages(self._result)), None
        self.reveal("side", Content())

    def _swap(self) -> None:
        self._rules = not self._rules
        self.reveal("side", Content() if self._rules else self._source(before=True))

    def _ask_words(self) -> None:
        self.picker.open("Find in the text", lambda text: [Choice(plain("Find"), partial(self._find, text))])

    def _find(self, words: str) -> None:
        self._sought = words
        found = not words or self._light(words, self._page, self._lit[1] if self._lit else 0)
        self.tell("" if found else "The text does not have those words.")

    def _ask_value(self) -> None:
        name = self._names[self._field]
        now, options = self.checking.values.get(name, ""), self.checking.task.choices.get(name, ())
        choices = [Choice(plain(f"Keep: {now}"), partial(self._correct, name, now))] * bool(now)
        choices += [Choice(plain(one), partial(self._correct, name, one)) for one in options if one != now]
        choices.append(Choice(plain("No value", "italic"), partial(self._correct, name, "")))

        def offer(typed: str) -> list[Choice]:
            own = [Choice(plain(f"As typed: {typed}"), partial(self._correct, name, typed))]
            listed = [one for one in options if typed.casefold() in one.casefold()]
            listed.sort(
                key=lambda one: (one.casefold() != typed.casefold(), one.casefold().find(typed.casefold()))
            )
            return (
                [Choice(plain(one), partial(self._correct, name, one)) for one in listed] + own
                if typed
                else choices
            )

        self.picker.open(f"{name}: pick or type its value", offer)

    def _correct(self, name: str, text: str) -> None:
        self.checking.correct(name, text)
        self.tell("Press y when all the values are right.")
        self._to_flag()

    def _to_flag(self) -> None:
        if flagged := self.checking.unchecked:
            self._select(self._names.index(flagged[0]))

    def _confirm(self) -> None:
        name = self._result.name
        self._to_flag()
        self.checking.confirm()
        self.tell(f"Confirmed {name}. It is now a reference example.")
