"""Join the library's peaks to predicted ions."""

import numpy as np
import pandas as pd

from ccsbench.chem.identifiers import SKELETON_SLICE
from ccsbench.chem.stereo import is_less_specific
from ccsbench.data.edition.measurement_index import MeasurementIndex
from ccsbench.data.library.doubtful_values import MAX_DEVIATION_PERCENT, exceeds_max_deviation
from ccsbench.data.library.filters import MeasurementFilter
from ccsbench.utils.frames import concatenate_notes, is_member


def find_ion_peaks(
    ions: pd.DataFrame,
    measurement_index: MeasurementIndex,
    criteria: MeasurementFilter | None = None,
    *,
    exact: bool = False,
) -> pd.DataFrame:
    """Return the peaks of the predicted `ions`, by `ion_index`, with each ion's best supported peak first.

    The user's peaks replace public ones. Unless `exact` is set, a structure has the peaks of every
    stereoisomer that it could be or, failing that, those of the structures with less stereochemistry.
    """
    queries = pd.DataFrame(
        {
            "ion_index": np.arange(len(ions)),
            "query_id": ions["id"].array,
            "query_smiles": ions["smiles_used"].array,
            "skeleton": ions["inchikey"].str[SKELETON_SLICE].array,
            "adduct": ions["adduct_used"].array,
            "ccs_pred": ions["ccs_pred"].array,
        }
    )
    measured_ions = measurement_index.ions
    related_ions = measured_ions[is_member(measured_ions["skeleton"], queries["skeleton"])]
    pairs = queries.merge(related_ions[["skeleton", "adduct", "smiles"]].reset_index())
    pairs = pairs[(pairs["id"] == pairs["query_id"]) | (not exact)]
    specificity = [
        2 if is_exact or is_less_specific(query, smiles) else int(is_less_specific(smiles, query))
        for is_exact, query, smiles in zip(
            pairs["id"] == pairs["query_id"], pairs["query_smiles"], pairs["smiles"], strict=True
        )
    ]
    pairs = pairs.assign(specificity=np.array(specificity, int)).query("specificity > 0")
    pairs = pairs[["ion_index", "query_id", "ccs_pred", "specificity", "id"]]
    peaks = pairs.merge(measurement_index.find_peaks(pairs["id"], criteria), on="id")
    priorities = 2 * peaks["is_own"] + peaks["specificity"]
    peaks = peaks[priorities == priorities.groupby(peaks["ion_index"]).transform("max")]
    is_far = exceeds_max_deviation(peaks["ccs"], peaks["ccs_pred"]) & ~peaks["is_own"]
    peaks = peaks.assign(is_doubtful=peaks["is_doubtful"] | is_far, is_exact=peaks["id"] == peaks["query_id"])
    peaks = peaks.assign(
        sources=peaks["sources"].mask(peaks["inferred"], peaks["sources"] + " (structure inferred)")
    )
    peaks = peaks.sort_values(["ion_index", "ccs"])
    groups = peaks.groupby("ion_index")
    peaks = peaks.assign(peak=groups.cumcount() + 1, peak_count=groups["ccs"].transform("size"))
    return peaks.sort_values(
        ["ion_index", "is_doubtful", "is_exact", "measurement_count"], ascending=[True, True, False, False]
    ).reset_index(drop=True)


def add_measured_values(ions: pd.DataFrame, peaks: pd.DataFrame) -> pd.DataFrame:
    """Return `ions` with the `MEASURED_COLUMNS` of each one's first peak, and a note on the others."""
    main_peaks = peaks.drop_duplicates("ion_index").set_index("ion_index").reindex(range(len(ions)))
    return ions.assign(
        ccs_measured=main_peaks["ccs"].to_numpy(float),
        measured_sources=main_peaks["sources"].fillna("").array,
        measured_citations=main_peaks["citations"].fillna("").array,
        note=concatenate_notes(ions["note"], describe_peaks(peaks, len(ions)).set_axis(ions.index)).array,
    )


def describe_peaks(peaks: pd.DataFrame, ion_count: int) -> pd.Series:
    """Return a note for each ion on its multiple, doubtful or stereoisomeric peaks; empty if it has none."""
    notable = peaks[(peaks["peak_count"] > 1) | peaks["is_doubtful"] | ~peaks["is_exact"]].sort_values("ccs")
    peaks_by_ion: dict[int, list] = {}
    for peak in notable[["ion_index", "id", "ccs", "is_doubtful", "is_exact"]].itertuples():
        peaks_by_ion.setdefault(peak.ion_index, []).append(peak)
    notes = {ion_index: _describe_ion(ion_peaks) for ion_index, ion_peaks in peaks_by_ion.items()}
    return pd.Series(notes, dtype=str).reindex(range(ion_count), fill_value="")


def _describe_ion(peaks: list) -> str:
    notes = []
    if (structure_count := len({peak.id for peak in peaks})) > 1:
        notes.append(f"the measured values are of {structure_count} stereoisomers")
    elif not peaks[0].is_exact:
        notes.append("the measured structure is a stereoisomer, or lacks stereochemistry")
    if len(peaks) > 1:
        notes.append(
            f"there are {len(peaks)} measured peaks ({', '.join(f'{peak.ccs:g}' for peak in peaks)})"
        )
    if doubtful_values := [f"{peak.ccs:g}" for peak in peaks if peak.is_doubtful]:
        subject = "value {} is" if len(doubtful_values) == 1 else "values {} are"
        notes.append(
            f"the public {subject.format(' and '.join(doubtful_values))} doubtful: "
            f"over {MAX_DEVIATION_PERCENT}% from the prediction"
        )
    return "; ".join(notes)
