from dataclasses import astuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from localcal.calibration import thresholds
from localcal.tasks.contract import Costs, Policy


def test_the_includes_that_a_target_takes():
    assert thresholds.includes_needed(Policy()) == 19
    assert thresholds.includes_needed(Policy(confidence=0.95)) == 59
    assert thresholds.for_recall(Policy(), [0.5] * 18) is None
    assert thresholds.for_recall(Policy(), list(range(39, 0, -1))) == 2


@pytest.mark.parametrize("includes", [50, 118, 400])
def test_the_target_is_met_on_average_or_with_the_confidence_asked_for(includes):
    def lost(rank):
        """The share of includes below the labelled one of this rank."""
        return stats.beta(rank, includes - rank + 1)

    ranks = range(1, includes + 1)
    usual, sure = (thresholds.for_recall(Policy(confidence=level), ranks) for level in (0, 0.9))
    assert lost(usual).mean() <= 0.05 < lost(usual + 1).mean()
    assert lost(sure).cdf(0.05) >= 0.9 > lost(sure + 1).cdf(0.05)


def test_the_papers_utility_turns_at_three_eighths():
    assert thresholds.for_utility(Policy()) == pytest.approx((0.375, 0.375))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.builds(Costs, *[st.integers(0, 9)] * 4), st.floats(0.001, 0.999))
def test_the_cost_policy_picks_the_cheapest_label(costs, chance):
    missed, wrong, unsure_include, unsure_exclude = astuple(costs)
    expected = {
        "exclude": chance * missed,
        "include": (1 - chance) * wrong,
        "unsure": chance * unsure_include + (1 - chance) * unsure_exclude,
    }
    low, high = thresholds.for_costs(Policy(costs=costs))
    label = "exclude" if chance < low else "include" if chance >= high else "unsure"
    assert expected[label] == pytest.approx(min(expected.values()), abs=1e-9)
