"""Read a user's table: a database's export, or a table with a row per ion or a column per adduct."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace

import pandas as pd

from ccsbench.chem.formulas import compute_formula_mass, parse_formula
from ccsbench.chem.identifiers import describe_cas_problem
from ccsbench.chem.mobility import DEFAULT_TEMPERATURE, ccs_from_mobility
from ccsbench.chem.parsing import convert_molblock_to_smiles
from ccsbench.chem.polarity import parse_row_adduct
from ccsbench.chem.structures import standardize_structure
from ccsbench.data.sources import allccs, ccsbase, compendium, metlin
from ccsbench.data.sources.rows import RawRow, create_raw_rows, normalize_platform
from ccsbench.errors import CCSBenchError, InputError, InvalidArgumentError, format_truncated_list
from ccsbench.io import Table, TableSource, column_aliases, normalize_header, read_sheets
from ccsbench.io.column_detection import merge_names
from ccsbench.io.ion_columns import ION_FIELD_ALIASES, QUANTITY_BY_FIELD
from ccsbench.io.ion_reader import IonReader
from ccsbench.io.table import MOLBLOCK_COLUMN

logger = logging.getLogger(__name__)

# The headers that identify a database's export, and its parser.
EXPORT_PARSERS: dict[tuple[str, ...], Callable[[Table, str], list[RawRow]]] = {
    ("smi", "ref", "ccs type"): ccsbase.parse_export,
    ("allccs id", "structure"): allccs.parse_export,
    ("ion species agilent", "neutral formula"): compendium.parse_export,
    ("metlin id", "ccs avg"): metlin.parse_export,
}
_COMPOUND_FIELD_ALIASES = {
    "smiles": column_aliases.SMILES,
    "inchi": column_aliases.INCHI,
    "inchikey": column_aliases.INCHIKEY,
    "cas": column_aliases.CAS,
    "name": column_aliases.NAME_OR_TITLE,
    "formula": column_aliases.FORMULA,
    "platform": column_aliases.PLATFORM,
    "study": column_aliases.STUDY,
}
FIELDS = (*QUANTITY_BY_FIELD, *ION_FIELD_ALIASES, *_COMPOUND_FIELD_ALIASES)
_EXPECTED_HEADERS = (
    *column_aliases.MEASURED_CCS,
    *(alias for aliases in (ION_FIELD_ALIASES | _COMPOUND_FIELD_ALIASES).values() for alias in aliases),
)
_IDENTIFIER_FIELDS = ("smiles", "inchi", "inchikey", "cas", "name")


def read_user_table(source: TableSource, name: str, columns: Mapping[str, str]) -> list[RawRow]:
    """Return the rows of every sheet of `source`, with `name` as their source name.

    `columns` maps any of `FIELDS` to its header, where that is not detected.
    """
    if unknown := sorted(set(columns) - set(FIELDS)):
        raise InvalidArgumentError(
            f"Unknown field {unknown[0]!r} in `columns=...`; choose from {', '.join(FIELDS)}."
        )
    expected_headers = [*columns.values(), *_EXPECTED_HEADERS]
    rows = [
        row for table in read_sheets(source, expected_headers) for row in _parse_sheet(table, name, columns)
    ]
    if not rows:
        raise InputError(
            f"{'The DataFrame' if isinstance(source, pd.DataFrame) else source} has no CCS values."
        )
    _flag_invalid_cas_numbers(rows)
    return rows


def _flag_invalid_cas_numbers(rows: list[RawRow]) -> None:
    """Add the problem of each invalid CAS number to its row's note, and log the first."""
    problems = [(row, problem) for row in rows if (problem := describe_cas_problem(row.cas))]
    for row, problem in problems:
        row.note = "; ".join(filter(None, (row.note, problem)))
    if problems:
        row, problem = problems[0]
        logger.warning(
            f"{row.file}, row {row.row}: {problem}. Values with an invalid CAS number: {len(problems):,}."
        )


