"""What both review screens share: two panes, keys taken strictly in order, and faults that show no record."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from rich.console import RenderableType
from textual import events
from textual.app import App, ComposeResult
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from localcal.cli.review.picker import Choice, Picker, narrowing
from localcal.core.errors import LocalcalError
from localcal.core.text import printable

LINES = Content("\n")
_QUITS = ("ctrl+c", "ctrl+q")
_PICKING = {"↑↓": "move", "enter": "choose", "esc": "cancel"}


@dataclass(frozen=True)
class Command:
    """`keys` are as Textual names them. Those with a `hint` are on the bottom line."""

    keys: tuple[str, ...]
    shown: str
    meaning: str
    act: Callable[[], object]
    hint: str = ""
    decides: bool = False


def plain(text: str, style: str = "") -> Content:
    """Text in which no markup or escape sequence has any effect. All text reaches the screen through here."""
    return Content.styled(printable(text).expandtabs(4), style)


class Desk(App[None]):
    """Subclasses give their `commands`, and `draw` themselves after each."""

    ENABLE_COMMAND_PALETTE = False  # it can save a screenshot
    ALLOW_SELECT = False
    AUTO_FOCUS = None
    stall = 3.0  # seconds
    CSS = """
    #top, #message, #keys, .line { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
    #top, #keys { background: $panel; }
    #message { height: auto; max-height: 3; text-wrap: wrap; }
    #body { height: 1fr; }
    #main { width: 2fr; padding: 0 0 0 1; scrollbar-gutter: stable; }
    #record { max-width: 100; padding-right: 1; }
    #aside { width: 1fr; max-width: 60; border-left: solid $panel; padding-left: 1; }
    #aside.scrolled { border-left: solid $accent; }
    #side { height: 1fr; }
    VerticalScroll { scrollbar-size-vertical: 1; scrollbar-color: $accent 60%; }
    """

    def __init__(self) -> None:
        super().__init__()
        self.fault: Exception | None = None
        self.picker = Picker()
        self._parts: dict[str, Static] = {}
        self._panes = {name: VerticalScroll(id=name, can_focus=False) for name in ("main", "side")}
        self._aside = Vertical(id="aside")
        self._warned = False
        self._stalled_until = 0.0

    def commands(self) -> list[Command]:
        raise NotImplementedError

    def draw(self) -> None:
        raise NotImplementedError

    @property
    def unsaved(self) -> str:
        """Why quitting now would lose something, if it would."""
        return ""

    def under_side(self) -> list[Widget]:
        return []

    def under_body(self) -> list[Widget]:
        return []

    def part(self, name: str, classes: str = "") -> Static:
        self._parts[name] = Static(id=name, classes=classes, markup=False)
        return self._parts[name]

    def compose(self) -> ComposeResult:
        yield self.part("top")
        with Horizontal(id="body"):
            with self._panes["main"]:
                yield self.part("record")
            with self._aside:
                with self._panes["side"]:
                    yield self.part("rules")
                yield from self.under_side()
        yield self.picker
        yield from self.under_body()
        yield self.part("message")
        yield self.part("keys")

    def on_mount(self) -> None:
        self._redraw()

    def on_resize(self) -> None:
        self.call_after_refresh(self._redraw)

    def put(self, name: str, content: Content) -> None:
        part = self._parts[name]
        if not (isinstance(part.content, Content) and part.content.is_same(content)):
            part.update(content, layout=not part.has_class("line"))

    def tell(self, text: str, style: str = "") -> None:
        self.put("message", plain(text, style))

    def head(self, title: str, reviewer: str, counts: Content) -> None:
        room = self.size.width - 3 - counts.cell_length
        left = plain(title + (reviewer and f" as {reviewer}"), "bold").truncate(
            max(room, 9), ellipsis=True, pad=True
        )
        self.put("top", Content.assemble(left, " ", counts))

    def reveal(self, name: str, above: Content) -> None:
        """Scroll a pane so that the place which this text leads up to is in its middle."""

        def scroll() -> None:
            pane = self._panes[name]
            lines = above.get_height({}, max(pane.children[0].content_size.width, 1))
            pane.scroll_to(y=max(lines - pane.size.height // 2, 0), animate=False, immediate=True)

        self.call_after_refresh(scroll)

    def rewind(self) -> None:
        """Scroll to the top of a new record."""
        self._panes["main"].scroll_home(animate=False, immediate=True)

    async def on_event(self, event: events.Event) -> None:
        """Textual passes keys through each widget's queue, where a note typed quickly could become decisions."""
        if isinstance(event, events.Key):
            await self._press(event)
        elif isinstance(event, events.Paste):
            if self.picker.is_open:
                self.picker.type(event.text)
        else:
            await super().on_event(event)

    async def _press(self, event: events.Key) -> None:
        if not self.is_running or self.return_code is not None:
            return
        self._warned &= event.key == "q"
        with self.guarded():
            if event.key in _QUITS:
                self.exit()
            elif self.picker.is_open:
                await self.picker.press(event)
            elif command := next((one for one in self._all() if event.key.lower() in one.keys), None):
                if command.decides and event.time < self._stalled_until:
                    self.tell("A key that you pressed while the screen was busy was ignored.", "bold")
                else:
                    command.act()
        self._redraw()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Show a known error, and note a stall: a key pressed again in impatience must not decide the next record."""
        began = events.Event().time
        try:
            yield
        except LocalcalError as error:
            self.tell(str(error), "bold $text-error")
        if (ended := events.Event().time) - began > self.stall:
            self._stalled_until = ended

    def _redraw(self) -> None:
        self.draw()
        hints = _PICKING if self.picker.is_open else {one.shown: one.hint for one in self._all() if one.hint}
        pairs = [plain(key, "bold $text-accent") + plain(f" {hint}") for key, hint in hints.items()]
        while len(pairs) > 3 and sum(pair.cell_length + 2 for pair in pairs) > self.size.width:
            del pairs[-3]  # the last two lead to the rest, and out
        self.put("keys", Content("  ").join(pairs))

    def _all(self) -> list[Command]:
        return [
            *self.commands(),
            Command(("space", "pagedown"), "space", "Scroll down a page", partial(self._scroll, pages=1)),
            Command(("b", "pageup"), "b", "Scroll up a page", partial(self._scroll, pages=-1)),
            Command(("down", "j"), "↓ j", "Scroll down a line", partial(self._scroll, lines=1)),
            Command(("up", "k"), "↑ k", "Scroll up a line", partial(self._scroll, lines=-1)),
            Command(("tab",), "tab", "Scroll the other pane", self.scroll_side),
            Command(
                ("c",), "c", "Hide or show the side pane", lambda: self.show_side(not self._aside.display)
            ),
            Command(("question_mark", "f1"), "?", "List the keys", self._list_keys, "all keys"),
            Command(("q",), "q", "Quit. Every decision is already stored", self._leave, "quit"),
        ]

    def _leave(self) -> None:
        if self.unsaved and not self._warned:
            self._warned = True
            self.tell(f"{self.unsaved} Press q again to drop it.", "bold")
        else:
            self.exit()

    def scroll_side(self) -> None:
        """Have the scrolling keys move the other pane."""
        self._aside.toggle_class("scrolled")

    def show_side(self, shown: bool) -> None:
        self._aside.display = shown
        self._aside.remove_class("scrolled")

    def _scroll(self, pages: int = 0, lines: int = 0) -> None:
        pane = self._panes["side" if self._aside.has_class("scrolled") else "main"]
        pane.scroll_relative(y=lines + pages * max(pane.size.height - 2, 1), animate=False, immediate=True)

    def _list_keys(self) -> None:
        listed = [
            Choice(plain(f"{one.shown:7}", "bold") + plain(one.meaning), self.picker.close)
            for one in self._all()
            if one.meaning
        ]
        self.picker.open(f"{len(listed)} keys", narrowing(listed))

    def _handle_exception(self, error: Exception) -> None:
        self.fault = self.fault or error
        super()._handle_exception(error)

    def _fatal_error(self) -> None:
        """Textual would print every local variable here."""
        self.panic()

    def panic(self, *renderables: RenderableType) -> None:
        self.fault = self.fault or OSError("The terminal could not be read.")
        super().panic()

    def work(self) -> None:
        """Run until the reviewer quits. A fault is raised once the terminal is restored."""
        gc.freeze()  # or a collection that walks all the loaded libraries would hold up a key now and then
        sys.setswitchinterval(0.0005)  # each query gives way to the other threads for this long; usually 5 ms
        self.run(mouse=False)  # so that the terminal's own selecting and copying work
        if self.fault:
            raise self.fault
