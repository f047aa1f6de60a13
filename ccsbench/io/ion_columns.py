"""Detection of the columns that describe a row's ion and its measured quantities."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from ccsbench.chem.adducts import normalize_adduct_name, parse_adduct
from ccsbench.chem.formulas import compute_formula_mass, parse_formula
from ccsbench.errors import CCSBenchError, InputError
from ccsbench.io import column_aliases
from ccsbench.io.quantities import Quantity, QuantityColumn, find_unit, get_header_key, parse_quantity_header
from ccsbench.io.table import MISSING_VALUES, MOLBLOCK_COLUMN, Table, normalize_header

ION_FIELD_ALIASES = {
    "adduct": column_aliases.ADDUCT,
    "charge": column_aliases.CHARGE,
    "polarity": column_aliases.POLARITY,
    "mz": column_aliases.MZ,
    "gas": column_aliases.GAS,
}
QUANTITY_BY_FIELD = {"ccs": Quantity.CCS, "mobility": Quantity.MOBILITY, "rt": Quantity.RETENTION_TIME}
REASON_UNKNOWN_HEADER = "not the header of a measured value"

_SAMPLE_SIZE = 20
_MZ_TOLERANCE = 0.01
# MetaboScape lists all of a feature's ions, and CAMERA follows each with its neutral mass.
_SECONDARY_IONS = re.compile(r"(?<=[+-])(\s*[,;]\s*\[.*| [0-9]+\.[0-9]+.*)")
_UNIT_SUFFIX = re.compile(r"(?i)[ _]*units?\s*$")


@dataclass
class IonColumns:
    """The columns of each ion field and quantity, in order of priority, and why others are not used."""

    headers_by_field: dict[str, list[str]]
    quantities: list[QuantityColumn] = field(default_factory=list)
    unused_reasons: dict[str, str] = field(default_factory=dict)  # by header

    def get_quantity_columns(self, quantity: Quantity, adduct: str = "") -> list[QuantityColumn]:
        """Return the columns of `quantity` whose header names `adduct`, or by default no adduct."""
        return [
            column for column in self.quantities if (column.quantity, column.adduct) == (quantity, adduct)
        ]

    @property
    def header_adducts(self) -> list[str]:
        """The adducts that have columns of their own."""
        return list(dict.fromkeys(column.adduct for column in self.quantities if column.adduct))

    @property
    def has_ccs_or_mobility(self) -> bool:
        """Whether any column holds a CCS or a mobility."""
        return any(column.quantity != Quantity.RETENTION_TIME for column in self.quantities)


def detect_ion_columns(
    table: Table,
    aliases_by_field: Mapping[str, tuple[str, ...]],
    header_by_field: Mapping[str, str],
    is_feature_table: bool,
) -> IonColumns:
    """Return the ion columns of `table`. `header_by_field` has the headers that the user specified."""
    specified = {name: table.require_column(header) for name, header in header_by_field.items()}
    # A compound's ion is checked against its structure, so the first of a repeated header is safe to take.
    repeated_headers = [] if is_feature_table else [header for header in table.frame if header.endswith(" ")]
    first_columns = replace(table, frame=table.frame.drop(columns=repeated_headers))
    headers_by_field = {
        name: [specified[name]] if name in specified else first_columns.find_columns(*aliases)
        for name, aliases in aliases_by_field.items()
    }
    if "adduct" not in specified:
        headers_by_field["adduct"] += _find_unlabelled_adduct_columns(table, headers_by_field["adduct"])
    columns = IonColumns(headers_by_field)
    candidates = [
        parsed
        for header in table.frame.columns
        if header not in specified.values()
        and (parsed := parse_quantity_header(header))
        and not (is_feature_table and _is_bare_adduct(parsed))  # a sample may be called M-F
    ]
    for name, quantity in QUANTITY_BY_FIELD.items():
        if name in specified:
            candidates = [column for column in candidates if column.quantity != quantity]
            parsed = parse_quantity_header(specified[name])
            is_consistent = parsed and parsed.quantity == quantity
            columns.quantities.append(
                parsed if parsed and is_consistent else QuantityColumn(specified[name], quantity)
            )
    for column in sorted(candidates, key=_get_priority):
        if reason := _find_unused_reason(table, column, candidates):
            columns.unused_reasons[column.header] = reason
        else:
            columns.quantities.append(column)
    columns.quantities = [_resolve_column(table, column) for column in columns.quantities]
    used_headers: set[str | None] = {header for headers in headers_by_field.values() for header in headers}
    used_headers |= {
        header for column in columns.quantities for header in (column.header, column.unit_header)
    }
    unknown_headers = [header for header in filter_ion_headers(table.frame) if header not in used_headers]
    columns.unused_reasons = dict.fromkeys(unknown_headers, REASON_UNKNOWN_HEADER) | columns.unused_reasons
    for header in repeated_headers:
        if header.strip() in used_headers and header not in used_headers:
            columns.unused_reasons[header] = "a later column with the same header"
    return columns


def validate_quantity_headers(table: Table, columns: Iterable[QuantityColumn]) -> None:
    """Raise `InputError` if a header has an invalid adduct, or is repeated above different values."""
    for column in columns:
        if column.adduct and not normalize_adduct_name(column.adduct):
            raise InputError(
                f"{table.name}: the header {column.header!r} names no single ion, as [M+H]+ does."
            )
        if column.header.endswith(" "):
            table.find_column(column.header.strip())


def filter_ion_headers(headers: Iterable[str]) -> list[str]:
    """Return the headers that look like a CCS, mobility, retention time, adduct, charge, polarity or gas."""
    return [
        header
        for header in headers
        if column_aliases.ION_FIELD_PATTERN.search(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", header).lower())
    ]


def is_quantity_header(header: str) -> bool:
    """Check whether `header` names a quantity, the unit of one, or a bound of the retention time."""
    remainder = _UNIT_SUFFIX.sub("", header)
    return normalize_header(header) in ("unit", "units", "rtmax") or bool(parse_quantity_header(remainder))


def find_adduct_column(table: Table) -> str | None:
    """Return the column with an unambiguous adduct header, else the first that holds mostly adducts."""
    return table.find_column(*column_aliases.ADDUCT) or next(
        (column for column in table.frame.columns if _contains_adducts(table.frame[column])), None
    )


def get_first_ion(cell: str) -> str:
    """Return the main ion of a cell that lists all of a feature's ions, the main one first."""
    return _SECONDARY_IONS.sub("", cell)


