import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sklearn_metrics

from ccsbench.stats.metrics import compute_exact_match_fraction, compute_metrics

ccs_with_ties = st.integers(100, 110).map(float) | st.floats(50, 500).map(lambda ccs: round(ccs, 3))


@given(st.lists(st.tuples(ccs_with_ties, ccs_with_ties), min_size=3, max_size=80))
def test_compute_metrics_matches_scipy_and_sklearn(pairs):
    measured, predicted = np.array([*pairs, (60.0, 70.0), (400.0, 390.0)]).T
    expected = {
        "mpd": 100 * sklearn_metrics.mean_absolute_percentage_error(measured, predicted),
        "median_pd": 100
        * sklearn_metrics.median_absolute_error(np.ones(len(measured)), predicted / measured),
        "rmse": sklearn_metrics.root_mean_squared_error(measured, predicted),
        "mae": sklearn_metrics.mean_absolute_error(measured, predicted),
        "r2": sklearn_metrics.r2_score(measured, predicted),
        "pearson": stats.pearsonr(measured, predicted).statistic,
        "spearman": stats.spearmanr(measured, predicted).statistic,
        "kendall": stats.kendalltau(measured, predicted).statistic,
    }
    actual = compute_metrics(measured, predicted)
    assert {name: actual[name] for name in expected} == pytest.approx(expected, abs=1e-9)


def test_compute_metrics_inclusive_thresholds_and_signed_bias():
    actual = compute_metrics(np.full(4, 110.0), np.array([111.1, 107.8, 113.3, 121.0]))
    assert [actual[f"within_{threshold}"] for threshold in (1, 2, 3, 5)] == [0.25, 0.5, 0.75, 0.75]
    assert actual["bias"] == pytest.approx((1 - 2 + 3 + 10) / 4)
    assert np.isnan([actual["r2"], actual["pearson"], actual["kendall"]]).all()


def test_compute_exact_match_fraction_allows_rounding():
    predicted = np.array([150.25, 150.2, 150.3, 150.31])
    assert compute_exact_match_fraction(np.full(4, 150.25), predicted) == 0.75
