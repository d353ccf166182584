from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localcal.tasks.numbers import has_number, numbers, plainly


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("15 0.5 -5 5.0", "15 0.5 -5 5"),
        ("H5N1 HbA1c 1.2.3 m² x^2^ [4](#)", ""),
        ("−0.7, –3, (- 0.7), −\u20094, t = − 2", "-0.7 -3 -0.7 -4 -2"),
        ("3-5, 3–5, 3--5, 12%-15%, 3 - 5, COVID-19", "3 5 3 5 3 5 12 15 3 5 19"),
        ("−1.2–−0.3 (-1.2,-0.3) -1.2 to -0.3", "-1.2 -0.3 -1.2 -0.3 -1.2 -0.3"),
        ("4+/-2 4 +/- 2 4±2 12/27", "4 2 4 2 4 2 12 27"),
        ("1,831 and 10\u2009948 and 6,032.37 and 1'200", "1831 10948 6032.37 1200"),
        ("0,05 and 0,125 and 1·5 and p<.001 and 1e-3", "0.05 0.125 1.5 0.001 0.001"),
        ("1,2,3 (1.2,3.4) 5mg n=30.", "1 2 3 1.2 3.4 5 30"),
    ],
)
def test_numbers_are_whole_tokens(text, values):
    assert [number.value for number in numbers(text)] == [Decimal(one) for one in values.split()]


@settings(derandomize=True, max_examples=200)
@given(
    st.decimals(-(10**7), 10**7, places=2),
    st.sampled_from(["-", "−", "–"]),
    st.sampled_from([",", "\u202f", ""]),
    st.sampled_from(".·"),
)
def test_a_number_is_found_in_any_spelling_and_no_part_of_it_is(value, minus, thousands, point):
    spelt = f"{value:,f}".translate({ord("-"): minus, ord(","): thousands, ord("."): point})
    text = f"The mean was {spelt} (SD x)."
    assert [number.value for number in numbers(text)] == [value]
    assert has_number(plainly(text), value) and not has_number(text, value + 1)
