"""The score without the test labels that the library marks as doubtful."""

from typing import TypedDict

import numpy as np
import pandas as pd

from ccsbench.data.library.doubtful_values import find_doubtful_values
from ccsbench.stats.metrics import compute_percent_error


class DoubtfulLabels(TypedDict):
    """The number of doubtful labels among the scored rows, and the score on the other rows."""

    n: int
    mpd_without: float  # NaN if every label is doubtful


def score_without_doubtful_labels(rows: pd.DataFrame, predictions: np.ndarray) -> DoubtfulLabels:
    """Return the count and the MPD for `predictions` of shape (rows, seeds).

    If the rows have weights, each test set keeps its total weight.
    """
    is_retained = ~find_doubtful_values(rows)
    weights = is_retained.astype(float)
    if "weight" in rows:
        parts = rows["part_of_task"]
        weights *= rows["weight"].groupby(parts).transform("sum") / weights.groupby(parts).transform("sum")
    errors = np.abs(compute_percent_error(rows[["ccs"]].to_numpy(), predictions)).mean(axis=1)
    mpd = (weights * errors).sum() / weights.sum() if is_retained.any() else np.nan
    return {"n": int((~is_retained).sum()), "mpd_without": float(mpd)}
