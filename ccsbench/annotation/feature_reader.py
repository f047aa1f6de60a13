"""Read the feature table of a peak-picking program, and select the adducts to search for each feature."""

import logging
from typing import NamedTuple

import numpy as np
import pandas as pd

from ccsbench.chem.adducts import COMMON_ADDUCTS, AdductError, normalize_adduct_name, parse_adduct
from ccsbench.chem.mobility import DEFAULT_TEMPERATURE, ccs_from_mobility
from ccsbench.chem.polarity import (
    ChargeConflictError,
    StatedCharge,
    is_valid_polarity,
    parse_polarity_option,
    parse_row_adduct,
    parse_stated_charge,
)
from ccsbench.errors import InputError, format_truncated_list
from ccsbench.inference.ion_requests import get_adduct_charges
from ccsbench.io import Table, TableSource, column_aliases, normalize_header, read_sheets
from ccsbench.io.ion_columns import ION_FIELD_ALIASES, filter_ion_headers, is_quantity_header
from ccsbench.io.ion_reader import EXCLUSION_NOTES, IonReader
from ccsbench.utils.frames import concatenate_notes

logger = logging.getLogger(__name__)

_ION_FIELD_ALIASES = ION_FIELD_ALIASES | {
    "adduct": column_aliases.FEATURE_ADDUCT,
    "charge": column_aliases.FEATURE_CHARGE,
    "mz": column_aliases.FEATURE_MZ,
}
_FEATURE_HEADERS = (
    *(alias for aliases in _ION_FIELD_ALIASES.values() for alias in aliases),
    *column_aliases.FEATURE_ID,
    *column_aliases.NEUTRAL_MASS,
    *column_aliases.MAYBE_ADDUCT,
    *column_aliases.FEATURE_NAME,
    *column_aliases.ISOTOPE,
    "ccs",
    "rt",
)
_FEATURE_KEYS = frozenset(map(normalize_header, _FEATURE_HEADERS))

STATUS_NO_MZ = "no m/z"
STATUS_CONTRADICTORY = "contradictory"
STATUS_PARENT_ROW = "parent row"
STATUS_ISOTOPE_PEAK = "isotope peak"
_PARENT_MZ_TOLERANCE = 0.02
_ISOTOPE_PEAK = r"M ?\+ ?[1-9]|isotopomer"  # as MS-DIAL, CAMERA and mzTab mark one


class _StatedIon(NamedTuple):
    """What a feature's adduct, charge and polarity columns state. Empty or zero means unstated."""

    adduct: str = ""
    charge_magnitude: int = 0
    sign: int = 0
    note: str = ""
    has_conflict: bool = False


def read_features(
    source: TableSource, polarity: str | None, adducts: tuple[str, ...], ignore_adducts: bool
) -> pd.DataFrame:
    """Read a feature table.

    Returns:
        `feature_id`, `feature_name`, `feature_mz`, `feature_rt`, `feature_ccs`, `search_adducts`,
        `skip_reason` and `note`, indexed by row number. `skip_reason` is empty for a feature that is
        searched. The numbers of a later sheet continue those of the previous one.
    """
    polarity_sign = parse_polarity_option(polarity)
    skipped_headers: list[str] = []

    def is_needed(header: str) -> bool:
        if normalize_header(header) in _FEATURE_KEYS or is_quantity_header(header):
            return True
        skipped_headers.extend(filter_ion_headers([header]))
        return False

    sheets: list[pd.DataFrame] = []
    tables, last_row = read_sheets(source, _FEATURE_HEADERS, is_needed), 0
    for table in tables:
        features = _read_sheet(table, skipped_headers, polarity_sign, adducts, ignore_adducts)
        skipped_headers.clear()
        if len(tables) > 1:
            locations = f"sheet {table.name.rpartition(', sheet ')[2]}, row " + features.index.astype(str)
            features["note"] = concatenate_notes(locations.to_series(index=features.index), features["note"])
        sheets.append(features.set_axis(features.index + last_row))
        last_row += max(features.index, default=0)
    return pd.concat(sheets)


