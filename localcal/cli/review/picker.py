"""A line to type in, above a list to pick from."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.events import Key
from textual.widgets import Input, OptionList

from localcal.core.text import printable

LISTED = 200
_EDITS = {one.key: one.action for one in Binding.make_bindings(Input.BINDINGS)}
_MOVES = {"up": "cursor_up", "down": "cursor_down", "pageup": "page_up", "pagedown": "page_down"}


class Choice(NamedTuple):
    text: Content
    act: Callable[[], object]


# What to offer for the text that has been typed so far.
Offer = Callable[[str], Sequence[Choice]]


def narrowing(choices: Sequence[Choice]) -> Offer:
    """Offers the choices that hold every typed word."""
    texts = [one.text.plain.casefold() for one in choices]

    def offer(typed: str) -> list[Choice]:
        words = typed.casefold().split()
        return [one for one, text in zip(choices, texts, strict=True) if all(word in text for word in words)]

    return offer


class Picker(Vertical):
    DEFAULT_CSS = """
    Picker { display: none; height: auto; border-top: solid $accent; border-title-style: bold; padding: 0 1; }
    Picker OptionList { max-height: 9; text-wrap: nowrap; text-overflow: ellipsis; scrollbar-size-vertical: 1; }
    Picker OptionList > .option-list--option-highlighted { background: $primary; color: $text; text-style: bold; }
    """

    def __init__(self) -> None:
        super().__init__()
        self._entry = Input(placeholder="Type here", compact=True, select_on_focus=False)
        self._list = OptionList(compact=True, markup=False)
        self._entry.cursor_blink = False
        self._offer: Offer | None = None
        self._choices: Sequence[Choice] = ()

    def compose(self) -> ComposeResult:
        yield self._entry
        yield self._list

    @property
    def is_open(self) -> bool:
        return self._offer is not None

    def open(self, title: str, offer: Offer, typed: str = "") -> None:
        self._offer, self.border_title, self.display = offer, Content(printable(title)), True
        self._entry.clear()
        self.screen.set_focus(self._entry, scroll_visible=False)
        self.type(typed)

    def close(self) -> None:
        self._offer, self.display = None, False
        self.screen.set_focus(None)

    def type(self, text: str) -> None:
        self._entry.replace(" ".join(printable(text).expandtabs(1).split("\n")), *self._entry.selection)
        self._relist()

    async def press(self, event: Key) -> None:
        if event.key == "escape":
            self.close()
        elif event.key == "enter":
            if self._list.highlighted is not None:
                self.close()
                self._choices[self._list.highlighted].act()
        elif event.key in _MOVES:
            await self._list.run_action(_MOVES[event.key])
        elif event.is_printable:
            self.type(event.character or "")
        elif event.key in _EDITS:
            await self._entry.run_action(_EDITS[event.key])
            self._relist()

    def _relist(self) -> None:
        found = self._offer(self._entry.value.strip()) if self._offer else ()
        self._choices = found[:LISTED]
        self._list.set_options(one.text for one in self._choices)
        self._list.highlighted = 0 if found else None
        if len(found) > LISTED or not found:
            rest = f"{len(found) - LISTED:,} more. Type to narrow the list." if found else "Nothing matches."
            self._list.add_option(Content.styled(rest, "dim"))
            self._list.disable_option_at_index(len(self._choices))
