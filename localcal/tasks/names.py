"""The names of a task's fields, which become the columns of its tables."""

from collections import Counter
from collections.abc import Iterable, Sequence

from localcal.core.errors import ContractError
from localcal.core.text import key
from localcal.tasks.toml_table import FILE_NAME

ENDINGS = ("", "_model", "_probability", "_quote", "_page", "_flag")  # of each field's columns in an export
_EVERY_ROW = ("id", "title", "abstract", "doi", "problem", "reviewer", "localcal_id")


def check_names(names: Sequence[str], section: str, taken: Iterable[str] = ()) -> None:
    """Refuse a name that would share a column with another, so that one's values stood for the other's."""
    reserved = [*_EVERY_ROW, *taken]
    uses = Counter(map(key, ["", *reserved, *(name + ending for name in names for ending in ENDINGS)]))
    for name in names:
        if uses[key(name)] > 1:
            raise ContractError(
                f"{FILE_NAME}, [[{section}]]: {name!r} cannot be a name: it is empty, or another column has it.",
                f"Give each its own `name`: none of {', '.join(reserved)}, and not another's with "
                f"{', '.join(ENDINGS[1:])} after it.",
            )
