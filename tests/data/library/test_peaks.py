from itertools import pairwise
from math import nan

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from ccsbench.data.library.peaks import assign_peaks


def list_peak_numbers(ccs, **columns):
    defaults = {"id": "ion", "name": "", "rt": nan, "is_own": False}
    return assign_peaks(pd.DataFrame({"ccs": ccs} | defaults | columns), 5)["peak"].tolist()


def test_assign_peaks_splits_at_largest_gap():
    assert list_peak_numbers([107, 100, 102, 106, 101]) == [2, 1, 1, 2, 1]


def test_assign_peaks_keeps_ions_and_owners_apart():
    assert list_peak_numbers([150, 100, 120], id=["a", "b", "a"], is_own=[True, False, False]) == [1, 1, 1]


def test_assign_peaks_separates_own_values_more_finely():
    assert list_peak_numbers([100, 103]) == [1, 1]
    assert list_peak_numbers([100, 103, 103.5], is_own=True) == [1, 2, 2]
    assert list_peak_numbers([100, 101, 100.5], is_own=True, rt=[2, 5, 2.1]) == [1, 2, 1]
    assert list_peak_numbers([100, 101], is_own=True, name=["cis", "trans"]) == [1, 2]


@given(st.lists(st.floats(100, 140), min_size=1, max_size=12))
def test_assign_peaks_gives_ordered_peaks_within_limit(values):
    ranges = pd.Series(values).groupby(list_peak_numbers(values)).agg(["min", "max"])
    assert (ranges["max"] <= 1.050001 * ranges["min"]).all()
    assert all(first["max"] < second["min"] for first, second in pairwise(ranges.to_dict("records")))
    assert len(ranges) == 1 or max(values) > 1.049999 * min(values)