def _read_sheet(
    table: Table,
    skipped_headers: list[str],
    polarity_sign: int,
    adducts: tuple[str, ...],
    ignore_adducts: bool,
) -> pd.DataFrame:
    """Return the features of one table, with the columns of `read_features`."""
    # In a MetaboScape bucket table, PEPMASS is the neutral mass.
    mz_aliases = (*column_aliases.FEATURE_MZ, *(() if table.find_column("feature id") else ("pepmass",)))
    reader = IonReader(table, _ION_FIELD_ALIASES | {"mz": mz_aliases}, is_feature_table=True)
    has_mz_column = bool(reader.columns.headers_by_field["mz"])
    mass_headers = [] if has_mz_column else [_require_neutral_mass_column(table)]
    reader.log_columns(table, {"neutral mass": mass_headers}, skipped_headers=skipped_headers)
    measurements = _read_feature_measurements(table, reader)
    ions = _parse_stated_ions(measurements)
    mz = measurements["mz"] if has_mz_column else _compute_feature_mz(table, mass_headers[0], ions["adduct"])
    has_neutral_mass = table.get_text_column(*column_aliases.NEUTRAL_MASS) != ""
    lacks_ion = mz.isna() & (ions["adduct"] == "") & (ions["note"] == "") & has_neutral_mass
    notes = ions["note"].mask(lacks_ion, "it has a neutral mass, but no ion to give its m/z")
    ccs = _compute_feature_ccs(table, measurements.assign(mz=mz), ions)
    skip_reasons = pd.Series("", mz.index, str).mask(ions["has_conflict"], STATUS_CONTRADICTORY)
    skip_reasons = skip_reasons.mask(mz.isna(), STATUS_NO_MZ).mask(
        _is_isotope_peak(table), STATUS_ISOTOPE_PEAK
    )
    is_adduct_ignored = pd.Series(ignore_adducts, mz.index)
    if table.find_column(*column_aliases.MS_DIAL_ID):
        is_adduct_ignored |= _has_ms_dial_default_adduct(table, ions["adduct"])
        stated_ccs = measurements["ccs"] if measurements["ccs"].notna().any() else ccs
        is_parent = _is_ms_dial_parent(mz, stated_ccs)
        skip_reasons, ccs = skip_reasons.mask(is_parent, STATUS_PARENT_ROW), ccs.mask(is_parent)

    stated_signs = set(ions["sign"]) - {0}
    lacks_polarity = (ions["sign"] == 0) & (skip_reasons == "")
    if lacks_polarity.any() and not (polarity_sign or stated_signs or adducts):
        advice = "pass `polarity=positive` or `polarity=negative`."
        if not ions["charge_magnitude"].any():
            raise table.create_row_error(lacks_polarity.idxmax(), f"it has no adduct, so {advice}")
        logger.warning(
            "The charges in %s have no sign, so both are searched. To choose, %s", table.name, advice
        )
    default_sign = polarity_sign or sum(stated_signs)  # zero, meaning both, in a file of mixed polarity
    signs = ions["sign"].mask(ions["sign"] == 0, default_sign)
    # A polarity that is not understood may differ from that of the other features.
    has_valid_polarity = measurements["polarity"].map(is_valid_polarity).astype(bool)
    signs = signs.where((ions["sign"] != 0) | has_valid_polarity, polarity_sign)
    search_adducts: list[tuple[str, ...]] = []
    for skip_reason, adduct, magnitude, sign in zip(
        skip_reasons,
        ions["adduct"].mask(is_adduct_ignored, ""),
        ions["charge_magnitude"],
        signs,
        strict=True,
    ):
        if skip_reason:
            search_adducts.append(())
        elif adduct:
            search_adducts.append((adduct,))
        else:
            search_adducts.append(_select_search_adducts(StatedCharge(magnitude, sign), adducts))
    return pd.DataFrame(
        {
            "feature_id": table.get_text_column(*column_aliases.FEATURE_ID),
            "feature_name": table.get_text_column(*column_aliases.FEATURE_NAME),
            "feature_mz": mz,
            "feature_rt": measurements["rt"],
            "feature_ccs": ccs,
            "search_adducts": pd.Series(search_adducts, index=mz.index, dtype=object),
            "skip_reason": skip_reasons,
            "note": concatenate_notes(notes, measurements["reader_note"]),
        }
    )


def _read_feature_measurements(table: Table, reader: IonReader) -> pd.DataFrame:
    """Return exactly one measurement for each row. Of several adducts' columns, the row's own is taken."""
    if not reader.columns.has_ccs_or_mobility:
        logger.warning("%s has no CCS or 1/K0 column, so only m/z is compared.", table.name)
    measurements = reader.read_measurements(table)
    if reader.columns.header_adducts:
        ions = reader.read_ions(table)
        own_adducts = ions["adduct"].loc[measurements.index]
        is_own = (own_adducts == "") | (
            own_adducts.map(normalize_adduct_name) == measurements["adduct"].map(normalize_adduct_name)
        )
        measurements = measurements[is_own].assign(**ions[["charge", "polarity", "mz"]])
    if measurements.index.has_duplicates:
        raise table.create_row_error(
            measurements.index[measurements.index.duplicated()][0],
            "it has several CCS values or mobilities. Give each peak a row of its own.",
        )
    if reader.columns.header_adducts:
        measurements = measurements.reindex(ions.index).fillna(ions).fillna({"exclusion": ""})
    exclusion_notes = measurements["exclusion"].replace(EXCLUSION_NOTES)
    return measurements.assign(reader_note=concatenate_notes(measurements["reader_note"], exclusion_notes))