def _parse_sheet(table: Table, source: str, columns: Mapping[str, str]) -> list[RawRow]:
    header_keys = set(map(normalize_header, table.frame.columns))
    for signature, parser in EXPORT_PARSERS.items():
        if not columns and header_keys >= set(map(normalize_header, signature)):
            return parser(table, source)

    headers_by_field = {
        field: [table.require_column(columns[field])] if field in columns else table.find_columns(*aliases)
        for field, aliases in _COMPOUND_FIELD_ALIASES.items()
    }
    if not (MOLBLOCK_COLUMN in table.frame or any(headers_by_field[field] for field in _IDENTIFIER_FIELDS)):
        raise _create_missing_column_error(table, "smiles", "a SMILES, InChI, InChIKey, CAS number or name")
    reader = _create_ion_reader(table, columns)
    reader.log_columns(table, headers_by_field)
    measurements = reader.read_measurements(table)
    compounds = pd.DataFrame(
        {field: table.merge_text_columns(headers) for field, headers in headers_by_field.items()}
    )
    structures = compounds["smiles"].mask(compounds["smiles"] == "", compounds["inchi"])
    if MOLBLOCK_COLUMN in table.frame and not columns.keys() & {"smiles", "inchi"}:
        structures = table.frame[MOLBLOCK_COLUMN].combine(structures, _select_sdf_structure)
    compounds = compounds.drop(columns=["smiles", "inchi"]).assign(
        structure=structures,
        name=table.frame[headers_by_field["name"][0]] if "name" in columns else merge_names(table),
        platform=compounds["platform"].map(normalize_platform),
    )
    rows = create_raw_rows(
        replace(table, frame=measurements),
        source,
        **compounds.loc[measurements.index],
        **measurements[["ccs", "adduct", "charge", "polarity", "mz", "rt"]],
        rejection_reason=measurements["exclusion"],
        note=measurements["reader_note"],
    )
    return [
        _add_ccs_from_mobility(row, inverse_k0) if inverse_k0 > 0 else row
        for row, inverse_k0 in zip(rows, measurements["inverse_k0"], strict=True)
    ]


def _create_ion_reader(table: Table, columns: Mapping[str, str]) -> IonReader:
    """Return a reader of the table's ions, or raise `InputError` if it lacks a CCS or an adduct column."""
    header_by_field = {
        field: header for field, header in columns.items() if field not in _COMPOUND_FIELD_ALIASES
    }
    reader = IonReader(table, header_by_field=header_by_field)
    if not reader.columns.has_ccs_or_mobility:
        if not table.find_column("label"):  # the header of the CCS in some models' training tables
            raise _create_missing_column_error(table, "ccs", "the measured CCS")
        reader = IonReader(table, header_by_field=header_by_field | {"ccs": "label"})
    if not (reader.columns.headers_by_field["adduct"] or reader.columns.header_adducts):
        raise _create_missing_column_error(table, "adduct", "the adduct")
    return reader


def _select_sdf_structure(molblock: str, line_notation: str) -> str:
    """Return the molblock as a SMILES, or else the record's SMILES or InChI, or else the invalid molblock."""
    try:
        return convert_molblock_to_smiles(molblock) or line_notation
    except CCSBenchError:
        return line_notation or molblock


def _add_ccs_from_mobility(row: RawRow, inverse_k0: float) -> RawRow:
    """Return the row with a CCS from `inverse_k0`, or unchanged, to be rejected, if its ion is unknown."""
    try:
        adduct = parse_row_adduct(row.adduct, row.charge, row.polarity)
        mz = row.mz if row.mz > 0 else adduct.compute_mz(_compute_mass(row))
    except CCSBenchError:
        return row
    ccs = round(ccs_from_mobility(inverse_k0, mz, adduct.charge), 2)
    note = f"from 1/K0 = {inverse_k0:g}, in nitrogen at {DEFAULT_TEMPERATURE:g} K"
    return replace(row, ccs=ccs, note="; ".join(filter(None, [row.note, note])))


def _compute_mass(row: RawRow) -> float:
    return (
        standardize_structure(row.structure).mass
        if row.structure
        else compute_formula_mass(parse_formula(row.formula))
    )


def _create_missing_column_error(table: Table, field: str, description: str) -> InputError:
    return InputError(
        f"{table.name}: no column was recognised as {description}. "
        f"Name it with `columns={{{field!r}: HEADER}}`. "
        f"The headers are: {format_truncated_list(table.frame.columns, 20)}."
    )
