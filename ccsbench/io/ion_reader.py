"""Reading of each row's ion, CCS, mobility and retention time, for every command.

A field that looks like one of these is either used, or named in a message with the reason.
"""

import logging
from collections.abc import Iterable, Mapping, Sequence
from math import inf, nan

import numpy as np
import pandas as pd

from ccsbench.chem.adducts import normalize_adduct_name
from ccsbench.chem.polarity import is_valid_charge, is_valid_polarity
from ccsbench.errors import format_truncated_list
from ccsbench.io import column_aliases
from ccsbench.io.ion_columns import (
    ION_FIELD_ALIASES,
    REASON_UNKNOWN_HEADER,
    detect_ion_columns,
    get_first_ion,
    is_nitrogen,
    validate_quantity_headers,
)
from ccsbench.io.quantities import (
    DRIFT_TIME,
    INVERSE_K0,
    MINUTES,
    SECONDS,
    SQUARE_ANGSTROMS,
    UNITS,
    ParsedCells,
    Quantity,
    QuantityColumn,
    Unit,
    convert_to_standard_unit,
    parse_quantity_cells,
)
from ccsbench.io.table import DATAFRAME_NAME, Table

logger = logging.getLogger(__name__)

ION_FIELDS = ("adduct", "charge", "polarity", "mz")
# The keys are rejection reasons of the curation.
EXCLUSION_NOTES = {
    "predicted_value": "the listed CCS is predicted, so is not used as a measurement",
    "other_gas": "the listed CCS was not measured in nitrogen, so is not used",
}
MIN_MEDIAN_CCS = 50  # Å²; the smallest ions have twice this in nitrogen
MIN_INVERSE_K0, MAX_INVERSE_K0 = 0.1, 10
MAX_UNITLESS_INVERSE_K0 = 2  # the upper end of a trapped-ion scan; drift times in ms are larger
_MAX_PEAK_WIDTH_MINUTES = 1.5
_MAX_GRADIENT_MINUTES = 120
_MAX_LISTED_HEADERS = 12
_PREDICTED_MARK = r"(?i)predicted\s*(?:$|;|ccs\b)"  # not "Predicted MS/MS", which may have a measured CCS


