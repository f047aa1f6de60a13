"""The tables that GraphCCS and SigmaCCS were trained and tested on, and the two bundled tables."""

from pathlib import Path

from ccsbench.data.sources import ccsbase
from ccsbench.data.sources.catalogue import RAW_SOURCES_DIRECTORY
from ccsbench.data.sources.rows import RawRow, create_raw_rows
from ccsbench.io import column_aliases, read_table


def read_graphccs(directory: Path) -> list[RawRow]:
    """Return GraphCCS's training rows.

    The table has no m/z. Rows that copy CCSbase's export take it from there, so that they are checked too.
    """
    rows = _read_rows(directory / "graphccs_training.csv", "graphccs", derived=True)
    exported_rows = sorted(ccsbase.read_export(directory), key=lambda row: (row.study, row.name, row.mz))
    originals = {(row.structure, row.adduct, round(row.ccs, 1)): row for row in exported_rows}
    for row in rows:
        if original := originals.get((row.structure, row.adduct, round(row.ccs, 1))):
            row.mz, row.name = original.mz, original.name
            row.study, row.platform = original.study, original.platform
    return rows


def read_sigmaccs(directory: Path) -> list[RawRow]:
    filenames = ("sigmaccs_train.csv", "sigmaccs_test.csv")
    return [
        row for filename in filenames for row in _read_rows(directory / filename, "sigmaccs", derived=True)
    ]


def read_ts1(directory: Path) -> list[RawRow]:
    return _read_rows(directory / "graphccs_external1.csv", "ts1")


def read_ts2(directory: Path) -> list[RawRow]:
    return _read_rows(directory / "graphccs_external2.csv", "ts2")


def read_gpcl(directory: Path) -> list[RawRow]:
    return _read_rows(RAW_SOURCES_DIRECTORY / "sample" / "gpcl.csv", "gpcl")


def read_lipydomics(directory: Path) -> list[RawRow]:
    return _read_rows(RAW_SOURCES_DIRECTORY / "sample" / "lipids.csv", "lipydomics", inferred=True)


def _read_rows(path: Path, source: str, **flags: bool) -> list[RawRow]:
    table = read_table(path, ["smiles", "adduct"])
    return create_raw_rows(
        table,
        source,
        ccs=table.parse_numeric_column(table.require_column(*column_aliases.MEASURED_CCS)),
        adduct=table.frame[table.require_column("adduct")],
        structure=table.frame[table.require_column("smiles")],
        mz=table.parse_optional_numeric_column("m/z"),
        name=table.get_text_column("name"),
        platform=table.get_text_column("platform"),
        study=table.get_text_column("study"),
        **flags,
    )
