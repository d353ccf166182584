"""What keeps the default search from doing harm, or wasting time."""

from collections.abc import Sequence

from scipy import stats

from localcal.core.quoting import quotes
from localcal.core.records import Record
from localcal.tasks import ranking
from localcal.tasks.harness import Harness
from localcal.tasks.styles import Style

DROPPED_EARLY = "behind after half the validation set"
FALSE_WIN = 0.05  # the chance of adopting a winner when no candidate is truly better
FEWEST = 2  # of each class in validation; with fewer, no gain can be told from luck
FEWEST_TO_HALVE = 6


def refusal(style: Style, text: str, records: Sequence[Record], start: Harness) -> str | None:
    """Why a proposed wording may not be tried, if there is a reason."""
    if len(text) > style.longest_part:
        return "too long"
    allowed = "\n".join([style.contract.text, *start.parts.values()])
    if quotes(text, (f"{record.text}\n{record.reason}" for record in records), allowed):
        return "quotes a record"
    return None


def first_half(validation: Sequence[Record]) -> list[Record]:
    """Half of each class, or all of a small one. Empty if that would save nothing."""
    sides = [[record for record in validation if record.label == label] for label in ("include", "exclude")]
    half = [record for side in sides for record in (side[::2] if len(side) >= 2 * FEWEST_TO_HALVE else side)]
    return half if len(half) < len(validation) else []


def gain_needed(
    validation: Sequence[Record], start: Sequence[float], best: Sequence[float], tried: int
) -> float:
    """The gain in validation AUC that picking the best of `tried` candidates could give by luck.

    It is a one-sided paired test, with Bonferroni's correction and the rarer class's degrees of freedom.
    """
    truth = [record.label == "include" for record in validation]
    _, error = ranking.gain(truth, start, best)
    includes, excludes = sum(truth), len(truth) - sum(truth)
    # When every record moves alike, the estimated error is 0. It cannot be less than one pair's worth.
    error = max(error, 1 / (includes * excludes))
    return float(stats.t.ppf(1 - FALSE_WIN / tried, min(includes, excludes) - 1)) * error