class IonReader:
    """A reader for the chunks of one table, which logs each of its decisions once.

    Args:
        table: The first chunk.
        aliases_by_field: The headers of the fields in `ION_FIELD_ALIASES`, if they differ from those.
        header_by_field: The headers that the user specified, for those fields or `ccs`, `mobility` and `rt`.
        is_feature_table: The rows are the user's own peaks. An invalid retention time is then an error, and
            comments describe a library match rather than the row's CCS.
    """

    def __init__(
        self,
        table: Table,
        aliases_by_field: Mapping[str, tuple[str, ...]] = {},
        header_by_field: Mapping[str, str] = {},
        *,
        is_feature_table: bool = False,
    ) -> None:
        aliases_by_field = ION_FIELD_ALIASES | dict(aliases_by_field)
        self.columns = detect_ion_columns(table, aliases_by_field, header_by_field, is_feature_table)
        self._is_feature_table = is_feature_table
        self._default_time_unit = _infer_time_unit(table)
        self._logged_topics: set[str] = set()

    def read_ions(self, table: Table, fields: Sequence[str] = ION_FIELDS) -> pd.DataFrame:
        """Return `fields`, and a `reader_note` on the cells that are not valid. All but `mz` are text."""
        headers = {name: self.columns.headers_by_field[name] if name in fields else [] for name in ION_FIELDS}
        texts = {name: table.merge_text_columns(headers[name]) for name in ("adduct", "charge")}
        texts["polarity"] = _merge_polarity_columns(table, headers["polarity"])
        if lists := {cell: ion for cell in texts["adduct"].unique() if (ion := get_first_ion(cell)) != cell}:
            texts["adduct"] = texts["adduct"].replace(lists)
        ions = pd.DataFrame({**texts, "mz": nan, "reader_note": table.get_text_column()})
        for name, is_valid in (("charge", is_valid_charge), ("polarity", is_valid_polarity)):
            if invalid_texts := [text for text in texts[name].unique() if not is_valid(text)]:
                self._report_invalid_cells(table, ions, name, texts[name][texts[name].isin(invalid_texts)])
        for header in headers["mz"]:
            cells = table.get_cleaned_text_column(header)[ions["mz"].isna()]
            values = table.parse_numeric_cells(cells, header, coerce=not self._is_feature_table)
            self._report_invalid_cells(table, ions, "m/z", cells[values.isna() & (cells != "")])
            ions["mz"] = ions["mz"].fillna(values[values.between(0, inf, inclusive="neither")])
        return ions[[*fields, "reader_note"]].copy()

    def read_measurements(self, table: Table) -> pd.DataFrame:
        """Return one row for each CCS or mobility, and one for each table row that has neither.

        The index repeats a row's number for each adduct column and each peak that has a value. The columns
        are those of `read_ions`, `ccs` in Å², `inverse_k0`, `rt` in minutes, and `exclusion`, which is
        empty or a key of `EXCLUSION_NOTES`.
        """
        validate_quantity_headers(table, self.columns.quantities)
        ions = self.read_ions(table)
        ions["rt"] = self._read_retention_times(table, ions, "")
        exclusions = self._find_row_exclusions(table)
        frames = [ions.join(self._read_peaks(table, "", exclusions), how="inner")]
        listed_adducts = (
            frames[0]["adduct"].map(normalize_adduct_name) if self.columns.header_adducts else None
        )
        for adduct in self.columns.header_adducts:
            # The row's own charge, polarity and m/z describe one ion, not that of every column.
            adduct_ions = ions.assign(adduct=adduct, charge="", polarity="", mz=nan)
            adduct_ions["rt"] = self._read_retention_times(table, adduct_ions, adduct).fillna(ions["rt"])
            peaks = self._read_peaks(table, adduct, exclusions).drop(
                frames[0].index[listed_adducts == adduct], errors="ignore"
            )
            frames.append(adduct_ions.join(peaks, how="inner"))
        measurements = pd.concat(frames)
        self._log_exclusions(table, measurements["exclusion"])
        if measurements.index.equals(ions.index):
            return measurements
        empty_rows = ions.drop(measurements.index).assign(ccs=nan, inverse_k0=nan, exclusion="")
        return pd.concat([measurements, empty_rows]).sort_index(kind="stable")

    def log_columns(
        self,
        table: Table,
        headers_by_field: Mapping[str, list[str]],
        ignored_fields: Sequence[str] = (),
        skipped_headers: Iterable[str] = (),
    ) -> None:
        """Log the columns and units that are read, and the reason why each similar column is not.

        Args:
            table: Any chunk.
            headers_by_field: The columns that the caller reads itself.
            ignored_fields: The fields that the operation does not need.
            skipped_headers: The headers of columns that were not loaded.
        """
        if "columns" in self._logged_topics or (table.name == DATAFRAME_NAME and table.frame.shape[1] == 1):
            return
        sources = {
            name: list(map(repr, headers))
            for name, headers in {**headers_by_field, **self.columns.headers_by_field}.items()
        }
        for column in self.columns.quantities:
            name = f"{column.quantity} of {column.adduct}" if column.adduct else column.quantity
            sources.setdefault(name, []).append(f"{column.header!r} in {self._describe_unit(column)}")
        ignored_headers = [
            *(header for name in ignored_fields for header in self.columns.headers_by_field.get(name, ())),
            *(column.header for column in self.columns.quantities if column.quantity in ignored_fields),
        ]
        descriptions = [
            f"{'m/z' if name == 'mz' else name} from {', else '.join(texts)}"
            for name, texts in sources.items()
            if texts and name.partition(" of ")[0] not in ignored_fields
        ]
        self._log_once("columns", logging.INFO, f"Reading {table.name}: {'; '.join(descriptions)}.")
        reasons = (
            dict.fromkeys(ignored_headers, "not needed for the prediction") | self.columns.unused_reasons
        )
        reasons |= dict.fromkeys(skipped_headers, REASON_UNKNOWN_HEADER)
        for reason in dict.fromkeys(reasons.values()):
            headers = sorted((header for header in reasons if reasons[header] == reason), key=len)
            listing = format_truncated_list(map(repr, headers), _MAX_LISTED_HEADERS)
            logger.info("Not used in %s (%s): %s.", table.name, reason, listing)

    def _describe_unit(self, column: QuantityColumn) -> str:
        if column.unit_header:
            return f"the unit that {column.unit_header!r} states"
        if column.unit:
            return column.unit.name
        if column.quantity == Quantity.MOBILITY:
            return f"1/K0 if no value exceeds {MAX_UNITLESS_INVERSE_K0}"
        unit = SQUARE_ANGSTROMS if column.quantity == Quantity.CCS else self._default_time_unit
        return f"{unit.name} unless a cell has a unit"

    def _read_retention_times(self, table: Table, ions: pd.DataFrame, adduct: str) -> pd.Series:
        """Return the times in minutes, and add a note to `ions` for each invalid cell."""
        minutes = pd.Series(nan, table.frame.index)
        for column in self.columns.get_quantity_columns(Quantity.RETENTION_TIME, adduct):
            cells = table.frame[column.header][minutes.isna()]
            parsed = parse_quantity_cells(table, column, cells)
            if self._is_feature_table:
                _validate_cells(table, column, cells, parsed)
            self._report_invalid_cells(table, ions, column.quantity, cells[parsed.is_invalid])
            minutes = minutes.fillna(convert_to_standard_unit(parsed, self._default_time_unit))
        return minutes.round(4)

    def _read_peaks(self, table: Table, adduct: str, row_exclusions: pd.Series) -> pd.DataFrame:
        """Return `ccs`, `inverse_k0` and `exclusion` for each value in a row's first filled column."""
        peaks = pd.DataFrame({"ccs": nan, "inverse_k0": nan, "exclusion": row_exclusions[:0]})
        columns = [
            *self.columns.get_quantity_columns(Quantity.CCS, adduct),
            *self.columns.get_quantity_columns(Quantity.MOBILITY, adduct),
        ]
        for column in sorted(columns, key=lambda column: not is_nitrogen(column.gas)):
            cells = table.frame[column.header].drop(peaks.index)
            if cells.str.contains(";", regex=False).any():  # patRoon's notation for several peaks
                cells = cells.str.split(";").explode().astype(str).str.strip()
            parsed = parse_quantity_cells(table, column, cells)
            _validate_cells(table, column, cells, parsed)
            is_ccs = column.quantity == Quantity.CCS
            default_unit = SQUARE_ANGSTROMS if is_ccs else _infer_mobility_unit(parsed)
            values = convert_to_standard_unit(parsed, default_unit)
            if (values.isna() & parsed.numbers.notna()).any():
                self._log_once(
                    column.header,
                    logging.WARNING,
                    f"Not used in {table.name}: the drift times in {column.header!r}, which only the "
                    "instrument's calibration converts to CCS. If they are 1/K0, name the column '1/K0'.",
                )
            values = values.dropna()
            exclusions = row_exclusions.loc[values.index]
            exclusions = exclusions if is_nitrogen(column.gas) else exclusions.replace("", "other_gas")
            _validate_range(table, column, values[exclusions == ""])
            new_peaks = pd.DataFrame({"ccs" if is_ccs else "inverse_k0": values, "exclusion": exclusions})
            peaks = pd.concat([peaks, new_peaks])
        return peaks

    def _find_row_exclusions(self, table: Table) -> pd.Series:
        """Return each row's key of `EXCLUSION_NOTES`, or an empty string."""
        gases = table.merge_text_columns(self.columns.headers_by_field["gas"])
        other_gases = [gas for gas in gases.unique() if not is_nitrogen(gas)]
        exclusions = table.get_text_column()
        if other_gases:
            exclusions = exclusions.mask(gases.isin(other_gases), "other_gas")
        # MS-DIAL copies the ontology of a matching library entry to the measured peak.
        if not (self._is_feature_table or table.find_column(*column_aliases.MS_DIAL_ID)):
            for header in table.find_columns(*column_aliases.PROVENANCE):
                exclusions = exclusions.mask(
                    table.frame[header].str.match(_PREDICTED_MARK), "predicted_value"
                )
        return exclusions

    def _log_exclusions(self, table: Table, exclusions: pd.Series) -> None:
        for exclusion in filter(None, exclusions.unique()):
            rows = format_truncated_list(sorted(set(exclusions.index[exclusions == exclusion])))
            self._log_once(
                exclusion, logging.WARNING, f"{table.name}, row {rows}: {EXCLUSION_NOTES[exclusion]}."
            )

    def _report_invalid_cells(self, table: Table, ions: pd.DataFrame, name: str, cells: pd.Series) -> None:
        """Add a note on each of `cells` to its row of `ions`, and log the first."""
        if cells.empty:
            return
        notes = cells.map(lambda cell: f"the {name} {cell[:40]!r} is not understood, so is not used")
        ions.loc[cells.index, "reader_note"] = (ions["reader_note"][cells.index] + "; " + notes).str.strip(
            "; "
        )
        others = f" Likewise row {format_truncated_list(cells.index[1:])}." if len(cells) > 1 else ""
        self._log_once(name, logging.WARNING, f"{table.name}, row {cells.index[0]}: {notes.iloc[0]}.{others}")

    def _log_once(self, topic: str, level: int, message: str) -> None:
        if topic not in self._logged_topics:
            self._logged_topics.add(topic)
            logger.log(level, message)


