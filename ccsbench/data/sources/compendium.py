"""The Unified CCS Compendium: drift-tube values, by InChI, with the adduct's sign in a column of its own."""

from pathlib import Path

from ccsbench.data.sources.rows import DRIFT_TUBE, RawRow, create_raw_rows
from ccsbench.io import Table, read_table


def read_compendium(directory: Path) -> list[RawRow]:
    return parse_export(
        read_table(directory / "compendium.csv", ["compound", "ion species", "ccs"]), "compendium"
    )


def parse_export(table: Table, source: str) -> list[RawRow]:
    """Return the rows of a table in the Compendium's export format."""
    return create_raw_rows(
        table,
        source,
        ccs=table.parse_numeric_column(table.require_column("ccs")),
        adduct=table.frame[table.require_column("ion species")],
        charge=table.parse_numeric_column(table.require_column("charge")).map("{:+.0f}".format),
        mz=table.parse_numeric_column(table.require_column("m/z")),
        structure=table.get_text_column("inchi"),
        inchikey=table.get_text_column("inchikey"),
        cas=table.get_text_column("cas"),
        name=table.get_text_column("compound"),
        formula=table.get_text_column("neutral formula"),
        platform=DRIFT_TUBE,
    )
