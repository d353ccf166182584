import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import strip_accents_unicode

from localcal.calibration.ridge import Ridge
from localcal.calibration.signals import READER


@settings(derandomize=True, deadline=None)
@given(st.text() | st.text("aé≤ﬁ²ßǅ\u0301한 "))
def test_accents_go_as_in_scikit_learn(text):
    assert READER.build_preprocessor()(text) == strip_accents_unicode(text.lower())


def test_a_left_out_score_is_that_of_a_fit_without_the_record():
    chance = np.random.default_rng(0)
    rows, targets, penalties = chance.normal(size=(9, 4)), chance.random(9), 1 + chance.random(9)
    for one, score in enumerate(Ridge(rows @ rows.T, targets, penalties).left_out):
        rest = np.arange(9) != one
        duals = Ridge(rows[rest] @ rows[rest].T, targets[rest], penalties[rest]).duals
        assert np.isclose(score, rows[one] @ rows[rest].T @ duals)
