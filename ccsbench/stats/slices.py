"""Metrics on subsets of the rows: by adduct, class, mass, source, platform and similarity to training."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ccsbench.stats.bootstrap import ClusterBootstrap
from ccsbench.stats.metrics import compute_mpd, compute_percent_error, compute_rmse

# Each band's label and its exclusive upper bound.
MASS_BANDS = {
    "under 200": 200,
    "200 to 400": 400,
    "400 to 600": 600,
    "600 to 800": 800,
    "800 and over": np.inf,
}
SIMILARITY_BANDS = {"under 0.4": 0.4, "0.4 to 0.6": 0.6, "0.6 to 0.8": 0.8, "0.8 to 1": 1, "1": np.inf}
SLICE_TITLES = {
    "adduct": "Adduct",
    "class": "Chemical class",
    "mass": "Mass (Da)",
    "source": "Source",
    "platform": "Platform",
    "similarity": "Similarity to training",
    "rings": "Rings",
    "stereo": "No stereoisomer in training",
}
SLICE_COLUMNS = ["slice", "value", "n", "coverage", "mpd", "mpd_low", "mpd_high", "rmse", "bias"]
_MAX_SLICES_PER_TYPE = 40  # a user's file can have any number of adducts

RowSlice = tuple[str, str, np.ndarray]  # the slice type, its value and the row mask


def compute_slice_metrics(
    rows: pd.DataFrame, row_slices: Sequence[RowSlice], bootstrap: ClusterBootstrap, predictions: np.ndarray
) -> pd.DataFrame:
    """Return `SLICE_COLUMNS` for each slice that has predictions. Seeds are averaged after scoring."""
    measured, is_covered = rows["ccs"].to_numpy(), ~np.isnan(predictions).any(axis=1)
    percent_error = compute_percent_error(measured[:, None], predictions)
    slices = [
        (slice_type, value, mask) for slice_type, value, mask in row_slices if (mask & is_covered).any()
    ]
    if not slices:
        return pd.DataFrame(columns=SLICE_COLUMNS)
    masks = np.column_stack([mask for *_, mask in slices])
    slice_errors = np.where(masks, np.abs(percent_error).mean(axis=1, keepdims=True), np.nan)
    intervals = bootstrap.compute_mean_intervals(slice_errors)
    intervals = np.where(np.isfinite(intervals).all(axis=1, keepdims=True), np.maximum(intervals, 0), np.nan)
    records = []
    for (slice_type, value, mask), (low, high) in zip(slices, intervals, strict=True):
        is_scored = mask & is_covered
        slice_measured, slice_predictions = measured[is_scored], predictions[is_scored]
        mpd = compute_mpd(slice_measured[:, None], slice_predictions)
        rmse = np.mean([compute_rmse(slice_measured, predicted) for predicted in slice_predictions.T])
        bias = percent_error[is_scored].mean()
        row_count, coverage = int(is_scored.sum()), is_scored.sum() / mask.sum()
        records.append((slice_type, value, row_count, coverage, mpd, low, high, rmse, bias))
    return pd.DataFrame(records, columns=SLICE_COLUMNS)


def iter_slices(rows: pd.DataFrame) -> Iterator[RowSlice]:
    """Yield every slice. Rows from a user's labelled file lack some columns, and have NaN in others."""
    yield from _iter_value_slices("adduct", rows["adduct"].replace("", None))
    yield from _iter_value_slices("class", rows["chemical_class"])
    yield from iter_band_slices("mass", rows["mass"], MASS_BANDS)
    if "sources" in rows:
        for slice_type, column in (("source", "sources"), ("platform", "platforms")):
            yield from _iter_multivalue_slices(slice_type, rows[column].fillna("").replace("", "unknown"))
        yield from iter_band_slices("similarity", rows["similarity"], SIMILARITY_BANDS)
    yield "rings", "ring-bearing", (rows["scaffold"].notna() & (rows["scaffold"] != "")).to_numpy()
    yield "rings", "acyclic", (rows["scaffold"] == "").to_numpy()
    if "stereo_clean" in rows:
        yield "stereo", "yes", rows["stereo_clean"].to_numpy(bool)
        yield "stereo", "no", ~rows["stereo_clean"].to_numpy(bool)


def _iter_value_slices(slice_type: str, column_values: pd.Series) -> Iterator[RowSlice]:
    counts = column_values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    codes, values = pd.factorize(column_values)
    for value in counts.index[:_MAX_SLICES_PER_TYPE]:
        yield slice_type, value, codes == values.get_loc(value)


def _iter_multivalue_slices(slice_type: str, column_values: pd.Series) -> Iterator[RowSlice]:
    """Yield one slice per value in a column of semicolon-separated lists. A row can be in several."""
    codes, texts = pd.factorize(column_values)
    value_lists = [text.split(";") for text in texts]
    for value in sorted({value for values in value_lists for value in values}):
        yield slice_type, value, np.array([value in values for values in value_lists])[codes]


def iter_band_slices(
    slice_type: str, column_values: pd.Series, bands: dict[str, float]
) -> Iterator[RowSlice]:
    """Yield one slice per band, from each band's exclusive upper bound. NaN is in no band."""
    band_indices = np.searchsorted(list(bands.values()), column_values.to_numpy(float), side="right")
    for band_index, label in enumerate(bands):
        yield slice_type, label, band_indices == band_index
