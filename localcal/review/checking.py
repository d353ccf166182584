"""`review` for the tasks other than screening: a person confirms or corrects the model's values."""

from dataclasses import replace
from functools import cached_property

from sqlite_utils import Database

from localcal.calibration import confirming
from localcal.core.cases import Result
from localcal.core.errors import InputError
from localcal.core.text import one_line
from localcal.records import cases
from localcal.store import contracts, reviewers


class Checking:
    """The outputs that awaited a person when it was made, flagged ones first. `at` is the place of `current`."""

    def __init__(self, db: Database, reviewer: str = "") -> None:
        task = cases.task(db)
        if task is None or not task.confirmable:
            raise InputError("This task has no values to confirm.", "`localcal export` writes its results.")
        self.task, self.reviewer, self.results = task, reviewers.named(db, reviewer), confirming.awaiting(db)
        self.at = 0
        self.confirmed: set[int] = set()
        self._db = db
        self._corrections: dict[int, dict[str, str]] = {}

    @property
    def current(self) -> Result | None:
        return self.results[self.at] if self.at < len(self.results) else None

    @cached_property
    def rules(self) -> str:
        """The task's rules in words, then as review.toml has them, where each field is described."""
        last = contracts.latest(self._db)
        lines = last["source"].splitlines() if last else []
        return "\n".join([self.task.text, "", *(line for line in lines if not line.startswith("#"))])

    @property
    def corrections(self) -> dict[str, str]:
        """The current output's, until it is confirmed."""
        return self._corrections.get(self.at, {})

    @property
    def unsaved(self) -> int:
        """How many outputs have corrections that are not confirmed."""
        return len(self._corrections)

    @property
    def values(self) -> dict[str, str]:
        """What confirming would store: the model's values, under people's."""
        result = self._in_hand()
        found = {name: value.text for name, value in result.values.items() if name in self.task.fields}
        return {**found, **result.case.reference, **self.corrections}

    @property
    def unchecked(self) -> list[str]:
        """The flagged fields that no person has given a value for."""
        result = self._in_hand()
        given = {*result.case.reference, *self.corrections}
        return [
            name
            for name, value in result.values.items()
            if value.flag and name in {*self.task.fields} - given
        ]

    def correct(self, name: str, text: str) -> None:
        """Give a field's value. To keep a flagged value, give it as it is. Nothing is stored until `confirm`."""
        if name not in self.task.fields:
            raise InputError(
                f"There is no field named {name!r}.", f"The fields are {', '.join(self.task.fields)}."
            )
        text = one_line(text)
        # Another field may be the one at fault, and have its turn next.
        others = {one: value for one, value in self.values.items() if one != name}
        if (fault := self._fault({**others, name: text})) and fault != self._fault(others):
            raise InputError(fault)
        self._corrections.setdefault(self.at, {})[name] = text

    def confirm(self) -> None:
        """Commit the current values as a reference example, and go on to the next output that awaits."""
        result = self._in_hand()
        if flagged := self.unchecked:
            raise InputError(
                f"{flagged[0]} is flagged.", "Correct it, or enter it as it is, before you confirm."
            )
        stored = confirming.confirm(self._db, result, self.corrections, reviewer=self.reviewer)
        self.results[self.at] = replace(result, case=replace(result.case, reference=stored))
        self._corrections.pop(self.at, None)
        self.confirmed.add(self.at)
        end = len(self.results)
        self.at = next(
            (at for at in (*range(self.at, end), *range(self.at)) if at not in self.confirmed), end
        )

    def move(self, step: int) -> None:
        """Go to another output. One that was confirmed can be corrected and confirmed again."""
        self.at = max(min(self.at + step, len(self.results) - 1), 0)

    def _in_hand(self) -> Result:
        if self.current is None:
            raise InputError("No output awaits a person.")
        return self.current

    def _fault(self, values: dict[str, str]) -> str:
        try:
            self.task.reference(values)
        except InputError as error:
            return str(error)
        return ""
