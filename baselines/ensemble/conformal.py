"""Conformal intervals that cover a new molecule measured in another laboratory."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from .study_effects import MIN_STUDY_RECORDS

COVERAGE = 0.95
# These two were tuned on folds of held-out studies (benchmarks/out_of_distribution.py). Closed-form errors
# are slightly optimistic, since the kernel and the study effects were fitted to the held-out records too.
CLOSED_FORM_COVERAGE = 0.96
LAB_ERROR = 0.4  # in `RESIDUAL_UNIT`


@dataclass
class IntervalCalibration:
    """The scale of the intervals. The field names are keys in `calibration.safetensors`."""

    factor: np.ndarray  # an interval's half-width divided by the expected error
    # What a laboratory's offset adds to the expected error, in quadrature.
    lab_error: np.ndarray = field(default_factory=lambda: np.zeros(1))
    # Coefficients of `build_shift_terms`. Training fits none, but a stored model may have them.
    shift: np.ndarray = field(default_factory=lambda: np.empty(0))


def compute_conformal_quantile(scores: np.ndarray, coverage: float = COVERAGE) -> float:
    """Return the conformal quantile of the absolute `scores`, or zero if there are none."""
    rank = min(int(np.ceil(coverage * (len(scores) + 1))), len(scores))
    return float(np.sort(np.r_[0, np.abs(scores)])[rank])


def remove_study_offsets(errors: np.ndarray, study: np.ndarray) -> np.ndarray:
    """Subtract each large study's median error, which must not be attributed to its molecules."""
    by_study = pd.Series(errors).groupby(study)
    return errors - by_study.transform("median").where(by_study.transform("size") >= MIN_STUDY_RECORDS, 0)


def build_shift_terms(adduct_index: np.ndarray, adduct_count: int, size: np.ndarray) -> np.ndarray:
    """Return the design matrix of an offset and a slope in `size` for each adduct."""
    one_hot = np.eye(adduct_count)[adduct_index]
    return np.hstack([one_hot, one_hot * size[:, None]])
