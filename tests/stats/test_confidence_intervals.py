import numpy as np
import pandas as pd
import pytest

from ccsbench.stats.bootstrap import ClusterBootstrap
from ccsbench.stats.confidence_intervals import compute_metric_intervals
from ccsbench.stats.metrics import compute_metrics


@pytest.mark.slow
def test_compute_metric_intervals_has_nominal_coverage(simulate_clustered_errors):
    rng = np.random.default_rng(0)
    population_metrics = compute_metrics(*simulate_clustered_errors(rng, 150_000)[1:])
    is_covered = []
    for _ in range(400):
        groups, measured, predicted = simulate_clustered_errors(rng, 400)
        intervals = compute_metric_intervals(measured, predicted[:, None], ClusterBootstrap(groups))
        is_covered.append(
            {name: low <= population_metrics[name] <= high for name, (low, high) in intervals.items()}
        )
    coverage = pd.DataFrame(is_covered).mean()
    assert set(coverage.index) == set(population_metrics) - {"spearman", "kendall"}
    assert 0.93 <= coverage["mpd"] <= 0.975
    assert coverage.between(0.9, 0.985).all(), coverage


def test_compute_metric_intervals_ignores_duplicated_rows(simulate_clustered_errors):
    groups, measured, predicted = simulate_clustered_errors(np.random.default_rng(1), 100)
    expected = compute_metric_intervals(measured, predicted[:, None], ClusterBootstrap(groups))
    row_indices = np.tile(np.arange(len(groups)), 5)
    actual = compute_metric_intervals(
        measured[row_indices], predicted[row_indices, None], ClusterBootstrap(groups[row_indices])
    )
    assert actual["mpd"] == pytest.approx(expected["mpd"])
