"""Data quality metrics: agreement between studies, and between our chemical classes and CCSbase's."""

import math
from collections import defaultdict
from itertools import combinations
from statistics import median

import pandas as pd

from ccsbench.data.curation.curation_row import CurationRow
from ccsbench.data.curation.deduplication import DUPLICATE_TOLERANCE
from ccsbench.data.edition.manifest import (
    ClassAgreement,
    DifferenceSummary,
    NoiseEstimate,
    PlatformDifferences,
)
from ccsbench.data.sources.rows import Measurement, join_unique_values

MIN_PAIRS = 30
MAX_REPUBLISHED_FRACTION = 0.5  # of two studies' shared ions; above it, they count as one data set
# The noise estimate measures disagreement, so the rows rejected for it count too.
_DISAGREEMENT_REASONS = (
    "conflicting_values", "outlier", "conflict_in_source", "disagrees_with_edition",
    "disagrees_with_stereoisomer",
)  # fmt: skip
_CCSBASE_TYPES = ("lipid", "peptide", "carbohydrate")


def estimate_noise(rows: list[CurationRow]) -> NoiseEstimate:
    """Return statistics of the differences between independent studies of one ion, in percent.

    Two values differ by √2 times the error of one, so `floor` is the MPD of a perfect model. An `offset` is
    the second platform minus the first.
    """
    pairs = pd.DataFrame(
        _list_study_pairs(rows), columns=["id", "first", "second", "difference", "studies", "republished"]
    ).astype({"republished": bool})
    republished_fraction = pairs.groupby("studies")["republished"].transform("mean")
    pairs = pairs[~pairs["republished"] & (republished_fraction <= MAX_REPUBLISHED_FRACTION)]
    if len(pairs) < MIN_PAIRS:
        return {"floor": None, "overall": None, "platforms": []}
    overall = _summarize_differences(pairs)
    by_platform: list[PlatformDifferences] = [
        {
            "first": first,
            "second": second,
            **_summarize_differences(platform_pairs),
            "offset": None if first == second else round(float(platform_pairs["difference"].median()), 2),
        }
        for (first, second), platform_pairs in pairs.groupby(["first", "second"])
        if len(platform_pairs) >= MIN_PAIRS and first
    ]
    return {"floor": round(overall["mean"] / math.sqrt(2), 2), "overall": overall, "platforms": by_platform}


def _list_study_pairs(rows: list[CurationRow]) -> list[tuple[str, str, str, float, str, bool]]:
    values_by_ion: dict[str, dict[tuple[str, str], set[float]]] = defaultdict(lambda: defaultdict(set))
    for row in rows:
        raw = row.raw
        if row.id and not raw.derived and (row.status != "rejected" or row.reason in _DISAGREEMENT_REASONS):
            for study, platform, ccs in raw.measurements or [Measurement(raw.study, raw.platform, raw.ccs)]:
                if study:
                    values_by_ion[row.id][platform, study].add(ccs)
    pairs = []
    for ion_id, studies in sorted(values_by_ion.items()):
        for (first, first_values), (second, second_values) in combinations(sorted(studies.items()), 2):
            (first_platform, first_study), (second_platform, second_study) = first, second
            republished = any(abs(x - y) < DUPLICATE_TOLERANCE for x in first_values for y in second_values)
            if first_study != second_study:
                x, y = median(first_values), median(second_values)
                difference, study_pair = (
                    200 * (y - x) / (x + y),
                    join_unique_values([first_study, second_study]),
                )
                pairs.append((ion_id, first_platform, second_platform, difference, study_pair, republished))
    return pairs


def _summarize_differences(pairs: pd.DataFrame) -> DifferenceSummary:
    absolute_difference = pairs["difference"].abs()
    return {
        "ions": pairs["id"].nunique(),
        "pairs": len(pairs),
        "mean": round(float(absolute_difference.mean()), 2),
        "median": round(float(absolute_difference.median()), 2),
        "p95": round(float(absolute_difference.quantile(0.95)), 2),
    }


def compute_class_agreement(rows: list[CurationRow], records: pd.DataFrame) -> ClassAgreement | None:
    """Return how often `chemical_class` equals CCSbase's `type`, or None if no row has a `type`."""
    class_by_id = dict(zip(records["id"], records["chemical_class"], strict=True))
    classes = pd.DataFrame(
        [
            (
                row.raw.stated_class,
                class_by_id[row.id] if class_by_id[row.id] in _CCSBASE_TYPES else "small molecule",
            )
            for row in rows
            if row.raw.stated_class and row.status != "rejected"
        ],
        columns=["stated", "computed"],
    )
    if classes.empty:
        return None
    is_equal = classes["stated"] == classes["computed"]
    return {
        "rows": len(classes),
        "share": round(float(is_equal.mean()), 4),
        "by_type": is_equal.groupby(classes["stated"]).mean().round(4).to_dict(),
    }
