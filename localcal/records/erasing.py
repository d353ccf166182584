"""`erase`: from the names that people know records by to the records."""

from collections.abc import Sequence

from sqlite_utils import Database

from localcal.core.errors import InputError
from localcal.records.entries import STAND_IN, parse_doi
from localcal.store import erasure


def numbered(db: Database, names: Sequence[str], numbers: Sequence[int]) -> list[int]:
    """Every record that would be erased, duplicates included. A name is a source's id, an export's, or a DOI.

    A bare number among `names` is never taken for a record's number: repeating a command would then erase
    some other record.
    """
    if not (names or numbers):
        raise InputError("No record was named.", "Give its id or DOI, or `--number N`.")
    return sorted(erasure.members(db, [*numbers, *(_one(db, name.strip()) for name in names)]))


def _one(db: Database, name: str) -> int:
    found = erasure.by_name(db, name.encode(errors="replace").decode(), parse_doi(name))
    if not found and name.startswith(STAND_IN) and name.removeprefix(STAND_IN).isdecimal():
        return int(name.removeprefix(STAND_IN))
    if not found:
        raise InputError(
            f"No record has the id or DOI {name!r}, or it is already erased.", "Nothing was changed."
        )
    if len(found) > 1:
        raise InputError(
            f"{len(found)} different records have the id or DOI {name!r}: numbers {', '.join(map(str, found))}.",
            "Look at each with `localcal show record N`, then name it with `--number N`.",
        )
    return found[0]
