"""What keeps the default search from doing harm, or wasting time."""

from collections.abc import Sequence
from typing import Any

from scipy import stats

from localcal.calibration.splits import Split, strata
from localcal.core.quoting import quotes
from localcal.core.records import Record
from localcal.tasks import ranking, scoring
from localcal.tasks.estimates import Marked
from localcal.tasks.harness import Harness
from localcal.tasks.scoring import Scorer
from localcal.tasks.styles import Style
from localcal.tasks.task import Task

DROPPED_EARLY = "behind after half the validation set"
FALSE_WIN = 0.05  # the chance of adopting a winner when no candidate is truly better
FEWEST = 2  # of each class in validation; with fewer, no gain can be told from luck
FEWEST_TO_HALVE = 6


def obstacle(style: Style[Any], split: Split, scorer: Scorer) -> str:
    """Why no search is made, if none is."""
    cause = "The starting harness stays, with no search: a gain cannot be told from luck without"
    if isinstance(style, Task):
        enough = len({case.id for case in split.val}) >= FEWEST
        return "" if enough else f"{cause} {FEWEST} records in validation."
    train, val = (
        min(sum(record.label == label for record in part) for label in ("include", "exclude"))
        for part in (split.train, split.val)
    )
    if scorer.guarded and (train < 1 or val < FEWEST):
        return f"{cause} {FEWEST} records of each class in validation and 1 in training."
    return ""


def refusal(style: Style[Any], text: str, records: Sequence[Record], start: Harness) -> str | None:
    """Why a proposed wording may not be tried, if there is a reason."""
    if len(text) > style.longest_part:
        return "too long"
    allowed = "\n".join([style.contract.text, *start.parts.values()])
    if quotes(text, (f"{record.text}\n{record.reason}" for record in records), allowed):
        return "quotes a record"
    return None


def first_half(style: Style[Any], validation: Sequence[Record]) -> list[Record]:
    """Half of each class, or all of a small one. Empty if that would save nothing."""
    sides = strata(validation, style.stratum)
    half = [record for side in sides for record in (side[::2] if len(side) >= 2 * FEWEST_TO_HALVE else side)]
    return half if len(half) < len(validation) else []


def gain_needed(
    style: Style[Any], validation: Sequence[Record], start: Sequence[float], best: Sequence[float], tried: int
) -> float:
    """The gain in validation score that picking the best of `tried` candidates could give by luck.

    It is a one-sided paired test, with Bonferroni's correction and the rarer class's degrees of freedom. For
    other tasks than screening, those are the records', since the cases of one record go together.
    """
    if isinstance(style, Task):
        ids = [case.id for case in validation]
        rows = ([Marked(*pair, {}) for pair in zip(ids, side, strict=True)] for side in (start, best))
        _, error, records = scoring.paired(*rows)
        return float(stats.t.ppf(1 - FALSE_WIN / tried, records - 1)) * max(error, 1 / records**2)
    truth = [record.label == "include" for record in validation]
    _, error = ranking.gain(truth, start, best)
    includes, excludes = sum(truth), len(truth) - sum(truth)
    # When every record moves alike, the estimated error is 0. It cannot be less than one pair's worth.
    error = max(error, 1 / (includes * excludes))
    return float(stats.t.ppf(1 - FALSE_WIN / tried, min(includes, excludes) - 1)) * error
