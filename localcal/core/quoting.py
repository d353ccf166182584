"""Whether a text quotes a record."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

RUN = 6  # words in a row that count as a quotation
SHORTEST_TITLE = 3

_WORD = re.compile(r"\w+")
# A word with a digit or an inner capital, or a capitalised word within a sentence.
_NAME = re.compile(r"\b(?:\w*\d\w*|\w+[A-Z]\w*)\b|(?<=[a-z,] )[A-Z]\w+")


def _runs(words: list[str], length: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(length)), strict=False)


def quotes(text: str, records: Iterable[str], allowed: str = "") -> bool:
    """True if `text` shares with a record a run of words, a whole title, or a name or code that only it has.

    Each record is its title, a newline and the rest. What `allowed` says, such as the criteria, is no quotation.
    """
    words, free = _WORD.findall(text.casefold()), _WORD.findall(allowed.casefold())
    runs = set(_runs(words, RUN)) - set(_runs(free, RUN))
    own = {word for word in set(words) - set(free) if len(word) > 2}
    joined, joined_free = f" {' '.join(words)} ", f" {' '.join(free)} "
    holders: Counter[str] = Counter()
    names: set[str] = set()
    for record in records:
        title, _, rest = record.partition("\n")
        heading = _WORD.findall(title.casefold())
        theirs = heading + _WORD.findall(rest.casefold())
        phrase = f" {' '.join(heading)} "
        if len(heading) >= SHORTEST_TITLE and phrase in joined and phrase not in joined_free:
            return True
        if not runs.isdisjoint(_runs(theirs, RUN)):
            return True
        shared = own.intersection(theirs)
        if any(word not in holders for word in shared):
            names |= shared.intersection(name.casefold() for name in _NAME.findall(record))
        holders.update(shared)
    return any(holders[name] == 1 for name in names)
