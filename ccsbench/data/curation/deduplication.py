"""Curation step 5: one label for each ion, or none where its measurements disagree."""

from collections.abc import Iterable, Sequence
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from ccsbench.data.curation.curation_row import CurationRow

DUPLICATE_TOLERANCE = 0.0999  # Å²: values closer than 0.1 are one measurement, republished
MAX_RELATIVE_RANGE = 0.03  # of values that agree, as a fraction of their mean
DIP_ALPHA, DIP_MIN_VALUES = 0.05, 4


class CCSLabel(NamedTuple):
    """An ion's CCS, with the count and range of the values behind it. The fields are stored columns."""

    ccs: float
    n_values: int
    spread: float


def deduplicate_values(values: Iterable[float]) -> list[float]:
    """Return the sorted values, with the copies of each measurement replaced by their median."""
    clusters: list[list[float]] = []
    for value in sorted(set(values)):
        if clusters and value - clusters[-1][0] < DUPLICATE_TOLERANCE:
            clusters[-1].append(value)
        else:
            clusters.append([value])
    return [median(cluster) for cluster in clusters]


def is_in_agreement(values: Sequence[float]) -> bool:
    """Return whether the range of `values` is under `MAX_RELATIVE_RANGE` of their mean."""
    return max(values) - min(values) < MAX_RELATIVE_RANGE * fmean(values)


def select_agreeing_values(values: Sequence[float], *, drop_multiple: bool) -> list[float]:
    """Remove outliers, and return the values that form the label: none if they conflict.

    The GRACE paper drops one outlier at most. `drop_multiple` continues while a majority remains.
    """
    retained_values = sorted(values)
    if is_in_agreement(retained_values):
        return retained_values
    if len(retained_values) == 2 or _is_multimodal(retained_values):
        return []
    min_count = len(retained_values) // 2 + 1 if drop_multiple else len(retained_values) - 1
    while len(retained_values) > min_count:
        mean = fmean(retained_values)
        retained_values.pop(
            0 if round(mean - retained_values[0], 6) > round(retained_values[-1] - mean, 6) else -1
        )
        if is_in_agreement(retained_values):
            return retained_values
    return []


def _is_multimodal(values: list[float]) -> bool:
    """Return whether Hartigan's dip test rejects unimodality."""
    if len(values) < DIP_MIN_VALUES:
        return False

    from diptest import diptest

    return diptest(np.array(values))[1] < DIP_ALPHA


def resolve_label(rows: list[CurationRow], *, as_in_paper: bool) -> CCSLabel | None:
    """Set the status of every row of one ion, and return its label, or None if the values conflict."""
    primary_rows = [row for row in rows if as_in_paper or not row.raw.derived]
    label_rows = primary_rows or rows
    values = deduplicate_values(row.raw.ccs for row in label_rows)
    retained_values = select_agreeing_values(values, drop_multiple=not as_in_paper)
    if not retained_values:
        for row in rows:
            row.reject("conflicting_values", f"the values run from {values[0]:g} to {values[-1]:g}")
        return None

    label = CCSLabel(
        round(median(retained_values), 4),
        len(retained_values),
        round(retained_values[-1] - retained_values[0], 4),
    )
    for row in rows:
        ccs = row.raw.ccs
        if primary_rows and row.raw.derived and not as_in_paper:
            if is_in_agreement([ccs, label.ccs]):
                row.status, row.reason = "merged", "republished"
            else:
                row.reject("superseded")
        elif min(values, key=lambda value: abs(value - ccs)) in retained_values:
            row.status, row.reason = "merged", "agrees"
        else:
            row.reject("outlier")
    nearest = min(
        (row for row in label_rows if row.status == "merged"),
        key=lambda row: (
            round(abs(row.raw.ccs - label.ccs), 6),
            row.lacks_stereo,
            row.raw.source,
            row.raw.name,
            row.raw.structure,
        ),
    )
    nearest.status, nearest.reason = "kept", "only_value" if len(values) == 1 else "nearest_to_median"
    return label
