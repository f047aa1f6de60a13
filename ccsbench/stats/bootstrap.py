"""The cluster bootstrap. It resamples groups, since the errors of one molecule or scaffold are correlated."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

RESAMPLE_COUNT = 2000
CONFIDENCE_LEVEL = 0.95
TAIL_QUANTILES = ((1 - CONFIDENCE_LEVEL) / 2, (1 + CONFIDENCE_LEVEL) / 2)
NORMAL_CRITICAL_VALUE = 1.96
MIN_GROUP_COUNT = 8  # a bootstrap over fewer groups is unreliable
_MAX_BLOCK_ELEMENTS = 500_000
_MAX_CACHED_GROUP_COUNT = 10_000


@dataclass(frozen=True)
class _ColumnStatistics:
    mean: np.ndarray
    standard_error: np.ndarray  # by the jackknife; NaN where too few groups have a value
    residuals: np.ndarray  # each group's sum, minus its row count times the mean
    row_counts: np.ndarray  # per group


class ClusterBootstrap:
    """A deterministic cluster bootstrap: the same groups give the same resamples, in any row order.

    The methods take an array with one row per record and one column per quantity. NaN excludes a row from
    that column.
    """

    def __init__(self, groups: pd.Series) -> None:
        group_codes, group_names = pd.factorize(groups, sort=True)
        self.group_count = len(group_names)
        self._row_order = np.argsort(group_codes, kind="stable")
        self._group_starts = np.searchsorted(group_codes[self._row_order], np.arange(self.group_count))
        self._count_sums: dict[bytes, list[np.ndarray]] = {}

    def compute_mean_intervals(self, values: np.ndarray) -> np.ndarray:
        """Compute the bootstrap-t interval of each column's mean, at least as wide as the normal interval.

        Errors are skewed and group sizes unequal, so percentile intervals would cover only about 91%.

        Returns:
            An array of shape (columns, 2) with the lower and upper bounds.
        """
        statistics = self._compute_column_statistics(values)
        residuals, row_counts = statistics.residuals, statistics.row_counts
        # Models that predict the same rows share the sums of the counts, which are 40% of the work.
        cache_key = row_counts.tobytes()
        count_arrays = () if cache_key in self._count_sums else (row_counts, row_counts**2)
        residual_sum, square_sum, product_sum, *count_sums = self._compute_resample_sums(
            residuals, residuals**2, residuals * row_counts, *count_arrays
        )
        count_sum, count_square_sum = self._count_sums.setdefault(cache_key, count_sums)
        with np.errstate(divide="ignore", invalid="ignore"):
            shift = residual_sum / count_sum
            scale = np.sqrt(np.maximum(square_sum - 2 * shift * product_sum + shift**2 * count_square_sum, 0))
            t_statistics = np.where(scale > 0, residual_sum / scale, 0)
        lower_t, upper_t = np.quantile(t_statistics, TAIL_QUANTILES, axis=0)
        lower_t = np.minimum(lower_t, -NORMAL_CRITICAL_VALUE)
        upper_t = np.maximum(upper_t, NORMAL_CRITICAL_VALUE)
        mean, standard_error = statistics.mean, statistics.standard_error
        return np.column_stack([mean - upper_t * standard_error, mean - lower_t * standard_error])

    def compute_standard_errors_and_max_t(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each column's standard error, and each resample's maximum |t| over the columns.

        The standard errors are not re-estimated per resample: one column with a gross outlier would then
        have extreme t values, and reduce the power of the test for every other column.
        """
        statistics = self._compute_column_statistics(values)
        scale = np.sqrt((statistics.residuals**2).sum(axis=0))
        (z_scores,) = self._compute_resample_sums(statistics.residuals / np.where(scale > 0, scale, 1))
        max_z = np.abs(z_scores).max(axis=1)
        max_t = max_z + (max_z**3 + max_z) / (4 * max(self.group_count - 1, 1))  # normal to Student's t
        return statistics.standard_error, max_t

    def _compute_column_statistics(self, values: np.ndarray) -> _ColumnStatistics:
        values = values[self._row_order]
        has_value = ~np.isnan(values)
        group_sums = np.add.reduceat(np.where(has_value, values, 0.0), self._group_starts)
        row_counts = np.add.reduceat(has_value.astype(float), self._group_starts)
        total_count = row_counts.sum(axis=0)
        mean = group_sums.sum(axis=0) / np.maximum(total_count, 1)
        residuals = group_sums - mean * row_counts
        standard_error = np.sqrt(((residuals / np.maximum(total_count - row_counts, 1)) ** 2).sum(axis=0))
        has_enough_groups = (row_counts > 0).sum(axis=0) >= MIN_GROUP_COUNT
        standard_error = np.where(has_enough_groups, standard_error, np.nan)
        return _ColumnStatistics(mean, standard_error, residuals, row_counts)

    def _compute_resample_sums(self, *group_arrays: np.ndarray) -> list[np.ndarray]:
        """Return, for each array of shape (groups, columns), its column sums in every resample."""
        stacked = np.hstack(group_arrays)
        is_cached = self.group_count <= _MAX_CACHED_GROUP_COUNT
        blocks = _get_draw_counts(self.group_count) if is_cached else _iter_draw_counts(self.group_count)
        sums = np.vstack([draw_counts.astype(float) @ stacked for draw_counts in blocks])
        return np.hsplit(sums, np.cumsum([array.shape[1] for array in group_arrays])[:-1])


def _iter_draw_counts(group_count: int) -> Iterator[np.ndarray]:
    """Yield blocks of shape (resamples, groups) that count how often each group is drawn."""
    rng = np.random.default_rng(0)
    block_size = max(1, _MAX_BLOCK_ELEMENTS // group_count)
    for start in range(0, RESAMPLE_COUNT, block_size):
        shape = (min(block_size, RESAMPLE_COUNT - start), group_count)
        resamples = rng.integers(group_count, size=shape, dtype=np.int32)
        yield np.array([np.bincount(indices, minlength=group_count) for indices in resamples], dtype=np.uint8)


@lru_cache(maxsize=32)
def _get_draw_counts(group_count: int) -> list[np.ndarray]:
    return list(_iter_draw_counts(group_count))
