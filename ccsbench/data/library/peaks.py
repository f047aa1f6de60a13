"""Group each ion's measurements into peaks: the sets of values that agree."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from ccsbench.data.edition.schema import ION_COLUMNS
from ccsbench.data.library.citations import CITATION_SEPARATOR
from ccsbench.data.library.doubtful_values import find_doubtful_values

# The user's values come from one laboratory, so they must agree more closely than public ones.
OWN_AGREEMENT_LIMIT = 2.0  # percent
MAX_RT_RANGE = 0.5  # minutes, within one peak

PEAK_COLUMNS = [
    *ION_COLUMNS, "peak", "peak_count", "name", "cas", "ccs", "rt", "measurement_count", "sources",
    "citations", "is_own", "is_doubtful",
]  # fmt: skip


def assign_peaks(measurements: pd.DataFrame, agreement_limit: float) -> pd.DataFrame:
    """Return `measurements` with `peak`, which numbers an ion's own and public peaks by increasing CCS.

    The values of a public peak span at most `agreement_limit` percent. The user's values are also separated
    by name and retention time, since those can distinguish isomers that have the same structure in a table.
    """
    rows = measurements.reset_index(drop=True)
    own_names = rows["name"].str.casefold().where(rows["is_own"], "")
    groups = rows.groupby([rows["id"], rows["is_own"], own_names], sort=False)
    log_ccs, times = np.log(rows["ccs"].to_numpy(float)), rows["rt"].to_numpy(float)
    limits = np.log1p(np.where(rows["is_own"], OWN_AGREEMENT_LIMIT, agreement_limit) / 100)
    lowest_ccs = groups["ccs"].transform("min").to_numpy(float, copy=True)
    clusters = groups.ngroup().to_numpy(copy=True)
    is_spread = np.log(groups["ccs"].transform("max").to_numpy(float) / lowest_ccs) > limits
    is_spread |= (groups["rt"].transform("max") - groups["rt"].transform("min") > MAX_RT_RANGE).to_numpy()
    spread_indexes, cluster_count = np.flatnonzero(is_spread), groups.ngroups
    for indexes in pd.Series(spread_indexes).groupby(clusters[spread_indexes]).indices.values():
        members = spread_indexes[indexes]
        for ccs_cluster in _split_at_gaps(members, log_ccs, limits[members[0]]):
            for cluster in _split_at_gaps(ccs_cluster, times, MAX_RT_RANGE):
                clusters[cluster], lowest_ccs[cluster] = cluster_count, np.exp(log_ccs[cluster].min())
                cluster_count += 1
    order = pd.DataFrame({"ccs": lowest_ccs, "cluster": clusters}).groupby(["ccs", "cluster"]).ngroup()
    peaks = order.groupby([rows["id"], rows["is_own"]], sort=False).rank(method="dense")
    return measurements.assign(peak=peaks.to_numpy(int))


def _split_at_gaps(indexes: np.ndarray, values: np.ndarray, max_range: float) -> Iterator[np.ndarray]:
    """Split `indexes` at the largest gap in `values` until no range exceeds `max_range`. NaN is ignored."""
    pending = [indexes[np.argsort(values[indexes])]]
    while pending:
        members = pending.pop()
        gaps = np.nan_to_num(np.diff(values[members]))
        if gaps.sum() > max_range:
            pending += np.split(members, [gaps.argmax() + 1])
        else:
            yield members


def summarize_peaks(measurements: pd.DataFrame) -> pd.DataFrame:
    """Return the `PEAK_COLUMNS` of each peak in the result of `assign_peaks`, an ion's best supported first.

    An ion that the user measured has only the user's peaks.
    """
    rows = measurements[measurements["is_own"] == measurements.groupby("id")["is_own"].transform("any")]
    rows = rows.assign(name=rows["name"].mask(rows["name"] == ""), cas=rows["cas"].mask(rows["cas"] == ""))
    groups = rows.groupby(["id", "peak"], sort=False)
    peaks = rows.assign(
        ccs=groups["ccs"].transform("median").round(2),
        rt=groups["rt"].transform("median").round(4),
        name=groups["name"].transform("first").fillna(""),
        cas=groups["cas"].transform("first").fillna(""),
        measurement_count=groups["ccs"].transform("size"),
    ).drop_duplicates(["id", "peak"])
    peak_indexes = groups.ngroup().tolist()
    peaks = peaks.assign(
        sources=_join_by_peak(rows["sources"], peak_indexes, ";"),
        citations=_join_by_peak(rows["citation"], peak_indexes, CITATION_SEPARATOR),
        peak_count=peaks.groupby("id")["peak"].transform("size"),
        is_doubtful=find_doubtful_values(peaks) & ~peaks["is_own"],
    )
    peaks = peaks.sort_values(["is_doubtful", "measurement_count", "peak"], ascending=[True, False, True])
    return peaks[PEAK_COLUMNS].reset_index(drop=True)


def _join_by_peak(texts: pd.Series, peak_indexes: list[int], separator: str) -> ExtensionArray:
    """Return the distinct `separator`-delimited items of each peak, in the order of its first row."""
    items_by_peak: dict[int, set[str]] = {}
    for peak_index, text in zip(peak_indexes, texts.tolist(), strict=True):
        items_by_peak.setdefault(peak_index, set()).update(text.split(separator))
    return pd.array([separator.join(sorted(items)) for items in items_by_peak.values()], "str")