def _merge_polarity_columns(table: Table, headers: list[str]) -> pd.Series:
    """Return each row's polarity. A dash means negative here, although elsewhere it marks a missing value."""
    polarities = table.merge_text_columns(headers)
    for header in headers:
        polarities = polarities.mask((polarities == "") & table.frame[header].isin(["-", "–"]), "-")
    return polarities


def _infer_time_unit(table: Table) -> Unit:
    """Return the unit of the retention times that state none, from the program that wrote the table."""
    is_bucket_table = table.find_column("feature id") and table.find_column("pepmass")  # MetaboScape's
    if is_bucket_table or "neutralMass" in table.frame:  # patRoon's
        return SECONDS
    # XCMS writes seconds, but its users often convert them. Without rtmax, "rt_min" states minutes.
    if (end_header := table.find_column("rtmax")) and (start_header := table.find_column("rtmin")):
        starts, ends = (table.parse_numeric_column(name, coerce=True) for name in (start_header, end_header))
        if (ends - starts).mean() > _MAX_PEAK_WIDTH_MINUTES or ends.max() > _MAX_GRADIENT_MINUTES:
            return SECONDS
    return MINUTES


def _infer_mobility_unit(cells: ParsedCells) -> Unit:
    unitless_numbers = cells.numbers[np.array([unit is None for unit in cells.units], bool)]
    return DRIFT_TIME if unitless_numbers.max() > MAX_UNITLESS_INVERSE_K0 else INVERSE_K0


