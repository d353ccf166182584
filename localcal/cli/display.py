"""Progress of long work: live in a terminal, plain lines elsewhere."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich import filesize
from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from localcal.core.progress import Event, Notice, Progress, Scored, Step
from localcal.core.text import printable

SECONDS_BETWEEN_LINES = 15
CANDIDATES_SHOWN = 8


class _Stage:
    """One stage's latest step, and its pace."""

    def __init__(self, step: Step) -> None:
        self.step = step
        self.began = self.updated = time.monotonic()
        self.printed = float("-inf")
        self._since = self.began, step.done

    def advance(self, step: Step) -> None:
        self.step, self.updated = step, time.monotonic()
        # Stored work comes back in a rush at the start, and says nothing of the pace to come.
        if self.updated - self.began < 1:
            self._since = self.updated, step.done

    def summary(self) -> str:
        step = self.step
        done, elapsed = step.done - self._since[1], self.updated - self._since[0]
        if step.unit == "bytes":
            count = f"{filesize.decimal(step.done)}/{filesize.decimal(step.total)}"
        else:
            count = f"{step.done:,}/{step.total:,} {step.unit}"
        if done <= 0 or elapsed < 0.5:
            return count
        rate = done / elapsed
        pace = f"{filesize.decimal(int(rate))}/s" if step.unit == "bytes" else f"{rate:,.2f}/s"
        left = timedelta(seconds=round(max(step.total - step.done, 0) / rate))
        return f"{count}, {pace}" + (f", {left} left" if step.done < step.total else "")


class _Display:
    def __init__(self, console: Console) -> None:
        self.console = console
        self.stages: dict[str, _Stage] = {}
        self.candidates: list[Scored] = []

    def __call__(self, event: Event) -> None:
        if isinstance(event, Notice):
            self.console.print(printable(event.text), soft_wrap=not self.console.is_terminal)
        elif isinstance(event, Scored):
            self.candidates = [*self.candidates, event] if event.parent is not None else [event]
            self._line(self._describe(event))
        else:
            self._advance(event)

    def _advance(self, step: Step) -> None:
        stage = self.stages.get(step.stage)
        if stage is None or step.done < stage.step.done or step.total != stage.step.total:
            stage = self.stages[step.stage] = _Stage(step)
        elif step == stage.step:
            return
        stage.advance(step)
        if step.done >= step.total or stage.updated - stage.printed >= SECONDS_BETWEEN_LINES:
            stage.printed = stage.updated
            self._line(f"{step.stage}: {stage.summary()}")

    def _line(self, text: str) -> None:
        if not self.console.is_terminal:
            self.console.print(printable(text), soft_wrap=True)

    def _describe(self, candidate: Scored) -> str:
        origin = "start" if candidate.parent is None else f"{candidate.component}, from #{candidate.parent}"
        best = "  best so far" if candidate is self._best() else ""
        return f"candidate #{candidate.number:<3} {candidate.score:.3f}  {origin}{best}"

    def _best(self) -> Scored:
        return max(self.candidates, key=lambda candidate: candidate.score)

    def __rich__(self) -> Group:
        bars = Table.grid(padding=(0, 1))
        for stage in list(self.stages.values()):
            bar = ProgressBar(total=max(stage.step.total, 1), completed=stage.step.done, width=16)
            bars.add_row(Text(printable(stage.step.stage)), bar, Text(stage.summary()))
        lines = [
            Text(self._describe(candidate), style="bold green" if candidate is self._best() else "dim")
            for candidate in self.candidates
            if candidate is self._best() or candidate in self.candidates[-CANDIDATES_SHOWN:]
        ]
        return Group(bars, *lines)


@contextmanager
def listen(console: Console) -> Iterator[Progress]:
    display = _Display(console)
    if console.is_terminal:
        with Live(display, console=console, refresh_per_second=2, redirect_stdout=False):
            yield display
    else:
        yield display
