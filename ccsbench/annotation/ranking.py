"""Score each pair of a feature and a candidate ion by CCS, m/z and retention time, and rank the pairs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ccsbench.annotation.mz_search import CANDIDATE_KEY, MzTolerance
from ccsbench.chem.identifiers import SKELETON_SLICE
from ccsbench.errors import InputError, InvalidArgumentError
from ccsbench.utils.frames import concatenate_notes

STATUS_BY_TIER = np.array(["match", "m/z only", "outside interval", "other retention time"])
_FIRST_REJECTED_TIER = 2
# The agreement between laboratories includes differences that are separate peaks here. With this fraction of
# it, as many true candidates of the left-out training studies are kept as with one value per ion.
_PEAK_TOLERANCE_FACTOR = 0.95

# Errors have heavy tails, so they are modelled by Student's t distribution.
_DEGREES_OF_FREEDOM = 4
_T_QUANTILE_975 = 2.776
_MISSING_CCS_HALF_WIDTH = 0.15  # in log CCS: the approximate spread among ions of equal m/z
_MISSING_RT_DEVIATION = 1.5  # a candidate without a retention time ranks like one near the tolerance
_MAX_RT_RATIO = 20  # retention times that differ by a larger factor are in different units
_MIN_STANDARDS_FOR_RT_UNITS = 5  # fewer matches to the user's standards may all be coincidences


@dataclass(frozen=True)
class MatchTolerances:
    """The largest differences at which a candidate still matches a feature."""

    mz: MzTolerance
    rt_minutes: float
    measured_ccs_percent: float  # the agreement between laboratories
    fixed_ccs_percent: float | None  # overrides the CCS tolerance of every candidate

    def __post_init__(self) -> None:
        if not self.rt_minutes > 0:
            raise InvalidArgumentError.from_value("rt_tolerance", self.rt_minutes, "a number above zero")
        if self.fixed_ccs_percent is not None and not 0 < self.fixed_ccs_percent < 100:
            raise InvalidArgumentError.from_value(
                "ccs_tolerance", self.fixed_ccs_percent, "a percentage above zero and below 100"
            )


def rank_candidates(references: pd.DataFrame, tolerances: MatchTolerances) -> pd.DataFrame:
    """Return each pair's best fitting reference value, with `status`, `score` and `rank`.

    A feature's candidates are sorted by `STATUS_BY_TIER`, then by increasing `priority`, then by likelihood.
    """
    pairs = _score_references(references, tolerances).sort_values(
        ["tier", "is_predicted", "likelihood"], ascending=[True, True, False]
    )
    pairs = pairs.drop_duplicates(CANDIDATE_KEY)
    features = pairs.groupby("feature_row")
    # If no candidate fits, an unlisted compound that fits perfectly takes most of the score.
    is_unexplained = features["tier"].transform("min") >= _FIRST_REJECTED_TIER
    totals = features["likelihood"].transform("sum") + is_unexplained * features["max_likelihood"].transform(
        "max"
    )
    pairs = pairs.assign(
        score=(pairs["likelihood"] / totals).round(4),
        note=concatenate_notes(pairs["note"], _describe_shared_predictions(pairs)),
    ).sort_values(
        ["feature_row", "tier", "priority", "score", "candidate_row"],
        ascending=[True, True, True, False, True],
    )
    return pairs.assign(rank=pairs.groupby("feature_row").cumcount() + 1)


def _describe_shared_predictions(pairs: pd.DataFrame) -> pd.Series:
    """Return a note for each pair whose prediction equals that of a stereoisomer for the same feature."""
    skeletons = pairs["inchikey"].str[SKELETON_SLICE].rename("skeleton")
    counts = pairs.groupby(["feature_row", skeletons, "mz", "adduct", "ccs_pred"])["inchikey"].transform(
        "nunique"
    )
    notes = (
        counts.fillna(0).astype(int).astype(str) + " stereoisomers among the candidates share one prediction"
    )
    return notes.where(counts > 1, "")


def _score_references(pairs: pd.DataFrame, tolerances: MatchTolerances) -> pd.DataFrame:
    """Return `pairs` with the `tier`, `likelihood` and errors for `ccs_reference`, or else for `ccs_pred`."""
    feature_ccs, mz_errors = pairs["feature_ccs"], pairs["feature_mz"] - pairs["mz"]
    is_measured = pairs["ccs_reference"].notna()
    expected_ccs = pairs["ccs_reference"].fillna(pairs["ccs_pred"])
    peak_tolerance = _PEAK_TOLERANCE_FACTOR * tolerances.measured_ccs_percent
    relative_tolerance = (tolerances.fixed_ccs_percent or peak_tolerance) / 100
    has_fixed_tolerance = is_measured | bool(tolerances.fixed_ccs_percent)
    lower_bounds = pairs["ccs_low"].mask(has_fixed_tolerance, expected_ccs * (1 - relative_tolerance))
    upper_bounds = pairs["ccs_high"].mask(has_fixed_tolerance, expected_ccs * (1 + relative_tolerance))
    has_ccs = feature_ccs.notna() & upper_bounds.notna()
    rt_deviations = _compute_rt_errors(pairs) / tolerances.rt_minutes
    is_in_interval = feature_ccs.between(lower_bounds, upper_bounds)
    tiers = np.select([rt_deviations.abs() > 1, ~has_ccs, is_in_interval], [3, 1, 0], 2)

    half_widths = np.log(upper_bounds / expected_ccs).where(has_ccs, _MISSING_CCS_HALF_WIDTH)
    scales = half_widths.clip(lower=1e-4) / _T_QUANTILE_975
    likelihood = _compute_t_density(np.log(feature_ccs / expected_ccs).where(has_ccs, 0) / scales) / scales
    likelihood *= _compute_t_density((2 * rt_deviations).fillna(_MISSING_RT_DEVIATION))
    mz_windows = tolerances.mz.compute_window(pairs["mz"].to_numpy())
    likelihood *= np.exp(-2 * (mz_errors / mz_windows) ** 2)  # the window is two standard deviations

    return pairs.assign(
        tier=tiers,
        likelihood=likelihood,
        max_likelihood=1 / scales,
        mz=pairs["mz"].round(5),
        ppm=(1e6 * mz_errors / pairs["mz"]).round(1),
        ccs_basis=np.select([~has_ccs, is_measured], ["", "measured"], "predicted"),
        ccs_tolerance_percent=(100 * (upper_bounds / expected_ccs - 1)).where(has_ccs).round(2),
        ccs_error_percent=(100 * (feature_ccs / expected_ccs - 1)).round(2),
        rt_error=(rt_deviations * tolerances.rt_minutes).round(3),
        note=concatenate_notes(pairs["note"], pairs["status"].replace("ok", "").mask(is_measured, "")),
        status=STATUS_BY_TIER[tiers],
    )


def _compute_t_density(t: pd.Series) -> pd.Series:
    """Return the unnormalized density of Student's t distribution."""
    return (1 + t**2 / _DEGREES_OF_FREEDOM) ** (-(_DEGREES_OF_FREEDOM + 1) / 2)


def _compute_rt_errors(pairs: pd.DataFrame) -> pd.Series:
    """Return feature minus candidate retention time in minutes, after checking that the units agree."""
    ratios = pairs["feature_rt"] / pairs["rt"]
    is_standard = ratios.notna() & ~pairs["is_rt_listed"]
    has_enough_standards = pairs.loc[is_standard, "inchikey"].nunique() >= _MIN_STANDARDS_FOR_RT_UNITS
    ratios = ratios[~is_standard | has_enough_standards].dropna()
    if len(ratios) and abs(np.log(ratios.median())) > np.log(_MAX_RT_RATIO):
        table_name = "features" if ratios.median() > 1 else "candidates"
        raise InputError(
            f"The retention times of the {table_name} seem to be in seconds (median ratio of feature to "
            f"candidate: {ratios.median():.3g}). If so, name their column 'RT (s)'; if they are from another "
            "method, remove the column."
        )
    return pairs["feature_rt"] - pairs["rt"]
