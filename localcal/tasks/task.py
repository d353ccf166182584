"""What a kind of task supplies. Everything else, from import to the bundle, is shared."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, ClassVar

from localcal.core.cases import Case, Result
from localcal.core.prompts import Answer, Prompt, Reading
from localcal.core.records import Record
from localcal.tasks.contract import DEFAULT_CONTEXT, Contract
from localcal.tasks.estimates import Figure, Marked
from localcal.tasks.harness import Harness, Mark, Output
from localcal.tasks.styles import Style
from localcal.tasks.toml_table import Table

Fitted = Mapping[str, Any]  # JSON
Sheet = Sequence[Sequence[str | float | None]]  # a header, then rows
Format = Callable[[Sequence[Result]], Sheet | str]


@dataclass(frozen=True)
class Setting:
    """Where a task is at work. `context` is in tokens.

    `corpus` loads all the project's records, and `search` gives the ids of those that an FTS5 query finds.
    During `fit`, `ask` puts prompts to the student, each with the id of the record that it quotes.
    """

    context: int = DEFAULT_CONTEXT
    corpus: Callable[[], Sequence[Record]] = tuple
    search: Callable[[str], Set[int]] = lambda query: frozenset()
    ask: Callable[[Sequence[Prompt], Sequence[int]], Iterator[Reading]] | None = None


class Task(Style[Case]):
    """A contract, the prompts that serve it, and its scorer.

    Making one must be quick, and needs the contract alone: `status` and `verify` do it too.
    """

    sections: ClassVar[tuple[str, ...]]  # its top-level names in review.toml
    job: str  # ends the sentence "a small language model that ...", for the reflector
    fields: tuple[str, ...]  # the names of the values, and of the columns that hold people's
    inputs: tuple[str, ...] = ()  # the columns that tell one record's cases apart
    aliases: Mapping[str, tuple[str, ...]] = {}  # other column names for a field, an input, "id" or "title"
    choices: Mapping[str, tuple[str, ...]] = {}  # the options of each field that has some
    reads_full_text = False  # whether a case comes with its document
    from_labels = False  # whether the references are screening's includes, each with "yes" as its first field
    expects_every_column = False  # whether a table with only some of the fields earns a warning
    layer_must_gain = False  # whether a decision layer that only draws level in validation is dropped
    confirmable = True  # whether people confirm each case's output
    largest_part: int | None = 59  # the most records that training and validation take unless told
    longest_part = 300

    def __init__(self, contract: Contract, setting: Setting | None = None) -> None:
        super().__init__(contract)
        self.setting = setting or Setting()

    @classmethod
    @abstractmethod
    def template(cls, text: str) -> str:
        """Its part of a new review.toml, with comments. `text` is the prose of `--criteria`, or empty."""

    @classmethod
    @abstractmethod
    def read(cls, top: Table) -> dict[str, Any]:
        """`contract.spec`, from its `sections`. It is stored as JSON with sorted keys, so order needs a list."""

    @property
    @abstractmethod
    def text(self) -> str:
        """The frozen rules in words, as `contract.text` gives them."""

    def usual_inputs(self) -> Sequence[Mapping[str, str]]:
        """The cases of a record for which no row was imported."""
        return ({},)

    @abstractmethod
    def reference(self, cells: Mapping[str, str]) -> dict[str, str]:
        """People's values in their one spelling, from a row's cells or a correction. Raises `InputError`.

        `cells` has each field that the table has a column for, even if empty. A field left out has no reference.
        """

    def stored_as(self, name: str) -> str:
        """The name under which people's value for a field is kept. It must outlast an edit to the other fields."""
        return name

    def to_store(self, values: Mapping[str, str]) -> dict[str, str]:
        return {self.stored_as(name): value for name, value in values.items()}

    def usable(self, reference: Mapping[str, str]) -> dict[str, str]:
        """The stored values that the present rules still have a place for."""
        return {name: reference[name] for name in self.fields if name in reference}

    def settled(self, case: Case) -> bool:
        """Whether people have given all that the model would."""
        return bool(case.reference) and not self.from_labels

    def stratum(self, record: Case) -> str:
        """The class that splits and minibatches keep in balance."""
        return ""

    @abstractmethod
    def prompt(self, harness: Harness, record: Case) -> Prompt:
        """Cases whose prompts differ only in their asks share one reading of the body."""

    @abstractmethod
    def output(self, harness: Harness, record: Case, answers: Sequence[Answer]) -> Output:
        """`values` and `passages`, from the answers to `prompt` and then to each `follow_up`."""

    @abstractmethod
    def marks(self, cases: Sequence[Case], outputs: Sequence[Output]) -> list[Mark]:
        """A score from 0 to 1 for each case. An output with a `problem` has no values."""

    def trial(self, cases: Sequence[Case], outputs: Sequence[Output]) -> list[Mark]:
        """What the search raises. It sees outputs before any decision layer."""
        return self.marks(cases, outputs)

    def overall(self, marks: Sequence[Mark]) -> float:
        """What a decision layer must not lower."""
        return sum(mark.score for mark in marks) / len(marks)

    @abstractmethod
    def figures(self, rows: Sequence[Marked]) -> dict[str, Figure]:
        """Held-out figures from the stored marks alone. The mean score is added to them."""

    def fit(self, cases: Sequence[Case], outputs: Sequence[Output]) -> Fitted | None:
        """A decision layer from the training cases, if the kind has one. It is private, so it may hold words."""
        return None

    def decide(self, fitted: Fitted, case: Case, output: Output) -> Output:
        """The output as the decision layer changes it."""
        return output

    def decided(self, fitted: Fitted | None, case: Case, output: Output) -> Output:
        return output if fitted is None or not output.answered else self.decide(fitted, case, output)

    def formats(self) -> Mapping[str, Format]:
        """Exports for other tools, by the ending of the file's name: a sheet for CSV, or plain text."""
        return {}

    def summary(self, outputs: Sequence[Output]) -> str:
        """What to tell the user of these outputs as a whole. It is shown, and never stored in a result."""
        return ""
