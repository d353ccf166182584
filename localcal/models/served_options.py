"""The probability of each option, from a server that lists only its likeliest next tokens."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from numpy import logaddexp

# An unlisted option could hide four spellings ("Yes", " Yes", "yes", " yes") just below the list.
_MARGIN = math.log(4)


class Token(NamedTuple):
    text: str
    logprob: float


Listing = Sequence[Token]


class _Score(NamedTuple):
    logprob: float
    seen: bool  # if not, `logprob` is an upper bound


def weigh(options: Sequence[str], after: Callable[[str], Listing]) -> list[float] | None:
    """Each option's log-probability, or None if the list leaves the winner in doubt.

    `after(text)` lists the likeliest tokens once `text` is added to the reply. An unlisted option gets the
    probability of the last listed token, which it cannot exceed.
    """
    listing = after("")
    scores = [_score(option, listing, after) for option in options]
    best = max((score.logprob for score in scores if score.seen), default=-math.inf)
    if all(score.seen or score.logprob + _MARGIN < best for score in scores):
        return [score.logprob for score in scores]
    return None


def normalised(options: Sequence[str], logprobs: Sequence[float]) -> dict[str, float]:
    total = _total(logprobs)
    return {option: logprob - total for option, logprob in zip(options, logprobs, strict=True)}


def _score(option: str, listing: Listing, after: Callable[[str], Listing]) -> _Score:
    word = option.strip().casefold()
    seen = [token.logprob for token in listing if token.text.strip().casefold() == word]
    bound = _floor(listing)
    # A spelling may take several tokens. "ex" also begins other words, so see what follows it.
    for token in listing:
        start = token.text.lstrip().casefold()
        if start and start != word and word.startswith(start) and token.logprob + _MARGIN > _total(seen):
            rest, following = word.removeprefix(start), after(token.text)
            seen += [
                token.logprob + t.logprob for t in following if t.text and rest.startswith(t.text.casefold())
            ]
            bound = max(bound, token.logprob + _floor(following))
    return _Score(_total(seen), seen=True) if seen else _Score(bound, seen=False)


def _floor(listing: Listing) -> float:
    return min((token.logprob for token in listing), default=0.0)


def _total(logprobs: Iterable[float]) -> float:
    return float(logaddexp.reduce([-math.inf, *logprobs]))
