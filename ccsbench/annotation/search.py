"""Look up measured ions by name, structure or m/z."""

from typing import Any

import numpy as np
import pandas as pd

from ccsbench.annotation.mz_search import MzTolerance
from ccsbench.annotation.query import find_by_query
from ccsbench.chem.adducts import parse_adduct
from ccsbench.chem.polarity import parse_polarity_option
from ccsbench.data.edition.measurement_index import require_measurement_index
from ccsbench.data.edition.reader import EditionLike
from ccsbench.data.library.doubtful_values import MAX_DEVIATION_PERCENT
from ccsbench.data.library.filters import Choices, create_measurement_filter
from ccsbench.data.library.peaks import summarize_peaks
from ccsbench.errors import InvalidArgumentError
from ccsbench.utils.files import PathLike
from ccsbench.utils.frames import concatenate_notes

OUTPUT_COLUMNS = [
    "name", "smiles", "adduct", "mz", "ccs", "formula", "inchikey", "id", "sources", "note", "ppm",
    "ccs_error_percent", "measurements", "peak", "peak_count", "is_doubtful", "is_own", "rt", "cas",
    "chemical_class",
]  # fmt: skip
_MEASUREMENT_FIELDS = ["ccs", "platform", "study", "source", "citation", "is_own"]


def search(
    query: str | None = None,
    *,
    substructure: str | None = None,
    mz: float | None = None,
    ccs: float | None = None,
    adduct: str | None = None,
    polarity: str | None = None,
    ppm: float | None = None,
    mz_tolerance: float | None = None,
    ccs_tolerance: float | None = None,
    source: Choices = None,
    chemical_class: Choices = None,
    platform: Choices = None,
    edition: EditionLike = None,
    data_dir: PathLike | None = None,
) -> pd.DataFrame:
    """Find the measured peaks that match all of the given criteria.

    Args:
        query: A name, lipid name, CAS number, InChIKey, formula, SMILES or InChI, or a part of a name.
        substructure: A SMARTS or SMILES that the molecule must contain.
        mz: The ion's m/z.
        ccs: Its cross section in Å². The nearest hits come first.
        adduct: The adduct that the ion must have.
        polarity: `positive` or `negative`.
        ppm: The m/z tolerance, in parts per million. Default: 10 ppm or 0.002, whichever is more.
        mz_tolerance: The m/z tolerance, in m/z units. With `ppm`, the larger of the two applies.
        ccs_tolerance: The CCS tolerance, in percent. Default: the agreement between laboratories.
        source: Use only the measurements of these sources or studies, such as `metlin` or a DOI.
        chemical_class: Find only compounds of these classes, such as `lipid`.
        platform: Use only the measurements on these platforms, such as `DTIMS`.
        edition: The only edition to search. Default: the largest built, and your own.
        data_dir: The editions' directory. Default: `CCSBENCH_DATA_DIR`, or `./ccsbench-data`.

    Returns:
        One row per peak; an ion has several if its values disagree. The `measurements` column lists the
        individual values behind the peak's `ccs`, each with its platform and citation.

    Raises:
        InvalidArgumentError: None of `query`, `substructure` and `mz` is given, a number is out of range,
            or a source, class or platform is unknown.
        NotFoundError: No edition is built, or `edition` does not exist.

    Example:
        >>> hits = ccsbench.search("PC 34:1", adduct="[M+H]+", edition="sample")
        >>> round(float(hits["mz"].iloc[0]), 2)
        760.59
    """
    query = (query or "").strip()
    if not (query or substructure or mz is not None):
        raise InvalidArgumentError(
            "Give a name, InChIKey, formula or SMILES to search for, or `substructure=SMARTS` or `mz=VALUE`."
        )
    for parameter, value in (("mz", mz), ("ccs", ccs), ("ccs_tolerance", ccs_tolerance)):
        if value is not None and not 0 < value < np.inf:
            raise InvalidArgumentError.from_value(parameter, value, "a finite number above zero")
    measurement_index = require_measurement_index(edition, data_dir)
    criteria = create_measurement_filter(measurement_index.measurements, source, chemical_class, platform)
    mz_window = MzTolerance.from_options(ppm, mz_tolerance)
    ions = find_by_query(measurement_index, query) if query else measurement_index.ions.assign(note="")
    if adduct:
        ions = ions[ions["adduct"] == parse_adduct(adduct).name]
    if polarity_sign := parse_polarity_option(polarity):
        ions = ions[ions["adduct"].str.endswith("+" if polarity_sign > 0 else "-")]
    if mz is not None:
        ions = ions[(ions["mz"] - mz).abs() <= mz_window.compute_window(ions["mz"].to_numpy())]
    if substructure:
        ions = _filter_by_substructure(ions, substructure)
    hits = _build_hits(ions, measurement_index.select_measurements(ions.index, criteria))
    sort_columns = ["formula", "inchikey", "mz", "peak"]
    if mz is not None:
        hits = hits.assign(ppm=(1e6 * (mz / hits["mz"] - 1)).round(1))
        sort_columns = ["is_unnamed", "ppm", "id", "peak"]
    if ccs is not None:
        percent_errors = 100 * (ccs / hits["ccs"] - 1)
        is_in_tolerance = percent_errors.abs() <= (ccs_tolerance or measurement_index.agreement_limit)
        hits = hits.assign(ccs_error_percent=percent_errors.round(2))[is_in_tolerance]
        sort_columns = ["is_unnamed", "ccs_error_percent"]
    hits = hits.assign(is_public=~hits["is_own"], is_unnamed=hits["name"] == "").sort_values(
        ["is_public", *sort_columns], key=lambda column: column.abs() if column.dtype == float else column
    )
    return hits.filter(OUTPUT_COLUMNS).reset_index(drop=True)