def _require_neutral_mass_column(table: Table) -> str:
    if not (column := table.find_column(*column_aliases.NEUTRAL_MASS)):
        expected = format_truncated_list(column_aliases.FEATURE_MZ)
        raise InputError(f"{table.name} has no m/z column; expected one of: {expected}.")
    return column


def _compute_feature_mz(table: Table, mass_column: str, adducts: pd.Series) -> pd.Series:
    """Return each feature's m/z from its neutral mass and its adduct."""
    masses = table.parse_numeric_column(mass_column)
    mz = [
        parse_adduct(adduct).compute_mz(mass) if adduct and 0 < mass < np.inf else np.nan
        for adduct, mass in zip(adducts, masses, strict=True)
    ]
    return pd.Series(mz, masses.index, float).round(5)


def _compute_feature_ccs(table: Table, measurements: pd.DataFrame, ions: pd.DataFrame) -> pd.Series:
    """Return each feature's CCS in nitrogen, converted from 1/K0 where it has none."""
    ccs = measurements["ccs"]
    if measurements["inverse_k0"].notna().any():
        logger.info(
            "The 1/K0 of %s is converted to CCS, for nitrogen at %g K.", table.name, DEFAULT_TEMPERATURE
        )
        charges = get_adduct_charges(ions["adduct"]).fillna(ions["charge_magnitude"].clip(lower=1))
        ccs = ccs.fillna(ccs_from_mobility(measurements["inverse_k0"], measurements["mz"], charges).round(2))
    return ccs.where(measurements["exclusion"] == "")


def _is_isotope_peak(table: Table) -> pd.Series:
    """Flag the peaks that the program assigned to a heavier isotopologue of another feature."""
    marks = table.merge_text_columns(table.find_columns(*column_aliases.ISOTOPE))
    is_isotope = marks.str.contains(_ISOTOPE_PEAK)
    if table.find_column(*column_aliases.MS_DIAL_ID):
        is_isotope |= marks.str.fullmatch("[1-9][0-9]?")
    for column in table.find_columns("comment", "title"):  # of MS-DIAL's MSP and MGF files
        is_isotope |= table.frame[column].str.contains(r"ISOTOPE=M ?\+ ?[1-9]")
    return is_isotope


def _parse_stated_ions(measurements: pd.DataFrame) -> pd.DataFrame:
    """Return one `_StatedIon` row per feature."""
    keys = list(measurements[["adduct", "charge", "polarity"]].itertuples(index=False, name=None))
    ion_by_key = {key: _parse_stated_ion(*key) for key in set(keys)}
    ions = pd.DataFrame([ion_by_key[key] for key in keys], measurements.index, _StatedIon._fields)
    return ions.astype(_StatedIon.__annotations__)


def _parse_stated_ion(spelling: str, charge: str, polarity: str) -> _StatedIon:
    try:
        adduct = parse_row_adduct(spelling, charge, polarity)
    except ChargeConflictError as conflict:
        return _StatedIon(note=str(conflict), has_conflict=True)
    except AdductError:
        note = spelling and f"the feature's adduct {spelling!r} is not understood, so was ignored"
        magnitude, sign = parse_stated_charge(charge, polarity)
        return _StatedIon("", magnitude, sign, note)
    magnitude, _ = parse_stated_charge(charge, polarity)
    return _StatedIon(adduct.name, magnitude, 1 if adduct.charge > 0 else -1)


def _has_ms_dial_default_adduct(table: Table, adducts: pd.Series) -> pd.Series:
    """Flag unassigned peaks, which MS-DIAL labels with the first adduct that it searched for."""
    is_unknown = table.get_text_column(*column_aliases.MS_DIAL_NAME).str.lower() == "unknown"
    default_adducts = {"[M+H]+", "[M-H]-"} & set(adducts) or set(adducts[is_unknown].mode())
    return is_unknown & adducts.isin(default_adducts)


def _is_ms_dial_parent(mz: pd.Series, ccs: pd.Series) -> pd.Series:
    """Flag chromatographic peaks, which have no CCS and are followed by their mobility peaks."""
    return ccs.isna() & ccs.shift(-1).notna() & ((mz - mz.shift(-1)).abs() < _PARENT_MZ_TOLERANCE)


def _select_search_adducts(charge: StatedCharge, adducts: tuple[str, ...]) -> tuple[str, ...]:
    """Return those of `adducts`, or of the default adducts, that are compatible with `charge`."""
    if not adducts and (z := charge.size) > 1:
        mixed_adducts = [f"[M+{z - 1}H+{cation}]{z}+" for cation in ("Na", "NH4", "K")]
        adducts = tuple(map(normalize_adduct_name, [f"[M+{z}H]{z}+", *mixed_adducts, f"[M-{z}H]{z}-"]))
    return tuple(
        name for name in adducts or COMMON_ADDUCTS if charge.accepts_charge(parse_adduct(name).charge)
    )
