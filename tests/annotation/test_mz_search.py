import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from ccsbench.annotation.candidates import iter_listed_candidates
from ccsbench.annotation.mz_search import MzTolerance, match_mz
from ccsbench.inference.name_resolver import NameResolver


@settings(max_examples=12)
@given(st.lists(st.floats(30, 110), max_size=30), st.floats(0.05, 1))
def test_match_mz_agrees_with_brute_force(mz_values, width):
    features = pd.DataFrame(
        {"feature_mz": pd.Series(mz_values, dtype=float), "search_adducts": [("[M+H]+",)] * len(mz_values)}
    )
    alcohols = iter_listed_candidates(["C" * n + "O" for n in range(1, 7)], None, NameResolver(None), (), 1)
    pairs, _ = match_mz(features, alcohols, MzTolerance(0, width))
    ions = {n: 19.017841 + 14.01565 * n for n in range(1, 7)}
    expected = {(row, n) for row, mz in enumerate(mz_values) for n in ions if abs(mz - ions[n]) <= width}
    assert set(zip(pairs["feature_row"], pairs["candidate_row"], strict=True)) == expected