def _validate_cells(table: Table, column: QuantityColumn, cells: pd.Series, parsed: ParsedCells) -> None:
    for row, cell in cells[parsed.is_invalid][:1].items():
        unit = f" ({table.frame[column.unit_header][row]})" if column.unit_header else ""
        unit_names = ", ".join(unit.name for unit in UNITS[column.quantity])
        raise table.create_row_error(
            row,
            f"{cell[:40]!r}{unit} in column {column.header!r} is not a number (units: {unit_names}).",
        )


def _validate_range(table: Table, column: QuantityColumn, values: pd.Series) -> None:
    """Raise `InputError` if the values of a CCS or mobility column appear to be another quantity."""
    if values.empty:
        return
    if column.quantity == Quantity.CCS and values.median() < MIN_MEDIAN_CCS:
        raise table.create_row_error(
            values.idxmin(),
            f"the column {column.header!r} has the median {values.median():.3g}, too small for a CCS in Å². "
            "It may hold mobilities, drift times or nm². Give the CCS in nitrogen, or rename the column to "
            "1/K0 or CCS (nm2).",
        )
    if column.quantity == Quantity.MOBILITY:
        for row, value in values[~values.between(MIN_INVERSE_K0, MAX_INVERSE_K0)].iloc[:1].items():
            raise table.create_row_error(
                row,
                f"the 1/K0 of {value:g} from column {column.header!r} is too "
                f"{'large' if value > 1 else 'small'}. In V s/cm² it is typically near 1.",
            )
