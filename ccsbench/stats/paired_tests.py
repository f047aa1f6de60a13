"""Paired tests of the MPD difference between all pairs of models, at a family-wise error rate of 5%."""

from collections.abc import Mapping
from itertools import accumulate, combinations

import numpy as np
import pandas as pd

from ccsbench.stats.bootstrap import CONFIDENCE_LEVEL, RESAMPLE_COUNT, ClusterBootstrap
from ccsbench.stats.metrics import compute_mpd_terms

BETTER, WORSE, NOT_DISTINGUISHABLE = "better", "worse", "not distinguishable"
_PAIR_BATCH_SIZE = 512
_MIN_STANDARD_ERROR = 1e-4  # in MPD points; rounding a prediction to float32 changes the MPD by less


def compute_paired_differences(rows: pd.DataFrame, models: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Compare each pair of models on the rows that both predict.

    Intervals and p-values are simultaneous (max-t): each resample contributes its maximum |t| over all pairs.

    Args:
        rows: The evaluation set's rows, with `ccs` and `split_group`.
        models: The predictions by model name, each of shape (rows, seeds), with NaN in missing rows.

    Returns:
        One row per pair. `difference` is the MPD of `first` minus that of `second`, so a negative value
        favours `first`.
    """
    terms = {name: compute_mpd_terms(rows, predictions) for name, predictions in models.items()}
    mean_terms = {name: model_terms.mean(axis=1) for name, model_terms in terms.items()}
    terms = {name: np.nan_to_num(model_terms) for name, model_terms in terms.items()}
    pairs = list(combinations(models, 2))
    bootstrap = ClusterBootstrap(rows["split_group"])
    max_t, pair_scores = np.zeros(RESAMPLE_COUNT), []
    for start in range(0, len(pairs), _PAIR_BATCH_SIZE):
        batch = pairs[start : start + _PAIR_BATCH_SIZE]
        differences = np.column_stack([mean_terms[first] - mean_terms[second] for first, second in batch])
        standard_errors, batch_max_t = bootstrap.compute_standard_errors_and_max_t(differences)
        max_t = np.maximum(max_t, batch_max_t)
        pair_scores += [
            _score_pair(terms[first], terms[second], ~np.isnan(difference), standard_error)
            for (first, second), difference, standard_error in zip(
                batch, differences.T, standard_errors, strict=True
            )
        ]
    table = pd.DataFrame(
        [(*pair, *scores) for pair, scores in zip(pairs, pair_scores, strict=True)],
        columns=["first", "second", "n", "coverage", "mpd_first", "mpd_second", "standard_error"],
    )
    return _add_verdicts(table, max_t)


def _score_pair(
    first_terms: np.ndarray, second_terms: np.ndarray, is_shared: np.ndarray, standard_error: float
) -> tuple[int, float, float, float, float]:
    """Return the shared row count, the coverage, both MPDs and the total standard error.

    `first_terms` and `second_terms` are zero in their missing rows.
    """
    if not (row_count := int(np.count_nonzero(is_shared))):
        return 0, 0.0, np.nan, np.nan, np.nan
    seed_mpds = [is_shared @ terms / row_count for terms in (first_terms, second_terms)]
    # The variance of the mean over seeds adds to the sampling variance of the rows.
    seed_variance = sum(mpds.var(ddof=1) / len(mpds) for mpds in seed_mpds if len(mpds) > 1)
    total_error = np.sqrt(standard_error**2 + seed_variance)
    return row_count, row_count / len(is_shared), seed_mpds[0].mean(), seed_mpds[1].mean(), total_error


def _add_verdicts(table: pd.DataFrame, max_t: np.ndarray) -> pd.DataFrame:
    standard_error = table.pop("standard_error").clip(lower=_MIN_STANDARD_ERROR).to_numpy(float)
    difference = (table["mpd_first"] - table["mpd_second"]).to_numpy(float)
    if not max_t.any():  # every row has the same difference, so the resamples have no variance
        max_t = np.abs(np.random.default_rng(0).normal(size=RESAMPLE_COUNT))
    critical_value = np.quantile(max_t, CONFIDENCE_LEVEL, method="higher")
    low, high = difference - critical_value * standard_error, difference + critical_value * standard_error
    exceedance_count = RESAMPLE_COUNT - np.searchsorted(np.sort(max_t), np.abs(difference) / standard_error)
    return table.assign(
        difference=difference,
        low=low,
        high=high,
        p=np.where(np.isnan(standard_error), np.nan, (exceedance_count + 1) / (RESAMPLE_COUNT + 1)),
        verdict=np.select([high < 0, low > 0], [BETTER, WORSE], NOT_DISTINGUISHABLE),
    )


def compute_ranks(names: list[str], pairs: pd.DataFrame) -> list[int]:
    """Return each model's rank: one plus the number of models that are significantly better.

    `names` is sorted by MPD. Few models are significantly better than one with a high seed variance, so the
    ranks are made non-decreasing.
    """
    loss_counts = pd.concat(
        [pairs.loc[pairs["verdict"] == BETTER, "second"], pairs.loc[pairs["verdict"] == WORSE, "first"]]
    ).value_counts()
    return list(accumulate((1 + int(loss_counts.get(name, 0)) for name in names), max))