def _find_unlabelled_adduct_columns(table: Table, labelled_headers: list[str]) -> list[str]:
    """Return the other columns that hold adducts. Beside a labelled one, only a likely header counts."""
    likely_headers = table.find_columns(*column_aliases.MAYBE_ADDUCT)
    headers = [header for header in likely_headers if _contains_adducts(table.frame[header])]
    if labelled_headers or headers:
        return headers
    return list(filter(None, [find_adduct_column(table)]))


def _contains_adducts(cells: pd.Series) -> bool:
    sample = [cell for cell in cells.unique()[:_SAMPLE_SIZE] if cell.lower() not in MISSING_VALUES]
    adduct_count = sum(bool(normalize_adduct_name(get_first_ion(cell))) for cell in sample)
    return bool(sample) and 2 * adduct_count >= len(sample)


def _get_priority(column: QuantityColumn) -> tuple[bool, bool]:
    """Return a sort key: values in nitrogen first, and of those an average before a single value."""
    return not is_nitrogen(column.gas), not re.search("avg|average|mean", column.header.lower())


def is_nitrogen(gas: str) -> bool:
    """Check whether `gas` names nitrogen. An empty name does, since nitrogen is the default."""
    return bool(re.fullmatch("(n2|nitrogen|gas)*", normalize_header(gas)))


def _find_unused_reason(table: Table, column: QuantityColumn, candidates: list[QuantityColumn]) -> str:
    """Return why a column with a quantity's header holds no measured values, or an empty string."""
    headers = list(table.frame.columns)
    if "ccs_pred" in headers and "adduct_used" in headers[: headers.index(column.header)]:
        return "written by predict, not measured"
    if re.fullmatch(r"(?i)rt[ _.]?min", column.header) and table.find_column("rtmax"):
        return "the start of the peak"
    if not _is_bare_adduct(column):
        return ""
    labelled = [
        other for other in candidates if other.quantity == Quantity.CCS and not _is_bare_adduct(other)
    ]
    is_filled = table.frame[column.header] != ""
    if any((is_filled & (table.frame[other.header] != "")).any() for other in labelled):
        return "an m/z, since another column has the CCS"
    return "an m/z, since it agrees with the compounds' masses" if _contains_mz(table, column) else ""


def _is_bare_adduct(column: QuantityColumn) -> bool:
    return bool(column.adduct) and get_header_key(column.header).startswith(" ")


def _contains_mz(table: Table, column: QuantityColumn) -> bool:
    """Check whether most of the first values under a bare adduct, such as `[M+H]+`, are its m/z."""
    from ccsbench.chem.notation import parse_structure  # it loads RDKit

    if not normalize_adduct_name(column.adduct):
        return False
    values = table.parse_numeric_column(column.header, coerce=True).dropna()[:_SAMPLE_SIZE]
    formulas = table.merge_text_columns(table.find_columns(*column_aliases.FORMULA))
    structures = table.merge_text_columns(table.find_columns(MOLBLOCK_COLUMN, *column_aliases.STRUCTURE))
    matches = []
    for row, value in values.items():
        try:
            if formulas[row]:
                mass = compute_formula_mass(parse_formula(formulas[row]))
            else:
                mass = parse_structure(structures[row])[0].mass
        except CCSBenchError:
            continue
        matches.append(abs(parse_adduct(column.adduct).compute_mz(mass) - value) < _MZ_TOLERANCE)
    return 2 * sum(matches) > len(matches)


def _resolve_column(table: Table, column: QuantityColumn) -> QuantityColumn:
    """Return `column` with its canonical adduct and its unit column."""
    adduct = normalize_adduct_name(column.adduct) or column.adduct
    unit_header = next((header for header in table.frame if _contains_units(table, header, column)), None)
    return column._replace(adduct=adduct, unit_header=unit_header)


def _contains_units(table: Table, header: str, column: QuantityColumn) -> bool:
    if not _UNIT_SUFFIX.search(header):
        return False
    if remainder := _UNIT_SUFFIX.sub("", header):
        parsed = parse_quantity_header(remainder)
        return parsed is not None and parsed.quantity == column.quantity
    units = set(table.get_cleaned_text_column(header)) - {""}  # a bare `unit` may be that of any column
    return bool(units) and all(find_unit(column.quantity, unit) for unit in units)
