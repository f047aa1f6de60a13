"""95% confidence intervals for the metrics. With several seeds, each is for the mean over those seeds.

Each metric is linearised as a mean of one term per row, so that one bootstrap serves all of them.
"""

import numpy as np

from ccsbench.stats.bootstrap import MIN_GROUP_COUNT, NORMAL_CRITICAL_VALUE, ClusterBootstrap
from ccsbench.stats.metrics import PERCENT_THRESHOLDS, compute_percent_error, is_within_threshold

_METRIC_RANGES = {"bias": (-100, np.inf), "r2": (-np.inf, 1), "pearson": (-1, 1)}
_DEFAULT_RANGE = (0, np.inf)


def compute_metric_intervals(
    measured: np.ndarray, predictions: np.ndarray, bootstrap: ClusterBootstrap
) -> dict[str, tuple[float, float]]:
    """Compute the confidence interval of every metric except the two rank correlations.

    Args:
        measured: The measured CCS of each row.
        predictions: The predicted CCS, of shape (rows, seeds).
        bootstrap: The bootstrap over the rows' groups.

    Returns:
        The lower and upper bound by metric name; empty if there are too few groups to resample.
    """
    if bootstrap.group_count < MIN_GROUP_COUNT:
        return {}
    percent_difference = np.abs(compute_percent_error(measured[:, None], predictions))
    proportion_terms = {
        f"within_{threshold}": is_within_threshold(percent_difference, threshold)
        for threshold in PERCENT_THRESHOLDS
    }
    median_terms = {"median_pd": percent_difference <= np.median(percent_difference, axis=0)}
    terms = _compute_linearized_terms(measured[:, None], predictions) | proportion_terms | median_terms
    row_terms = np.column_stack([term.mean(axis=1) for term in terms.values()])
    means = dict(zip(terms, row_terms.mean(axis=0), strict=True))
    intervals = dict(zip(terms, bootstrap.compute_mean_intervals(row_terms), strict=True))

    for name in proportion_terms:
        intervals[name] = _compute_wilson_interval(means[name], intervals[name], bootstrap.group_count)
    # Woodruff's interval: map the interval of the proportion below the median through the quantile function.
    quantile_levels = np.clip(0.5 + intervals["median_pd"] - means["median_pd"], 0, 1)
    intervals["median_pd"] = np.quantile(percent_difference, quantile_levels, axis=0).mean(axis=1)
    intervals = {
        name: np.clip(bounds, *_METRIC_RANGES.get(name, _DEFAULT_RANGE)) for name, bounds in intervals.items()
    }
    intervals["rmse"] = np.sqrt(intervals["rmse"])
    return {name: (float(low), float(high)) for name, (low, high) in intervals.items()}


def _compute_linearized_terms(measured: np.ndarray, predictions: np.ndarray) -> dict[str, np.ndarray]:
    percent_error, error = compute_percent_error(measured, predictions), predictions - measured
    rmse = np.sqrt((error**2).mean(axis=0))
    terms = {
        "mpd": np.abs(percent_error),
        "mae": np.abs(error),
        "bias": percent_error,
        "rmse": error**2 * rmse.mean() / np.where(rmse > 0, rmse, 1),  # its mean is the mean RMSE, squared
    }
    if np.ptp(measured):
        measured_z, unexplained = _compute_z_scores(measured), error**2 / measured.var()
        terms["r2"] = 1 - unexplained + unexplained.mean(axis=0) * (measured_z**2 - 1)
        if np.ptp(predictions, axis=0).all():
            predicted_z = _compute_z_scores(predictions)
            products = measured_z * predicted_z
            terms["pearson"] = products + products.mean(axis=0) * (1 - (measured_z**2 + predicted_z**2) / 2)
    return terms


def _compute_z_scores(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / values.std(axis=0)


def _compute_wilson_interval(
    proportion: float, bootstrap_interval: np.ndarray, group_count: int
) -> np.ndarray:
    """Return Wilson's interval for the effective sample size that `bootstrap_interval` implies.

    Unlike the bootstrap interval, it has a positive width when `proportion` is 0 or 1.
    """
    variance = (np.ptp(bootstrap_interval) / (2 * NORMAL_CRITICAL_VALUE)) ** 2
    effective_size: float = group_count
    if variance > 0 and 0 < proportion < 1:
        effective_size = max(proportion * (1 - proportion) / variance, group_count / 2)
    shrinkage = NORMAL_CRITICAL_VALUE**2 / effective_size
    half_width = np.sqrt(shrinkage * proportion * (1 - proportion) + shrinkage**2 / 4)
    return np.clip((proportion + shrinkage / 2 + np.array([-half_width, half_width])) / (1 + shrinkage), 0, 1)