def _filter_by_substructure(ions: pd.DataFrame, substructure: str) -> pd.DataFrame:
    from ccsbench.chem.substructures import filter_by_substructure

    unique_smiles = ions["smiles"].unique().tolist()
    return ions[ions["smiles"].isin(filter_by_substructure(unique_smiles, substructure))]


def _build_hits(ions: pd.DataFrame, measurements: pd.DataFrame) -> pd.DataFrame:
    """Return the peaks of `measurements`, each with its individual `measurements` and its `note`."""
    peaks = summarize_peaks(measurements)
    # Public values that the user's own replace are listed with the user's first peak, for comparison.
    is_replaced = measurements.groupby("id")["is_own"].transform("any") & ~measurements["is_own"]
    rows = measurements.assign(peak=measurements["peak"].mask(is_replaced, 1))
    rows = rows.sort_values(["is_own", "ccs"], ascending=[False, True])
    measurements_by_peak: dict[tuple[str, int], list[dict[str, Any]]] = {}
    for row in rows[["id", "peak", *_MEASUREMENT_FIELDS]].to_dict("records"):
        measurements_by_peak.setdefault((row.pop("id"), row.pop("peak")), []).append(row)
    peak_ions = ions.loc[peaks["id"]].set_axis(peaks.index)
    peak_numbers = peaks["peak"].astype(str) + " of " + peaks["peak_count"].astype(str)
    peak_notes = ("peak " + peak_numbers).where(peaks["is_own"], "the values disagree: peak " + peak_numbers)
    notes = peak_ions["note"]
    for is_noted, note in (
        (peaks["is_own"], "your own value"),
        (peaks["peak_count"] > 1, peak_notes),
        (peaks["is_doubtful"], f"doubtful: over {MAX_DEVIATION_PERCENT}% from the prediction"),
        (peaks["inferred"], "the structure only represents the name"),
    ):
        notes = concatenate_notes(notes, pd.Series(note, peaks.index, str).where(is_noted, ""))
    peak_keys = zip(peaks["id"].tolist(), peaks["peak"].tolist(), strict=True)
    return peaks.assign(
        name=peaks["name"].where(peaks["is_own"] & (peaks["name"] != ""), peak_ions["name"]),
        note=notes,
        measurements=pd.Series([measurements_by_peak[key] for key in peak_keys], peaks.index, object),
    )


def format_measurements_column(hits: pd.DataFrame) -> pd.DataFrame:
    """Return `hits` with each list of `measurements` as text, for output formats that cannot hold lists."""
    texts = ["; ".join(map(_format_measurement, measurements)) for measurements in hits["measurements"]]
    return hits.assign(measurements=pd.array(texts, str))


def _format_measurement(measurement: dict[str, Any]) -> str:
    origin = f"{measurement['platform']} {measurement['citation']}".strip()
    return f"{measurement['ccs']:g} ({origin})"
