"""The values that stand for an ion in `annotate` and in libraries: one for each peak, or its prediction."""

import numpy as np
import pandas as pd

from ccsbench.data.edition.measurement_index import MeasurementIndex
from ccsbench.data.library.filters import MeasurementFilter
from ccsbench.data.library.peaks import MAX_RT_RANGE
from ccsbench.inference.measured_values import describe_peaks, find_ion_peaks
from ccsbench.utils.frames import concatenate_notes

LISTED_SOURCE = "the input list"
_PEAK_COLUMNS = {
    "ccs": "ccs_measured", "sources": "measured_sources", "citations": "measured_citations", "peak": "peak",
    "peak_count": "peak_count", "is_own": "is_own", "is_doubtful": "is_doubtful", "rt": "peak_rt",
    "name": "peak_name",
}  # fmt: skip
_DEFAULTS = {
    "ccs_measured": np.nan, "measured_sources": "", "measured_citations": "", "peak": np.nan,
    "peak_count": np.nan, "is_own": False, "is_doubtful": False, "peak_rt": np.nan, "peak_name": "",
}  # fmt: skip


def expand_reference_values(
    ions: pd.DataFrame,
    measurement_index: MeasurementIndex | None,
    criteria: MeasurementFilter | None = None,
    *,
    exact: bool = False,
) -> pd.DataFrame:
    """Repeat each of the predicted `ions` for each of its reference values, in order.

    An ion's `listed_ccs` comes first, then the library's peaks, then its prediction. An ion with a doubtful
    peak has its prediction as well, since either may be right.

    Returns:
        The columns of `ions`, `ion_index`, the peak's columns, and `is_predicted`. `rt` and `cas` are
        filled in from the user's standards.
    """
    ions = ions.reset_index(drop=True).assign(ion_index=np.arange(len(ions)), **_DEFAULTS)
    is_listed = ions["listed_ccs"].notna()
    listed = ions[is_listed].assign(
        ccs_measured=ions["listed_ccs"].dropna(), measured_sources=LISTED_SOURCE, is_own=True
    )
    unlisted = ions[~is_listed]
    predicted, measured = unlisted, unlisted[:0]
    if measurement_index:
        peaks = find_ion_peaks(unlisted, measurement_index, criteria, exact=exact)
        notes = describe_peaks(peaks, len(unlisted)).set_axis(unlisted.index)
        unlisted = unlisted.assign(note=concatenate_notes(unlisted["note"], notes))
        measured = unlisted.iloc[peaks["ion_index"]].assign(
            **{name: peaks[column].array for column, name in _PEAK_COLUMNS.items()}
        )
        doubtful = measured[measured["is_doubtful"] & measured["ccs_pred"].notna()].drop_duplicates(
            "ion_index"
        )
        predicted = pd.concat([unlisted.drop(measured.index), doubtful.assign(peak=np.nan)])
    tables = [
        listed.assign(is_predicted=False),
        measured.assign(is_predicted=False),
        predicted.assign(is_predicted=True),
    ]
    references = pd.concat([table for table in tables if len(table)] or tables[:1])
    references = references.sort_values("ion_index", kind="stable", ignore_index=True)
    return _add_standard_fields(references, measurement_index)


def _add_standard_fields(
    references: pd.DataFrame, measurement_index: MeasurementIndex | None
) -> pd.DataFrame:
    """Fill in `rt` and `cas` from the user's standards. A compound's only time applies to all adducts."""
    times, cas_numbers = references["rt"].fillna(references["peak_rt"]), references.get("cas", "")
    references = references.assign(rt=times, cas=cas_numbers, is_rt_listed=references["rt"].notna())
    if measurement_index is None:
        return references
    standards = measurement_index.measurements[measurement_index.measurements["is_own"]]
    own_times = standards.groupby("inchikey")["rt"].agg(["min", "median", "max"])
    compound_times = own_times["median"].where(own_times["max"] - own_times["min"] <= MAX_RT_RANGE)
    own_cas_numbers = standards[standards["cas"] != ""].groupby("inchikey")["cas"].first().to_dict()
    return references.assign(
        rt=times.fillna(references["inchikey"].map(compound_times).astype(float)),
        cas=references["cas"].mask(
            references["cas"] == "", references["inchikey"].map(lambda key: own_cas_numbers.get(key, ""))
        ),
    )
