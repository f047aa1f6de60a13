"""Metrics of a model's 95% prediction intervals. Widths are in percent of the measured CCS."""

from typing import Any

import numpy as np
import pandas as pd

from ccsbench.stats.bootstrap import CONFIDENCE_LEVEL, ClusterBootstrap
from ccsbench.stats.metrics import compute_mean_terms
from ccsbench.stats.slices import SIMILARITY_BANDS, iter_band_slices

INTERVAL_METRICS = ("coverage", "width", "interval_score")


def evaluate_prediction_intervals(rows: pd.DataFrame, bounds: np.ndarray) -> dict[str, Any]:
    """Return `INTERVAL_METRICS` with confidence intervals: overall, `by_task` and `by_similarity`.

    `bounds` has the shape (2, rows, seeds): the lower bounds, then the upper bounds.
    """
    row_metrics = _compute_row_metrics(rows[["ccs"]].to_numpy(), *bounds)
    task_masks = {task: (rows["task"] == task).to_numpy() for task in rows.get("task", pd.Series()).unique()}
    bands = iter_band_slices("", rows["similarity"], SIMILARITY_BANDS) if "similarity" in rows else ()
    rows = rows.filter(["split_group", "weight", "part_of_task"])  # selecting rows copies every column
    unweighted_rows = rows[["split_group"]]
    return {
        **_summarize_row_metrics(rows, row_metrics),
        "by_task": {
            task: _summarize_row_metrics(rows[mask], row_metrics[mask]) for task, mask in task_masks.items()
        },
        "by_similarity": {
            band: _summarize_row_metrics(unweighted_rows[mask], row_metrics[mask])
            for _, band, mask in bands
            if mask.any()
        },
    }


def compute_interval_metrics(rows: pd.DataFrame, bounds: np.ndarray) -> dict[str, float]:
    """Return the overall `INTERVAL_METRICS` without confidence intervals, which needs no resampling."""
    means = compute_mean_terms(rows, _compute_row_metrics(rows[["ccs"]].to_numpy(), *bounds)).mean(axis=0)
    return dict(zip(INTERVAL_METRICS, means.tolist(), strict=True))


def _compute_row_metrics(measured: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return `INTERVAL_METRICS` as columns, averaged over seeds.

    The interval score (Gneiting and Raftery, 2007) is the width plus 2/α times the distance to the interval.
    """
    distance = 100 * (np.maximum(low - measured, 0) + np.maximum(measured - high, 0)) / measured
    width = 100 * (high - low) / measured
    seed_metrics = [distance == 0, width, width + 2 / (1 - CONFIDENCE_LEVEL) * distance]
    return np.column_stack([metric.mean(axis=1) for metric in seed_metrics])


def _summarize_row_metrics(rows: pd.DataFrame, row_metrics: np.ndarray) -> dict[str, Any]:
    terms = compute_mean_terms(rows, row_metrics)
    intervals = ClusterBootstrap(rows["split_group"]).compute_mean_intervals(terms).clip(0)
    intervals[0] = intervals[0].clip(max=1)  # coverage is a proportion
    return {
        "n": len(rows),
        **dict(zip(INTERVAL_METRICS, terms.mean(axis=0).tolist(), strict=True)),
        "intervals": dict(zip(INTERVAL_METRICS, intervals.tolist(), strict=True)),
    }
