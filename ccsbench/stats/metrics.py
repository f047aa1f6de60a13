"""Metrics of predicted against measured CCS. They avoid SciPy, whose import takes longer than scoring."""

import numpy as np
import pandas as pd

PERCENT_THRESHOLDS = (1, 2, 3, 5)
_EXACT_MATCH_TOLERANCE = 0.051  # Å²; a label that is rounded to one decimal still matches
METRIC_LABELS = {
    "mpd": "MPD (%)",
    "median_pd": "Median difference (%)",
    "rmse": "RMSE (Å²)",
    "mae": "MAE (Å²)",
    "bias": "Bias (%)",
    **{f"within_{threshold}": f"Within {threshold}%" for threshold in PERCENT_THRESHOLDS},
    "r2": "R²",
    "pearson": "Pearson r",
    "spearman": "Spearman ρ",
    "kendall": "Kendall τ-b",
}


def compute_percent_error(measured: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Return the signed percent error, which is positive where the prediction is too large."""
    return 100 * (predicted - measured) / measured


def is_within_threshold(percent_difference: np.ndarray, threshold: float) -> np.ndarray:
    """Return whether each difference is at most `threshold`, allowing for floating-point error."""
    return percent_difference <= threshold + 1e-9


def compute_mpd(measured: np.ndarray, predicted: np.ndarray) -> float:
    """Return the mean percent difference: the mean of 100·|predicted − measured| / measured."""
    return float(np.mean(np.abs(compute_percent_error(measured, predicted))))


def compute_rmse(measured: np.ndarray, predicted: np.ndarray) -> float:
    """Return the root mean squared error."""
    return float(np.sqrt(np.mean((predicted - measured) ** 2)))


def compute_exact_match_fraction(measured: np.ndarray, predicted: np.ndarray) -> float:
    """Return the fraction of predictions that equal their label to 0.05 Å²."""
    return float(np.mean(np.abs(predicted - measured) <= _EXACT_MATCH_TOLERANCE))


def infer_rounding_step(values: np.ndarray) -> float:
    """Return the step to which `values` were rounded: 1, 0.1, 0.01, or else 0.001.

    Finer steps cannot be detected after float32 arithmetic, or in a stored leaderboard entry.
    """
    steps = (step for step in (1, 0.1, 0.01) if np.allclose(values, np.round(values / step) * step, 0, 1e-4))
    return next(steps, 0.001)


def compute_metrics(measured: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Return every metric in `METRIC_LABELS`. An undefined one, such as a constant's correlation, is NaN."""
    percent_error = compute_percent_error(measured, predicted)
    percent_difference = np.abs(percent_error)
    rmse = compute_rmse(measured, predicted)
    return {
        "mpd": compute_mpd(measured, predicted),
        "median_pd": float(np.median(percent_difference)),
        "rmse": rmse,
        "mae": float(np.mean(np.abs(predicted - measured))),
        "bias": float(np.mean(percent_error)),
        **{
            f"within_{threshold}": float(np.mean(is_within_threshold(percent_difference, threshold)))
            for threshold in PERCENT_THRESHOLDS
        },
        "r2": float(1 - rmse**2 / np.var(measured)) if np.ptp(measured) else np.nan,
        "pearson": compute_pearson(measured, predicted),
        "spearman": compute_spearman(measured, predicted),
        "kendall": compute_kendall_tau(measured, predicted),
    }


def compute_pearson(x: np.ndarray, y: np.ndarray) -> float:
    """Return the Pearson correlation, or NaN if either input is constant."""
    return float(np.corrcoef(x, y)[0, 1]) if np.ptp(x) and np.ptp(y) else np.nan


def compute_spearman(x: np.ndarray, y: np.ndarray) -> float:
    """Return the Spearman rank correlation, or NaN if either input is constant."""
    return compute_pearson(pd.Series(x).rank().to_numpy(), pd.Series(y).rank().to_numpy())


def compute_kendall_tau(x: np.ndarray, y: np.ndarray) -> float:
    """Return Kendall's τ-b from the counts of tied and discordant pairs, or NaN for a constant input."""
    x_ranks, y_ranks = (np.unique(values, return_inverse=True)[1] for values in (x, y))
    joint_ranks = x_ranks * len(y) + y_ranks
    pair_count = len(x) * (len(x) - 1) // 2
    x_ties, y_ties, joint_ties = map(_count_tied_pairs, (x_ranks, y_ranks, joint_ranks))
    if pair_count in (x_ties, y_ties):
        return np.nan
    untied_count = pair_count - x_ties - y_ties + joint_ties
    discordant_count = _count_inversions(y_ranks[np.argsort(joint_ranks)])
    return (untied_count - 2 * discordant_count) / ((pair_count - x_ties) * (pair_count - y_ties)) ** 0.5


def _count_tied_pairs(values: np.ndarray) -> int:
    counts = np.unique(values, return_counts=True)[1]
    return int((counts * (counts - 1) // 2).sum())


def _count_inversions(ranks: np.ndarray) -> int:
    """Count the pairs that are out of order, each at the highest bit in which its two ranks differ."""
    inversion_count = 0
    for bit in reversed(range(int(ranks.max()).bit_length())):
        ranks = ranks[np.argsort(ranks >> (bit + 1), kind="stable")]
        prefix, is_set = ranks >> (bit + 1), (ranks >> bit) & 1
        set_before = np.cumsum(is_set) - is_set
        set_before_with_same_prefix = set_before - set_before[np.searchsorted(prefix, prefix)]
        inversion_count += int(set_before_with_same_prefix[is_set == 0].sum())
    return inversion_count


def compute_mean_terms(rows: pd.DataFrame, values: np.ndarray) -> np.ndarray:
    """Return one term per value, such that a column's unweighted mean is its mean over the evaluation set.

    One bootstrap then serves every evaluation set. The suite's mean is weighted by test set, and its terms
    have that mean's variance when groups are resampled. Without a `weight` column, the terms are `values`.
    """
    if "weight" not in rows:
        return values
    weights = rows[["weight"]].to_numpy() / rows["weight"].sum()
    set_codes, group_codes = (pd.factorize(rows[column])[0] for column in ("part_of_task", "split_group"))
    set_means = pd.DataFrame(values).groupby(set_codes).transform("mean").to_numpy()
    # Jackknife correction: a large group shifts its test set's mean towards itself, which shrinks residuals.
    cluster_codes = set_codes + (set_codes.max() + 1) * group_codes
    set_sizes = np.bincount(set_codes)[set_codes]
    correction = set_sizes / np.maximum(set_sizes - np.bincount(cluster_codes)[cluster_codes], 1)
    residuals = len(rows) * weights * correction[:, None] * (values - set_means)
    return (weights * values).sum(axis=0) + residuals - residuals.mean(axis=0)


def compute_mpd_terms(rows: pd.DataFrame, predictions: np.ndarray) -> np.ndarray:
    """Return an array of shape (rows, seeds) whose column means are the seeds' MPDs."""
    return compute_mean_terms(rows, np.abs(compute_percent_error(rows[["ccs"]].to_numpy(), predictions)))
