"""METLIN-CCS, all trapped-ion values: the lipids, the small molecules, and METLIN's own spreadsheet."""

import math
from pathlib import Path

from ccsbench.data.sources.rows import TRAPPED_ION, RawRow, create_raw_rows
from ccsbench.io import Table, read_table


def read_lipids(directory: Path) -> list[RawRow]:
    """Return the lipids. The file has a column per adduct, and thousands of unused fingerprint columns."""
    identifier_columns = ("Name", "Formula", "InChI", "CAS")
    table = read_table(
        directory / "metlin_lipids.zip",
        identifier_columns,
        column_filter=lambda name: name in identifier_columns or name.startswith("CCS ["),
    )
    rows = []
    for column in table.frame.columns.difference(identifier_columns):
        rows += create_raw_rows(
            table,
            "metlin_lipids",
            ccs=table.parse_numeric_column(column),
            adduct=column.removeprefix("CCS "),
            structure=table.frame[table.require_column("inchi")],
            formula=table.frame[table.require_column("formula")],
            name=table.get_text_column("name"),
            cas=table.get_text_column("cas"),
            platform=TRAPPED_ION,
            study="metlin_lipids",
        )
    return [row for row in rows if not math.isnan(row.ccs)]


def read_small_molecules(directory: Path) -> list[RawRow]:
    """Return METLIN's rows: SigmaCCS2's combined table minus the PACCS rows, which come from CCSbase."""
    combined_rows = _read_smiles_table(directory / "sigmaccs2_combined.csv")
    paccs_keys = {_get_row_key(row) for row in _read_smiles_table(directory / "paccs_curated.csv")}
    return [row for row in combined_rows if _get_row_key(row) not in paccs_keys]


def parse_export(table: Table, source: str) -> list[RawRow]:
    """Return the rows of METLIN's spreadsheet, labelled by `CCS_AVG`.

    Later columns repeat headers, and `CCS` holds the points of a chart.
    """
    label_column = table.require_column("ccs avg")
    table = Table(
        table.frame[(table.get_text_column("molecule name") != "") | (table.frame[label_column] != "")],
        table.name,
    )
    dimer_flags = table.frame.filter(regex=r"(?i)^dimer\s*$")
    is_dimer = dimer_flags.map(str.lower).eq("dimer").any(axis=1)
    table = Table(table.frame.filter(regex=r"\S$"), table.name)  # the first column of each header
    smiles = table.get_text_column("smiles")
    return create_raw_rows(
        table,
        source,
        ccs=table.parse_numeric_column(label_column),
        adduct=table.frame[table.require_column("adduct")],
        mz=table.parse_numeric_column(table.require_column("m/z")),
        structure=smiles.mask(smiles == "", table.get_text_column("inchi")),
        inchikey=table.get_text_column("inchikey"),
        name=table.get_text_column("molecule name"),
        formula=table.get_text_column("molecular formula"),
        rejection_reason=is_dimer.map({True: "dimer", False: ""}),
        may_be_dimer=True,
        platform=TRAPPED_ION,
        study="metlin",
    )


def _read_smiles_table(path: Path) -> list[RawRow]:
    table = read_table(path, ["smiles", "adduct"])
    return create_raw_rows(
        table,
        "metlin",
        ccs=table.parse_numeric_column(table.require_column("ccs", "true ccs")),
        adduct=table.frame[table.require_column("adduct")],
        structure=table.frame[table.require_column("smiles")],
        may_be_dimer=True,
        platform=TRAPPED_ION,
        study="metlin",
    )


def _get_row_key(row: RawRow) -> tuple[str, str, float]:
    return row.structure, row.adduct, round(row.ccs, 2)
